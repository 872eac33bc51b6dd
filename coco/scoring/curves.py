"""A threshold that depends on a text's length."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from coco.scoring.scaling import log_odds, probability


@dataclass(frozen=True)
class Curve:
    """Log odds at a few lengths, joined by straight lines over the logarithm of the length."""

    lengths: Sequence[float]
    heights: Sequence[float]
    final_slope: float = 0.0  # past the last length

    def nearest(self, words: int) -> list[tuple[int, float]]:
        """The points that speak for this length, each with its share."""
        above = bisect_right(self.lengths, words)
        if above in (0, len(self.lengths)):
            return [(max(0, above - 1), 1.0)]
        low, high = self.lengths[above - 1 : above + 1]
        share = math.log(words / low) / math.log(high / low)
        return [(above - 1, 1 - share), (above, share)]

    def height(self, words: int) -> float:
        beyond = self.final_slope * math.log(max(1, words / self.lengths[-1]))
        return sum(share * self.heights[point] for point, share in self.nearest(words)) + beyond

    def __call__(self, words: int) -> float:
        return probability(self.height(words))

    def fitted(self, texts: Sequence[tuple[float, int]], allowed: int) -> "Curve":
        """Moved up or down until just `allowed` of these texts, each a score and a length, lie above it.

        Other processors round differently, so it keeps a little above the text at the edge.
        """
        lengths = {words: self.height(words) for words in {words for _, words in texts}}
        excesses = sorted(log_odds(score) - lengths[words] for score, words in texts)
        return replace(self, heights=[height + excesses[-1 - allowed] + 1e-5 for height in self.heights])
