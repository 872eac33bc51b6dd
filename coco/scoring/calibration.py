"""Thresholds and p-values from the scores of human texts, in bands of length."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from coco.errors import UsageError
from coco.scoring.scaling import log_odds, probability

CONFIDENCE = 0.95
DEFAULT_FPR = 0.01
# The fewest words of each band. Below the first, a text is `short`.
BANDS = (25, 50, 100, 200)
TAIL_SHARE = 0.05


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
    `centres[i]` is the band's median length. Thresholds run straight from one to the next, in log odds over the
    logarithm of the length. Format 1 has none, and its thresholds change in steps.
    `peaks[i][n]` is the score of the most suspect passage of the text behind `scores[i][n]`.
    """

    fpr: float
    headroom: float
    edges: list[int]
    scores: list[list[float]]
    centres: list[float] = field(default_factory=list)
    peaks: list[list[float]] = field(default_factory=list)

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
        return [_just_above(score) for score in highest_allowed]

    def passage_thresholds(self, fpr: float) -> list[float]:
        """A flagged text shows its passages, so it uses up their budget too. They get what the headroom leaves."""
        found = []
        for threshold, scores, peaks in zip(self.thresholds(fpr), self.scores, self.peaks, strict=True):
            unflagged = sorted(peak for score, peak in zip(scores, peaks, strict=True) if score < threshold)
            spare = allowed_above(len(scores), fpr) - (len(scores) - len(unflagged))
            found.append(_just_above(max(0.5, unflagged[-1 - max(0, spare)])))
        return found

    @cached_property
    def _tail(self) -> float:
        """In log odds, the step over which a long text's highest score becomes e times as rare."""
        highest = sorted(log_odds(max(pair)) for pair in zip(self.scores[-1], self.peaks[-1], strict=True))
        base, *rest = highest[-max(5, round(TAIL_SHARE * len(highest))) :]
        return sum(rest) / len(rest) - base

    def allow_for_length(self, passage_threshold: float, words: int) -> float:
        """A text k times as long as the sample's has k times the chances to hold a suspect passage."""
        return probability(log_odds(passage_threshold) + self._tail * math.log(max(1, words / self.centres[-1])))

    def at_length(self, by_band: Sequence[float], words: int) -> float:
        if not self.centres:
            return by_band[band_of(words, self.edges)]
        return probability(sum(share * log_odds(by_band[band]) for band, share in self._nearest(words)))

    def _nearest(self, words: int) -> list[tuple[int, float]]:
        """The bands that speak for this length, each with its share."""
        if not self.centres:
            return [(band_of(words, self.edges), 1.0)]
        above = bisect_right(self.centres, words)
        if above in (0, len(self.centres)):
            return [(max(0, above - 1), 1.0)]
        low, high = self.centres[above - 1 : above + 1]
        share = math.log(words / low) / math.log(high / low)
        return [(above - 1, 1 - share), (above, share)]

    @cached_property
    def _landmarks(self) -> list[float]:
        return [log_odds(each) for each in self.thresholds(self.fpr)]

    def p_value(self, score: float, words: int) -> float:
        """The text counts as one of the sample, so that no finite sample claims a chance of zero.

        Between two bands, each is asked about a score as far from its threshold as this one is from its own.
        """
        nearest, total = self._nearest(words), 0.0
        for band, share in nearest:
            own, scores = score, self.scores[band]
            if len(nearest) > 1:
                offset = self._landmarks[band] - sum(part * self._landmarks[each] for each, part in nearest)
                own = probability(log_odds(score) + offset)
            total += share * (len(scores) - bisect_left(scores, own) + 1) / (len(scores) + 1)
        return total


def _just_above(score: float) -> float:
    """Other processors round differently, so the texts at the edge would fall on either side of an exact threshold."""
    return score + 1e-6 * (1 - score)
