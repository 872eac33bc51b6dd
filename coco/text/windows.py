"""Windows: runs of whole sentences, of about equal size, that fit a model."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .sentences import Mention


class Tokens(NamedTuple):
    """A text as one method cuts it up. Offsets are into the normalised text."""

    ids: NDArray[np.integer]
    starts: NDArray[np.integer]
    ends: NDArray[np.integer]


@dataclass(frozen=True, slots=True)
class Window:
    """Tokens `first` to `last` (exclusive) of a text. The other fields describe the whole text and are shared."""

    whole_text: str
    tokens: Tokens
    sentence_firsts: NDArray[np.integer]  # the token at which each sentence starts
    all_mentions: Sequence[Mention]
    first: int
    last: int

    @classmethod
    def whole(
        cls, text: str, tokens: Tokens, sentences: Sequence[tuple[int, int]], mentions: Sequence[Mention] = ()
    ) -> "Window":
        firsts = np.searchsorted(tokens.ends, [start for start, _ in sentences], side="right")
        return cls(text, tokens, firsts, mentions, 0, len(tokens.ids))

    def __len__(self) -> int:
        return self.last - self.first

    def part(self, first: int, last: int) -> "Window":
        return replace(self, first=first, last=last)

    @property
    def ids(self) -> NDArray[np.integer]:
        return self.tokens.ids[self.first : self.last]

    @property
    def span(self) -> tuple[int, int]:
        return int(self.tokens.starts[self.first]), int(self.tokens.ends[self.last - 1])

    @property
    def text(self) -> str:
        start, end = self.span
        return self.whole_text[start:end]

    @property
    def mentions(self) -> Sequence[Mention]:
        """The mentions that start in this window."""
        low, high = (bisect_left(self.all_mentions, edge, key=lambda mention: mention.start) for edge in self.span)
        return self.all_mentions[low:high]

    def split(self, size: int | None) -> list["Window"]:
        """Tile this window with ones of at most `size` tokens. Only a sentence longer than that is ever cut."""
        if size is None or len(self) <= size:
            return [self]
        low, high = np.searchsorted(self.sentence_firsts, [self.first + 1, self.last])
        breaks = [self.first]
        for start, end in pairwise([self.first, *self.sentence_firsts[low:high].tolist(), self.last]):
            pieces = math.ceil((end - start) / size)
            breaks += [start + (end - start) * piece // pieces for piece in range(1, pieces + 1)]
        # needed[i]: the fewest windows that hold everything from breaks[i] on.
        furthest = (np.searchsorted(breaks, np.add(breaks, size), side="right") - 1).tolist()
        needed = [0] * len(breaks)
        for index in reversed(range(len(breaks) - 1)):
            needed[index] = 1 + needed[furthest[index]]
        windows, at = [], 0
        while needed[at]:
            even_end = breaks[at] + (self.last - breaks[at]) / needed[at]
            ends = [index for index in range(at + 1, furthest[at] + 1) if needed[index] < needed[at]]
            end = min(ends, key=lambda index: abs(breaks[index] - even_end))
            windows.append(self.part(breaks[at], breaks[end]))
            at = end
        return windows
