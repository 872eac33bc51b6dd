"""One plain form for all the ways of typing, saving or disguising a text, with the way back to its offsets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .accents import strip_false_accents
from .aside import FURNITURE, HIDDEN, Skipped, find_skipped, is_mostly_skipped
from .capitals import lower_capitals
from .characters import WIDE_FILLER, simplify_characters
from .hyphens import SOFT_BREAK, join_broken_words
from .markup import decode_entities, strip_html, strip_markdown
from .obfuscation import is_obfuscated
from .rewriter import Rewriter, Shifts

# Models and stored graphs record this. Raise it with any change to what `normalise` returns, and keep the old.
# Version 2 added false accents, wide fillers, passages in capitals and words broken at the end of a line.
VERSION = 2

# A text that setting aside would leave with next to nothing is read whole, so that it still has a score.
_LEAST_WORDS_LEFT = 25

# Wrapping breaks "well-known" after its hyphen. A space there counts the same, or the width would show.
_BREAK_AFTER_HYPHEN = re.compile(r"[ \n](?<=-.)(?:(?<=[^\W\d]-.)|(?<=\w--.))(?=[^\W\d])(?!(?:and|or)\s)", re.DOTALL)
_LINE_BREAKS = re.compile(r"\n\n?")
_INK = re.compile(r"\S")
_EDGE_SPACE = re.compile(r"\A[ \n]+|[ \n]\Z")


@dataclass(frozen=True)
class Normalised:
    """In `text`, the only white space is a space between words and a newline between paragraphs.

    `skipped` is what is not the author's prose. `text` lacks it if `is_cut`. With `is_whole`, none was sought.
    """

    original: str
    text: str
    version: int = VERSION
    skipped: tuple[Skipped, ...] = ()
    is_cut: bool = False
    is_whole: bool = False

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """The shortest span of `original` that holds all that `text[start:end]` came from."""
        is_empty = start == end
        for shifts in self._passes:
            start, end = shifts.back(start, end)
        return (start, start) if is_empty else (start, end)

    def from_original(self, start: int, end: int) -> tuple[int, int]:
        """The span of `text` that `original[start:end]` became."""
        for shifts in reversed(self._passes):
            start, end = shifts.forward(start, end)
        return start, end

    @cached_property
    def obfuscated(self) -> bool:
        """Whether look-alike letters, accents or invisible characters seem to have been put there on purpose."""
        return self.text != self.original and is_obfuscated(self.original, self.version)

    @cached_property
    def mostly_skipped(self) -> bool:
        return is_mostly_skipped(self.original, self.skipped)

    @property
    def has_hidden_text(self) -> bool:
        return any(part.why == HIDDEN for part in (find_skipped(self.original) if self.is_whole else self.skipped))

    def as_it_came(self) -> "AsItCame":
        """For a model that wants no normalising. What is set aside stays aside."""
        return AsItCame(
            self.original, self._cut(track=False).text, self.version, self.skipped, self.is_cut, self.is_whole
        )

    def _cut(self, *, track: bool) -> Rewriter:
        return _without(self.skipped if self.is_cut else (), Rewriter(self.original, track=track))

    @cached_property
    def _passes(self) -> list[Shifts]:
        # Most callers never ask for offsets, so the work is done again for those who do.
        return _rewrite(self._cut(track=True), self.version).passes


class AsItCame(Normalised):
    """A text that is left as it is."""

    @cached_property
    def _passes(self) -> list[Shifts]:
        return self._cut(track=True).passes


def normalise(text: str, version: int = VERSION, *, whole: bool = False) -> Normalised:
    """With `whole`, nothing is set aside."""
    skipped = () if whole else tuple(find_skipped(text))
    if skipped:
        left = Normalised(
            text, _rewrite(_without(skipped, Rewriter(text)), version).text, version, skipped, is_cut=True
        )
        if len(left.text.split(None, _LEAST_WORDS_LEFT)) >= _LEAST_WORDS_LEFT or not left.mostly_skipped:
            return left
    return Normalised(text, _rewrite(Rewriter(text), version).text, version, skipped, is_whole=whole)


def _without(skipped: Sequence[Skipped], rewriter: Rewriter) -> Rewriter:
    edits, done = [], 0
    for start, end, why in skipped:
        text = rewriter.text
        if why == FURNITURE:  # It cuts a sentence in two, so the gap on both sides becomes one line break.
            start = done + len(text[done:start].rstrip())
            end = word.start() if (word := _INK.search(text, end)) else len(text)
        edits.append((start, end, "\n" if why == FURNITURE else ""))
        done = end
    rewriter.replace(edits)
    return rewriter


def _simplify(rewriter: Rewriter, version: int) -> None:
    if version >= 2 and not rewriter.text.isascii():
        rewriter.sub(WIDE_FILLER, " ")
        rewriter.sub(SOFT_BREAK, "")
    simplify_characters(rewriter)


def _rewrite(rewriter: Rewriter, version: int) -> Rewriter:
    # Characters come first, since markup can be disguised too, and again if entities spelt any.
    _simplify(rewriter, version)
    if decode_entities(rewriter):
        _simplify(rewriter, version)
    strip_html(rewriter)
    strip_markdown(rewriter)
    if version >= 2:
        strip_false_accents(rewriter)
        join_broken_words(rewriter)
    if rewriter.has("- ", "-\n"):
        rewriter.sub(_BREAK_AFTER_HYPHEN, "")
    if rewriter.has("\n"):
        rewriter.sub(_LINE_BREAKS, lambda match: " " if len(match[0]) == 1 else "\n")
    if rewriter.text[:1].isspace() or rewriter.text[-1:].isspace():
        rewriter.sub(_EDGE_SPACE, "")
    if version >= 2:
        lower_capitals(rewriter)
    return rewriter
