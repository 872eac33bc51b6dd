"""One plain form for all the ways of typing, saving or disguising a text, with the way back to its offsets."""

import re
from dataclasses import dataclass
from functools import cached_property

from .characters import simplify_characters
from .markup import decode_entities, strip_html, strip_markdown
from .obfuscation import is_obfuscated
from .rewriter import Rewriter, Shifts

# Models and stored graphs record this. Raise it with any change to what `normalise` returns.
VERSION = 1

# Wrapping breaks "well-known" after its hyphen. A space there counts the same, or the width would show.
_BREAK_AFTER_HYPHEN = re.compile(r"[ \n](?<=-.)(?:(?<=[^\W\d]-.)|(?<=\w--.))(?=[^\W\d])(?!(?:and|or)\s)", re.DOTALL)
_LINE_BREAKS = re.compile(r"\n\n?")
_EDGE_SPACE = re.compile(r"\A[ \n]+|[ \n]\Z")


@dataclass(frozen=True)
class Normalised:
    """In `text`, the only white space is a space between words and a newline between paragraphs."""

    original: str
    text: str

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
        """Whether look-alike letters or invisible characters seem to have been put there on purpose."""
        return self.text != self.original and is_obfuscated(self.original)

    @cached_property
    def _passes(self) -> list[Shifts]:
        # Most callers never ask for offsets, so the work is done again for those who do.
        return _rewrite(Rewriter(self.original, track=True)).passes


class AsItCame(Normalised):
    """A text that is left as it is."""

    @cached_property
    def _passes(self) -> list[Shifts]:
        return []


def normalise(text: str) -> Normalised:
    return Normalised(text, _rewrite(Rewriter(text)).text)


def _rewrite(rewriter: Rewriter) -> Rewriter:
    # Characters come first, since markup can be disguised too, and again if entities spelt any.
    simplify_characters(rewriter)
    if decode_entities(rewriter):
        simplify_characters(rewriter)
    strip_html(rewriter)
    strip_markdown(rewriter)
    if rewriter.has("- ", "-\n"):
        rewriter.sub(_BREAK_AFTER_HYPHEN, "")
    if rewriter.has("\n"):
        rewriter.sub(_LINE_BREAKS, lambda match: " " if len(match[0]) == 1 else "\n")
    if rewriter.text[:1].isspace() or rewriter.text[-1:].isspace():
        rewriter.sub(_EDGE_SPACE, "")
    return rewriter
