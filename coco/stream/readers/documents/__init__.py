"""Prose: a document as one record, or plain text as one record a line. Each format's library loads when needed."""

import codecs
import re
from collections.abc import Iterable, Iterator

from coco.errors import RecordError
from coco.stream.codec import WrongEncoding
from coco.stream.inputs import Input
from coco.stream.items import Item
from coco.stream.readers.lines import Overlong, split_lines, too_long, with_line_feeds

_DECLARED_CHARSET = re.compile(rb"""(?i)<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)""")
_HEAD_BYTES = 8192
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # how .doc starts, and a .docx with a password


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


def document_text(kind: str, file: Input, encoding: str, limit: int, max_chars: int) -> str:
    if kind == "text":
        return plain_text(read_whole(file.chunks(encoding), limit))
    content = read_whole(file.chunks(encoding) if kind in ("latex", "ipynb") else file.unpack(), limit)
    if content.startswith(_OLD_OFFICE):
        raise RecordError("the document has a password, or is an old .doc file. Save a copy as .docx, without one.")
    try:
        text = _extracted(kind, file.name, content, encoding, limit, max_chars)
    except (RecordError, ImportError):
        raise
    except Exception:  # A damaged file can fail anywhere in a library, and in any way.
        raise RecordError(f"not a readable {kind} file. Open it and save it again.") from None
    if not text.strip():
        raise RecordError("the document has no text.")
    # RTF and a PDF's fonts spell a character as two halves, and may give only one.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _extracted(kind: str, name: str, content: bytes, encoding: str, limit: int, max_chars: int) -> str:
    match kind:
        case "docx":
            from .word import word_text

            return word_text(content, limit, max_chars)
        case "odt":
            from .opendocument import opendocument_text

            return opendocument_text(content, limit, max_chars)
        case "pdf":
            from .pdf import pdf_text

            return pdf_text(name, content, max_chars)
        case "rtf":
            from .rtf import rtf_text

            return rtf_text(content, max_chars)
        case "html":
            from .html import html_text

            return html_text(_page_source(content, encoding), max_chars)
        case "eml":
            from .mail import mail_text

            return mail_text(name, content, encoding, max_chars)
        case "latex":
            from .latex import latex_text

            return latex_text(plain_text(content), max_chars)
    from .notebook import notebook_text

    return notebook_text(plain_text(content))


def _page_source(content: bytes, encoding: str) -> str:
    """As a browser decodes it, by its byte order mark or its own declaration, unless --encoding names another."""
    import webencodings

    codec = codecs.lookup(encoding)
    if codec.name == "utf-8" and (declared := _DECLARED_CHARSET.search(content, 0, _HEAD_BYTES)):
        known = webencodings.lookup(declared[1].decode())
        # What could be read as ASCII is not UTF-16, whatever it says.
        codec = known.codec_info if known and not known.name.startswith("utf-16") else codec
    try:
        source, _ = webencodings.decode(content, webencodings.Encoding(codec.name, codec), errors="strict")
    except UnicodeError:
        raise WrongEncoding.of(codec.name) from None
    return plain_text(source.encode())
