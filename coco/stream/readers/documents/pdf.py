"""A PDF's text layer, in paragraphs, with a form feed between pages."""

import ctypes
import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low

import pypdfium2
import pypdfium2.raw as pdfium

from coco.errors import RecordError
from coco.stream.readers.documents.draft import joined, too_much_text
from coco.stream.readers.documents.pdf_sight import Sight
from coco.text.hyphens import join_broken_words
from coco.text.rewriter import Rewriter

log = logging.getLogger(__name__)

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe for threads
_HYPHEN_AT_LINE_END = "\x02\ufffe"  # PDFium's marks, after which it leaves out the line break
_ENDS_SENTENCE = re.compile(r"""[.!?:]["'”’)\]]*+$""")
_PARAGRAPH_GAP = 1.3  # times the usual step from line to line
# In points: less is no indent, and more is another column.
_INDENTS = (8, 110)
_LEAST_FULL_LINE = 40  # characters


@dataclass
class _Line:
    left: float
    base: float
    runs: list[tuple[str, bool]] = field(default_factory=list)  # each character, and whether it is unseen


def pdf_text(name: str, content: bytes, max_chars: int) -> str:
    with _ONE_AT_A_TIME:
        try:
            pages = list(_pages(content, max_chars))
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_PASSWORD:
                raise RecordError("the PDF has a password. Save a copy without.") from None
            raise RecordError("not a readable PDF file. It may be damaged or cut short.") from None
    if not any(pages):
        raise RecordError("the PDF has no text; it may be a scan. Run OCR on it first, for example with ocrmypdf.")
    if blank := pages.count(""):
        log.warning("%s: no text on %d of %d pages; they may be scans.", name, blank, len(pages))
    rewriter = Rewriter("\f".join(filter(None, pages)))
    join_broken_words(rewriter)
    return rewriter.text


def _pages(content: bytes, max_chars: int) -> Iterator[str]:
    length = 0
    with closing(pypdfium2.PdfDocument(content)) as document:
        for number in range(len(document)):
            with closing(document[number]) as page:
                layer = page.get_textpage()
                if (length := length + layer.count_chars()) > max_chars:
                    raise too_much_text(max_chars)
                yield _laid_out(_lines(layer, Sight(page))) if layer.count_chars() > 0 else ""


def _lines(layer: pypdfium2.PdfTextPage, sight: Sight) -> list[_Line]:
    lines: list[_Line] = []
    is_open = unseen = False
    x, y = ctypes.c_double(), ctypes.c_double()
    for index in range(layer.count_chars()):
        character = chr(min(pdfium.FPDFText_GetUnicode(layer, index), 0x10FFFF))
        if character in "\r\n":
            is_open = False
        elif is_open or not character.isspace():
            if not is_open:
                pdfium.FPDFText_GetCharOrigin(layer, index, x, y)
                lines.append(_Line(x.value, y.value))
            if not character.isspace():
                unseen = sight.is_unseen(layer, index)
            is_open = character not in _HYPHEN_AT_LINE_END
            lines[-1].runs.append((character if is_open else "-", unseen))
    return lines


def _laid_out(lines: Sequence[_Line]) -> str:
    """A paragraph starts after a gap, or where a sentence ended and the margin moves. Quotations keep their indent."""
    if not lines:
        return ""
    texts = [joined(line.runs).strip() for line in lines]
    steps = [above.base - below.base for above, below in pairwise(lines)]
    usual = median_low([step for step in steps if step > 1] or [0])
    starts = [0]
    for number, step in enumerate(steps, 1):
        moves = abs(lines[number].left - lines[number - 1].left) > _INDENTS[0]
        if step > _PARAGRAPH_GAP * usual or (moves and _ENDS_SENTENCE.search(texts[number - 1])):
            starts.append(number)
    margin = min((line.left for line in lines if len(line.runs) >= _LEAST_FULL_LINE), default=0)
    paragraphs = []
    for start, end in pairwise([*starts, len(lines)]):
        is_set_in = end - start > 1 and all(
            2 * _INDENTS[0] < line.left - margin < _INDENTS[1] for line in lines[start:end]
        )
        paragraphs.append("\n".join("    " * is_set_in + text for text in texts[start:end] if text))
    return "\n\n".join(filter(None, paragraphs))
