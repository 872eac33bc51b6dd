"""What every reader of documents writes into: paragraphs, which become text in the marks that `text.aside` knows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from coco.errors import RecordError
from coco.text.aside import hidden
from coco.text.aside.quotations import LEAST_WORDS
from coco.text.aside.tables import MOST_CELL_WORDS

Colour = tuple[float, float, float]  # red, green and blue, from 0 to 255
Kind = Literal["prose", "item", "quotation", "code", "formula", "row"]

WHITE: Colour = (255, 255, 255)
# libxml2's limit, which the other formats keep too.
MAX_DEPTH = 256
LEAST_POINTS = 4
# Colours that differ by no more than this in each channel cannot be told apart at reading size.
LEAST_CONTRAST = 32
_QUOTATION_INDENT = 20  # points
_QUOTATION_STYLE = re.compile(r"(?i)quot|block ?text|zitat")
_CODE_STYLE = re.compile(r"(?i)\bcode\b|sourcecode|preformatted|verbatim")


def too_deep() -> RecordError:
    return RecordError(f"the document is nested deeper than the limit of {MAX_DEPTH} levels.")


def too_much_text(max_chars: int) -> RecordError:
    return RecordError(f"the text is over the limit of {max_chars:,} characters. Raise --max-chars.")


def colour_of(digits: str | None) -> Colour | None:
    """None for "auto", "transparent" and the like."""
    match = re.fullmatch(r"#?([0-9a-fA-F]{6})", digits or "")
    if not match:
        return None
    red, green, blue = bytes.fromhex(match[1])
    return red, green, blue


def are_alike(a: Colour, b: Colour) -> bool:
    return all(abs(x - y) <= LEAST_CONTRAST for x, y in zip(a, b, strict=True))


def kind_of_style(name: str) -> Kind:
    return "quotation" if _QUOTATION_STYLE.search(name) else "code" if _CODE_STYLE.search(name) else "prose"


@dataclass(frozen=True)
class Look:
    """A `colour` of None is the automatic one. A `background` of None is unknown, as under a picture."""

    colour: Colour | None = None
    background: Colour | None = WHITE
    points: float = 12
    concealed: bool = False

    @property
    def is_unseen(self) -> bool:
        blends_in = self.colour is not None and self.background is not None and are_alike(self.colour, self.background)
        return self.concealed or blends_in or self.points < LEAST_POINTS


def as_hidden(text: str) -> str:
    """Unseen spaces and rules are only layout."""
    if not any(map(str.isalnum, text)):
        return " " * any(map(str.isspace, text))
    return hidden.OPENING + re.sub(r"\s+", " ", text).replace("<", "&lt;") + hidden.CLOSING


def joined(runs: list[tuple[str, bool]]) -> str:
    """Runs of text, each with whether it is unseen."""
    texts = ((unseen, "".join(text for text, _ in group)) for unseen, group in groupby(runs, lambda run: run[1]))
    return "".join(as_hidden(text) if unseen else text for unseen, text in texts)


class _Paragraph(NamedTuple):
    text: str
    kind: Kind
    indent: float


class Draft:
    def __init__(self, max_chars: int) -> None:
        self._max_chars, self._length = max_chars, 0
        self._paragraphs: list[_Paragraph] = []
        self._runs: list[tuple[str, bool]] = []

    def write(self, text: str | None, unseen: bool = False) -> None:
        if text:
            self._runs.append((text, unseen))
            self._length += len(text.strip())
            if self._length > self._max_chars:
                raise too_much_text(self._max_chars)

    def end_paragraph(self, kind: Kind = "prose", indent: float = 0) -> None:
        """`indent` is that of all its lines, in points."""
        text, self._runs = joined(self._runs), []
        if text.strip():
            self._paragraphs.append(_Paragraph(text.strip("\n") if kind == "code" else text.strip(), kind, indent))

    @property
    def place(self) -> int:
        return len(self._paragraphs)

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For paragraphs within a paragraph, as in a text box. They come before it, and do not cut it in two."""
        outer, self._runs = self._runs, []
        yield
        self.end_paragraph()
        self._runs = outer

    def end_row(self, starts: list[int]) -> None:
        """`starts` has the `place` of each cell. Cells that hold prose stay paragraphs: that table is only layout."""
        cells = [
            " ".join(paragraph.text for paragraph in self._paragraphs[start:end]).split()
            for start, end in pairwise([*starts, self.place])
        ]
        if len(cells) > 1 and any(cells) and all(len(words) <= MOST_CELL_WORDS for words in cells):
            row = " | ".join(" ".join(words) for words in cells)
            self._paragraphs[starts[0] :] = [_Paragraph(f"| {row} |", "row", 0)]

    def text(self) -> str:
        self.end_paragraph()
        long = [each for each in self._paragraphs if each.kind == "prose" and len(each.text.split()) >= LEAST_WORDS]
        margin = min((each.indent for each in long), default=0)
        set_in = {each for each in long if each.indent >= margin + _QUOTATION_INDENT}
        blocks = []
        for kind, group in groupby(self._paragraphs, lambda each: "quotation" if each in set_in else each.kind):
            blocks.append(_spelt(kind, [paragraph.text for paragraph in group]))
        return "\n\n".join(blocks)


def _spelt(kind: str, texts: list[str]) -> str:
    match kind:
        case "quotation":
            return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(texts).split("\n"))
        case "code":
            listing = "\n".join(texts)
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", listing))])
            return f"{fence}\n{listing}\n{fence}"
        case "formula":
            return "\n\n".join(f"$$ {' '.join(text.replace('$', '').split())} $$" for text in texts)
        case "row":
            return "\n".join(texts)
    return "\n\n".join(texts)
