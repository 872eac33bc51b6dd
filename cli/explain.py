"""coco-explain: why a text got its score."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco.errors import UsageError
from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import command, say
from .filtering import run_filter
from .model_options import model_options, verdict_options
from .options import into_option, verdict_filter_options

if TYPE_CHECKING:
    from coco.store.folder import ModelFolder


@command(
    "explain",
    examples=[
        ("Make a report to show the authors", "coco-explain essays/ --html report.html"),
        ("List the words that weigh most", "coco-explain -m fast essay.txt | jq .explanation.strongest"),
    ],
)
@model_options
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one self-contained page. Records are then written only with -o.",
)
@verdict_options
@click.option(
    "--steps",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Use integrated gradients, with N steps. More converge better.  [default: 32]",
)
@click.option(
    "--windows",
    type=click.IntRange(min=0),
    metavar="N",
    help="Use them, in the N windows of a text that weigh most; 0 takes all.  [default: 8]",
)
@into_option("explanation")
@verdict_filter_options
def main(
    source: Source,
    sink: Sink,
    folder: "ModelFolder",
    device: str,
    precision: str,
    whole: bool,
    html: Path | None,
    fpr: float | None,
    threshold: float | None,
    steps: int | None,
    windows: int | None,
    into: str,
) -> None:
    """Show what each token adds to a text's score.

    Each record gets an explanation: the verdict, and for each token its offsets and its part in the log odds of
    machine. They come from the model's own logit for each token, as in default, or else from integrated gradients. A
    linear model's are exact, and a method that has none says so. A model without a human class explains its best class
    against the rest.

    The page lists the texts, the most suspect first. Each has its verdict in plain words, with flagged passages shaded
    and what was set aside greyed. The numbers, the tokens and the coherence graph fold away. It shows what the model
    reacted to, and proves nothing about who wrote a word.
    """
    from coco.page.job import PAGE_FIELD, ExplainJob
    from coco.page.writer import PAGE_MARK, Page
    from coco.scoring.wording import explanation_row
    from coco.stream.guards import check_late_outputs, check_replaceable
    from coco.stream.process import NAME_FIELD

    job = ExplainJob(
        source.fields, folder, device, precision, into, fpr, threshold, steps, windows, html is not None, whole=whole
    )
    judge = job.rule()  # refuses a rate that the model cannot promise, before it is loaded
    if html is None:
        run_filter(job, source, sink, answer=partial(explanation_row, into))
        return
    if sink.resume or sink.folder:
        raise UsageError("a page is made from the whole input at once, so --output-dir and --resume do not apply.")
    if str(html) == "-":
        raise UsageError("--html takes the name of a file, such as report.html.")
    check_late_outputs(source, html, sink.path)
    check_replaceable("--html", html, PAGE_MARK)
    part = f"{into}.{PAGE_FIELD}"
    with Page(html, judge.chance_of_accusing() if judge else None) as page:
        tally = run_filter(
            job,
            source,
            replace(sink, drop=(*sink.drop, part)),
            observe=lambda record: page.add(record[NAME_FIELD], **record[part]),
            observed=[NAME_FIELD, part],
            observe_fault=page.leave_out,
            write=sink.path is not None,
        )
        page.write(tally.bad)
    say(f"wrote {html}.")
