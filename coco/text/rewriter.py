"""A text under successive substitutions, which can remember where each character came from."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

Replacement = str | Callable[[re.Match[str]], str]
_Spans = tuple[Sequence[int], Sequence[int]]


class Shifts:
    """The substitutions of one pass that changed a length: each one's span before the pass and after it."""

    def __init__(self) -> None:
        self._old = array("q"), array("q")  # starts, ends
        self._new = array("q"), array("q")
        self._growth = 0

    def __len__(self) -> int:
        return len(self._old[0])

    def add(self, start: int, end: int, new_length: int) -> None:
        self._old[0].append(start)
        self._old[1].append(end)
        self._new[0].append(start + self._growth)
        self._growth += new_length - (end - start)
        self._new[1].append(end + self._growth)

    def back(self, start: int, end: int) -> tuple[int, int]:
        return _carry(start, end, self._new, self._old)

    def forward(self, start: int, end: int) -> tuple[int, int]:
        return _carry(start, end, self._old, self._new)


def _carry(start: int, end: int, source: _Spans, target: _Spans) -> tuple[int, int]:
    """A span's counterpart. It takes in the whole of a substitution that it cuts, and no deletion that it touches."""
    (starts, ends), (target_starts, target_ends) = source, target
    if (edit := bisect_right(starts, start) - 1) >= 0:
        start = target_starts[edit] if start < ends[edit] else target_ends[edit] + start - ends[edit]
    if (edit := bisect_left(starts, end) - 1) >= 0:
        end = target_ends[edit] + max(0, end - ends[edit])
    return start, end


class Rewriter:
    """Holds `text` as it is rewritten. With `track`, `passes` leads back from it, the last pass first."""

    def __init__(self, text: str, *, track: bool = False) -> None:
        self.text = text
        self.passes: list[Shifts] = []
        self._track = track

    def has(self, *clues: str) -> bool:
        """A test that costs far less than a pattern's search, to skip the passes that ordinary text does not need."""
        return any(map(self.text.__contains__, clues))

    def sub(self, pattern: re.Pattern[str], replacement: Replacement) -> bool:
        """Replace every match and say whether the text changed. A string is taken as it is, without backslashes."""
        before = self.text
        self.text = self._tracked_sub(pattern, replacement) if self._track else pattern.sub(replacement, before)
        return self.text != before

    def replace(self, edits: Sequence[tuple[int, int, str]]) -> None:
        """Replace spans, which are in order and do not overlap."""
        pieces, done, shifts = [], 0, Shifts()
        for start, end, new in edits:
            pieces += [self.text[done:start], new]
            shifts.add(start, end, len(new))
            done = end
        self.text = "".join(pieces) + self.text[done:]
        if self._track and shifts:
            self.passes.insert(0, shifts)

    def _tracked_sub(self, pattern: re.Pattern[str], replacement: Replacement) -> str:
        shifts = Shifts()

        def replace(match: re.Match[str]) -> str:
            new = replacement if isinstance(replacement, str) else replacement(match)
            start, end = match.span()
            if len(new) != end - start:
                shifts.add(start, end, len(new))
            return new

        text = pattern.sub(replace, self.text)
        if shifts:
            self.passes.insert(0, shifts)
        return text
