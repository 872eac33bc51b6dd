"""Output formats. A worker turns each record into a row; one writer joins the rows into bytes."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from coco.stream.codec import Record, encode, spell
from coco.stream.faults import PROBE_RECORDS
from coco.stream.fields import Fields, locate
from coco.stream.items import ERROR_FIELD, OTHER_FIELDS, Fault
from coco.stream.terminal import printable

MAX_CELL_CHARS = 60
# A column of lines, which a table shows below the row.
PASSAGES = "flagged passages"
_FORMULA_START = re.compile(r"[\t\r]|\s*+[=+@-]")
# Every value read from a table is a string, and -3.5 must come back as it went in.
_SIGNED_NUMBER = re.compile(r"[+-][0-9.,]++([eE][+-]?[0-9]++)?%?")
_STYLES = {
    **dict.fromkeys(("machine", "partly machine"), "red"),
    **dict.fromkeys(("human", "not flagged"), "green"),
    **dict.fromkeys(("uncertain", "unknown", "too short", "not English", "not prose", "mostly set aside"), "yellow"),
}


@dataclass(frozen=True)
class Layout:
    """`keep` is a field and then the values that it may have. `columns` are a table's headings and their fields.

    `answer` gives a good record's cells in place of `columns`, where they take more than looking up a field.
    `render` makes a good record's text, from its name and itself, for a format that is a command's own.
    `example` has the command's own field with every part filled in, from which Parquet takes its type.
    """

    format: str = "jsonl"
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = None
    columns: tuple[tuple[str, str], ...] = ()
    terminal: bool = False
    render: Callable[[str, Record], str] | None = None
    answer: Callable[[Record], Record] | None = None
    example: Record = field(default_factory=dict)

    def row(self, record: Record, where: str, id_field: str | None = None) -> Any:
        """None if the record is not to be written."""
        failed = record.get(ERROR_FIELD)
        if self.keep and (failed or Fields().get(record, self.keep[0]) not in self.keep[1:]):
            return None
        if self.render:
            return None if failed else self.render(name_of(record, where, id_field), record).encode()
        if self.format in ("table", "sheet"):
            return self._cells(record, where, id_field)
        record = self.without_dropped(record)
        return encode(record) if self.format in ("jsonl", "parquet") else flatten(record)

    def _cells(self, record: Record, where: str, id_field: str | None) -> Record:
        cells: Record = {"name": printable(name_of(record, where, id_field))}
        if failed := record.get(ERROR_FIELD):
            message = Fault.held_by({ERROR_FIELD: failed}).message
            return {**cells, ERROR_FIELD: printable(message.removeprefix(f"{where}: "))}
        if self.answer:
            shown = self.answer(record)
            below = {PASSAGES: list(map(cell, shown.pop(PASSAGES)))} if PASSAGES in shown else {}
            return cells | {heading: cell(value) for heading, value in shown.items()} | below
        record = self.without_dropped(record)
        shown = {heading: Fields().get(record, name) for heading, name in self.columns} or flatten(record)
        for heading, value in shown.items():
            if heading != (id_field or "id"):
                cells[_unused(printable(heading), cells | {PASSAGES: None})] = cell(value, MAX_CELL_CHARS)
        return cells

    def without_dropped(self, record: Record) -> Record:
        return reduce(_without, self.drop, record)

    def writer(self, header: list[str] | None = None) -> "Writer":
        """`header` is that of a CSV file which is being carried on."""
        writers = {"csv": CsvWriter, "sheet": SheetWriter, "table": TableWriter}
        return writers.get(self.format, Writer)(self.terminal, header)


def name_of(record: Record, where: str, id_field: str | None = None) -> str:
    name = Fields().get(record, id_field or "id")
    return where if name in (None, "") else spell(name)[-200:]


def _without(container: Any, name: str) -> Any:
    """Copies what it changes, since the records made from one input share their values."""
    place = locate(container, name)
    if place is None:
        return container
    copy = container.copy()
    if place[0] is container:
        del copy[place[1]]
    else:
        head, _, rest = name.partition(".")
        _, key = locate(container, head) or (None, head)
        copy[key] = _without(container[key], rest)
    return copy


def flatten(record: Record) -> Record:
    """Nested objects become dotted names. An error stays whole, in one column."""
    flat: Record = {}

    def add(name: str, value: Any) -> None:
        if isinstance(value, dict) and value and name != ERROR_FIELD:
            for key, inner in value.items():
                add(f"{name}.{key}", inner)
        else:
            flat[_unused(name, flat)] = value

    for name, value in record.items():
        add(name, value)
    return flat


def _unused(name: str, taken: Record) -> str:
    while name in taken:
        name += "_"
    return name


def cell(value: Any, width: int | None = None) -> str:
    """A value for a person to read."""
    if isinstance(value, float):
        text = f"{value:.4f}" if abs(value) < 1e15 else repr(value)
    elif isinstance(value, list) and all(isinstance(part, str) for part in value):
        text = ", ".join(value)
    else:
        text = "" if value is None else spell(value)
    if width and len(text) > width:
        text = text[: width - 1] + "…"
    return printable(text.replace("\n", " "))


class Writer:
    """Writes rows that are bytes already, such as JSON Lines. `held` is the rows that are not yet written."""

    def __init__(self, terminal: bool, header: list[str] | None) -> None:
        self.terminal = terminal
        self.header = header
        self.held: list[Any] = []

    def write(self, rows: Sequence[Any]) -> bytes:
        data = b"\n".join([*rows, b""])
        return printable(data.decode(), lines=True).encode() if self.terminal else data

    def finish(self) -> bytes:
        return b""


class _ColumnWriter(Writer):
    """Takes its columns from the first good record, so that they do not depend on where batches end."""

    def write(self, rows: Sequence[Record]) -> bytes:
        self.held.extend(rows)
        waiting = len(self.held) < PROBE_RECORDS and all(row.get(ERROR_FIELD) for row in self.held)
        return b"" if self.header is None and waiting else self.finish()

    def finish(self) -> bytes:
        rows, self.held = self.held, []
        if not rows:
            return b""
        starting = self.header is None
        if self.header is None:
            first = next((row for row in rows[:PROBE_RECORDS] if not row.get(ERROR_FIELD)), rows[0])
            self.header = [name for name in first if name != ERROR_FIELD]
        return self._render(self.header, rows, starting).encode()

    def _render(self, header: list[str], rows: list[Record], starting: bool) -> str:
        raise NotImplementedError


class CsvWriter(_ColumnWriter):
    """Fields that the first record lacks go to the last column as JSON, so that nothing is lost."""

    def _render(self, header: list[str], rows: list[Record], starting: bool) -> str:
        names = [*header, ERROR_FIELD]
        known = dict.fromkeys(names)
        lines: list[list[Any]] = [[*names, _unused(OTHER_FIELDS, known)]] if starting else []
        for row in rows:
            others = {name: value for name, value in row.items() if name not in known}
            lines.append([*(row.get(name) for name in names), others or None])
        text = csv_text(lines)
        return printable(text.replace("\r\n", "\n"), lines=True) if self.terminal else text


class SheetWriter(_ColumnWriter):
    """The table's cells as CSV, to be read by a person."""

    def _render(self, header: list[str], rows: list[Record], starting: bool) -> str:
        lines = [[*header, "error"]] if starting else []
        for row in rows:
            values = (row.get(name, "") for name in [*header, ERROR_FIELD])
            lines.append(["\n".join(value) if isinstance(value, list) else value for value in values])
        if self.terminal:
            return csv_text(lines).replace("\r\n", "\n")
        # Without a byte order mark, Excel garbles accented names.
        return "\ufeff" * starting + csv_text(lines)


