"""The share of machine text that best explains a set of scores, given the scores of texts whose authors are known.

The scores of a dump are a mixture of the two classes' (Liang et al. 2024). They are counted in cells, by band of length
and by log-odds, and the share is the one under which those counts are likeliest. A dump is seldom of the reference's
genres, so the same is done with each class moved up and down as far as genres differ, which gives the interval.

Distances are in gaps: the difference between the two classes' mean log-odds. The constants are from bench/estimate.py.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, xlogy

from coco.errors import UsageError
from coco.labels import HUMAN, MACHINE

Floats = NDArray[np.float64]

# How far a source that a model was not trained on lies from those that it was, on average, and how far sources differ.
DRIFT = {HUMAN: 0.10, MACHINE: -0.13}
SPREAD = {HUMAN: 0.16, MACHINE: 0.27}
# The width of the kernel that smooths the reference's scores: for unfamiliar texts, and for a sample of the dump's own.
UNFAMILIAR_BLUR, OWN_BLUR = 0.10, 0.07
FEWEST_OF_A_CLASS = 20
FEWEST_OF_A_SOURCE, FEWEST_SOURCES = 10, 3
FULL_SOURCE = 20  # Sources of at least this many texts count alike.
# A thin band of length is filled out with the other bands' texts, which together count as this many.
BORROWED_TEXTS = 30
# A genre differs in more than its mean, so however many its texts, they tell the moves apart only as well as this many.
TEXTS_THAT_PLACE_A_GENRE = 10
# The divergence from the best fit, in nats a text, past which the scores are not a mixture of the two classes.
MISFIT_NATS = 0.25

_CUTS = np.linspace(-0.4, 1.4, 13)  # between cells, from the human mean
_BINS = len(_CUTS) + 1
_STEPS = np.linspace(-2.6, 2.6, 9)  # the moves of a class, in standard deviations
_CENTRE = len(_STEPS) ** 2 // 2
_STEP_WEIGHTS = np.exp(-np.add.outer(_STEPS**2, _STEPS**2).ravel() / 2)
_SHARES = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2  # evenly spaced under Jeffreys' prior
_DRAWS = (np.arange(200) + 0.5) / 200
_LEAST_CHANCE = 1e-4  # so that one stray text cannot rule a share out


class KnownScores(NamedTuple):
    """The texts of one class and one source."""

    label: str
    source: str
    scores: Sequence[float]
    words: Sequence[int]


def log_odds(score: float) -> float:
    score = min(max(score, 1e-15), 1 - 1e-15)
    return math.log(score / (1 - score))


class Mixture:
    """`edges` has the fewest words of each band; one more band, the last, is for texts of unknown length.

    `trained_on` says that the model was trained on the reference's sources, and so scores them better than others.
    """

    def __init__(self, reference: Sequence[KnownScores], edges: Sequence[int], *, trained_on: bool) -> None:
        sides = {label: [group for group in reference if group.label == label] for label in (HUMAN, MACHINE)}
        odds = {label: [np.array(list(map(log_odds, each.scores))) for each in own] for label, own in sides.items()}
        sizes = {label: sum(map(len, own)) for label, own in odds.items()}
        if min(sizes.values()) < FEWEST_OF_A_CLASS:
            raise UsageError(
                f"the reference has {sizes[HUMAN]:,} human and {sizes[MACHINE]:,} machine texts with a verdict, and "
                f"needs {FEWEST_OF_A_CLASS} of each. Give --reference more; some hundreds make a useful interval."
            )
        human, machine = (np.concatenate(own) for own in odds.values())
        gap = machine.mean() - human.mean()
        if gap <= 3 * math.sqrt(human.var() / len(human) + machine.var() / len(machine)):
            raise UsageError("the reference's machine texts score no higher than its human ones. Check --human-label.")
        self.cuts: list[float] = (human.mean() + gap * _CUTS).tolist()
        chances = []
        for (label, own), pooled in zip(sides.items(), (human, machine), strict=True):
            spread = _spread(odds[label], gap, SPREAD[label] if trained_on else 0)
            moved = pooled + gap * (DRIFT[label] * trained_on + spread * _STEPS[:, None])
            bands = np.searchsorted(edges[1:], np.concatenate([each.words for each in own]), "right")
            blur = gap * (UNFAMILIAR_BLUR if trained_on else OWN_BLUR)
            # A dump is no likelier to resemble a large source than a small one. A sample of it keeps its proportions.
            counts = [len(each.scores) for each in own]
            voice = np.repeat(1 / np.maximum(counts, FULL_SOURCE) ** trained_on, counts)
            in_band = (bands == np.arange(len(edges) + 1)[:, None]) + BORROWED_TEXTS / len(bands)
            chances.append(self._cell_chances(moved, in_band * voice, blur))
        # [cells, moves]: every move of the one class with every move of the other
        self._human, self._machine = np.repeat(chances[0], len(_STEPS), axis=1), np.tile(chances[1], len(_STEPS))
        self._log_chances = np.log(self._human[..., None] * (1 - _SHARES) + self._machine[..., None] * _SHARES)

    def _cell_chances(self, odds: Floats, weights: Floats, blur: float) -> Floats:
        """odds [steps, texts], weights [bands, texts] -> [cells, steps], which sum to 1 within each band."""
        weights = weights / weights.sum(axis=1, keepdims=True)
        below = np.stack([weights @ ndtr((cut - odds.T) / blur) for cut in self.cuts], axis=1)  # [bands, cuts, steps]
        return np.diff(below, axis=1, prepend=0, append=1).reshape(-1, len(_STEPS)) + _LEAST_CHANCE

    def cell(self, score: float, band: int) -> int:
        return band * _BINS + bisect_right(self.cuts, log_odds(score))

    def fit(self, counts: Mapping[int, int]) -> "Fit":
        """`counts` is of texts by their `cell`."""
        cells, texts = list(counts), np.array(list(counts.values()), float)
        likelihood = np.tensordot(texts, self._log_chances[cells], 1)  # [moves, shares], as logarithms
        best = likelihood.max(axis=1, keepdims=True)
        posterior = np.exp(likelihood - best)
        plausible = np.exp((best - best.max()) / (1 + texts.sum() / TEXTS_THAT_PLACE_A_GENRE))
        posterior *= _STEP_WEIGHTS[:, None] * plausible / posterior.sum(axis=1, keepdims=True)
        running = posterior.T.cumsum()
        shares, moves = np.divmod(running.searchsorted(_DRAWS * running[-1]), len(_STEP_WEIGHTS))
        human, machine = self._human[cells, _CENTRE], self._machine[cells, _CENTRE]

        def slope(share: float) -> float:
            return texts @ ((machine - human) / (human + share * (machine - human)))

        share = 0.0 if slope(0) <= 0 else 1.0 if slope(1) >= 0 else brentq(slope, 0, 1, xtol=1e-6)
        # [cells, draws], the best fit first
        shares, moves = np.append(share, _SHARES[shares]), np.append(_CENTRE, moves)
        as_human = (1 - shares) * self._human[cells][:, moves]
        human_chances = as_human / (as_human + shares * self._machine[cells][:, moves])
        low, high = _interval(shares)
        return Fit(share, low, high, _excess(cells, texts, best.max()), dict(zip(cells, human_chances, strict=True)))


class Fit(NamedTuple):
    """`divergence` is from the best fit, beyond what chance gives. `human_chances` is by cell, for each draw."""

    share: float
    low: float
    high: float
    divergence: float
    human_chances: dict[int, Floats]

    def purity(self, kept: Mapping[int, int]) -> tuple[float, float, float]:
        """The share of human text among some of the texts, which are counted by cell, and its interval."""
        draws = np.average([self.human_chances[cell] for cell in kept], axis=0, weights=list(kept.values()))
        return float(draws[0]), *_interval(draws)


def _interval(values: Floats) -> tuple[float, float]:
    """The middle 95% of the draws, widened to hold the best fit, which comes before them."""
    ordered, tail = np.sort(values[1:]), len(_DRAWS) // 40 - 1
    return float(min(ordered[tail], values[0])), float(max(ordered[-1 - tail], values[0]))


def _spread(sources: Sequence[Floats], gap: float, usual: float) -> float:
    """The doubt about where a class lies: between the reference's sources, and from its being only a sample."""
    means = [each.mean() for each in sources if len(each) >= FEWEST_OF_A_SOURCE]
    between = np.std(means, ddof=1) / gap if len(means) >= FEWEST_SOURCES else usual
    pooled = np.concatenate(sources)
    # Twice the error of the mean, which stands in for that of the tails too.
    return math.hypot(between, 2 * pooled.std() / gap / math.sqrt(len(pooled)))


def _excess(cells: Sequence[int], texts: Floats, likelihood: float) -> float:
    bands = np.array(cells) // _BINS
    perfect = xlogy(texts, texts / np.bincount(bands, texts)[bands]).sum()
    return float((perfect - likelihood - _BINS * len(set(bands))) / texts.sum())
