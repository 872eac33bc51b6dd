"""From a text's margin to its score: a probability at even odds, with the same meaning at every length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.scoring.calibration import band_of

FEWEST_OF_A_CLASS = 50
# Past this a double rounds the score to 1, and texts could no longer be ranked.
MAX_LOG_ODDS = 30.0


def logistic(log_odds: float) -> float:
    squashed = MAX_LOG_ODDS * math.tanh(log_odds / MAX_LOG_ODDS)
    return 1 / (1 + math.exp(-squashed))


class Scaling:
    """A slope and a shift at a few lengths, joined by straight lines over the logarithm of the length."""

    def __init__(self, knots: Sequence[dict[str, float]]) -> None:
        knots = knots or [{"words": 1, "slope": 1, "shift": 0}]
        self._lengths = np.log([knot["words"] for knot in knots])
        self._slopes, self._shifts = (np.array([knot[name] for knot in knots]) for name in ("slope", "shift"))

    def log_odds(self, margins: Any, words: int) -> Any:
        length = math.log(max(words, 1))
        return margins * np.interp(length, self._lengths, self._slopes) + np.interp(length, self._lengths, self._shifts)


def fit_line(features: NDArray[Any], positive: NDArray[np.bool_]) -> tuple[NDArray[Any], float]:
    """Logistic regression in which both sides count alike. features [n, d] -> slopes [d], shift."""
    from sklearn.linear_model import LogisticRegression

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
