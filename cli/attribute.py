"""coco-attribute: which generator."""

from functools import partial
from typing import TYPE_CHECKING

import click

from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import command
from .filtering import run_filter
from .model_options import model_options
from .options import POSITIVE, into_option, verdict_filter_options

if TYPE_CHECKING:
    from coco.store.folder import ModelFolder


@command(
    "attribute",
    examples=[
        ("Name the family of each essay's generator", "coco-attribute --top 3 essays/"),
        ("Measure your own model", "coco-attribute -m model/ --closed test.jsonl | coco-eval"),
        ("Ask whether two texts have one generator", "coco-attribute --pairs pairs.jsonl"),
    ],
)
@model_options
@click.option("--closed", is_flag=True, help="Always name the best class, never unknown.")
@click.option("--top", type=POSITIVE, metavar="N", help="Give the scores of only the N best classes.")
@click.option("--pairs", is_flag=True, help="Tell whether text_a and text_b have the same generator.")
@into_option("attribution")
@verdict_filter_options
def main(
    source: Source,
    sink: Sink,
    folder: "ModelFolder",
    device: str,
    precision: str,
    whole: bool,
    closed: bool,
    top: int | None,
    pairs: bool,
    into: str,
) -> None:
    """Name the generator of each text, or compare the generators of two.

    Each record gets an attribution: the generator, and every class's score. The answer is unknown where no class
    stands out. The bundled models name a family: gpt, claude, gemini, gemma, llama, deepseek, qwen, kimi, glm, grok,
    mistral, minimax, open (older and small open models) or human. Their class other is answered as unknown.

    To ask whether a machine wrote a text at all, use coco-predict, which states its error rate. Where the two would
    disagree, the attribution has the warning detector-disagrees.
    """
    from coco.scoring.jobs import AttributeJob
    from coco.scoring.model import attribution_of
    from coco.scoring.wording import attribution_row

    if pairs and (closed or top):
        raise click.UsageError("--closed and --top do not apply to --pairs.")
    attribution_of(folder, pairs)
    shown = ("same", "score", "warnings") if pairs else ("generator", "warnings")
    columns = {name: f"{into}.{name}" for name in shown}
    job = AttributeJob(source.fields, folder, device, precision, into, closed, top, pairs, whole=whole)
    run_filter(job, source, sink, columns=columns, answer=partial(attribution_row, into) if top else None)
