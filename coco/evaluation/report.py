"""From outcomes to the objects that coco-eval prints. A figure that the records cannot give is None."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from coco.evaluation import metrics
from coco.evaluation.outcomes import BINARY_CLASSES, Outcome, Outcomes
from coco.labels import UNCERTAIN, UNKNOWN
from coco.stream.fields import Record
from coco.stream.grouping import ordered_values

_FALSE_POSITIVE_RATES = {"tpr_at_1pct_fpr": 0.01, "tpr_at_5pct_fpr": 0.05}


@dataclass(frozen=True)
class Group:
    value: str | None
    own: Sequence[Outcome]
    borrowed: Sequence[Outcome] = ()

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.own, *self.borrowed]


def groups(outcomes: Outcomes) -> Iterator[Group]:
    """A group of machine texts alone, such as one generator's, is compared with all the human texts."""
    humans = [outcome for outcome in outcomes if outcome.truth == "human"] if outcomes.task == "detection" else []
    ordered_values(outcomes.groups, outcomes.by)  # a field that only bad records have is a wrong --by too
    for value in ordered_values(outcomes.errors.keys() | outcomes.groups.keys(), None):
        own = outcomes.groups.get(value, [])
        lacks_humans = own and all(outcome.truth != "human" for outcome in own)
        yield Group(value, own, humans if lacks_humans else ())


def reports(outcomes: Outcomes) -> list[Record]:
    """One object, or one for each value of `by`."""
    found = []
    for group in groups(outcomes):
        report: Record = {"by": outcomes.by, "value": group.value} if outcomes.by else {}
        report |= {"task": outcomes.task, "n": len(group.own), "errors": outcomes.errors[group.value]}
        if outcomes.task == "detection":
            report[UNCERTAIN] = sum(outcome.answer == UNCERTAIN for outcome in group.own)
            if outcomes.by:
                report["borrowed_humans"] = len(group.borrowed)
        if outcomes.task in BINARY_CLASSES:
            report |= binary_figures(group.outcomes, *BINARY_CLASSES[outcomes.task])
        else:
            report |= attribution_figures(group.own)
        found.append(report)
    return found


def binary_figures(outcomes: Sequence[Outcome], negative: str, positive: str) -> Record:
    """Any answer but `positive` is "not flagged"."""
    truth = [outcome.truth for outcome in outcomes]
    answers = [positive if outcome.answer == positive else negative for outcome in outcomes]
    classes = _classes(truth, answers)
    of_positives = classes.get(positive, {})
    both = len(classes) == 2
    is_positive = [name == positive for name in truth]
    scores = [outcome.score for outcome in outcomes]
    negatives = truth.count(negative)
    false_alarms = sum(outcome.truth == negative and outcome.answer == positive for outcome in outcomes)
    return {
        "accuracy": metrics.accuracy(truth, answers) if outcomes else None,
        "balanced_accuracy": _mean(classes, "recall") if both else None,
        "precision": of_positives["precision"] if both and positive in answers else None,
        "recall": of_positives.get("recall"),
        "f1": of_positives["f1"] if both else None,
        "macro_f1": _mean(classes, "f1") if both else None,
        "auroc": metrics.auroc(is_positive, scores) if both else None,
        **{
            name: metrics.tpr_at_fpr(is_positive, scores, rate) if both else None
            for name, rate in _FALSE_POSITIVE_RATES.items()
        },
        "fpr": false_alarms / negatives if negatives else None,
        "fpr_upper_bound": metrics.rate_upper_bound(false_alarms, negatives) if negatives else None,
        "classes": classes,
        "confusion": confusion(outcomes, (negative, positive)),
    }


def attribution_figures(outcomes: Sequence[Outcome]) -> Record:
    truth = [outcome.truth for outcome in outcomes]
    answers = [outcome.answer for outcome in outcomes]
    named = [outcome.truth == outcome.answer for outcome in outcomes if outcome.answer != UNKNOWN]
    classes = _classes(truth, answers)
    for name, figures in classes.items():
        ranking = one_against_rest(outcomes, name)
        figures["auroc"] = metrics.auroc(*ranking) if ranking else None
    return {
        UNKNOWN: len(outcomes) - len(named),
        "accuracy": metrics.accuracy(truth, answers) if outcomes else None,
        "accuracy_when_named": fmean(named) if named else None,
        "balanced_accuracy": _mean(classes, "recall"),
        "macro_f1": _mean(classes, "f1"),
        "auroc": _mean({name: figures for name, figures in classes.items() if name != UNKNOWN}, "auroc"),
        "classes": classes,
        "confusion": confusion(outcomes),
    }


def one_against_rest(outcomes: Sequence[Outcome], name: str) -> tuple[list[bool], list[float]] | None:
    """Which texts are of the class, and its scores; None unless every text has one and some are of another class."""
    scores = [outcome.scores[name] for outcome in outcomes if outcome.scores and name in outcome.scores]
    positive = [outcome.truth == name for outcome in outcomes]
    return (positive, scores) if len(scores) == len(outcomes) and not all(positive) else None


def confusion(outcomes: Sequence[Outcome], always: Sequence[str] = ()) -> dict[str, dict[str, int]]:
    """Counts by truth and then by answer. `always` names answers to list even if none was given."""
    counts = Counter((outcome.truth, outcome.answer) for outcome in outcomes)
    truths = sorted({truth for truth, _ in counts}, key=_place)
    answers = sorted({*always, *truths, *(answer for _, answer in counts)}, key=_place)
    return {truth: {answer: counts[truth, answer] for answer in answers} for truth in truths}


def _place(name: str) -> tuple[bool, bool, str]:
    return name in (UNKNOWN, UNCERTAIN), name != "human", name


def _classes(truth: Sequence[str], answers: Sequence[str]) -> dict[str, Record]:
    figures = metrics.per_class(truth, answers) if truth else {}
    return {name: asdict(figures[name]) for name in sorted(figures, key=_place)}


def _mean(classes: dict[str, Record], figure: str) -> float | None:
    values = [figures[figure] for figures in classes.values()]
    return fmean(values) if values and None not in values else None
