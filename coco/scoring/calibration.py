"""Thresholds and p-values from the scores of human texts, in bands of length."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

from coco.errors import UsageError
from coco.scoring.curves import Curve
from coco.scoring.scaling import log_odds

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
    `words[i][n]` is the length of the text behind `scores[i][n]`, and `peaks[i][n]` the score of its most suspect
    passage. Format 1 has neither, and its thresholds change in steps.
    """

    fpr: float
    headroom: float
    edges: list[int]
    scores: list[list[float]]
    words: list[list[int]] = field(default_factory=list)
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
        # Other processors round differently, so the texts at the edge would fall on either side of an exact one.
        return [score + 1e-6 * (1 - score) for score in highest_allowed]

    def for_texts(self, fpr: float) -> Callable[[int], float]:
        """The threshold for each length."""
        if self.words:
            return self._own_curve if fpr == self.fpr else self._curve(fpr)
        steps = self.thresholds(fpr)
        return lambda words: steps[band_of(words, self.edges)]

    def for_passages(self, fpr: float) -> Callable[[int], float]:
        """The threshold for the passages of a text of each length.

        A flagged text shows its passages, so it uses up their budget too. Few short texts have passages, so the
        strictest band sets one height for all. Past the top band's length the curve rises: a text k times as long has k
        times the chances to hold a suspect passage.
        """
        threshold, level = cache(self.for_texts(fpr)), Curve(self._centres[-1:], [0.0], self._tail)
        heights = [0.0]
        for band in zip(self.scores, self.peaks, self.words, strict=True):
            unflagged = [(peak, words) for score, peak, words in zip(*band, strict=True) if score < threshold(words)]
            spare = allowed_above(count := len(band[0]), fpr / self.headroom) - (count - len(unflagged))
            heights += level.fitted(unflagged, max(0, spare)).heights if unflagged else ()
        return replace(level, heights=[max(heights)])

    def p_value(self, score: float, words: int) -> float:
        """The text counts as one of the sample, so that no finite sample claims a chance of zero."""
        if not self.words:
            return _share_as_high(self.scores[band_of(words, self.edges)], score)
        excess, nearest = log_odds(score) - self._own_curve.height(words), self._own_curve.nearest(words)
        return sum(share * _share_as_high(self._excesses[band], excess) for band, share in nearest)

    def _curve(self, fpr: float) -> Curve:
        """Through each band's threshold at its median length, then moved to flag as many as those thresholds do."""
        texts = [text for band in zip(self.scores, self.words, strict=True) for text in zip(*band, strict=True)]
        through = Curve(self._centres, [log_odds(each) for each in self.thresholds(fpr)])
        return through.fitted(texts, sum(max(0, allowed_above(len(band), fpr / self.headroom)) for band in self.scores))

    @cached_property
    def _own_curve(self) -> Curve:
        return self._curve(self.fpr)

    @cached_property
    def _centres(self) -> list[float]:
        return [sorted(band)[len(band) // 2] for band in self.words]

    @cached_property
    def _excesses(self) -> list[list[float]]:
        """In log odds, how far each text lies above the threshold for its length. That makes lengths comparable."""
        height = cache(self._own_curve.height)
        bands = (zip(*band, strict=True) for band in zip(self.scores, self.words, strict=True))
        return [sorted(log_odds(score) - height(words) for score, words in band) for band in bands]

    @cached_property
    def _tail(self) -> float:
        """In log odds, the step over which a long text's highest score becomes e times as rare."""
        highest = sorted(log_odds(max(pair)) for pair in zip(self.scores[-1], self.peaks[-1], strict=True))
        base, *rest = highest[-max(5, round(TAIL_SHARE * len(highest))) :]
        return sum(rest) / len(rest) - base


def _share_as_high(rising: Sequence[float], value: float) -> float:
    return (len(rising) - bisect_left(rising, value) + 1) / (len(rising) + 1)
