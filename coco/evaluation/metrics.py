"""Metrics of plain arrays. Classes may be names or integers; `positive` is true for machine text (or a same pair)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import beta
from sklearn import metrics


@dataclass(frozen=True)
class ClassFigures:
    n: int
    precision: float
    recall: float
    f1: float


def per_class(truth: ArrayLike, predicted: ArrayLike) -> dict[Any, ClassFigures]:
    """The figures of each class in `truth`. Any other answer, such as `unknown`, is a miss and not a class."""
    classes = np.unique(np.asarray(truth)).tolist()
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        truth, predicted, labels=classes, zero_division=0
    )
    return {
        name: ClassFigures(int(support[i]), float(precision[i]), float(recall[i]), float(f1[i]))
        for i, name in enumerate(classes)
    }


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.asarray(truth) == np.asarray(predicted)))


def balanced_accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean recall of the classes in `truth`."""
    return float(np.mean([figures.recall for figures in per_class(truth, predicted).values()]))


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean F1 of the classes in `truth`."""
    return float(np.mean([figures.f1 for figures in per_class(truth, predicted).values()]))


def roc_curve(positive: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The false and true positive rates at every threshold, from (0, 0) to (1, 1). It needs both classes."""
    positive = np.asarray(positive, dtype=bool)
    if positive.all() or not positive.any():
        raise ValueError("a ROC curve needs both positive and negative examples")
    fpr, tpr, _ = metrics.roc_curve(positive, scores, drop_intermediate=False)
    return fpr, tpr


def auroc(positive: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    return float(metrics.auc(*roc_curve(positive, scores)))


def tpr_at_fpr(positive: ArrayLike, scores: ArrayLike, fpr: float) -> float:
    """The most that any threshold finds while flagging at most `fpr` of the negatives. Nothing is interpolated."""
    false_rates, true_rates = roc_curve(positive, scores)
    return float(true_rates[false_rates <= fpr].max())


def rate_upper_bound(count: int, total: int, confidence: float = 0.95) -> float:
    """The one-sided Clopper-Pearson bound on a rate that was seen `count` times in `total`."""
    return 1.0 if count == total else float(beta.ppf(confidence, count + 1, total - count))
