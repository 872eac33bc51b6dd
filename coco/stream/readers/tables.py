"""CSV and TSV as spreadsheets save them. Every value stays a string, so `007` stays `007`."""

import csv
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, tee

from coco.errors import RecordError
from coco.stream.codec import Misread, WrongEncoding
from coco.stream.items import Item, ends_with_last_columns, unpack_last_columns
from coco.stream.readers.lines import Gatherer, too_long

MAX_TITLE_LINES = 20
# With one column nothing separates cells, so a comma in a text is no separator. Text does not hold this character.
_NO_SEPARATOR = "\x1f"
_QUOTING = 'Put a cell in double quotes if it has a separator, a quote or a line break, and write a quote in it as "".'
_PLAIN_QUOTE = "a cell opens with a quote, but the line is a whole row, so such quotes are read as part of the text."
_ONE_CELL = "a quote joins several lines into one text. If each line is a text, use --input-format lines."

log = logging.getLogger(__name__)


def read_table(
    name: str, chunks: Iterable[bytes], limit: int, separators: str, wanted: Collection[str]
) -> Iterator[Item]:
    """`separators` are the candidates, and `wanted` the names by which a header is known."""
    csv.field_size_limit(max(csv.field_size_limit(), limit))
    lines = _Lines(chunks, limit)
    found = _find_header(name, lines, separators, {column.casefold() for column in wanted})
    if found is None:
        return
    first, separator = found
    padded = 0 < first.count(separator) == first.count(f"{separator} ")
    rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=padded)
    try:
        header = next(rows)
    except csv.Error:
        raise Misread(f"the header has a stray quote. {_QUOTING}") from None
    columns = _column_names(header, wanted)
    plain_rows = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
    warned = False
    is_ours = ends_with_last_columns(columns)
    while True:
        first_line = lines.start_row()
        where = f"{name}:{first_line}"
        try:
            unquoted = separator == separators == "\t" and lines.has_plain_quote(len(header))
            cells = next(plain_rows if unquoted else rows, None)
            if separators == "\t" and not warned and (unquoted or (len(header) == 1 and lines.number > first_line)):
                warned = True
                log.warning("%s: %s", where, _PLAIN_QUOTE if unquoted else _ONE_CELL)
            if cells is None:
                return
            if not any(cell.strip() for cell in cells) or cells == header:
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise RecordError(f"the row has more cells than the header. {_QUOTING}")
            if lines.undecodable:
                raise WrongEncoding.of("utf-8")
        except (csv.Error, RecordError) as error:
            if error is lines.failure:
                raise
            cause = RecordError(f"the row has a stray quote. {_QUOTING}") if isinstance(error, csv.Error) else error
            raw = lines.row.take()
            # A quote that is never closed takes in the rows below it, so the user must hear how far it ran.
            if lines.number > first_line:
                where += f"-{lines.number}"
            yield Item(where, raw, len(raw), cause)
            continue
        cells += [""] * (len(header) - len(cells))
        record = {
            column: cell
            for column, heading, cell in zip(columns, header, cells, strict=False)
            if cell or heading.strip()
        }
        yield Item(where, unpack_last_columns(record) if is_ours else record, lines.row.size)


