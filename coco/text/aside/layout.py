"""What the page adds to a text, and what a text says twice."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from .lines import Line, Span, lines_of

_EDGE_LINES = 3
_LONGEST_HEAD = 120
_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[( ]*+(?:(?:page|p\.) ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d{1,4})?[-–—\]) ]*+"
)
_PAGE_OF_PAGES = re.compile(r"\n *+Page \d{1,4}(?: of \d{1,4})? *+(?=\n)")
_NUMBER = re.compile(r"\d++")

# Shorter lines recur in anyone's writing: "Pros:", "Thank you."
_LEAST_REPEAT = 30
# Within a paragraph a speaker may well say a sentence three times.
_LEAST_SENTENCE_COPIES = 5
_SENTENCE = re.compile(r"[^\s.](?:[^.\n]++|\.(?=\S))*+\.?")


def furniture(text: str) -> Iterator[Span]:
    """Page numbers, and lines that recur at the top or the foot of pages, which form feeds divide."""
    yield from (match.span() for match in _PAGE_OF_PAGES.finditer(text))
    if "\f" not in text:
        return
    pages = [list(lines_of(text, *page.span())) for page in re.finditer(r"[^\f]++", text)]
    for edges in ([page[:_EDGE_LINES] for page in pages], [page[: -_EDGE_LINES - 1 : -1] for page in pages]):
        yield from _recurring(edges)


def _recurring(edges: list[list[Line]]) -> Iterator[Span]:
    """`edges` has each page's outer lines, from the edge inwards."""

    def shape(line: Line) -> str:
        return _NUMBER.sub("0", " ".join(line.text.split()))

    pages_with = Counter(each for edge in edges for each in set(map(shape, edge)))

    def is_furniture(line: Line) -> bool:
        recurs = len(line.text.strip()) <= _LONGEST_HEAD and pages_with[shape(line)] > 1
        return recurs or bool(_PAGE_NUMBER.fullmatch(line.text))

    return ((line.start, line.end) for edge in edges for line in takewhile(is_furniture, edge))


def repeats(text: str) -> Iterator[Span]:
    """Every copy but the first of a line, and of a sentence that comes again and again."""
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    if len(set(lines)) < len(lines):
        seen: set[str] = set()
        previous = ""
        for line in lines_of(text):
            content = line.text.strip()
            if content in seen and (len(content) >= _LEAST_REPEAT or content == previous) and _has_words(content):
                yield line.start, line.end
            seen.add(previous := content)
    pieces = text.split(". ")
    if len(pieces) - len(set(pieces)) >= _LEAST_SENTENCE_COPIES - 3:  # the first and last copies may differ
        copies: dict[str, list[Span]] = {}
        for sentence in _SENTENCE.finditer(text):
            if len(sentence[0]) >= _LEAST_REPEAT and _has_words(sentence[0]):
                copies.setdefault(sentence[0], []).append(sentence.span())
        yield from (span for spans in copies.values() if len(spans) >= _LEAST_SENTENCE_COPIES for span in spans[1:])


def _has_words(text: str) -> bool:
    """A rule of dashes may recur, and so may a line of tags."""
    return not text.startswith("<") and any(map(str.isalpha, text))
