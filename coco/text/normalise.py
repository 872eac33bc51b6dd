"""One plain form for all the ways of typing, saving or disguising a text, with the way back to its offsets."""

import re
from dataclasses import dataclass
from functools import cached_property

from .accents import strip_false_accents
from .capitals import lower_capitals
from .characters import WIDE_FILLER, simplify_characters
from .hyphens import SOFT_BREAK, join_broken_words
from .markup import decode_entities, strip_html, strip_markdown
from .obfuscation import is_obfuscated
from .rewriter import Rewriter, Shifts

# Models and stored graphs record this. Raise it with any change to what `normalise` returns, and keep the old.
# Version 2 added false accents, wide fillers, passages in capitals and words broken at the end of a line.
VERSION = 2

# Wrapping breaks "well-known" after its hyphen. A space there counts the same, or the width would show.
_BREAK_AFTER_HYPHEN = re.compile(r"[ \n](?<=-.)(?:(?<=[^\W\d]-.)|(?<=\w--.))(?=[^\W\d])(?!(?:and|or)\s)", re.DOTALL)
_LINE_BREAKS = re.compile(r"\n\n?")
_EDGE_SPACE = re.compile(r"\A[ \n]+|[ \n]\Z")


@dataclass(frozen=True)
class Normalised:
    """In `text`, the only white space is a space between words and a newline between paragraphs."""

    original: str
    text: str
    version: int = VERSION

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
    def _passes(self) -> list[Shifts]:
        # Most callers never ask for offsets, so the work is done again for those who do.
        return _rewrite(Rewriter(self.original, track=True), self.version).passes


class AsItCame(Normalised):
    """A text that is left as it is."""

    @cached_property
    def _passes(self) -> list[Shifts]:
        return []


def normalise(text: str, version: int = VERSION) -> Normalised:
    return Normalised(text, _rewrite(Rewriter(text), version).text, version)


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