class _Lines:
    """Feeds `csv.reader`, keeping the current row's bytes. Not a generator, since it must outlive raising an error."""

    def __init__(self, chunks: Iterable[bytes], limit: int) -> None:
        self._pieces = self._watched(_pieces(chunks))
        self.failure: RecordError | None = None  # of the file, and not of a row
        self.number = self._quotes = 0
        self._at_line_start = True
        self.row = Gatherer(limit)
        self.undecodable = False

    def _watched(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from pieces
        except RecordError as error:
            self.failure = error
            raise

    def has_plain_quote(self, width: int) -> bool:
        """Whether the next line is a whole row of a TSV without quoting, which its quotes would make a wrong row."""
        self._pieces, ahead = tee(self._pieces)
        coming = _whole_lines(ahead, self.row.limit)
        line = next(coming, b"")
        if b'"' not in line or line.count(b"\t") != width - 1:
            return False
        text = line.decode(errors="replace")
        with suppress(csv.Error):
            return len(next(csv.reader([text], delimiter="\t", strict=True))) != width
        try:
            next(csv.reader([text, '"'], delimiter="\t", strict=True))
        except csv.Error:
            return True
        # The quote is still open. What follows is a row, or more of the cell, such as an indented paragraph.
        following = next(filter(bytes.strip, coming), None)
        return following is None or (following.count(b"\t") == width - 1 and (width > 2 or following[:1] != b"\t"))

    def start_row(self) -> int:
        """Returns the row's line number."""
        self.row.take()
        self._quotes, self.undecodable = 0, False
        return self.number + 1

    def unread(self, lines: list[str]) -> None:
        self._pieces = chain((line.encode() for line in lines), self._pieces)
        self.number -= len(lines)
        self._at_line_start = True
        self.start_row()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        parts = []
        for piece in self._pieces:
            self.row.add(piece)
            self._quotes += piece.count(b'"')
            self.number += self._at_line_start
            self._at_line_start = piece.endswith((b"\n", b"\r"))
            fits = self.row.size <= self.row.limit
            if fits:
                parts.append(piece)
            # A row that is too long is stepped over, to the first line end outside quotes.
            if self._at_line_start and (fits or self._quotes % 2 == 0):
                break
        if self.row.size > self.row.limit:
            raise too_long("row", self.row.limit)
        if not parts:
            raise StopIteration
        line = b"".join(parts)
        try:
            return line.decode()
        except UnicodeDecodeError:
            self.undecodable = True  # The reader still needs the line, to find where the row ends.
            return line.decode(errors="replace")


def _pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines with their ends (LF, CRLF or CR), and the parts of a line that spans chunks."""
    carried = b""
    for chunk in chunks:
        chunk = carried + chunk
        carried = b"\r" if chunk.endswith(b"\r") else b""
        yield from chunk.removesuffix(carried).splitlines(keepends=True)
    if carried:
        yield carried


def _whole_lines(pieces: Iterator[bytes], limit: int) -> Iterator[bytes]:
    """They end at one that is over the limit."""
    line = Gatherer(limit)
    for piece in pieces:
        line.add(piece)
        if line.size > limit:
            return
        if piece.endswith((b"\n", b"\r")):
            yield line.take()
    if line.size:
        yield line.take()


def _find_header(name: str, lines: _Lines, separators: str, wanted: set[str]) -> tuple[str, str] | None:
    """Leave `lines` at the header, and give its first line and its separator. None for an empty file."""
    passed: list[str] = []
    first: tuple[str, str] | None = None
    for line in lines:
        if "\0" in line:
            raise WrongEncoding.of("utf-8")
        if not passed and (declared := re.fullmatch(r'"?sep=(.)"?\s*', line)):
            separators = declared[1]
            continue
        separator, cells = _split(line, separators, wanted)
        if not passed and not cells:
            continue
        if lines.undecodable and (not passed or len(cells) > 1):
            raise WrongEncoding.of("utf-8")
        first = first or (line, separator)
        if wanted.intersection(cells):
            if passed:
                log.info("%s: took the lines above the header for a title.", name)
            lines.unread([line])
            return line, separator
        passed.append(line)
        # Only lines of one cell can be a title.
        if len(cells) > 1 or len(passed) > MAX_TITLE_LINES:
            break
    if lines.undecodable:
        raise WrongEncoding.of("utf-8")
    lines.unread(passed)
    return first


def _split(line: str, separators: str, wanted: set[str]) -> tuple[str, list[str]]:
    """The separator that shows a wanted name, or else gives the most cells, and its cells that are not empty."""
    splits = {separator: next(csv.reader([line], delimiter=separator), []) for separator in _NO_SEPARATOR + separators}
    names = {each: [cell.strip(' "').casefold() for cell in cells if cell.strip()] for each, cells in splits.items()}
    best = max(splits, key=lambda each: (not wanted.isdisjoint(names[each]), len(splits[each])))
    return best, names[best]


def _column_names(header: list[str], wanted: Collection[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, heading in enumerate(header, 1):
        name = heading if heading.strip() else f"column_{number}"
        if name in names and name.strip().casefold() in map(str.casefold, wanted):
            raise Misread(f"two columns are named {name!r}. Rename one.")
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)
