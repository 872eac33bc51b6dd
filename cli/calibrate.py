"""coco-calibrate: thresholds for the user's own human texts."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco.stream.source import Source

from .command import command, running, shows_progress
from .model_options import RATE, model_options, overwrite_option
from .options import format_option, input_options
from .reporting import Table, write_report

if TYPE_CHECKING:
    from coco.store.folder import ModelFolder


@command(
    "calibrate",
    examples=[
        ("Fit the bundled detector to your own old essays", "coco-calibrate essays-2019/ -o essays-model/"),
        ("Give a model that you trained an error rate", "coco-calibrate -m model/ --fpr 0.05 human.jsonl -o final/"),
    ],
)
@model_options
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The model folder to make.")
@overwrite_option
@click.option(
    "--fpr",
    type=RATE,
    metavar="RATE",
    help="The share of human texts that may be flagged.  [default: 0.01, or the lowest that the texts can promise]",
)
@format_option
@input_options
def main(
    source: Source,
    folder: "ModelFolder",
    device: str,
    precision: str,
    whole: bool,
    output: Path,
    overwrite: bool,
    fpr: float | None,
    output_format: str | None,
) -> None:
    """Fit a model's thresholds to your own human texts.

    It copies the model, with thresholds at which texts like these are flagged at most at the rate --fpr, with 95%
    confidence, and reports what the sample can promise: 1% takes 299 texts. Scores stay as they were.

    Use texts that no machine can have written, such as ones from before 2020. Texts that the model was trained on and
    records labelled machine are left out; records without a label are taken to be human.
    """
    from coco.fitting.calibrating import recalibrate
    from coco.reading.protocol import Placement
    from coco.training.data import read_human_texts

    report = recalibrate(
        folder,
        lambda: read_human_texts(source, running.tally, running.name),
        output,
        fpr=fpr,
        whole=whole,
        overwrite=overwrite,
        placement=Placement(device, precision),
        progress=shows_progress(),
    )
    promise = (
        f"With 95% confidence, at most {report['fpr']:.2%} of texts like these {report['texts']:,} are flagged. "
        f"The lowest --fpr that they support is {report['lowest_fpr']:g}."
    )
    rows = [list(band.values()) for band in report["bands"]]
    write_report([report], [Table(["from words", "texts", "threshold"], rows, report["model"], promise)], output_format)
