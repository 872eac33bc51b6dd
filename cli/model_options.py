"""The options that choose a model and where it runs."""

import functools
from typing import Any

import click

from .options import Callback, FiniteRange, Name, NameOrPath, option_group

MODEL = NameOrPath("default", "fast", "cascade")
RATE = FiniteRange(0, 1, min_open=True, max_open=True)

model_option = click.option(
    "-m",
    "--model",
    type=MODEL,
    default="default",
    metavar="MODEL",
    help="default, fast (no download), cascade (both, for dumps), a model folder, or hf:NAME from the hub.",
)

human_class_option = click.option(
    "--human-class", metavar="NAME", help="With hf:NAME, the class that means human, if its name does not tell."
)

precision_option = click.option(
    "--precision",
    type=click.Choice(["auto", "fp32", "bf16", "fp16", "int8"]),
    default="auto",
    help="The encoder's arithmetic. auto takes the quickest that the device has.",
)

device_option = click.option(
    "--device",
    type=Name("auto", "cpu", "cuda", "mps"),
    default="auto",
    metavar="NAME",
    help="cpu, cuda, cuda:N or mps. auto takes the best one present.",
)

whole_option = click.option(
    "--whole", is_flag=True, help="Judge all of a text, without setting aside references, quotations or code."
)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what is in -o.")


def model_options(function: Callback) -> Callback:
    """The command is passed `folder`, `device`, `precision` and `whole`."""

    @functools.wraps(function)
    def with_folder(model: str, human_class: str | None, **options: Any) -> Any:
        from coco.store.folder import ModelFolder

        return function(folder=ModelFolder.open(model, human_class), **options)

    return model_option(
        option_group("Model", human_class_option, device_option, precision_option)(whole_option(with_folder))
    )


verdict_options = option_group(
    None,
    click.option(
        "--fpr", type=RATE, metavar="RATE", help="The share of human texts that may be flagged.  [default: the model's]"
    ),
    click.option("--threshold", type=FiniteRange(0, 1), metavar="SCORE", help="Flag from this score on."),
)