def csv_text(lines: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_spreadsheet_cell(value) for value in line] for line in lines)
    return text.getvalue()


def _spreadsheet_cell(value: Any) -> str:
    if isinstance(value, str) and _FORMULA_START.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return "'" + spell(value)  # A spreadsheet would run it as a formula.
    return "" if value is None else spell(value)


class TableWriter(_ColumnWriter):
    """Written as results come, so a column widens when a later row needs it to. rich's tables need every row first."""

    def __init__(self, terminal: bool, header: list[str] | None) -> None:
        super().__init__(terminal, header)
        self._widths: dict[str, int] = {}
        self._colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def _render(self, header: list[str], rows: list[Record], starting: bool) -> str:
        from rich.cells import cell_len

        header = [name for name in header if name != PASSAGES]
        for name in header:
            widest = max(cell_len(row.get(name, "")) for row in rows)
            self._widths[name] = max(self._widths.get(name, cell_len(name)), widest)

        def line(cells: Iterable[tuple[str, str, str | None]]) -> str:
            parts = (
                self._paint(text, style) + " " * (self._widths.get(name, 0) - cell_len(text))
                for name, text, style in cells
            )
            return "  ".join(parts).rstrip() + "\n"

        heading = line((name, name, "bold") for name in header) if starting else ""
        return heading + "".join(line(self._cells(header, row)) + self._below(row) for row in rows)

    @staticmethod
    def _below(row: Record) -> str:
        return "".join(f"  flagged: {passage}\n" for passage in row.get(PASSAGES, ()))

    @staticmethod
    def _cells(header: list[str], row: Record) -> Iterator[tuple[str, str, str | None]]:
        yield "name", row["name"], None
        if ERROR_FIELD in row:
            yield ERROR_FIELD, f"error: {row[ERROR_FIELD]}", "magenta"
            return
        for name in header[1:]:
            yield (
                name,
                row.get(name, ""),
                _STYLES.get(row.get(name, "").partition(",")[0] if name == "verdict" else row.get(name, "")),
            )

    def _paint(self, text: str, style: str | None) -> str:
        from rich.style import Style

        return Style.parse(style).render(text) if style and self._colour else text
