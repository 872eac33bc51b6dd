"""coco-train: any method, on any target."""

from pathlib import Path
from typing import Any

import click

from coco.methods import METHODS
from coco.stream.source import Source

from .command import command, running, shows_progress
from .options import input_options
from .reporting import write_report
from .train_options import given_options, train_options


@command(
    "train",
    examples=[
        ("Train a detector", "coco-train train.jsonl --valid valid.jsonl -o model/"),
        ("The same on every GPU", "accelerate launch --no_python coco-train train.jsonl --valid valid.jsonl -o model/"),
        ("Adapt the bundled detector to your own texts", "coco-train --from default mine.jsonl -o model/"),
        ("Learn to name generators, in seconds", "coco-train --method ngrams --target generator corpus.jsonl -o who/"),
        ("Fit a method that needs few labels", "coco-train --method fast-detectgpt --llm gpt2 few.jsonl -o curvature/"),
    ],
    manual={"METHODS": {name: entry.summary for name, entry in METHODS.items()}},
)
@train_options
@input_options
def main(
    source: Source,
    output: Path,
    valid: tuple[Path, ...],
    calibration: tuple[Path, ...],
    resume: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Train a model that tells human from machine, or names the generator.

    It makes a model folder for the scoring commands, and prints a JSON line for each epoch. The defaults suit the
    device: on a CPU, the first layers of RoBERTa are adapted by LoRA on crops of the texts. Options without a stated
    default follow --preset. The data is checked before training starts, and the best epoch on valid is kept.

    An unfinished run lives in NAME.checkpoint beside the model folder, and --resume carries it on.
    """
    from coco.fitting.train import check_start, train
    from coco.store.folder import Destination
    from coco.training.data import load_training_data
    from coco.training.settings import Settings

    settings = Settings(**given_options(click.get_current_context(), options))
    destination = Destination(output)
    check_start(settings, destination, resume, overwrite)
    train(
        load_training_data(source, valid, calibration, settings, running.tally),
        settings,
        destination,
        resume=resume,
        overwrite=overwrite,
        report=lambda figures: write_report([figures], [], "jsonl"),
        progress=shows_progress(),
    )
