"""From outcomes to the objects that coco-eval prints. A figure that the records cannot give is None."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

import numpy as np

from coco.evaluation import metrics
from coco.evaluation.outcomes import BINARY_CLASSES, Outcome, Outcomes
from coco.labels import UNCERTAIN, UNKNOWN
from coco.stream.fields import Record
from coco.stream.grouping import ordered_values

_FALSE_POSITIVE_RATES = {"tpr_at_1pct_fpr": 0.01, "tpr_at_5pct_fpr": 0.05}


Counts = Counter[tuple[str, str]]  # by truth and answer


@dataclass(frozen=True)
class Group:
    """`counts` and `ranking` take in the `borrowed` human texts too. A ranking needs both sides of a binary task."""

    value: str | None
    own: Sequence[Outcome]
    counts: Counts
    ranking: metrics.Ranking | None
    borrowed: int


def counted(outcomes: Iterable[Outcome]) -> Counts:
    return Counter((outcome.truth, outcome.answer) for outcome in outcomes)


def groups(outcomes: Outcomes) -> Iterator[Group]:
    """A group of machine texts alone, such as one generator's, is compared with all the human texts."""
    negative, positive = BINARY_CLASSES.get(outcomes.task or "attribution", (None, None))
    humans = [outcome for outcome in outcomes if outcome.truth == "human"] if outcomes.task == "detection" else []
    human_counts, human_scores = counted(humans), np.sort([outcome.score for outcome in humans])
    ordered_values(outcomes.groups, outcomes.by)  # a field that only bad records have is a wrong --by too
    for value in ordered_values(outcomes.errors.keys() | outcomes.groups.keys(), None):
        own = outcomes.groups.get(value, [])
        positives, negatives = (
            np.sort([one.score for one in own if one.truth == side]) for side in (positive, negative)
        )
        counts, borrowed = counted(own), len(humans) if own and not len(negatives) else 0
        if borrowed:
            counts, negatives = counts + human_counts, human_scores
        ranking = metrics.Ranking(positives, negatives) if len(positives) and len(negatives) else None
        yield Group(value, own, counts, ranking, borrowed)


def reports(outcomes: Outcomes) -> list[Record]:
    """One object, or one for each value of `by`."""
    found = []
    for group in groups(outcomes):
        report: Record = {"by": outcomes.by, "value": group.value} if outcomes.by else {}
        report |= {"task": outcomes.task, "n": len(group.own), "errors": outcomes.errors[group.value]}
        if outcomes.task == "detection":
            report[UNCERTAIN] = sum(outcome.answer == UNCERTAIN for outcome in group.own)
            if outcomes.by:
                report["borrowed_humans"] = group.borrowed
        if outcomes.task in BINARY_CLASSES:
            report |= binary_figures(group, *BINARY_CLASSES[outcomes.task])
        else:
            report |= attribution_figures(group.own)
        found.append(report)
    return found


def binary_figures(group: Group, negative: str, positive: str) -> Record:
    """Any answer but `positive` is "not flagged"."""
    counts, ranking = Counts(), group.ranking
    for (truth, answer), count in group.counts.items():
        counts[truth, positive if answer == positive else negative] += count
    classes = _classes(counts)
    of_positives = classes.get(positive, {})
    false_alarms = counts[negative, positive]
    negatives = false_alarms + counts[negative, negative]
    return {
        "accuracy": _accuracy(counts),
        "balanced_accuracy": _mean(classes, "recall") if ranking else None,
        "precision": of_positives["precision"] if ranking and (false_alarms or counts[positive, positive]) else None,
        "recall": of_positives.get("recall"),
        "f1": of_positives["f1"] if ranking else None,
        "macro_f1": _mean(classes, "f1") if ranking else None,
        "auroc": ranking.auroc() if ranking else None,
        **{name: ranking.tpr_at_fpr(rate) if ranking else None for name, rate in _FALSE_POSITIVE_RATES.items()},
        "fpr": false_alarms / negatives if negatives else None,
        "fpr_upper_bound": metrics.rate_upper_bound(false_alarms, negatives) if negatives else None,
        "classes": classes,
        "confusion": confusion(group.counts, (negative, positive)),
    }


def attribution_figures(outcomes: Sequence[Outcome]) -> Record:
    counts = counted(outcomes)
    named = [outcome.truth == outcome.answer for outcome in outcomes if outcome.answer != UNKNOWN]
    classes = _classes(counts)
    for name, figures in classes.items():
        ranking = one_against_rest(outcomes, name)
        figures["auroc"] = ranking.auroc() if ranking else None
    return {
        UNKNOWN: len(outcomes) - len(named),
        "accuracy": _accuracy(counts),
        "accuracy_when_named": fmean(named) if named else None,
        "balanced_accuracy": _mean(classes, "recall"),
        "macro_f1": _mean(classes, "f1"),
        "auroc": _mean({name: figures for name, figures in classes.items() if name != UNKNOWN}, "auroc"),
        "classes": classes,
        "confusion": confusion(counts),
    }


def one_against_rest(outcomes: Sequence[Outcome], name: str) -> metrics.Ranking | None:
    """By the scores of one true class; None unless every text has one and some are of another class."""
    scores = [outcome.scores[name] for outcome in outcomes if outcome.scores and name in outcome.scores]
    positive = [outcome.truth == name for outcome in outcomes]
    return metrics.Ranking.of(positive, scores) if len(scores) == len(outcomes) and not all(positive) else None


def confusion(counts: Counts, always: Sequence[str] = ()) -> dict[str, dict[str, int]]:
    """Counts by truth and then by answer. `always` names answers to list even if none was given."""
    truths = sorted({truth for truth, _ in counts}, key=_place)
    answers = sorted({*always, *truths, *(answer for _, answer in counts)}, key=_place)
    return {truth: {answer: counts[truth, answer] for answer in answers} for truth in truths}


def _place(name: str) -> tuple[bool, bool, str]:
    return name in (UNKNOWN, UNCERTAIN), name != "human", name


def _accuracy(counts: Counts) -> float | None:
    right = sum(count for (truth, answer), count in counts.items() if truth == answer)
    return right / counts.total() if counts else None


def _classes(counts: Counts) -> dict[str, Record]:
    figures = metrics.figures_of_counts(counts)
    return {name: asdict(figures[name]) for name in sorted(figures, key=_place)}


def _mean(classes: dict[str, Record], figure: str) -> float | None:
    values = [figures[figure] for figures in classes.values()]
    return fmean(values) if values and None not in values else None
