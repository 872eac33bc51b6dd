"""Where a text changes hands between a human and a machine."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coco.scoring.scaling import logistic
from coco.text.windows import Window

# With a logit for each token. These did best on co-written and spliced texts of `valid`.
# The summed logits that it takes to believe in a change of hands.
COST_OF_CHANGE = 60.0
# Doubtful tokens go to the human side.
DOUBTFUL_BELOW = 0.5
# A passage's mean logit is shrunk as if it had this many more tokens that say nothing, so a short one needs more.
PRIOR_TOKENS = 100

# Without, pieces of this many tokens are read again, and each has log odds.
PIECE_TOKENS = 64
COST_BETWEEN_PIECES = 0.5

# Without passages, a text is `mixed` when this share of its windows lies beyond these log odds on each side.
MIXED_SHARE = 0.2
MIXED_LOG_ODDS = 2.0


class Passage(NamedTuple):
    window: Window
    score: float
    is_suspect: bool


def is_mixed(window_log_odds: NDArray[Any], shares: NDArray[Any]) -> bool:
    if len(shares) == 1:
        return False
    sides = (window_log_odds > MIXED_LOG_ODDS, window_log_odds < -MIXED_LOG_ODDS)
    return all(shares @ side >= MIXED_SHARE for side in sides)


def likeliest_sides(evidence: Sequence[float], cost: float) -> list[bool]:
    """True for the parts on the machine's side of the likeliest division (Viterbi's algorithm, two states)."""
    leads, lead = [], 0.0  # how far the best division ending in machine is ahead of the best ending in human
    for own in evidence:
        lead = max(-cost, min(cost, lead)) + own
        leads.append(lead)
    sides = [leads[-1] > 0]
    for lead in reversed(leads[:-1]):
        sides.append(lead > 0 if abs(lead) > cost else sides[-1])
    return sides[::-1]


def _runs(whole: Window, edges: Sequence[int], sides: Sequence[bool]) -> list[tuple[Window, bool]]:
    """Neighbouring parts of one side, joined. Part n lies between the tokens `edges[n]` and `edges[n + 1]`."""
    runs = ((side, list(parts)) for side, parts in groupby(range(len(sides)), sides.__getitem__))
    return [(whole.part(edges[parts[0]], edges[parts[-1] + 1]), side) for side, parts in runs]


def find_passages(whole: Window, token_logits: NDArray[Any]) -> list[Passage]:
    """Runs of whole sentences, in turn suspect and not."""
    edges = np.unique([0, *whole.sentence_firsts, len(whole)])
    evidence = np.add.reduceat(token_logits - DOUBTFUL_BELOW, edges[:-1])
    return [
        Passage(run, logistic(float(token_logits[run.first : run.last].sum()) / (len(run) + PRIOR_TOKENS)), side)
        for run, side in _runs(whole, edges.tolist(), likeliest_sides(evidence.tolist(), COST_OF_CHANGE))
    ]


def peak_of(passages: Sequence[Passage]) -> float:
    """The score of the most suspect passage. A text of one passage is judged only as a whole."""
    return max(each.score for each in passages if each.is_suspect) if len(passages) > 1 else 0.0


def join_pieces(whole: Window, pieces: Sequence[Window], log_odds: Sequence[float]) -> list[Window]:
    sides = likeliest_sides([each - DOUBTFUL_BELOW for each in log_odds], COST_BETWEEN_PIECES)
    return [run for run, _ in _runs(whole, [*(piece.first for piece in pieces), whole.last], sides)]
