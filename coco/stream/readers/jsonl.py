"""JSON Lines."""

import codecs
import re
from collections.abc import Iterable, Iterator

import orjson

from coco.stream.codec import Misread, WrongEncoding
from coco.stream.faults import PROBE_BYTES, PROBE_RECORDS
from coco.stream.items import Item
from coco.stream.readers.lines import Overlong, split_lines, too_long

_RECORD_START = re.compile(rb'\s*(\{\s*("|\}|$)|\[\[\[)')


def read_jsonl(name: str, chunks: Iterable[bytes], limit: int) -> Iterator[Item]:
    items = _items(name, chunks, limit)
    # A few stray lines are bad records. A file of nothing else is in another format, and gets one message.
    strays: list[bytes] = []
    held: list[Item] = []
    size = 0
    for item in items:
        held.append(item)
        assert isinstance(item.content, bytes)
        if item.error or _RECORD_START.match(item.content):
            break
        strays.append(item.content)
        size += item.size
        if len(strays) == PROBE_RECORDS or size > PROBE_BYTES:
            break
    if len(strays) == len(held) and not all(map(_is_json, strays)):
        raise _other_format(b"\n".join(strays))
    if strays and isinstance(last := held[-1].content, bytes) and last.strip() == b"{":
        raise Misread("JSON spread over lines must start with [ or {. Remove the comment or code fence above it.")
    yield from held
    del held, strays
    yield from items


def _items(name: str, chunks: Iterable[bytes], limit: int) -> Iterator[Item]:
    for number, line in enumerate(split_lines(chunks, limit), 1):
        if isinstance(line, Overlong):
            yield Item(f"{name}:{number}", line, len(line), too_long("line", limit))
        # Files joined with `cat` can have a BOM at the start of any line.
        elif (line := line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r")) and not line.isspace():
            yield Item(f"{name}:{number}", line, len(line))


def _is_json(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return True


def _other_format(start: bytes) -> Misread:
    if b"\0" in start:
        return Misread(
            "neither JSON nor UTF-8 text. Name its encoding with --encoding, such as utf-16, "
            "or its format with --input-format."
        )
    if start.startswith(b"{'"):
        return Misread("Python's notation, not JSON. Write the records with json.dumps.")
    try:
        start.decode()
    except UnicodeDecodeError:
        return WrongEncoding.of("utf-8")
    return Misread(
        "not JSON. For prose use --input-format text (all one text) or --input-format lines (a text a line); "
        "for a table, --input-format csv."
    )
