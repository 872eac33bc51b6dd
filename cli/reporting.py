"""Reports: tables on a terminal, JSON in a pipe."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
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

    def is_text(self, column: int) -> bool:
        return not column or any(isinstance(row[column], str) and row[column][:1].isalpha() for row in self.rows)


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
    elif form in _TYPESET:
        data = "\n".join(map(_TYPESET[form], tables)).encode()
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
                drawn.add_column(cell(heading), justify="left" if table.is_text(index) else "right", overflow="fold")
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


def _spelt(table: Table, escaped: Callable[[str], str]) -> list[list[str]]:
    from coco.stream.formats import cell

    return [[escaped(cell(value)) for value in row] for row in (table.header, *table.rows)]


def _markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_|\[\]~$&]|<(?!\d)", r"\\\g<0>", text)

    header, *rows = _spelt(table, escaped)
    rule = ["---" if table.is_text(column) else "---:" for column in range(len(header))]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return f"{lines}\n{escaped(table.caption)}\n" if table.caption else lines


def _latex(table: Table) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    def escaped(text: str) -> str:
        # TeX would join the two hyphens of an option into a dash, and take a row's first [ or * as part of the last \\.
        latex = unicode_to_latex(text, unknown_char_policy="keep", unknown_char_warning=False)
        return re.sub(r"-(?=-)|^[\[*]", r"{\g<0>}", latex)

    header, *rows = (" & ".join(row) + r" \\" for row in _spelt(table, escaped))
    columns = "".join("l" if table.is_text(column) else "r" for column in range(len(table.header)))
    caption = [f"\\caption{{{escaped(table.caption)}}}"] if table.caption else []
    body = [f"\\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", *body, *caption, r"\end{table}", ""])


_TYPESET = {"markdown": _markdown, "latex": _latex}
