"""Metrics of plain arrays. Classes may be names or integers; `positive` is true for machine text (or a same pair).

A call to scikit-learn costs a millisecond before it counts anything, which is too much for a million small groups.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


@dataclass(frozen=True)
class ClassFigures:
    n: int
    precision: float
    recall: float
    f1: float


def per_class(truth: ArrayLike, predicted: ArrayLike) -> dict[Any, ClassFigures]:
    """The figures of each class in `truth`. Any other answer, such as `unknown`, is a miss and not a class."""
    return figures_of_counts(Counter(zip(np.asarray(truth).tolist(), np.asarray(predicted).tolist(), strict=True)))


def figures_of_counts(counts: Mapping[tuple[Any, Any], int]) -> dict[Any, ClassFigures]:
    """`counts` is by truth and answer."""
    true, answered = Counter[Any](), Counter[Any]()
    for (truth, answer), count in counts.items():
        true[truth] += count
        answered[answer] += count
    return {
        name: ClassFigures(n, right / max(1, answered[name]), right / n, 2 * right / (n + answered[name]))
        for name, n in sorted(true.items())
        for right in [counts.get((name, name), 0)]
    }


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.asarray(truth) == np.asarray(predicted)))


def balanced_accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean recall of the classes in `truth`."""
    return float(np.mean([figures.recall for figures in per_class(truth, predicted).values()]))


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean F1 of the classes in `truth`."""
    return float(np.mean([figures.f1 for figures in per_class(truth, predicted).values()]))


class Ranking(NamedTuple):
    """The scores of each side. The negatives are in rising order, so that many rankings can share them at no cost."""

    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]

    @classmethod
    def of(cls, positive: ArrayLike, scores: ArrayLike) -> "Ranking":
        positive, scores = np.asarray(positive, dtype=bool), np.asarray(scores, dtype=float)
        if positive.all() or not positive.any():
            raise ValueError("a ranking needs both positive and negative examples")
        return cls(scores[positive], np.sort(scores[~positive]))

    def auroc(self) -> float:
        """The chance that a positive outscores a negative, a tie counting half."""
        below, not_above = (self.negatives.searchsorted(self.positives, side).sum() for side in ("left", "right"))
        return float((below + not_above) / 2 / len(self.positives) / len(self.negatives))

    def tpr_at_fpr(self, fpr: float) -> float:
        """The most that any threshold finds while flagging at most `fpr` of the negatives. Nothing is interpolated."""
        flagged = len(self.negatives) - self.negatives.searchsorted(self.positives)
        return float(np.mean(flagged / len(self.negatives) <= fpr))

    def curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The false and true positive rates at every threshold, from (0, 0) to (1, 1)."""
        thresholds = np.append(np.union1d(*self), np.inf)[::-1]
        fpr, tpr = (1 - np.sort(side).searchsorted(thresholds) / len(side) for side in (self.negatives, self.positives))
        return fpr, tpr


def auroc(positive: ArrayLike, scores: ArrayLike) -> float:
    return Ranking.of(positive, scores).auroc()


def tpr_at_fpr(positive: ArrayLike, scores: ArrayLike, fpr: float) -> float:
    return Ranking.of(positive, scores).tpr_at_fpr(fpr)


def rate_upper_bound(count: int, total: int, confidence: float = 0.95) -> float:
    """The one-sided Clopper-Pearson bound on a rate that was seen `count` times in `total`."""
    return 1.0 if count == total else float(betaincinv(count + 1, total - count, confidence))
