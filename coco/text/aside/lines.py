"""What the finders share: a text's lines, and the HTML elements in it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

Span = tuple[int, int]

_LINE = re.compile(r"[^\n]++")
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*+)(\s[^<>]*+)?>")


class Line(NamedTuple):
    start: int
    end: int
    text: str
    after_blank: bool


def lines_of(text: str, start: int = 0, end: int | None = None) -> Iterator[Line]:
    """Those that are not blank, with their indentation but without white space at the end."""
    last_end = -2
    for match in _LINE.finditer(text, start, len(text) if end is None else end):
        if content := match[0].rstrip():
            yield Line(match.start(), match.start() + len(content), content, match.start() > last_end + 1)
            last_end = match.end()


def runs_of(text: str, belongs: Callable[[str], object]) -> Iterator[list[Line]]:
    """Each run of lines that belong. Blank lines do not end one, since some programs put one after every line."""
    return (list(run) for inside, run in groupby(lines_of(text), lambda line: bool(belongs(line.text))) if inside)


def elements(text: str, wanted: Callable[[str, str], object]) -> Iterator[Span]:
    """The outermost closed elements that are `wanted`, by their name and attributes, with their tags."""
    if "<" not in text or "</" not in text:
        return
    open_tags: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    found: list[Span] = []
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not tag[1]:
            open_tags[name].append(tag)
        elif open_tags[name]:
            opening = open_tags[name].pop()
            is_mentioned = text[opening.start() - 1] == "`"
            if not is_mentioned and wanted(name, opening[3] or ""):
                while found and found[-1][0] > opening.start():
                    found.pop()
                found.append((max(opening.start(), found[-1][1] if found else 0), tag.end()))
    yield from found
