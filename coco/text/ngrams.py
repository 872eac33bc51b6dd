"""Hashed n-grams of words and of word forms, computed in whole arrays for speed.

Stored `ngrams` models depend on every detail here: a change needs a new `VERSION`, with the old one kept.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.text.windows import Tokens

VERSION = 1
SPACE, MARK, SMALL, CAPITAL, DIGIT = range(5)
# A word up to this long is mostly a function word, and is its own form. A longer one's form is its case and ending.
SHORT_WORD = 3

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)
_TABLE_SIZE = 0x3000  # past the alphabets, every character is a token of its own


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
    """For each code point: its kind, and a hash that ignores letter case and tells no digit from another."""
    characters = [chr(code) for code in range(_TABLE_SIZE + 1)]
    kinds = [
        SPACE if each in " \n" else DIGIT if each.isdecimal() else CAPITAL if each.isupper() else MARK + each.isalpha()
        for each in characters
    ]
    folded = [ord("0" if each.isdecimal() else each.lower()[0]) for each in characters]
    return np.array(kinds, np.uint8), np.array(folded, np.uint64)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values * _GOLDEN
    return (values ^ (values >> _HALF)) * _STIR


def tokenise(text: str) -> Tokens:
    """Words and single marks. `ids` is [tokens, 3]: hashes of the word, of its form and of its first four letters."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    kind_of, folded_of = _tables()
    known = np.minimum(codes, _TABLE_SIZE)
    kinds, folded = kind_of[known], np.where(codes < _TABLE_SIZE, folded_of[known], codes)
    joined = np.zeros(len(codes) + 1, bool)  # to the character before
    joined[1:-1] = (kinds[1:] > MARK) & (kinds[:-1] > MARK)
    visible = kinds != SPACE
    starts, ends = np.flatnonzero(visible & ~joined[:-1]), np.flatnonzero(visible & ~joined[1:]) + 1
    if not len(starts):
        return Tokens(np.zeros((0, 3), np.uint64), starts, ends)

    lengths = ends - starts
    places = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum(_mix(folded + (places.astype(np.uint64) << _HALF)), out=sums[1:])
    case = kinds[starts].astype(np.uint64)
    word = sums[ends] - sums[starts]
    stem = sums[np.minimum(ends, starts + 4)] - sums[starts]
    ending = folded[ends - 1] + (folded[ends - 2] << _HALF)
    form = np.where(lengths <= SHORT_WORD, word, np.where(case == SMALL, ending, 0)) + case
    return Tokens(_mix(np.stack([word, form, stem], axis=1)), starts, ends)


def buckets(ids: NDArray[Any], bits: int) -> NDArray[np.uint32]:
    """The distinct features of a run of tokens, sorted, as numbers below 2**bits."""
    word, form, stem = ids.T
    words2 = word[:-1] * _GOLDEN + word[1:]
    forms2 = form[:-1] * _STIR + form[1:]
    forms3 = forms2[:-1] * _STIR + form[2:]
    repeated = _repeats(word)
    # How much a text repeats itself is told by how many of a fixed row of features it has.
    word_levels = np.arange(100 * len(repeated) // len(word), dtype=np.uint64) + _GOLDEN
    pair_levels = np.arange(200 * len(_repeats(words2)) // len(word), dtype=np.uint64) + _STIR
    kinds = [word, stem + _GOLDEN, words2, forms2, forms3, repeated + _STIR, word_levels, pair_levels]
    found = (_mix(np.concatenate(kinds)) >> np.uint64(64 - bits)).astype(np.uint32)
    found.sort()
    return found[np.concatenate([[True], found[1:] != found[:-1]])]


def _repeats(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    ordered = np.sort(hashes)
    return ordered[1:][ordered[1:] == ordered[:-1]]
