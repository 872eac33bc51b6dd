"""The options that choose a model and where it runs."""

import functools
from typing import Any

import click

from .options import Callback, FiniteRange, Name, NameOrPath, with_options

MODEL = NameOrPath("default", "fast")
RATE = FiniteRange(0, 1, min_open=True, max_open=True)

model_option = click.option(
    "-m",
    "--model",
    type=MODEL,
    default="default",
    metavar="MODEL",
    show_default=True,
    help="default, fast (no download, no torch), a model folder, or hf:NAME for a classifier on the hub.",
)

human_class_option = click.option(
    "--human-class", metavar="NAME", help="With hf:NAME, the class that means human, if its name does not tell."
)

precision_option = click.option(
    "--precision",
    type=click.Choice(["auto", "fp32", "bf16", "fp16", "int8"]),
    default="auto",
    show_default=True,
    help="The encoder's arithmetic. auto takes the quickest that the device has.",
)

device_option = click.option(
    "--device",
    type=Name("auto", "cpu", "cuda", "mps"),
    default="auto",
    metavar="NAME",
    show_default=True,
    help="cpu, cuda, cuda:N or mps. auto takes the best one present.",
)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what is in -o.")


def model_options(function: Callback) -> Callback:
    """The command is passed `folder`, `device` and `precision`."""

    @functools.wraps(function)
    def with_folder(model: str, human_class: str | None, **options: Any) -> Any:
        from coco.scoring.folder import ModelFolder

        return function(folder=ModelFolder.open(model, human_class), **options)

    return with_options(with_folder, [model_option, human_class_option, device_option, precision_option])


def verdict_options(function: Callback) -> Callback:
    """The command is passed `fpr` and `threshold`."""
    fpr = "The share of human texts that may be flagged.  [default: the model's]"
    options = [
        click.option("--fpr", type=RATE, metavar="RATE", help=fpr),
        click.option("--threshold", type=FiniteRange(0, 1), metavar="SCORE", help="Flag from this score on."),
    ]
    return with_options(function, options)
