"""Drawing batches of crops, by class. A batch depends only on the seed and its number, so a run can be resumed."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coco.text.normalise import Normalised
from coco.text.windows import Window
from coco.training.augmenting import augmented, stray_words
from coco.training.data import TrainingData
from coco.training.settings import Settings

QUERIES, KEYS, FIRST_KEYS, DISTINCT = range(4)
# A slight underestimate for English, used so that texts are parsed only when they are first drawn.
TOKENS_PER_WORD = 1.2
PREPARED_TEXTS = 50_000
# Of the --splice share, how much comes from texts that a human and a machine really shared, if there are any.
REALLY_MIXED = 0.3
FEWEST_SPLICED_TOKENS = 48


class Crop(NamedTuple):
    window: Window
    label: int  # where a human and a machine share it, of the one that wrote more
    by_machine: NDArray[np.bool_]  # [tokens]


class _Pool(NamedTuple):
    """One class's texts, longest first."""

    indices: NDArray[np.int64]
    negated_lengths: NDArray[np.float64]
    cumulative_weights: NDArray[np.float64]


class Sampler:
    def __init__(
        self,
        corpus: TrainingData,
        settings: Settings,
        weights: NDArray[np.float64],
        prepare: Callable[[Normalised, Any], Window],
        longest: int,
    ) -> None:
        self._corpus, self._settings, self._prepare = corpus, settings, prepare
        self.whole = lru_cache(PREPARED_TEXTS)(self._whole)
        # Few distinct lengths let the processor's kernels be reused.
        self._crop_lengths = list(range(longest, min(settings.min_tokens or longest, longest) - 1, -16))
        self._lengths = np.array([len(example.text.text.split()) * TOKENS_PER_WORD for example in corpus.train])
        self._labels = labels = corpus.labels(corpus.train)
        order = np.argsort(-self._lengths, kind="stable")
        by_class = (order[labels[order] == label] for label in range(len(corpus.classes)))
        self._pools = [_Pool(own, -self._lengths[own], np.cumsum(weights[own])) for own in by_class]
        self._class_edges = np.cumsum([pool.cumulative_weights[-1] for pool in self._pools])[:-1]
        self._strata = np.unique([example.stratum for example in corpus.train], return_inverse=True)[1]
        self._weights = weights
        self._strays = stray_words(example.text for example in corpus.train) if settings.augment else []
        self._mixed_edges = np.cumsum([len(example.text.text) for example in corpus.mixed])

    @property
    def text_count(self) -> int:
        return len(self._lengths)

    @property
    def crops_to_cover(self) -> int:
        """How many crops hold as many tokens as the training texts."""
        if not self._settings.min_tokens:
            return self.text_count
        return math.ceil(np.maximum(1, self._lengths / np.mean(self._crop_lengths)).sum())

    def draw(self, purpose: int, number: int, count: int, share: slice = slice(None)) -> list[Crop]:
        """Every process draws the same `count` and prepares only its `share` of them.

        The crops of a batch have one length, whatever their class: no padding, and length is no clue.
        """
        random = np.random.default_rng([self._settings.seed, purpose, number])
        length = int(random.choice(self._crop_lengths))
        evenly_spread = (np.arange(count) + random.random()) / count
        labels = random.permutation(np.searchsorted(self._class_edges, evenly_spread, side="right"))[share].tolist()
        splice = self._settings.splice if purpose == QUERIES and length >= FEWEST_SPLICED_TOKENS else 0
        crops = []
        for label, own in zip(labels, random.spawn(count)[share], strict=True):
            if not splice or own.random() >= splice:
                crops.append(self._crop(self._choose(label, length, own), length, own))
            elif self._corpus.mixed and own.random() < REALLY_MIXED:
                crops.append(self._crop_mixed(length, own))
            else:
                crops.append(self._splice(self._choose(label, length // 2, own), length, own))
        return crops

    def distinct(self, count: int) -> list[int]:
        """Up to `count` different texts, drawn by their weights."""
        random = np.random.default_rng([self._settings.seed, DISTINCT])
        return np.argsort(random.exponential(size=self.text_count) / self._weights)[:count].tolist()

    def edited(self, index: int, random: np.random.Generator) -> Window:
        """A whole text, which --augment may have changed."""
        if random.random() < self._settings.augment:
            return self._prepare(augmented(self._corpus.train[index].text, random, self._strays), None)
        return self.whole(index)

    def _choose(self, label: int, length: int, random: np.random.Generator) -> int:
        pool = self._pools[label]
        eligible = len(pool.indices)
        if self._settings.min_tokens:
            # Where few texts are long enough, shorter ones are padded, so that those few are not drawn over and over.
            eligible = max(int(np.searchsorted(pool.negated_lengths, -length, side="right")), math.ceil(eligible / 2))
        place = np.searchsorted(pool.cumulative_weights, random.random() * pool.cumulative_weights[eligible - 1])
        return int(pool.indices[place])

    def _crop(self, index: int, length: int, random: np.random.Generator) -> Crop:
        label = int(self._labels[index])
        whole = self.edited(index, random)
        if not len(whole):
            return self._crop(self._choose(label, length, random), length, random)
        window = self._cut(whole, length, random)
        return Crop(window, label, np.full(len(window), label > 0))

    def _cut(self, whole: Window, length: int, random: np.random.Generator) -> Window:
        starts = whole.sentence_firsts[whole.sentence_firsts <= len(whole) - length]
        first = int(random.choice(starts)) if self._settings.min_tokens and len(starts) else 0
        if self._settings.min_tokens and len(whole) > length * (1 + len(starts)):
            first = int(random.integers(len(whole) - length))  # hardly punctuated, so sentence starts are too few
        return whole.part(first, min(first + length, len(whole)))

    def _splice(self, index: int, length: int, random: np.random.Generator) -> Crop:
        """Whole sentences of one text, then another of the same --balance value.

        The second is drawn without regard to the first one's side, so a seam is no sign that the writer changes.
        """
        opening = self._crop(index, int(length * random.uniform(0.3, 0.9)), random)
        window, firsts = opening.window, opening.window.sentence_firsts
        if len(ends := firsts[(firsts > window.first) & (firsts <= window.last)]):
            window = window.part(window.first, int(ends[-1]))
        rest = length - len(window)
        alike = np.cumsum(self._weights * (self._strata == self._strata[index]) * np.minimum(1, self._lengths / rest))
        ending = self._crop(int(np.searchsorted(alike, random.random() * alike[-1])), rest, random)
        seam, text = len(window.text.strip()), f"{window.text.strip()} {ending.window.text.strip()}"
        joined = self._prepare(Normalised(text, text), None)
        joined = joined.part(0, min(length, len(joined)))
        labels = np.where(joined.tokens.ends[: len(joined)] <= seam, opening.label, ending.label)
        return Crop(joined, int(np.bincount(labels).argmax()), labels > 0)

    def _crop_mixed(self, length: int, random: np.random.Generator) -> Crop:
        example = self._corpus.mixed[np.searchsorted(self._mixed_edges, random.random() * self._mixed_edges[-1])]
        window = self._cut(self._prepare(example.text, None), length, random)
        last_characters = window.tokens.ends[window.first : window.last] - 1
        by_machine = np.searchsorted(np.ravel(example.machine_spans or ()), last_characters, side="right") % 2 == 1
        return Crop(window, self._corpus.classes.index(example.label) if by_machine.mean() > 0.5 else 0, by_machine)

    def _whole(self, index: int) -> Window:
        example = self._corpus.train[index]
        return self._prepare(example.text, example.graph)
