"""The options that choose a model and where it runs."""

import click

from .options import Callback, NameOrPath

MODEL = NameOrPath("default", "fast")
RATE = click.FloatRange(0, 1, min_open=True, max_open=True)

model_option = click.option(
    "-m",
    "--model",
    type=MODEL,
    default="default",
    metavar="MODEL",
    show_default=True,
    help="default, fast (no download, no torch), or a model folder.",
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
    type=NameOrPath("auto", "cpu", "cuda", "mps"),
    default="auto",
    metavar="NAME",
    show_default=True,
    help="cpu, cuda, cuda:N or mps. auto takes the best one present.",
)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what is in -o.")


def model_options(function: Callback) -> Callback:
    """The command is passed `model`, `device` and `precision`."""
    return model_option(device_option(precision_option(function)))
