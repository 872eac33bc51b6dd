"""Information measures of counts, in nats."""

import math
from collections.abc import Collection, Mapping


def entropy(counts: Collection[float]) -> float:
    """Shannon entropy of the shares that `counts` make of their sum; 0 when there is nothing to share."""
    total = sum(counts)
    return math.fsum([count / total * math.log(total / count) for count in counts if count])


def jensen_shannon(first: Mapping[int, int], second: Mapping[int, int]) -> float | None:
    """The divergence of two histograms, from 0 (same shape) to ln 2 (no overlap). None if one is empty."""
    first_total, second_total = sum(first.values()), sum(second.values())
    if not first_total or not second_total:
        return None
    mixture = [first.get(key, 0) / first_total + second.get(key, 0) / second_total for key in {*first, *second}]
    return max(0.0, entropy(mixture) - (entropy(first.values()) + entropy(second.values())) / 2)
