"""Reference lists, in the usual styles, with or without a heading.

Entries are judged one by one, so that prose does not vanish by standing under the word "References".
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .lines import Span, lines_of

_TITLES = (
    r"references?(?: list| cited| and notes)?|list of (?:references|sources)|(?:select(?:ed)? |annotated )?bibliography"
    r"|(?:works?|literature|sources) (?:cited|consulted|used)|(?:primary |secondary )?sources|citations"
    r"|(?:end|foot)?notes|further reading"
)
_HEADING = rf"(?:[#*_ ]|<\w++>)*+(?:[\dIVX]{{1,4}}\.? )?(?i:{_TITLES})(?:[:.*_# ]|</\w++>)*+(?=\n|\Z)"

_NUMBER = r"(?:\[\^?\w{1,12}\]:?|\(?\d{1,3}[.)]?)[ \t]++"
_CAPITAL = r"[A-ZÀ-ÖØ-ÞĀ-Ž]"
_NAME = rf"{_CAPITAL}[\w'’-]{{1,30}}+"
_SURNAME = rf"(?:(?:van|von|der?|den|d[aiu]|l[ae])[ ]){{0,2}}{_NAME}(?:[ ]{_NAME})?"
_DATE = r"(?:(?:1[5-9]|20)\d\d[a-z]?|n\.d\.|in[ ]press|no[ ]date)"
_AUTHORS = rf"""(?x:
      {_SURNAME},\ {_CAPITAL}(?:[.,]|{_CAPITAL}?\ \()                                       # APA, Harvard: Rao, A. B.
    | {_SURNAME},\ {_NAME}(?:\ {_NAME}|\ {_CAPITAL})?(?:\.|,\ (?:and|et\ al|eds?\.))        # MLA, Chicago: Rao, Asha.
    | {_SURNAME}\ [A-Z]{{1,3}}(?:,\ {_SURNAME}\ [A-Z]{{1,3}}[,.]|\.\ {_CAPITAL})            # Vancouver: Rao AB, Li C.
    | (?:{_CAPITAL}\.[ -]?){{1,3}}{_SURNAME}(?:,|\ and\ {_CAPITAL}\.|\ et\ al)              # IEEE: A. B. Rao,
    | {_CAPITAL}[^.()\n]{{1,100}}+(?:\.\ \({_DATE}[,)]|\.\ {_DATE}\.\ |\({_DATE}\)[.,]?\ [*_'‘"“]?{_CAPITAL})
    )"""
_LEAD = r"[ \t]*+(?:[-*•] |<(?:p|li)>)?"
_ENTRY = re.compile(rf"{_LEAD}(?:(?P<number>{_NUMBER})(?=[^a-z]|http))?(?P<authors>{_AUTHORS})?")
_IS_HEADING = re.compile(_HEADING)
_DATED_AUTHORS = re.compile(rf"{_LEAD}(?:{_NUMBER})?{_SURNAME}, {_CAPITAL}\.[^()]{{0,300}}+\({_DATE}[^()]{{0,20}}\)\. ")

_LINK = r"https?://|www\.|\b(?i:doi|isbn|arxiv)\b"
_YEAR_OR_LINK = re.compile(rf"\b{_DATE}(?!\d)|{_LINK}|\b[Ii]bid\b")
_PUBLISHED = re.compile(
    r"\b(?:pp?|[Vv]ol|eds?)\. ?\d|\d ?\(\d{1,3}\)[,:]|\d[;:] ?\d++[-–(]|\b(?i:doi|isbn|arxiv)\b|\bet al\b"
    r"|\b(?:Press|Journal|Proceedings|Proc\.|Retrieved|Accessed|Available)[ ,.:]"
)
# Sentences are full of these, and titles have few.
_SENTENCE_WORDS = re.compile(
    r"\b(?:is|are|was|were|be|been|has|have|had|that|this|these|it|we|they|he|she|you|can|will|would|which|but|not)\b"
)
_MOST_SENTENCE_WORDS = 3
_LONGEST_ENTRY = 700
_LONGEST_UNDATED_ENTRY = 150
_LEAST_ENTRIES = 3

_CLUE = re.compile(rf"\n(?!\n)(?:(?=[^\n]{{1,50}}+\n){_HEADING}|{_LEAD}(?:\[|(?:{_NUMBER})?{_AUTHORS}))")
_NUMBERED = re.compile(rf"\n{_LEAD}{_NUMBER}[^\n]{{0,400}}?(?:19|20)\d\d")
# A list that has lost its line breaks.
_RUN_IN = re.compile(rf"(?:References|Bibliography|Works Cited):? (?=(?:{_NUMBER})?{_AUTHORS})[^\n]*+")


class _Entry(NamedTuple):
    start: int
    end: int
    text: str


def reference_lists(text: str) -> Iterator[Span]:
    if not ("1" in text or "2" in text or ("/" in text and "://" in text)):  # no year and no link
        return
    if _CLUE.search(text) or _NUMBERED.search(text):
        entries = list(_entries(text))
        yield from _under_headings(entries)
        yield from _without_heading(entries)
    if "References" in text or "Bibliography" in text or "Works Cited" in text:
        for match in _RUN_IN.finditer(text):
            dates = len(_YEAR_OR_LINK.findall(match[0]))
            if dates >= max(2, len(match[0]) / 300, len(_SENTENCE_WORDS.findall(match[0])) / 2):
                yield match.span()


def _entries(text: str) -> Iterator[_Entry]:
    """The text, cut wherever an entry could start."""
    start = end = 0
    is_complete = is_dated = False
    for line in lines_of(text):
        opening, is_heading = _ENTRY.match(line.text), bool(_IS_HEADING.match(line.text))
        assert opening
        # A wrapped list of authors goes on with a line that looks like a first one.
        opens = opening["number"] or (opening["authors"] and (is_dated or text[end - 1] in ".!?:"))
        if is_dated and not opens:
            opens = (text[end - 1] == "." and line.text[0] in '"“') or _is_sentence(line.text)
        if line.after_blank or is_complete or is_heading or opens:
            if end:
                yield _Entry(start, end, " ".join(text[start:end].split()))
            start, is_dated = line.start, False
        end = line.end
        is_dated = is_dated or bool(_YEAR_OR_LINK.search(line.text))
        is_complete = is_heading or (is_dated and len(line.text) > _LONGEST_UNDATED_ENTRY)  # it was not wrapped
        is_complete = is_complete or (end - start > _LONGEST_ENTRY / 2 and is_dated and line.text.endswith("."))
    if end:
        yield _Entry(start, end, " ".join(text[start:end].split()))


def _under_headings(entries: list[_Entry]) -> Iterator[Span]:
    """A line without a date is taken only if a dated one follows, or an appendix's heading would be."""
    start = None
    for entry in entries:
        if _IS_HEADING.match(entry.text):
            start = entry.start
        elif start is not None and _may_be_entry(entry.text):
            yield start, entry.end
            start = entry.end
        elif len(entry.text) > _LONGEST_UNDATED_ENTRY or _SENTENCE_WORDS.search(entry.text):
            start = None


def _without_heading(entries: list[_Entry]) -> Iterator[Span]:
    for are_entries, group in groupby(entries, lambda entry: _is_entry(entry.text)):
        run = list(group)
        if are_entries and (len(run) >= _LEAST_ENTRIES or any(_DATED_AUTHORS.match(entry.text) for entry in run)):
            yield run[0].start, run[-1].end


def _may_be_entry(text: str) -> bool:
    """Several may have run together, where nothing shows that the next one starts."""
    dates = len(_YEAR_OR_LINK.findall(text))
    if not dates or len(text) > _LONGEST_ENTRY / 2 * (dates + 1):
        return False
    return _is_entry(text) or len(_SENTENCE_WORDS.findall(text)) <= dates + bool(_PUBLISHED.search(text))


def _is_entry(text: str) -> bool:
    if len(text) > _LONGEST_ENTRY or not _YEAR_OR_LINK.search(text):
        return False
    opening = _ENTRY.match(text)
    assert opening
    is_cited = opening["number"] and ("[" in opening["number"] or _PUBLISHED.search(text))
    is_titled = text[0] in '"“' and _PUBLISHED.search(text)  # MLA, where there is no author
    looks_so = opening["authors"] or is_cited or is_titled
    return bool(looks_so) and not _is_sentence(text)


def _is_sentence(text: str) -> bool:
    return len(_SENTENCE_WORDS.findall(text)) > _MOST_SENTENCE_WORDS
