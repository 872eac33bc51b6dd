"""The rows of coco-bench as a table for people."""

from collections.abc import Sequence
from typing import Any

from coco.stream.fields import Record
from coco.stream.items import ERROR_FIELD

from .reporting import Table

_SETTINGS = {"train_size": "training texts", "human_share": "human share", "attack": "edit"}
_DETECTION = {"balanced_accuracy": "balanced accuracy", "auroc": "AUROC", "fpr": "humans flagged"}
_NAMING = {
    "macro_f1": "macro-F1",
    "pairs_f1_1_to_1": "pairs 1:1, F1",
    "pairs_f1_1_to_8": "pairs 1:8, F1",
    "detection_balanced_accuracy": "human or not",
}


def table_of(rows: Sequence[Record]) -> Table:
    """A setting gets a column only if it varies. The paired test is shown for the first figure."""
    settings = [name for name in _SETTINGS if len({row[name] for row in rows}) > 1]
    present = {name for row in rows for name in row}
    headings = _NAMING if present & {*_NAMING} else _DETECTION
    leading, *others = [name for name in headings if name in present] or [*headings]
    tested = any("p_value" in row.get(leading, ()) for row in rows)

    def cells(row: Record) -> list[Any]:
        method = row["method"] if row["trained"] else f"{row['method']} (untrained)"
        figures = ["failed" if ERROR_FIELD in row else _figure(row.get(leading))]
        figures += [_p_value(row.get(leading, {}).get("p_value"))] * tested
        return [method, *(_setting(row[name]) for name in settings), *figures, *(_figure(row.get(n)) for n in others)]

    header = ["method", *map(_SETTINGS.get, settings), headings[leading], *["p"] * tested, *map(headings.get, others)]
    return Table([str(each) for each in header], [cells(row) for row in rows], caption=_caption(rows, settings, tested))


def _setting(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int | float) else value


def _figure(figure: Record | None) -> str:
    return "{mean:.3f} ({low:.3f}–{high:.3f})".format(**figure) if figure else ""


def _p_value(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def _caption(rows: Sequence[Record], settings: Sequence[str], tested: bool) -> str:
    first, seeds = rows[0], max(row["seeds"] for row in rows)
    trained = first["train_size"] and "train_size" not in settings
    sizes = f"{first['train_size']:,} training and " if trained else ""
    luck = f"Means of {seeds} seeds, with 95% intervals." if seeds > 1 else "95% intervals, over the test texts alone."
    return f"{sizes}{first['test_size']:,} test texts. {luck}" + " p: paired with the first method." * tested
