"""From a text's margin to its score: a probability at even odds, with the same meaning at every length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

# Past this a double rounds the score to 1, and texts could no longer be ranked.
MAX_LOG_ODDS = 30.0


def probability(value: float) -> float:
    return 1 / (1 + math.exp(-value))


def log_odds(score: float) -> float:
    return math.log(max(score, 1e-16) / max(1 - score, 1e-16))


def logistic(value: float) -> float:
    """The score for these log odds."""
    return probability(MAX_LOG_ODDS * math.tanh(value / MAX_LOG_ODDS))


class Scaling:
    """A slope and a shift at a few lengths, joined by straight lines over the logarithm of the length."""

    def __init__(self, knots: Sequence[dict[str, float]]) -> None:
        knots = knots or [{"words": 1, "slope": 1, "shift": 0}]
        self._lengths = np.log([knot["words"] for knot in knots])
        self._slopes, self._shifts = (np.array([knot[name] for knot in knots]) for name in ("slope", "shift"))

    def log_odds(self, margins: Any, words: int) -> Any:
        length = math.log(max(words, 1))
        return margins * np.interp(length, self._lengths, self._slopes) + np.interp(length, self._lengths, self._shifts)
