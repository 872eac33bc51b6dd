"""Reports: tables on a terminal, JSON in a pipe."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coco.stream.fields import Record
from coco.stream.sink import Sink


@dataclass(frozen=True)
class Table:
    """Cells may be any value: floats get four decimals, None is blank, and text is made safe to show."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    title: str | None = None
    caption: str | None = None


def write_report(
    objects: Iterable[Record], tables: Iterable[Table], output_format: str | None = None, path: Path | None = None
) -> None:
    """Write `objects` as JSON Lines or flat CSV rows, or else `tables`. `format_option` gives `output_format`."""
    from coco.stream.formats import Layout
    from coco.stream.outputs import packed
    from coco.stream.standard import ReaderGone, write_standard_output

    terminal = path is None and sys.stdout.isatty()
    form = Sink(path=path, format=output_format).format_for(has_table=terminal)
    if form == "table":
        data = _draw(tables, terminal).encode()
    else:
        layout = Layout(form, terminal=terminal)
        rows = [layout.row(report, "") for report in objects]
        if form == "csv":
            names = dict.fromkeys(name for row in rows for name in row)
            rows = [names | row for row in rows]
        writer = layout.writer()
        data = writer.write(rows) + writer.finish()
    if path:
        path.write_bytes(packed(data, path))
    else:
        with suppress(ReaderGone):  # The command may still have a model or a plot to make.
            write_standard_output(data)


def _draw(tables: Iterable[Table], terminal: bool) -> str:
    import rich.box
    import rich.table
    from rich.console import Console

    from coco.stream.formats import cell

    console = Console(
        markup=False,
        emoji=False,
        highlight=False,
        width=None if terminal else 10_000,
        color_system="auto" if terminal and not os.environ.get("NO_COLOR") else None,
    )
    with console.capture() as drawing:
        for number, table in enumerate(tables):
            drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for index, heading in enumerate(table.header):
                # A figure cut short would be another figure, so a cell that is too wide wraps.
                is_text = not index or any(cell(row[index])[:1].isalpha() for row in table.rows)
                drawn.add_column(cell(heading), justify="left" if is_text else "right", overflow="fold")
            for row in table.rows:
                drawn.add_row(*map(cell, row))
            if number:
                console.print()
            if table.title:
                console.print(cell(table.title), style="bold")
            console.print(drawn)
            if table.caption:
                console.print(cell(table.caption), style="dim")
    return drawing.get()
