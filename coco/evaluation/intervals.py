"""How far a figure may be off through the luck of the test texts and of the seeds.

The texts' part is found by a jackknife: the figure is worked out again without each block of groups in turn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

BLOCKS = 100
CONFIDENCE = 0.95


def blocks_of(groups: Sequence[str], classes: Sequence[str]) -> NDArray[np.int64]:
    """Each text's block. Texts of one prompt are not independent, so they share one. Classes are dealt out evenly."""
    class_of = dict(zip(groups, classes, strict=True))
    shuffled = [*class_of]
    np.random.default_rng(0).shuffle(shuffled)
    block_of = {group: place % BLOCKS for place, group in enumerate(sorted(shuffled, key=class_of.__getitem__))}
    return np.array([block_of[group] for group in groups])


@dataclass(frozen=True)
class Estimate:
    """A figure from 0 to 1, for each seed."""

    whole: NDArray[Any]  # [seeds]
    without_block: NDArray[Any]  # [seeds, blocks]; NaN where the rest cannot give the figure
    texts: float  # how many it rests on

    @property
    def mean(self) -> float:
        return float(self.whole.mean())

    def interval(self) -> tuple[float, float]:
        """Wilson's, for as many texts as would give the variance that was found. So a perfect score keeps a doubt."""
        share, (variance, freedom) = self.mean, self._variance()
        if math.isinf(variance):
            return 0.0, 1.0
        count = min(self.texts, share * (1 - share) / variance) if variance and 0 < share < 1 else self.texts
        pull = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) ** 2 / count
        centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return min(share, max(0.0, (centre - reach) / (1 + pull))), max(share, min(1.0, (centre + reach) / (1 + pull)))

    def against(self, other: "Estimate") -> tuple[float, float]:
        """The difference, and the two-sided p-value of a t-test that pairs both the texts and the seeds."""
        gap = Estimate(self.whole - other.whole, self.without_block - other.without_block, self.texts)
        if abs(gap.mean) < 1e-12:
            return 0.0, 1.0
        variance, freedom = gap._variance()
        # Where one side is always right and the other always wrong nothing varies, and McNemar's variance holds.
        spread = math.sqrt(variance or abs(gap.mean) / self.texts)
        return gap.mean, float(2 * stdtr(freedom, -abs(gap.mean) / spread))

    def _variance(self) -> tuple[float, float]:
        """Of the mean, with Satterthwaite's degrees of freedom."""
        rests = self.without_block.mean(axis=0)
        rests, seeds = rests[~np.isnan(rests)], len(self.whole)
        if len(rests) < 2:
            return math.inf, 1.0
        parts = [(float(rests.var()) * (len(rests) - 1), len(rests) - 1)]
        if seeds > 1:
            parts.append((float(self.whole.var(ddof=1)) / seeds, seeds - 1))
        total = sum(variance for variance, _ in parts)
        if total < 1e-20:
            return 0.0, len(rests) - 1
        return total, total**2 / sum(variance**2 / freedom for variance, freedom in parts)
