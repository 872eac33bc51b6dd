"""Letters of other alphabets that pass for Latin ones, folded by shape and in Latin text only."""

import re
import unicodedata
from collections import Counter
from enum import Enum
from functools import cache, lru_cache

from .rewriter import Rewriter

WORD = re.compile(r"[^\W\d_]+(?:[\u0300-\u036f]+[^\W\d_]*)*")
# These pass for a, y, i, v, p, o and u, but are far more often the symbols of a formula.
GREEK_SYMBOLS = frozenset("αγινρσυ")

# Latin-1 holds no look-alike, and general punctuation no letter.
_CANDIDATE = re.compile(r"[^\x00-\xff\u2000-\u206f]")
_MARKUP = re.compile(r"<[^<>]*>|\]\([^()]*\)")


class _Kind(Enum):
    LATIN = "has a Latin letter"
    FOREIGN = "has no Latin letter, and one that looks like none"
    AMBIGUOUS = "wholly look-alikes"


@cache
def _twins() -> dict[str, str]:
    from confusable_homoglyphs.confusables import confusables_data

    twins = {}
    for character, confusables in confusables_data.items():
        # The table wraps right-to-left letters in direction marks.
        letter = character.strip("\u200e")
        if len(letter) != 1 or letter <= "\xff" or not letter.isalpha():
            continue
        for confusable in confusables:
            twin = confusable["c"]
            if len(twin) == 1 and twin.isascii() and twin.isalpha():
                # The table files every upright stroke under "l", capital I included.
                twins[letter] = "I" if twin == "l" and letter.isupper() else twin
    return twins


@lru_cache(maxsize=1 << 14)
def latin_twin(letter: str) -> str | None:
    """The Latin letter that this one passes for, with the same accents."""
    decomposed = unicodedata.normalize("NFD", letter)
    twin = _twins().get(decomposed[0])
    return twin and twin + decomposed[1:]


@lru_cache(maxsize=1 << 14)
def script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def fold_lookalikes(rewriter: Rewriter) -> None:
    text = rewriter.text
    if not any(letter.isalpha() and latin_twin(letter) for letter in set(_CANDIDATE.findall(text))):
        return
    if not is_latin_text(text):
        return
    words = WORD.findall(text)
    kinds = {word: _kind(word) for word in set(words)}
    # A lone alpha is a symbol, unless the same text also spells words with it.
    symbols = GREEK_SYMBOLS.difference(*(word for word, kind in kinds.items() if kind is _Kind.LATIN))
    folded = {word: word if symbols.issuperset(word) else _fold(word, kind) for word, kind in kinds.items()}
    quoted = iter(_inside_foreign_passage([kinds[word] for word in words]))
    rewriter.sub(WORD, lambda match: match[0] if next(quoted) else folded[match[0]])


def is_latin_text(text: str) -> bool:
    """Whether Latin letters outnumber those that cannot be mistaken for any. Tags and link targets have no say."""
    balance = 0
    for letter, count in Counter(_MARKUP.sub("", text)).items():
        if script(letter) == "LATIN":
            balance += count
        elif _is_foreign(letter):
            balance -= count
    return balance > 0


def _is_foreign(letter: str) -> bool:
    return letter.isalpha() and script(letter) != "LATIN" and not latin_twin(letter)


def _kind(word: str) -> _Kind:
    if word.isascii() or any(script(letter) == "LATIN" for letter in word):
        return _Kind.LATIN
    return _Kind.FOREIGN if any(map(_is_foreign, word)) else _Kind.AMBIGUOUS


def _fold(word: str, kind: _Kind) -> str:
    if word.isascii():
        return word
    # A Russian word keeps its Cyrillic letters, but a Cyrillic letter beside a Greek delta is a disguise.
    own_scripts = set(map(script, filter(_is_foreign, word))) if kind is _Kind.FOREIGN else set()
    letters = "".join(letter if script(letter) in own_scripts else latin_twin(letter) or letter for letter in word)
    # No word is this long, and composing a run of accents takes quadratic time.
    return unicodedata.normalize("NFC", letters) if len(letters) < 1000 else letters


def _inside_foreign_passage(kinds: list[_Kind]) -> list[bool]:
    """For each word, whether it is one of a run of ambiguous words with real foreign words on both sides."""
    inside = [False] * len(kinds)
    last_foreign = None
    for index, kind in enumerate(kinds):
        if kind is _Kind.LATIN:
            last_foreign = None
        elif kind is _Kind.FOREIGN:
            if last_foreign is not None:
                inside[last_foreign + 1 : index] = [True] * (index - last_foreign - 1)
            last_foreign = index
    return inside
