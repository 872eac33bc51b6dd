"""Naming a text's generator, and comparing two texts' generators."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    def pair_score(self, a: Reading, b: Reading) -> float:
        return logistic(float(likeness(a, b, self.sharpness) @ self.pair_slopes) + self.pair_shift)

    @classmethod
    def fit(cls, readings: Sequence[Reading], labels: NDArray[Any]) -> Self:
        from sklearn.metrics import precision_recall_curve

        from coco.evaluation.pairs import sample_pairs

        logits = np.array([reading.logits for reading in readings])
        sharpness = fit_sharpness(logits, labels)[0]
        confidence = np.sort(class_probabilities(logits, sharpness).max(axis=1))
        unknown_below = float(confidence[max(0, allowed_above(len(confidence), UNKNOWN_RATE))])
        pairs = sample_pairs(labels.tolist(), DIFFERENT_PER_SAME, 0, PAIRS)
        if not pairs:
            return cls(sharpness, unknown_below, [], 0.0, 0.5)
        clues = np.array([likeness(readings[a], readings[b], sharpness) for a, b in pairs])
        same = np.array([labels[a] == labels[b] for a, b in pairs])
        slopes, shift = fit_line(clues, same)
        precision, recall, cuts = precision_recall_curve(same, clues @ slopes + shift)
        best = int(np.argmax((precision * recall / (precision + recall + 1e-12))[:-1]))
        threshold = logistic(float(cuts[max(0, best - 1) : best + 1].mean()))
        return cls(sharpness, unknown_below, slopes.tolist(), shift, threshold)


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
