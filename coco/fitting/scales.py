"""The few numbers that turn logits into scores and names, fitted on `valid`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from coco.evaluation.pairs import sample_pairs
from coco.reading.texts import Reading, log_softmax
from coco.scoring.attribution import Attribution, generators_entropy, likeness
from coco.scoring.calibration import allowed_above, band_of
from coco.scoring.scaling import logistic

FEWEST_OF_A_CLASS = 50
# At most this share of texts by known generators is answered `unknown`.
UNKNOWN_RATE = 0.1
# With --detect-first, this share of the machines' texts.
UNKNOWN_MACHINE_RATE = 0.2
# Between the paper's two settings, 1:1 and 1:8, so that one threshold serves both.
DIFFERENT_PER_SAME = 3
PAIRS = 20_000


def fit_line(features: NDArray[Any], positive: NDArray[np.bool_]) -> tuple[NDArray[Any], float]:
    """Logistic regression in which both sides count alike. features [n, d] -> slopes [d], shift."""
    spread = features.std(axis=0) + 1e-9
    # The penalty keeps the slope finite where a small sample happens to be separable.
    fitted = LogisticRegression(C=3.0, class_weight="balanced").fit(features / spread, positive)
    return fitted.coef_[0] / spread, float(fitted.intercept_[0])


def fit_scaling(margins: NDArray[Any], machine: NDArray[np.bool_], words: NDArray[Any]) -> list[dict[str, float]]:
    """A knot for each band of length that has enough texts, or else one for all."""
    bands = np.array([band_of(count) for count in words])
    members = [bands == band for band in np.unique(bands)]
    enough = [own for own in members if min(machine[own].sum(), (~machine[own]).sum()) >= FEWEST_OF_A_CLASS]
    knots = []
    for own in enough or [np.ones(len(margins), bool)]:
        [slope], shift = fit_line(margins[own, None], machine[own])
        if slope > 0:  # a model that learnt nothing is not turned upside down by chance
            knots.append({"words": max(1.0, float(np.median(words[own]))), "slope": float(slope), "shift": shift})
    return knots


def fit_attribution(readings: Sequence[Reading], labels: NDArray[Any], detect_first: bool) -> Attribution:
    logits = np.array([reading.logits for reading in readings])
    sharpness = fit_sharpness(logits, labels)[0]
    fitted = Attribution(sharpness, 0.0, [], 0.0, 0.5, fit_shifts(logits * sharpness, labels, detect_first))
    confidence = np.sort(fitted.chances(logits).max(axis=1))
    fitted = replace(fitted, unknown_below=float(confidence[max(0, allowed_above(len(confidence), UNKNOWN_RATE))]))
    if detect_first and logits.shape[1] > 2:
        entropies = generators_entropy(fitted.chances(logits[labels > 0]))
        fitted = replace(fitted, unknown_above_entropy=float(np.quantile(entropies, 1 - UNKNOWN_MACHINE_RATE)))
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
    # Believing in one wrong label more than were seen keeps the factor finite where `valid` is separable.
    doubt = 1 / (len(labels) + 2)

    def loss(log_factor: float) -> float:
        logs = log_softmax(logits * np.exp(log_factor))
        return -float((1 - doubt) * logs[np.arange(len(labels)), labels].mean() + doubt * logs.mean())

    found = minimize_scalar(loss, bounds=(-3, 3), method="bounded")
    return float(np.exp(found.x)), float(found.fun)
