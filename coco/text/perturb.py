"""Edits that test a detector's robustness: the CoCo paper's four, and the cheap evasions of the RAID benchmark.

Every edit changes the share `rate` of the places where it applies, rounded up, and leaves the rest as it was.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import TypeVar

import orjson

from ..errors import CocoError, UsageError

DEFAULT_RATE = 0.15
UNEDITED = "none"

Edit = Callable[[str, float, Random], str]
Place = TypeVar("Place")

# The paper draws from its encoder's vocabulary. The revision is fixed so that a seed always gives the same words.
VOCABULARY_MODEL = "FacebookAI/roberta-base"
VOCABULARY_REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"

# Cyrillic and Greek letters that most fonts draw as the Latin one.
LOOKALIKES = {
    **{"a": "а", "c": "с", "e": "е", "i": "і", "j": "ј", "o": "оο", "p": "р", "s": "ѕ", "x": "х", "y": "у"},
    **{"A": "АΑ", "B": "ВΒ", "C": "С", "E": "ЕΕ", "H": "НΗ", "I": "ІΙ", "K": "КΚ", "M": "МΜ", "N": "Ν"},
    **{"O": "ОΟ", "P": "РΡ", "S": "Ѕ", "T": "ТΤ", "X": "ХΧ", "Y": "Υ", "Z": "Ζ"},
}
ZERO_WIDTH = "\u200b\u200c\u200d\u2060"
KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")

WORD = re.compile(r"\S+")
GAP_IN_LINE = re.compile(r"[ \t]+(?=\S)")
ARTICLE = re.compile(r"(?<!\S)(?:[Aa]n?|[Tt]he)(?=\s)")


def perturb(text: str, op: str, rate: float = DEFAULT_RATE, seed: int = 0) -> str:
    """Apply the edit named `op`. The result depends on these four arguments alone."""
    if op not in EDITS:
        raise UsageError(f"there is no edit called {op!r}. Choose from {', '.join(EDITS)}.")
    if not 0 <= rate <= 1:
        raise UsageError(f"the rate of an edit is a share from 0 to 1, not {rate}.")
    return EDITS[op](text, rate, Random(f"{seed} {op} {text}".encode(errors="surrogatepass")))


def expand(ops: Sequence[str]) -> tuple[str, ...]:
    """Spell out `all`, and name each edit once."""
    return tuple(dict.fromkeys(name for op in ops for name in ((UNEDITED, *EDITS) if op == "all" else (op,))))


@cache
def vocabulary() -> list[str]:
    """RoBERTa's tokens that start a word and consist of ASCII letters."""
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(VOCABULARY_MODEL, "vocab.json", revision=VOCABULARY_REVISION)
    except OSError as error:
        raise CocoError(
            f"the edits insert and replace draw words from the vocabulary of {VOCABULARY_MODEL} (1 MB), which could "
            f"not be downloaded: {error} Run once with a network, or choose other edits."
        ) from error
    return [token[1:] for token in orjson.loads(Path(path).read_bytes()) if re.fullmatch("Ġ[A-Za-z]+", token)]


def _share(places: Sequence[Place], rate: float, random: Random) -> list[Place]:
    count = math.ceil(round(rate * len(places), 9))  # 0.07 * 100 is a hair over 7 in binary
    return [places[index] for index in sorted(random.sample(range(len(places)), count))]


def _rewritten(text: str, matches: list[re.Match[str]], rewrite: Callable[[re.Match[str]], str]) -> str:
    pieces, done = [], 0
    for match in matches:
        pieces += [text[done : match.start()], rewrite(match)]
        done = match.end()
    return "".join(pieces) + text[done:]


def _rewriting(pattern: str | re.Pattern[str], rewrite: Callable[[re.Match[str], Random], str]) -> Edit:
    places = re.compile(pattern)

    def edit(text: str, rate: float, random: Random) -> str:
        return _rewritten(text, _share(list(places.finditer(text)), rate, random), lambda match: rewrite(match, random))

    return edit


