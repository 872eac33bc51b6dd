"""Naming a text's generator, and comparing two texts' generators."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coco.scoring.calibration import allowed_above
from coco.scoring.reading import Reading, log_softmax
from coco.scoring.scaling import fit_line, logistic

# At most this share of texts by known generators is answered `unknown`.
UNKNOWN_RATE = 0.1
# Between the paper's two settings, 1:1 and 1:8, so that one threshold serves both.
DIFFERENT_PER_SAME = 3
PAIRS = 20_000


def class_probabilities(logits: NDArray[Any], sharpness: float) -> NDArray[Any]:
    return np.exp(log_softmax(logits * sharpness))


def likeness(a: Reading, b: Reading, sharpness: float) -> NDArray[Any]:
    """Two symmetric clues: the log odds of one known class, and the embeddings' cosine, which needs no known class."""
    same = class_probabilities(a.logits, sharpness) @ class_probabilities(b.logits, sharpness)
    cosine = a.vector @ b.vector / (np.linalg.norm(a.vector) * np.linalg.norm(b.vector) + 1e-12)
    return np.array([np.log((same + 1e-4) / (1 - same + 1e-4)), cosine])


@dataclass(frozen=True)
class Attribution:
    """What training fits on `valid`. The pair fields are empty if it had no two texts of one class."""

    sharpness: float  # multiplies the logits
    unknown_below: float
    pair_slopes: list[float]
    pair_shift: float
    pair_threshold: float
    shifts: list[float] = field(default_factory=list)  # added to each class's logit, for naming

    def chances(self, logits: NDArray[Any]) -> NDArray[Any]:
        return np.exp(log_softmax(logits * self.sharpness + (self.shifts or 0)))

    def pair_score(self, a: Reading, b: Reading) -> float:
        return logistic(float(likeness(a, b, self.sharpness) @ self.pair_slopes) + self.pair_shift)

    @classmethod
    def fit(cls, readings: Sequence[Reading], labels: NDArray[Any], detect_first: bool) -> Self:
        from sklearn.metrics import precision_recall_curve

        from coco.evaluation.pairs import sample_pairs

        logits = np.array([reading.logits for reading in readings])
        sharpness = fit_sharpness(logits, labels)[0]
        fitted = cls(sharpness, 0.0, [], 0.0, 0.5, fit_shifts(logits * sharpness, labels, detect_first))
        confidence = np.sort(fitted.chances(logits).max(axis=1))
        fitted = replace(fitted, unknown_below=float(confidence[max(0, allowed_above(len(confidence), UNKNOWN_RATE))]))
        pairs = sample_pairs(labels.tolist(), DIFFERENT_PER_SAME, 0, PAIRS)
        if not pairs:
            return fitted
        clues = np.array([likeness(readings[a], readings[b], sharpness) for a, b in pairs])
        same = np.array([labels[a] == labels[b] for a, b in pairs])
        slopes, shift = fit_line(clues, same)
        precision, recall, cuts = precision_recall_curve(same, clues @ slopes + shift)
        best = int(np.argmax((precision * recall / (precision + recall + 1e-12))[:-1]))
        threshold = logistic(float(cuts[max(0, best - 1) : best + 1].mean()))
        return replace(fitted, pair_slopes=slopes.tolist(), pair_shift=shift, pair_threshold=threshold)


def fit_shifts(logits: NDArray[Any], labels: NDArray[Any], detect_first: bool = False) -> list[float]:
    """Shifts with which each class is named about as often as it occurs, which is near the best for its F1.

    With `detect_first` only the generators trade places: that `valid` has few humans must not count against one.
    """
    if detect_first:
        generators = labels[labels > 0] - 1
        own = np.array(fit_shifts(logits[labels > 0, 1:], generators))
        return [0.0, *(own - own[generators].mean()).tolist()]
    counts, shifts = np.bincount(labels, minlength=logits.shape[1]), np.zeros(logits.shape[1])
    for _ in range(200):
        # Sharper than the chances, so that this counts the answers. The prior holds a rare class's shift near 0.
        named = np.exp(log_softmax(3 * (logits + shifts))).sum(axis=0)
        shifts += 0.3 * (np.log((counts + 1) / (named + 1)) - shifts / (counts + 1)) * (counts > 0)
    return shifts.tolist()


def fit_sharpness(logits: NDArray[Any], labels: NDArray[Any]) -> tuple[float, float]:
    """The factor on the logits that gives the least cross-entropy, and that cross-entropy."""
    from scipy.optimize import minimize_scalar

    # Believing in one wrong label more than were seen keeps the factor finite where `valid` is separable.
    doubt = 1 / (len(labels) + 2)

    def loss(log_factor: float) -> float:
        logs = log_softmax(logits * np.exp(log_factor))
        return -float((1 - doubt) * logs[np.arange(len(labels)), labels].mean() + doubt * logs.mean())

    found = minimize_scalar(loss, bounds=(-3, 3), method="bounded")
    return float(np.exp(found.x)), float(found.fun)
