"""Thresholds and p-values from the scores of human texts, in bands of length."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from coco.errors import UsageError

CONFIDENCE = 0.95
DEFAULT_FPR = 0.01
# The fewest words of each band. Below the first, a text is `short`.
BANDS = (25, 50, 100, 200)


def band_of(words: int, edges: Sequence[int] = BANDS) -> int:
    return max(0, bisect_right(edges, words) - 1)


def texts_needed(fpr: float) -> int:
    """How many texts can promise `fpr` at all: with a threshold just above the highest of them."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-fpr))


def lowest_rate(count: int) -> float:
    """The lowest rate that `count` texts can promise, rounded up to two figures."""
    rate = 1 - (1 - CONFIDENCE) ** (1 / count)
    digits = 1 - math.floor(math.log10(rate))
    return math.ceil(rate * 10**digits) / 10**digits


def allowed_above(count: int, rate: float) -> int:
    """The most of `count` samples that may lie past a threshold whose true rate is to be at most `rate`.

    It is the largest k for which k or fewer would be seen with a chance of at most 5% if the true rate were `rate`,
    and -1 if even none would not be so unlikely.
    """
    log_chance, total = count * math.log1p(-rate), 0.0
    for seen in range(count):
        total += math.exp(log_chance)
        if total > 1 - CONFIDENCE:
            return seen - 1
        log_chance += math.log((count - seen) / (seen + 1) * rate / (1 - rate))
    return count - 1


@dataclass(frozen=True)
class Calibration:
    """`scores[i]` are those of human texts of at least `edges[i]` words, in rising order. The last band is open.

    `headroom` divides the rate that thresholds aim for, to leave room for genres that the sample lacks.
    """

    fpr: float
    headroom: float
    edges: list[int]
    scores: list[list[float]]

    @classmethod
    def of_saved(cls, saved: dict[str, Any] | None) -> Self | None:
        return cls(**saved) if saved else None

    def thresholds(self, fpr: float) -> list[float]:
        fewest = min(map(len, self.scores))
        if fewest < texts_needed(fpr):
            raise UsageError(
                f"--fpr {fpr:g} takes {texts_needed(fpr):,} human texts in each band of length, and this model has "
                f"{fewest:,} in its smallest, which can promise {lowest_rate(fewest):g}. "
                "Ask for that, or run coco-calibrate on more texts."
            )
        highest_allowed = (band[-1 - max(0, allowed_above(len(band), fpr / self.headroom))] for band in self.scores)
        # Other processors round differently, so the texts at the edge would fall on either side of an exact one.
        return [score + 1e-6 * (1 - score) for score in highest_allowed]

    def p_value(self, score: float, words: int) -> float:
        """The text counts as one of the sample, so that no finite sample claims a chance of zero."""
        band = self.scores[band_of(words, self.edges)]
        return (len(band) - bisect_left(band, score) + 1) / (len(band) + 1)
