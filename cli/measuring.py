"""The options that coco-eval shares with coco-split and coco-stats."""

from pathlib import Path

import click

from .options import Callback, NameOrPath

class_map_option = click.option(
    "--class-map",
    type=NameOrPath("families"),
    metavar="FILE",
    help="Fold generator names into classes, by a TOML file of patterns; families is the bundled model's.",
)


def plot_option(what: str) -> Callback:
    """The command is passed `plot`."""
    return click.option(
        "--plot", type=click.Path(dir_okay=False, path_type=Path), help=f"Draw {what} in this .png, .svg or .pdf file."
    )
