"""Cutting a stream into lines, holding no more of a line than the limit."""

from collections.abc import Iterable, Iterator

from coco.errors import RecordError
from coco.stream.items import MAX_RAW_BYTES


class Overlong(bytes):
    """The start of something that passed the limit."""


def too_long(what: str, limit: int) -> RecordError:
    return RecordError(f"the {what} is longer than the limit of {limit:,} bytes. Raise --max-line-bytes.")


class Gatherer:
    """Joins the pieces of one line or record."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._pieces: list[bytes] = []

    def add(self, piece: bytes) -> None:
        if self.size <= self.limit and piece:
            self._pieces.append(piece)
        self.size += len(piece)

    def take(self) -> bytes:
        pieces, size = self._pieces, self.size
        self._pieces, self.size = [], 0
        if size <= self.limit:
            return b"".join(pieces)
        start = b""
        for piece in pieces:
            start += piece[: MAX_RAW_BYTES - len(start)]
        return Overlong(start)


def with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """CRLF and CR become LF."""
    after_return = False
    for chunk in filter(None, chunks):
        yield (chunk.removeprefix(b"\n") if after_return else chunk).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        after_return = chunk.endswith(b"\r")


def split_lines(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """Lines without their LF. Nothing else ends a line: U+2028 may stand raw in a JSON string."""
    line = Gatherer(limit)
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if line.size or len(end) > limit:
                line.add(end)
                end = line.take()
            yield end
        line.add(rest)
    if line.size:
        yield line.take()
