"""Hashed n-grams of words and of word forms, computed in whole arrays for speed.

Stored `ngrams` models depend on every detail here: a change needs a new `VERSION`, with the old one kept.
"""

from functools import cache
from typing import Any, NamedTuple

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


def characters(text: str) -> Tokens:
    """Each character is a token."""
    codes = np.frombuffer(text.replace("\n", " ").encode("utf-32-le", "surrogatepass"), np.uint32)
    return Tokens(_mix(codes.astype(np.uint64))[:, None], np.arange(len(codes)), np.arange(len(codes)) + 1)


class Kind(NamedTuple):
    """Features of one kind, such as word pairs, with the tokens that an explanation credits them to."""

    hashes: NDArray[np.uint64]
    width: int  # how many neighbouring tokens make one feature
    firsts: NDArray[np.intp] | None = None  # each feature's first token; None if feature n starts at token n
    jointly: bool = False  # the features count something, so all the tokens that were counted share them


def words_and_forms(ids: NDArray[Any]) -> list[Kind]:
    word, form, stem = ids.T
    words2 = word[:-1] * _GOLDEN + word[1:]
    forms2 = form[:-1] * _STIR + form[1:]
    forms3 = forms2[:-1] * _STIR + form[2:]
    repeated, repeated2 = _repeats(word), _repeats(words2)
    # How much a text repeats itself is told by how many of a fixed row of features it has.
    word_levels = np.arange(100 * len(repeated) // len(word), dtype=np.uint64) + _GOLDEN
    pair_levels = np.arange(200 * len(repeated2) // len(word), dtype=np.uint64) + _STIR
    return [
        *(Kind(word, 1), Kind(stem + _GOLDEN, 1), Kind(words2, 2), Kind(forms2, 2), Kind(forms3, 3)),
        Kind(word[repeated] + _STIR, 1, repeated),
        *(Kind(word_levels, 1, repeated, True), Kind(pair_levels, 2, repeated2, True)),
    ]


def runs(ids: NDArray[Any], shortest: int, longest: int) -> list[Kind]:
    """Plain n-grams. Too few tokens for the shortest count one by one."""
    kinds = [Kind(ids[:, 0], 1)]
    for width in range(2, longest + 1):
        kinds.append(Kind(kinds[-1].hashes[:-1] * _GOLDEN + ids[width - 1 :, 0], width))
    return kinds[shortest - 1 :] if len(ids) >= shortest else kinds


def buckets(kinds: list[Kind], bits: int) -> NDArray[np.uint32]:
    """The distinct features, sorted, as numbers below 2**bits."""
    found = _bucket_of_each(kinds, bits)
    found.sort()
    return found[np.concatenate([[True], found[1:] != found[:-1]])]


def shared_out(kinds: list[Kind], bits: int, values: NDArray[Any], token_count: int) -> NDArray[np.float64]:
    """Deals each of the `values` of `buckets` out, in equal parts, to the tokens that it comes from."""
    _, bucket, counts = np.unique(_bucket_of_each(kinds, bits), return_inverse=True, return_counts=True)
    ends = np.cumsum([len(kind.hashes) for kind in kinds])
    tokens = np.zeros(token_count)
    for kind, parts in zip(kinds, np.split((values / counts)[bucket], ends[:-1]), strict=True):
        firsts = np.arange(len(parts)) if kind.firsts is None else kind.firsts
        for offset in range(kind.width if len(parts) else 0):
            tokens[firsts + offset] += (parts.sum() / len(firsts) if kind.jointly else parts) / kind.width
    return tokens


def _bucket_of_each(kinds: list[Kind], bits: int) -> NDArray[np.uint32]:
    return (_mix(np.concatenate([kind.hashes for kind in kinds])) >> np.uint64(64 - bits)).astype(np.uint32)


def _repeats(hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The places of all but one of each set of equal hashes."""
    order = hashes.argsort()
    ordered = hashes[order]
    return order[1:][ordered[1:] == ordered[:-1]]
