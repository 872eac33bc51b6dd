"""Accents, dots and strokes that were put on English words to disguise them."""

import re
import unicodedata
from functools import lru_cache

from .english import count_common
from .rewriter import Rewriter

# The blocks of Latin letters past ASCII, and those of combining marks.
_MARKED = re.compile("[\xc0-\u024f\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1eff\u20d0-\u20ff\ufe20-\ufe2f]")
_LETTER_NAME = re.compile(r"LATIN (SMALL|CAPITAL) LETTER (?:DOTLESS )?([A-Z])(?: WITH (?!SMALL).*)?")
_ENGLISH_SHARE = 0.12  # of the words, the common ones
# Loan words such as "café" stay under this share of the words.
_MARKED_SHARE, _FEWEST_MARKED = 0.02, 4


@lru_cache(maxsize=1 << 12)
def _bare(character: str) -> str:
    if unicodedata.category(character)[0] == "M":
        return ""
    name = _LETTER_NAME.fullmatch(unicodedata.name(character, ""))
    return character if name is None else name[2].lower() if name[1] == "SMALL" else name[2]


def _without_marks(text: str) -> str:
    return _MARKED.sub(lambda match: _bare(match[0]), text)


def has_false_accents(text: str) -> bool:
    """Whether the text is English under its marks, and they are on its common words or on many that are no names."""
    if text.isascii() or not _MARKED.search(text):
        return False
    words = text.split()
    marked = [word for word in words if not word.isascii() and _without_marks(word) != word]
    on_common = count_common(_without_marks(" ".join(marked)))
    is_dense = sum(not word.istitle() for word in marked) >= max(_FEWEST_MARKED, _MARKED_SHARE * len(words))
    return (on_common > 1 or is_dense) and count_common(text) + on_common >= _ENGLISH_SHARE * len(words)


def strip_false_accents(rewriter: Rewriter) -> None:
    if has_false_accents(rewriter.text):
        rewriter.sub(_MARKED, lambda match: _bare(match[0]))
