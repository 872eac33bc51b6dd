"""Sentence boundaries in normalised text, by rule, so that scorers without a graph need no spaCy."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_SENTENCE_WORDS = 200
# Even a sentence is cut here, so that a model's memory does not grow with a text that has no spaces.
_LONGEST_PASSAGE = 10_000


class Mention(NamedTuple):
    start: int
    end: int
    sentence: int
    entity: str


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Abbreviations that a name or a number follows, so that they end no sentence.
TITLE_ABBREVIATIONS = word_set(
    "adm atty brig capt cmdr col cpl det dr fr gen gov hon insp lt maj messrs mr mrs ms mx pfc pres prof pvt rep reps "
    "rev sen sens sgt spc supt"
)
_LEADING_ABBREVIATIONS = TITLE_ABBREVIATIONS | word_set("approx cf e.g i.e mt v viz vs")
# Abbreviations that end a sentence only if a word that is no name starts the next.
_ABBREVIATIONS = word_set(
    "al apr ariz assn aug ave blvd bros calif co colo conn corp dec dept esq etc feb fla ft inc jan jr jul jun ltd "
    "mich minn nov oct okla ph.d rd reg sep sept sr st tenn univ va wis"
)
_BEFORE_NUMBER = word_set("art ca ch eq eqs est ex ext fig figs mar no nos op p para pp ref sec tel vol vols")
_OPENERS = word_set(
    "A According Additionally After All Also Although An And Another As At Because Before Both But By Despite During "
    "Each Even Finally For From Furthermore He Her Here His How However I If In It Its Last Many Meanwhile Moreover "
    "Most My No Not Now On Once One Other Our She Since So Some Still Such That The Their Then There These They This "
    "Those Though To Today We What When Where While Who Why With Yet You Your"
)

_END = re.compile(r"""[.!?\n。](?:(?<=\n)|(?<=。)["')」』]*+|(?<![.!?]{2})[.!?]*+["')\]]*+(?:\[\d{1,3}\])*+(?= ))""")
_LAST_WORD = re.compile(r"[\w.]*")
_NEXT_WORD = re.compile(r""" ["'(\[]{0,3}(\w{0,20}\.?)""")
_INITIALS = re.compile(r"(?:[^\W\d]\.)*[^\W\d]")
_ITEM_NUMBER = re.compile(r"\d{1,2}|[IVX]{1,4}")
_LONGEST_ABBREVIATION = 12
_FULL_SENTENCE = re.compile(rf"[^ ]++(?: [^ ]++){{0,{MAX_SENTENCE_WORDS - 1}}}")


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Spans that cover every character but the white space between them. A paragraph's end is a sentence's end."""
    sentences = []
    start = 0
    for end in _ends(text):
        if text[start : start + 1].isspace():
            start += 1
        if end - start > 2 * MAX_SENTENCE_WORDS:
            sentences += [part.span() for part in _FULL_SENTENCE.finditer(text, start, end)]
        elif end > start:
            sentences.append((start, end))
        start = end
    return sentences


def _ends(text: str) -> Iterator[int]:
    last_end = -1
    for match in _END.finditer(text):
        if match[0] == "\n":
            last_end = match.start()
            yield last_end
        elif match[0][0] == "。" or _ends_sentence(match, last_end + 1):
            last_end = match.end()
            yield last_end
    yield len(text)


def _ends_sentence(match: re.Match[str], sentence_start: int) -> bool:
    text, stop = match.string, match.start()
    following = _matched(_NEXT_WORD, text, match.end(), group=1)
    if match[0] != ".":
        # '"Why?" she asked' and "well... maybe" run on; a question in a text without capitals does not.
        return match[0] in "?!" or not following[:1].islower()
    if text.startswith(". .", stop) or text.endswith(". ", 0, stop):  # a spaced ellipsis
        return following[:1].isupper()
    word = _matched(_LAST_WORD, text[max(0, stop - _LONGEST_ABBREVIATION) : stop][::-1], 0)[::-1]
    word_start = stop - len(word)
    if _ITEM_NUMBER.fullmatch(word) and (word_start == sentence_start or text.endswith(": ", 0, word_start)):
        return False
    lower = word.lower()
    if lower in _LEADING_ABBREVIATIONS or (lower in _BEFORE_NUMBER and following[:1].isdigit()):
        return False
    if lower in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return following in _OPENERS
    return True


def _matched(pattern: re.Pattern[str], text: str, position: int, group: int = 0) -> str:
    match = pattern.match(text, position)
    return match[group] if match else ""


def passages(sentences: list[tuple[int, int]], size: int = _LONGEST_PASSAGE) -> Iterator[tuple[int, int]]:
    """Runs of whole sentences of at most `size` characters, or one longer sentence."""
    start = end = 0
    for sentence_start, sentence_end in sentences:
        if sentence_end - start > size and end > start:
            yield start, end
            start = sentence_start
        while sentence_end - start > _LONGEST_PASSAGE:
            yield start, start + _LONGEST_PASSAGE
            start += _LONGEST_PASSAGE
        end = sentence_end
    if end > start:
        yield start, end