def _dropping(places: re.Pattern[str]) -> Edit:
    def edit(text: str, rate: float, random: Random) -> str:
        dropped = {match.start() for match in _share(list(places.finditer(text)), rate, random)}
        if not dropped:
            return text
        words = list(WORD.finditer(text))
        if len(dropped) == len(words):
            dropped.remove(words[0].start())  # an empty text could not be scored
        pieces, gaps, done = [text[: words[0].start()]], [], words[0].start()
        for word in words:
            gaps.append(text[done : word.start()])
            done = word.end()
            if word.start() not in dropped:
                # Of the gaps around dropped words the widest stays, so that paragraphs do not run together.
                gap = max(gaps, key=lambda gap: gap.count("\n")) if len(pieces) > 1 else ""
                pieces.append(gap + word[0])
                gaps = []
        return "".join(pieces) + text[done:]

    return edit


def _break_paragraphs(text: str, rate: float, random: Random) -> str:
    from .normalise import normalise
    from .sentences import split_sentences

    normalised = normalise(text, whole=True)
    ends = [normalised.to_original(*sentence)[1] for sentence in split_sentences(normalised.text)[:-1]]
    gaps = {gap.start(): gap for end in ends if (gap := GAP_IN_LINE.match(text, end))}
    return _rewritten(text, _share(list(gaps.values()), rate, random), lambda _: "\n\n")


def _other_number(match: re.Match[str], random: Random) -> str:
    """As many digits, another value, and no new leading zero."""
    digits = match[0]
    index = random.randrange(len(digits))
    choices = "123456789" if index == 0 else "0123456789"
    return digits[:index] + random.choice(choices.replace(digits[index], "")) + digits[index + 1 :]


def _misspelt(match: re.Match[str], random: Random) -> str:
    """A typist's slip after the first letter: one left out, doubled, swapped or struck beside its key."""
    word = match[0]
    index = random.randrange(1, len(word) - 1)
    before, letter, after = word[:index], word[index], word[index + 1 :]
    row = next(row for row in KEYBOARD_ROWS if letter.lower() in row)
    key = row.index(letter.lower())
    beside = random.choice(row[max(key - 1, 0) : key] + row[key + 1 : key + 2])
    slips = [
        before + after,
        before + letter * 2 + after,
        before + after[0] + letter + after[1:],
        before + (beside.upper() if letter.isupper() else beside) + after,
    ]
    return random.choice([slip for slip in slips if slip != word])


def inserting(words: Callable[[], Sequence[str]]) -> Edit:
    return _rewriting(WORD, lambda word, random: f"{random.choice(words())} {word[0]}")


def replacing(words: Callable[[], Sequence[str]]) -> Edit:
    return _rewriting(WORD, lambda word, random: next(new for new in random.sample(words(), 2) if new != word[0]))


EDITS: dict[str, Edit] = {
    "delete": _dropping(WORD),
    "repeat": _rewriting(WORD, lambda word, _: f"{word[0]} {word[0]}"),
    "insert": inserting(vocabulary),
    "replace": replacing(vocabulary),
    "lookalike": _rewriting(f"[{''.join(LOOKALIKES)}]", lambda letter, random: random.choice(LOOKALIKES[letter[0]])),
    "zero-width": _rewriting(r"[^\W_]", lambda letter, random: letter[0] + random.choice(ZERO_WIDTH)),
    "whitespace": _rewriting(r"(?<=\S) (?=\S)", lambda _, random: " " * random.randint(2, 3)),
    "case": _rewriting(r"(?<![\w'’])[A-Za-z]", lambda initial, _: initial[0].swapcase()),
    "numbers": _rewriting(r"[0-9]+", _other_number),
    "articles": _dropping(ARTICLE),
    "paragraphs": _break_paragraphs,
    "misspell": _rewriting(r"\b[A-Za-z]{4,}\b", _misspelt),
}
