"""Prose: plain text, Word and PDF files as one record each, or plain text as one record a line."""

import io
import logging
import zipfile
from collections.abc import Iterable, Iterator

from coco.errors import RecordError
from coco.stream.codec import WrongEncoding
from coco.stream.items import Item
from coco.stream.readers import import_extra
from coco.stream.readers.lines import Overlong, split_lines, too_long, with_line_feeds

log = logging.getLogger(__name__)


def read_lines(name: str, chunks: Iterable[bytes], limit: int, field: str) -> Iterator[Item]:
    for number, line in enumerate(split_lines(with_line_feeds(chunks), limit), 1):
        where = f"{name}:{number}"
        try:
            if isinstance(line, Overlong):
                raise too_long("line", limit)
            if (text := plain_text(line)).strip():
                yield Item(where, {"id": where, field: text}, len(line))
        except RecordError as error:
            yield Item(where, line, len(line), error)


def read_whole(chunks: Iterable[bytes], limit: int) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > limit:
            raise too_long("document", limit)
    return bytes(content)


def plain_text(content: bytes) -> str:
    try:
        # Text in UTF-16 can be valid UTF-8, with a NUL beside each letter.
        if content.count(0) * 4 <= len(content):
            return content.decode()
    except UnicodeDecodeError:
        pass
    raise WrongEncoding.of("utf-8")


def word_text(content: bytes, limit: int) -> str:
    """The body as it reads with tracked changes accepted, tables and text boxes included."""
    docx = import_extra("docx", "documents", ".docx files")
    from docx.oxml.ns import qn

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > limit:
            raise too_long("unpacked document", limit)
        body = docx.Document(io.BytesIO(content)).element.body
    except RecordError:
        raise
    except Exception:  # A damaged file can fail anywhere in zipfile, lxml or docx.
        raise RecordError("not a readable .docx file. If it has a password, save a copy without.") from None
    # Word stores a text box twice, the second time as a fallback for old versions.
    runs = body.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]")
    paragraphs: dict[object, list[str]] = {}
    for run in runs:
        paragraphs.setdefault(next(run.iterancestors(qn("w:p")), None), []).append(run.text)
    text = "\n\n".join(filter(str.strip, map("".join, paragraphs.values())))
    if not text:
        raise RecordError("the document has no text.")
    return text


def pdf_text(name: str, content: bytes, max_chars: int) -> str:
    pypdf = import_extra("pypdf", "documents", "PDF files")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It reports each flaw that it mends.
    pages: list[str] = []
    length = 0
    try:
        for page in pypdf.PdfReader(io.BytesIO(content)).pages:
            pages.append(page.extract_text().strip())
            length += len(pages[-1])
            if length > max_chars:
                raise RecordError(f"the text is over the limit of {max_chars:,} characters. Raise --max-chars.")
    except RecordError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise RecordError("the PDF has a password. Save a copy without.") from None
    except Exception as error:  # A damaged file can raise anything.
        raise RecordError(f"not a readable PDF file ({str(error).rstrip('.')}).") from None
    if not length:
        raise RecordError("the PDF has no text; it may be a scan. Run OCR on it first, for example with ocrmypdf.")
    if blank := pages.count(""):
        log.warning("%s: no text on %d of %d pages; they may be scans.", name, blank, len(pages))
    # A font's table can map a glyph to half of a surrogate pair.
    return "\n".join(filter(None, pages)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
