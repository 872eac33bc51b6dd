"""The options that the commands for measuring share."""

from pathlib import Path

import click

from coco.text.perturb import DEFAULT_RATE

from .options import Callback, FiniteRange, NameOrPath

class_map_option = click.option(
    "--class-map",
    type=NameOrPath("families"),
    metavar="FILE",
    help="Fold generator names into classes, by a TOML file of patterns; families is the bundled model's.",
)

rate_option = click.option(
    "--rate",
    type=FiniteRange(0, 1),
    default=DEFAULT_RATE,
    metavar="SHARE",
    help="The share of the words, letters or gaps that an edit changes.",
)


def plot_option(what: str) -> Callback:
    """The command is passed `plot`."""
    return click.option(
        "--plot", type=click.Path(dir_okay=False, path_type=Path), help=f"Draw {what} in this .png, .svg or .pdf file."
    )
