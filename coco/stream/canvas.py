"""What every plot shares: the check of its path, the style, and names drawn as plain text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coco.errors import CocoError, UsageError
from coco.stream.guards import check_replaceable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
# Ten colours, the first seven of which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c564b", "#999999", "#6a3d9a")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a group may be called "$5 or $6"
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LONGEST_NAME = 28


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot tell the picture format of {path}. End its name in {', '.join(SUFFIXES)}.")
    check_replaceable("--plot", path, b"Matplotlib")
    if find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib. Install it with: pip install 'coco-detect[plot]'")


@contextmanager
def picture(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """A figure of that many inches, saved when the block ends. It needs no display."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        try:
            figure.savefig(path, dpi=100)
        except OSError as error:
            raise CocoError(f"cannot write {path}: {error.strerror}.") from error


def caption(name: str) -> str:
    """A name from the data, short and without the control characters that would break an SVG file."""
    shown = "".join(character if character.isprintable() else "?" for character in name[: _LONGEST_NAME + 1])
    return shown if len(shown) <= _LONGEST_NAME else shown[: _LONGEST_NAME - 1] + "…"


def series_style(number: int) -> dict[str, Any]:
    """The colours come round again with another kind of line."""
    turn, place = divmod(number, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": ("-", "--", ":")[turn % 3]}
