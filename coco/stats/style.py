"""Style features after section 4 of Uchendu et al. (2020). `definitions.py` says what each one means."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, pairwise

from coco.stats.entropy import entropy
from coco.stats.words import WORD_CLASSES, syllables, word_classes
from coco.text.sentences import split_sentences

_WORD = re.compile(r"\w++(?:(?:['.-]|(?<=\d),(?=\d))\w++)*+")
_SPACED_MARK = re.compile(r" [,.;:!?)'](?!\d)")
_MARKS = {
    "full_stop": ".",
    "comma": ",",
    "colon": ":",
    "semicolon": ";",
    "question": "?",
    "exclamation": "!",
    "dash": "-–—",
    "quote": '"',
    "apostrophe": "'",
    "bracket": "()[]{}",
}
_VARIETY_WINDOW = 50
# Longer words are not remembered, so that the cache stays small whatever the input.
_LONGEST_CACHED = 40


def style_features(text: str, sentences: Sequence[tuple[int, int]] | None = None) -> dict[str, float]:
    """The features of a normalised text: always the same keys, always finite. A ratio of nothing is 0."""
    spans = split_sentences(text) if sentences is None else sentences
    by_sentence = [found for start, end in spans if (found := _WORD.findall(text, start, end))]
    as_written = list(chain.from_iterable(by_sentence))
    words = list(map(str.lower, as_written))
    counts = Counter(words)
    total = len(words)

    syllable_count = 0
    in_class = dict.fromkeys(WORD_CLASSES, 0)
    for word, count in counts.items():
        word_syllables, classes = _remembered(word) if len(word) <= _LONGEST_CACHED else _describe(word)
        syllable_count += word_syllables * count
        for name in classes:
            in_class[name] += count
    rates = {f"{name}_rate": _ratio(count, total) for name, count in in_class.items()}

    lengths = [len(sentence) for sentence in by_sentence]
    per_sentence, per_word = _ratio(total, len(lengths)), _ratio(syllable_count, total)
    characters = Counter(text)
    encoded = text.encode(errors="replace")
    return {
        "characters": len(text),
        "words": total,
        "sentences": len(lengths),
        "paragraphs": characters["\n"] + bool(text),
        "words_per_sentence": per_sentence,
        "sentence_length_sd": _spread(lengths),
        "sentence_length_change": _ratio(sum(abs(a - b) for a, b in pairwise(lengths)), total),
        "word_length": _ratio(sum(map(len, words)), total),
        "syllables_per_word": per_word,
        "flesch_reading_ease": 206.835 - 1.015 * per_sentence - 84.6 * per_word if total else 0.0,
        "flesch_kincaid_grade": 0.39 * per_sentence + 11.8 * per_word - 15.59 if total else 0.0,
        "word_entropy": entropy(counts.values()),
        "character_entropy": entropy(characters.values()),
        "compression_ratio": _ratio(len(zlib.compress(encoded)), len(encoded)),
        **_vocabulary(words, counts),
        "opening_variety": _ratio(len({sentence[0].lower() for sentence in by_sentence}), len(lengths)),
        **_punctuation(text, characters, total),
        "capitalised_rate": _ratio(sum(word[0].isupper() for word in as_written), total),
        **rates,
        "analytic": _analytic(rates),
    }


def _describe(word: str) -> tuple[int, tuple[str, ...]]:
    return syllables(word), tuple(word_classes(word))


_remembered = lru_cache(maxsize=1 << 15)(_describe)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _spread(values: Collection[int]) -> float:
    mean = _ratio(sum(values), len(values))
    return math.sqrt(_ratio(sum((value - mean) ** 2 for value in values), len(values)))


def _vocabulary(words: Sequence[str], counts: Counter[str]) -> dict[str, float]:
    total = len(words)
    spectrum = Counter(counts.values())  # how many words occur once, twice, ...
    pairs, triples = max(total - 1, 0), max(total - 2, 0)
    return {
        "type_token_ratio": _ratio(len(counts), total),
        "moving_type_token_ratio": _moving_variety(words),
        "hapax_share": _ratio(spectrum[1], len(counts)),
        "yule_k": 1e4 * _ratio(sum(times * times * n for times, n in spectrum.items()) - total, total * total),
        "top_word_rate": _ratio(max(spectrum, default=0), total),
        "repeated_bigram_share": _ratio(pairs - len(set(pairwise(words))), pairs),
        "repeated_trigram_share": _ratio(triples - len(set(zip(words, words[1:], words[2:], strict=False))), triples),
    }


def _moving_variety(words: Sequence[str]) -> float:
    """The mean share of distinct words over every window, in one pass."""
    width = min(_VARIETY_WINDOW, len(words))
    last_start = len(words) - width
    seen_at: dict[str, int] = {}
    distinct = 0
    for position, word in enumerate(words):
        # A word is new to the windows that hold it and start after its previous occurrence.
        before = seen_at.get(word, -1)
        if before < position - width:
            before = position - width
        if before < last_start:
            distinct += (position if position < last_start else last_start) - before
        seen_at[word] = position
    return _ratio(distinct, width * (last_start + 1))


def _punctuation(text: str, characters: Counter[str], words: int) -> dict[str, float]:
    marks = {name: sum(characters[mark] for mark in group) for name, group in _MARKS.items()}
    every = sum(count for mark, count in characters.items() if not (mark.isalnum() or mark.isspace()))
    counts = {
        "punctuation": every,
        **marks,
        "other_mark": every - sum(marks.values()),
        "spaced_mark": len(_SPACED_MARK.findall(text)),
    }
    return {f"{name}_rate": _ratio(count, words) for name, count in counts.items()}


def _analytic(rates: dict[str, float]) -> float:
    formal = rates["article_rate"] + rates["preposition_rate"]
    return formal - sum(rates[f"{name}_rate"] for name in ("pronoun", "auxiliary", "conjunction", "adverb", "negation"))
