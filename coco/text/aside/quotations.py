"""Other people's words: block quotations, quoted mail, and long passages in quotation marks."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .lines import Line, Span, elements, lines_of

# Where style guides ask for a block quotation. Shorter ones are part of the author's own sentence.
LEAST_WORDS = 40

# A line that wrapping began with "> 5" is not quoted. One that carries on a quoted sentence without a mark is.
_MARKED_LINES = re.compile(
    r"\n(?:On [^\n]{5,200}(?:\n[^\n>]{0,100})?wrote: *+\n\s*+(?=>))?"
    r" {0,3}>(?!(?<=[\w,]\n>) ?[\d=]|[:.=_<])[^\n]*+(?:(?<![.!?:\"”])(?<![.!?:\"”] )\n[a-z][^\n]*+)*+"
)
_EARLIER_MAIL = re.compile(
    r"\n[ \t]*+(?:[-_]{2,}+ ?(?i:original message|forwarded message|forwarded by [^\n]{1,100}?) ?[-_]{2}"
    r"|Begin forwarded message:"
    r"|(?:_{10,}+\s++)?\*{0,2}From:[^\n]++\n\s*+\*{0,2}(?:Sent|Date):[^\n]++\n\s*+\*{0,2}(?:To|Subject):)"
)

_INDENTED = re.compile(r"\n(?:\t| {4}) *+\S")
_ITEM = re.compile(r"\s*+(?:[-*+•]|\(?\w{1,3}[.)])\s")
_LONGEST_WRAPPED_LINE = 130

_OPENS = r"(?<![^\s(\[—–:*_>-].)(?=\S)"
# Within a quotation, a mark may open its next paragraph or a short quotation of its own.
_INNER = r"""(?<=\n)["“]|(?<=[ (])["“](?=\S)[^"“”]{1,120}+(?<=\S)["”]"""
_REST_OF_DOUBLE = rf"""{_OPENS}[^"“”]*+(?:(?:{_INNER})[^"“”]*+){{0,40}}+(?:(?<=\S)"|”)(?!\w)"""
# An apostrophe is followed by a letter, or follows a plural. Such a quotation ends within its paragraph.
_REST_OF_SINGLE = rf"""{_OPENS}(?:[^'‘’\n]++|\n(?! *+\n)|(?<=\w)['’](?=\w)|(?<=s)['’](?= [a-z]))*+(?<=\S)['’](?!\w)"""
# A pattern for each opening mark, since a search for one character is several times as quick as for a class.
_QUOTED = {
    **{mark: re.compile(mark + _REST_OF_DOUBLE) for mark in '"“'},
    **{mark: re.compile(mark + _REST_OF_SINGLE) for mark in "'‘"},
    "«": re.compile("«[^«»]*+»"),
}


def marked(text: str) -> Iterator[Span]:
    if ">" in text:
        yield from (match.span() for match in _MARKED_LINES.finditer(text))
        yield from elements(text, lambda name, _: name == "blockquote")
    # A mail's own header, at the very start, is not a quotation.
    if ":" in text and (mail := _EARLIER_MAIL.search(text, len(text) - len(text.lstrip()))):
        yield mail.start(), len(text)


def indented(text: str) -> Iterator[Span]:
    """A long paragraph that is set in as a whole, after one that is not."""
    if not _INDENTED.search(text):
        return
    paragraphs: list[list[Line]] = []
    for line in lines_of(text):
        if line.after_blank:
            paragraphs.append([])
        paragraphs[-1].append(line)
    for before, lines in pairwise(paragraphs):
        if before[-1].text[0].isspace() or _ITEM.match(before[0].text) or _ITEM.match(lines[0].text):
            continue
        # One long line that is set in may only be how a paragraph starts.
        is_wrapped = len(lines) > 1 and all(len(line.text) <= _LONGEST_WRAPPED_LINE for line in lines)
        is_announced = len(lines) == 1 and before[-1].text.endswith(":")
        is_set_in = all(line.text.startswith(("\t", "    ")) for line in lines)
        if is_set_in and (is_wrapped or is_announced) and _is_long(text[lines[0].start : lines[-1].end]):
            yield lines[0].start, lines[-1].end


def in_quotation_marks(text: str) -> Iterator[Span]:
    for mark, pattern in _QUOTED.items():
        if mark in text:
            yield from (match.span() for match in pattern.finditer(text) if _is_long(match[0]))


def _is_long(quotation: str) -> bool:
    return len(quotation) > 2 * LEAST_WORDS and len(quotation.split(None, LEAST_WORDS)) >= LEAST_WORDS
