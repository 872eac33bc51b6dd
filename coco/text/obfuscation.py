"""Telling a deliberate disguise from the odd characters that ordinary text picks up."""

import html
import re
import unicodedata
from functools import lru_cache

from .accents import has_false_accents
from .characters import UNUSUAL, plain
from .lookalikes import GREEK_SYMBOLS, is_latin_text, latin_twin, script

# The patterns read a text in which each unusual character is replaced by its class:
# 0 invisible, 1 soft hyphen, 2 look-alike, 3 Greek symbol, 4 full-width or mathematical letter, 5 another letter.
_DIGITS_AWAY = str.maketrans("012345", "666666")
_TAMPERED_WORD = re.compile(r"[a-zA-Z2]0+[a-zA-Z2]|[a-zA-Z]2|2[a-zA-Z]|[a-z]3[a-z]{2}|[a-z]{2}3[a-z]|1[a-z]1[a-z]1")
_ODD_WORD = re.compile(r"[a-zA-Z][^\w]?0|0[a-zA-Z]|444")

_WORDS_PER_TAMPERED_WORD = 100
_WORDS_PER_ODD_WORD = 10
_LEAST_ODD_WORDS = 4


def is_obfuscated(text: str, version: int) -> bool:
    """Whether one word in 100 has a look-alike or an invisible character inside it, or one in 10 something milder.

    A byte order mark, soft hyphens between syllables, emoji joiners and the Greek of a formula do not count.
    """
    if "&" in text:
        text = html.unescape(re.sub(r"&#\d{8,}", "", text))  # Python refuses to read very long numbers
    if version >= 2 and has_false_accents(text):
        return True
    classes = set(map(_class_of, set(UNUSUAL.findall(text))))
    if classes.isdisjoint("01234") or not (is_latin_text(text) or "4" in classes):
        return False
    words = UNUSUAL.sub(lambda match: _class_of(match[0]), text.translate(_DIGITS_AWAY)).split()
    tampered = sum(1 for word in words if "/" not in word and _TAMPERED_WORD.search(word))  # addresses hold break hints
    odd = sum(1 for word in words if _ODD_WORD.search(word))
    return tampered * _WORDS_PER_TAMPERED_WORD >= len(words) or (
        odd >= _LEAST_ODD_WORDS and odd * _WORDS_PER_ODD_WORD >= len(words)
    )


@lru_cache(maxsize=1 << 14)
def _class_of(character: str) -> str:
    spelling = plain(character)
    if not spelling:
        return "1" if character == "\xad" else "0"
    if not character.isalpha():
        return " " if spelling.isspace() else "."
    if character in GREEK_SYMBOLS:
        return "3"
    if unicodedata.decomposition(character).startswith(("<font>", "<wide>")) and spelling.isascii():
        return "4"
    # Latin look-alikes are the dotless i of Turkish and the signs of phonetics.
    return "2" if character > "\xff" and script(character) != "LATIN" and latin_twin(character) else "5"
