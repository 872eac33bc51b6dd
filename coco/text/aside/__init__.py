"""Finding the parts of a text that are not its author's running prose.

All of it follows from the text alone, so it holds for any input and after any other command. A reader of documents
writes what it knows in the same marks: markdown for quotations, code and tables, `<span hidden>` for unseen text, and
a form feed between pages.

Most texts have nothing to set aside. So each finder first looks for a cheap clue, and its patterns start with a fixed
character, most often the line feed before a line. Every repeat is bounded or possessive, which keeps the time linear.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from . import code, hidden, layout, quotations, references, tables
from .lines import Span

HIDDEN, FURNITURE = "hidden", "furniture"
# An essay with a long list of references, or a listing, is often half something else, and can still be judged.
MOST = 0.75


class Skipped(NamedTuple):
    start: int
    end: int
    why: str


# Each finder sees the text with the finds of those before it blanked.
_FINDERS: tuple[tuple[str, Callable[[str], Iterable[Span]]], ...] = (
    (HIDDEN, hidden.marked),
    ("code", code.fenced),  # early, since a listing may show markup that hides
    (HIDDEN, hidden.unseen),
    (FURNITURE, layout.furniture),
    ("formula", code.marked_formulas),
    ("code", code.sessions),
    ("quotation", quotations.marked),
    ("code", code.listings),
    ("table", tables.tables),
    ("references", references.reference_lists),
    ("formula", code.equations),
    ("quotation", quotations.indented),
    ("quotation", quotations.in_quotation_marks),
    ("repeated", layout.repeats),
)


def find_skipped(text: str) -> list[Skipped]:
    """In order and without overlaps, in code points. No span starts or ends with white space."""
    # Finders see one kind of line end, and one before the first line and after the last. That moves offsets by one.
    view = f"\n{text}\n"
    if "\r" in text:
        view = view.replace("\r\r\n", "  \n").replace("\r\n", " \n").replace("\r", "\n")
    if text.startswith("\ufeff"):
        view = f"\n\n{view[2:]}"
    found: list[Skipped] = []
    for why, finder in _FINDERS:
        if spans := sorted(finder(view)):
            new = [Skipped(*part, why) for span in _united(spans) for part in _uncovered(view, span, found)]
            found, view = sorted(found + new), _blanked(view, new)
        if why == FURNITURE:
            view = view.replace("\f", "\n")
    return _joined(text, [Skipped(start - 1, end - 1, why) for start, end, why in found])


def is_mostly_skipped(text: str, skipped: Sequence[Skipped]) -> bool:
    """Whether over three quarters are set aside. White space does not count, or padding could tip it."""
    return bool(skipped) and sum(_ink(text[start:end]) for start, end, _ in skipped) > MOST * _ink(text)


def _ink(text: str) -> int:
    return sum(map(len, text.split()))


def _united(spans: Sequence[Span]) -> Iterator[Span]:
    start, end = spans[0]
    for next_start, next_end in spans[1:]:
        if next_start > end:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end


def _uncovered(view: str, span: Span, taken: Sequence[Skipped]) -> Iterator[Span]:
    """The parts of `span` that hold something and that no earlier finder took."""
    start, end = span
    first, last = (bisect_right(taken, place, key=lambda skipped: skipped.start) for place in (start, end - 1))
    for stop, resume, _ in [*taken[first:last], (end, end, "")]:
        if content := (part := view[start:stop]).strip():
            start += len(part) - len(part.lstrip())
            yield start, start + len(content)
        start = resume


def _blanked(view: str, spans: Sequence[Skipped]) -> str:
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [view[done:start], " " * (end - start)]
        done = end
    return "".join(pieces) + view[done:]


def _joined(text: str, spans: Sequence[Skipped]) -> list[Skipped]:
    joined: list[Skipped] = []
    for span in spans:
        if joined and joined[-1].why == span.why and not text[joined[-1].end : span.start].strip():
            span = span._replace(start=joined.pop().start)
        joined.append(span)
    return joined
