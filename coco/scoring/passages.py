"""Where a text changes hands between a human and a machine."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.text.windows import Window

# Shorter passages place a change more closely, but say too little: these did best on texts spliced from `valid`.
PASSAGE_TOKENS = 64
# In log odds: the evidence that it takes to believe in a change of hands.
COST_OF_CHANGE = 0.5
# Doubtful passages go to the human side, or they would dilute a machine's stretch to below the threshold.
DOUBTFUL_BELOW = 0.5
# A text is `mixed` when this share of it lies beyond these log odds on each side.
MIXED_SHARE = 0.2
MIXED_LOG_ODDS = 2.0


def is_mixed(window_log_odds: NDArray[Any], shares: NDArray[Any]) -> bool:
    if len(shares) == 1:
        return False
    sides = (window_log_odds > MIXED_LOG_ODDS, window_log_odds < -MIXED_LOG_ODDS)
    return all(shares @ side >= MIXED_SHARE for side in sides)


def likeliest_sides(log_odds: Sequence[float], cost: float = COST_OF_CHANGE) -> list[bool]:
    """True for the passages on the machine's side of the likeliest division (Viterbi's algorithm, two states)."""
    leads, lead = [], 0.0  # how far the best division ending in machine is ahead of the best ending in human
    for evidence in log_odds:
        lead = float(np.clip(lead, -cost, cost)) + evidence
        leads.append(lead)
    sides = [leads[-1] > 0]
    for lead in reversed(leads[:-1]):
        sides.append(lead > 0 if abs(lead) > cost else sides[-1])
    return sides[::-1]


def stretches(passages: Sequence[Window], log_odds: Sequence[float]) -> list[Window]:
    """Neighbouring passages of one side, joined."""
    sides = likeliest_sides([evidence - DOUBTFUL_BELOW for evidence in log_odds])
    runs = [list(run) for _, run in groupby(zip(passages, sides, strict=True), lambda pair: pair[1])]
    return [run[0][0].part(run[0][0].first, run[-1][0].last) for run in runs]
