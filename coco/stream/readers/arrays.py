"""JSON that is not one record a line: an array of records, or objects spread over several lines as jq prints them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from coco.errors import RecordError
from coco.stream.items import MAX_RAW_BYTES, Item
from coco.stream.readers.jsonl import read_jsonl
from coco.stream.readers.lines import Gatherer, Overlong, too_long

_UNDECIDED = re.compile(rb"\s*+([\[{]\s*+)?")
_SPREAD_OUT = re.compile(rb'\s*+(\[\s*+[{\]]|\{[ \t\r]*+\n\s*+")')
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_MARK_IN_RECORD = re.compile(rb'["\[\]{}]')
_MARK_BETWEEN_RECORDS = re.compile(rb'["\[\]{,]')


def read_json(name: str, chunks: Iterator[bytes], limit: int) -> Iterator[Item]:
    """Any layout. The name `.json` is given to all of them, so the first bytes decide."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) > MAX_RAW_BYTES or not _UNDECIDED.fullmatch(start):
            break
    if not _SPREAD_OUT.match(start):
        yield from read_jsonl(name, chain([start], chunks), limit)
        return
    values = (value for value in _values(chain([start], chunks), limit) if value.strip() or isinstance(value, Overlong))
    for number, value in enumerate(values, 1):
        error = too_long("record", limit) if isinstance(value, Overlong) else None
        yield Item(f"{name}:{number}", value.strip(), len(value), error)


def _values(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The bytes of each record, and what lies between them.

    A streaming parser would lose the spelling of numbers, and could not step over a bad or oversized record.
    """
    value = Gatherer(limit)
    depth = position = 0
    in_array = in_string = False
    for chunk in chunks:
        start = 0
        while position < len(chunk):
            if in_string:
                body = _STRING_BODY.match(chunk, position)
                assert body
                following = chunk[body.end() : body.end() + 1]
                in_string = following != b'"'
                # A backslash stops the match only as the chunk's last byte, and then escapes the next chunk's first.
                position = body.end() + (2 if following == b"\\" else len(following))
                continue
            found = (_MARK_IN_RECORD if depth else _MARK_BETWEEN_RECORDS).search(chunk, position)
            if not found:
                position = len(chunk)
                break
            mark, position = found[0], found.end()
            if mark == b'"':
                in_string = True
            elif depth:
                depth += 1 if mark in b"[{" else -1
                if not depth:
                    value.add(chunk[start:position])
                    start = position
                    yield value.take()
            else:
                value.add(chunk[start : position - 1])
                yield value.take()
                if mark == b"{" or (mark == b"[" and in_array):
                    depth, start = 1, position - 1
                else:
                    in_array, start = {b"[": True, b"]": False}.get(mark, in_array), position
        value.add(chunk[start:])
        position -= len(chunk)
    if depth or in_array or in_string:
        raise RecordError("the JSON ends early: the file is cut short, or a quote or bracket is missing.")
    yield value.take()
