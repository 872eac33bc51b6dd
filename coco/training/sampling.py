"""Drawing batches of crops, by class. A batch depends only on the seed and its number, so a run can be resumed."""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coco.text.normalise import Normalised, normalise
from coco.text.perturb import perturb
from coco.text.windows import Window
from coco.training.data import Corpus
from coco.training.settings import Settings

QUERIES, KEYS, FIRST_KEYS, STANDARDISING = range(4)
# A slight underestimate for English, used so that texts are parsed only when they are first drawn.
TOKENS_PER_WORD = 1.2
# Edits that normalising does not undo. Both classes get them, so that noise is no clue.
AUGMENTATIONS = ("delete", "delete", "repeat", "misspell", "articles", "case")
PREPARED_TEXTS = 50_000


def text_weights(corpus: Corpus, settings: Settings) -> NDArray[np.float64]:
    """Each training text's chance of being drawn.

    Classes are equally likely. With `detect_first`, human is as likely as all others together, and those count by the
    square root of their size. Each class's mix of --balance values moves halfway to that of the whole corpus.
    """
    labels = corpus.labels(corpus.train)
    cells = Counter((example.label, example.stratum) for example in corpus.train)
    strata = Counter(example.stratum for example in corpus.train)
    weights = np.sqrt([strata[each.stratum] / cells[each.label, each.stratum] for each in corpus.train])
    shares = np.ones(len(corpus.classes))
    if settings.detect_first:
        shares = np.sqrt(np.bincount(labels))
        shares[0] = shares[1:].sum()
    return weights * (shares / shares.sum() / np.bincount(labels, weights))[labels]


def augmented(text: Normalised, random: np.random.Generator) -> Normalised:
    op = AUGMENTATIONS[random.integers(len(AUGMENTATIONS))]
    edited = normalise(perturb(text.text, op, random.uniform(0.01, 0.12), int(random.integers(2**31))))
    return edited if edited.text else text


class _Pool(NamedTuple):
    """One class's texts, longest first."""

    indices: NDArray[np.int64]
    negated_lengths: NDArray[np.float64]
    cumulative_weights: NDArray[np.float64]


class Sampler:
    def __init__(
        self, corpus: Corpus, settings: Settings, prepare: Callable[[Normalised, Any], Window], longest: int
    ) -> None:
        self._corpus, self._settings, self._prepare = corpus, settings, prepare
        self.whole = lru_cache(PREPARED_TEXTS)(self._whole)
        # Few distinct lengths let the processor's kernels be reused.
        self._crop_lengths = list(range(longest, min(settings.min_tokens or longest, longest) - 1, -16))
        self._lengths = np.array([len(example.text.text.split()) * TOKENS_PER_WORD for example in corpus.train])
        weights, labels = text_weights(corpus, settings), corpus.labels(corpus.train)
        order = np.argsort(-self._lengths, kind="stable")
        by_class = (order[labels[order] == label] for label in range(len(corpus.classes)))
        self._pools = [_Pool(own, -self._lengths[own], np.cumsum(weights[own])) for own in by_class]
        self._class_edges = np.cumsum([pool.cumulative_weights[-1] for pool in self._pools])[:-1]

    @property
    def text_count(self) -> int:
        return len(self._lengths)

    @property
    def crops_to_cover(self) -> int:
        """How many crops hold as many tokens as the training texts."""
        if not self._settings.min_tokens:
            return self.text_count
        return math.ceil(np.maximum(1, self._lengths / np.mean(self._crop_lengths)).sum())

    def draw(self, purpose: int, number: int, count: int, share: slice = slice(None)) -> tuple[list[Window], list[int]]:
        """Crops and their labels. Every process draws the same `count` and prepares only its `share` of them.

        The crops of a batch have one length, whatever their class: no padding, and length is no clue.
        """
        random = np.random.default_rng([self._settings.seed, purpose, number])
        length = int(random.choice(self._crop_lengths))
        evenly_spread = (np.arange(count) + random.random()) / count
        labels = random.permutation(np.searchsorted(self._class_edges, evenly_spread, side="right"))[share].tolist()
        crops = [self._crop(label, length, own) for label, own in zip(labels, random.spawn(count)[share], strict=True)]
        return crops, labels

    def _crop(self, label: int, length: int, random: np.random.Generator) -> Window:
        pool = self._pools[label]
        eligible = len(pool.indices)
        if self._settings.min_tokens:
            # Where few texts are long enough, shorter ones are padded, so that those few are not drawn over and over.
            eligible = max(int(np.searchsorted(pool.negated_lengths, -length, side="right")), math.ceil(eligible / 2))
        place = np.searchsorted(pool.cumulative_weights, random.random() * pool.cumulative_weights[eligible - 1])
        index = int(pool.indices[place])
        if random.random() < self._settings.augment:
            whole = self._prepare(augmented(self._corpus.train[index].text, random), None)
        else:
            whole = self.whole(index)
        if not len(whole):
            return self._crop(label, length, random)
        starts = whole.sentence_firsts[whole.sentence_firsts <= len(whole) - length]
        first = int(random.choice(starts)) if self._settings.min_tokens and len(starts) else 0
        if self._settings.min_tokens and len(whole) > length * (1 + len(starts)):
            first = int(random.integers(len(whole) - length))  # hardly punctuated, so sentence starts are too few
        return whole.part(first, min(first + length, len(whole)))

    def _whole(self, index: int) -> Window:
        example = self._corpus.train[index]
        return self._prepare(example.text, example.graph)
