"""`coco NAME`, which is the same as `coco-NAME`."""

import importlib
from typing import Any

import click

from coco import __version__
from coco.stream.standard import secure_standard_streams

NAMES = (
    "attribute",
    "bench",
    "calibrate",
    "estimate",
    "eval",
    "explain",
    "generate",
    "parse",
    "perturb",
    "predict",
    "split",
    "stats",
    "train",
)


class Commands(click.Group):
    def main(self, *arguments: Any, **settings: Any) -> Any:
        secure_standard_streams()
        return super().main(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f".{cmd_name}", __package__).main if cmd_name in NAMES else None


@click.group("coco", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="coco", message="%(prog)s %(version)s")
def main() -> None:
    """Tell machine-generated text from human writing, and name the generator.

    Each command reads files, folders or standard input, and most write JSON Lines, so they join with pipes.
    `coco NAME` is the same as `coco-NAME`. A score is evidence, not proof.
    """
