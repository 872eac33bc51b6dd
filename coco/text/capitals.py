"""English passages in all capitals, set in the case of ordinary sentences. Names cannot be told, and lose theirs."""

import re
import string

from .english import count_common
from .rewriter import Rewriter

_CLUE = re.compile(r"[A-Z]{2}[^a-z]{30}")
_WITHOUT_SMALL_LETTERS = re.compile(r"(?<![^ \n])[^a-z]{30,}(?![^ \n])")
_INITIAL = re.compile(r"""(?:\A|\n|[.!?]["')\]]{0,3} )["'(\[]{0,3}[a-z]|\bi\b(?!\.e)""")
_SMALL = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Fewer are a heading or a shout, which is style.
_FEWEST_WORDS = 8


def lower_capitals(rewriter: Rewriter) -> None:
    if _CLUE.search(rewriter.text):
        rewriter.sub(_WITHOUT_SMALL_LETTERS, _as_sentences)


def _as_sentences(match: re.Match[str]) -> str:
    passage = match[0]
    if len(passage.split()) < _FEWEST_WORDS or not count_common(passage):
        return passage
    lowered = passage.lower() if len(passage.lower()) == len(passage) else passage.translate(_SMALL)
    return _INITIAL.sub(lambda initial: initial[0].upper(), lowered)
