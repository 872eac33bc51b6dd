"""The figures of a table, from what each seed's model answered."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from coco.evaluation import metrics
from coco.evaluation.intervals import Estimate, blocks_of
from coco.labels import HUMAN, MACHINE
from coco.training.data import Example

Kept = NDArray[np.bool_]  # [texts]


class Answers(TypedDict, total=False):
    """One model's, for the test texts in order. It has those that it can give."""

    flagged: list[bool]
    scores: list[float]
    named: list[str]
    chances: dict[str, list[float]]  # by class
    pairs: dict[str, list[tuple[int, int, bool]]]  # by their ratio: two texts, and whether they were called the same


class Figure(NamedTuple):
    of: Callable[[Kept], float]
    texts: float


def estimates(test: Sequence[Example], by_seed: Sequence[Answers]) -> dict[str, Estimate]:
    classes = [example.label for example in test]
    blocks = blocks_of([example.group for example in test], classes)
    subsets = [blocks >= 0, *(blocks != block for block in np.unique(blocks))]
    figures = [dict(_figures(np.array(classes), answers)) for answers in by_seed]
    found = {}
    for name, first in figures[0].items():
        if all(name in own for own in figures):
            values = np.array([[own[name].of(kept) if kept.any() else math.nan for kept in subsets] for own in figures])
            found[name] = Estimate(values[:, 0], values[:, 1:], first.texts)
    return found


def _figures(truth: NDArray[np.str_], answers: Answers) -> Iterator[tuple[str, Figure]]:
    if "named" in answers:
        yield from _naming(truth, answers)
    if "flagged" in answers:
        prefix = "" if {*truth.tolist()} == {HUMAN, MACHINE} else "detection_"
        yield from ((prefix + name, figure) for name, figure in _detection(truth != HUMAN, answers))


def _detection(machine: Kept, answers: Answers) -> Iterator[tuple[str, Figure]]:
    flagged, scores, balanced = np.array(answers["flagged"]), np.array(answers["scores"]), _balanced_count(machine)

    def flagged_share(side: Kept, kept: Kept) -> float:
        return float(flagged[side & kept].mean()) if (side & kept).any() else math.nan

    yield "accuracy", _judged(metrics.accuracy, machine, flagged, len(machine))
    yield "balanced_accuracy", _judged(metrics.balanced_accuracy, machine, flagged, balanced)
    yield "f1", _judged(_positives_f1, machine, flagged, balanced)
    yield "auroc", _judged(_auroc, machine, scores, balanced)
    yield "recall", Figure(partial(flagged_share, machine), machine.sum())
    yield "fpr", Figure(partial(flagged_share, ~machine), (~machine).sum())


def _naming(truth: NDArray[np.str_], answers: Answers) -> Iterator[tuple[str, Figure]]:
    named, balanced = np.array(answers["named"]), _balanced_count(truth)
    sides = [(truth == name, np.array(answers["chances"][name])) for name in np.unique(truth).tolist()]

    def pairs_f1(first: NDArray[Any], second: NDArray[Any], called_same: NDArray[Any], kept: Kept) -> float:
        whole = kept[first] & kept[second]
        return _positives_f1((truth[first] == truth[second])[whole], called_same[whole] > 0)

    yield "accuracy", _judged(metrics.accuracy, truth, named, len(truth))
    yield "balanced_accuracy", _judged(metrics.balanced_accuracy, truth, named, balanced)
    yield "macro_f1", _judged(metrics.macro_f1, truth, named, balanced)
    yield "auroc", Figure(lambda kept: fmean(_auroc(own[kept], chances[kept]) for own, chances in sides), balanced)
    for ratio, pairs in answers.get("pairs", {}).items():
        yield f"pairs_f1_1_to_{ratio}", Figure(partial(pairs_f1, *np.array(pairs).T), len(truth))


def _judged(metric: Callable[[Any, Any], float], truth: NDArray[Any], answers: NDArray[Any], texts: float) -> Figure:
    return Figure(lambda kept: metric(truth[kept], answers[kept]), texts)


def _positives_f1(truth: Kept, answers: Kept) -> float:
    return float(2 * (truth & answers).sum() / (truth.sum() + answers.sum())) if truth.any() else math.nan


def _auroc(positive: Kept, scores: NDArray[Any]) -> float:
    return metrics.auroc(positive, scores) if positive.any() and not positive.all() else math.nan


def _balanced_count(truth: NDArray[Any]) -> float:
    """How many texts in equal classes would make a mean over the classes as sure as these do."""
    counts = Counter(truth.tolist()).values()
    return len(counts) ** 2 / sum(1 / count for count in counts)
