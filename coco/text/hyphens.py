"""Words that were hyphenated at the end of a line, made whole. "well-known" keeps its hyphen wherever it breaks."""

import re
from collections.abc import Container
from functools import cache

from .rewriter import Rewriter

SOFT_BREAK = re.compile("\xad[ \t]*+\r?\n[ \t]*+")
# A space counts as a line break, since copying from a PDF leaves "exam- ple".
_BREAK = re.compile(r"-(?<=[^\W\d_]{2}-)[ \n](?=([^\W\d_]{2,40}))(?!(?:and|or|to)\s)")
_LETTERS = re.compile(r"[^\W\d_]+")
_LONGEST_PART = 40


@cache
def _dictionary() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary


def join_broken_words(rewriter: Rewriter) -> None:
    if not (rewriter.has("- ", "-\n") and _BREAK.search(text := rewriter.text)):
        return
    own_words, known = set(_LETTERS.findall(text.lower())), _dictionary()

    def joined(match: re.Match[str]) -> str:
        head = _LETTERS.findall(text, max(0, match.start() - _LONGEST_PART), match.start())[-1]
        tail, word = match[1], (head + match[1]).lower()
        if tail.isupper() != head.isupper() or tail.istitle():
            return match[0]
        is_fragment = "\n" in match[0] and tail.lower() not in known
        return "" if word in own_words or word in known or is_fragment else match[0]

    rewriter.sub(_BREAK, joined)
