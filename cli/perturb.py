"""coco-perturb: edited copies."""

from typing import Any

import click

from coco.errors import UsageError
from coco.stream.sink import Sink
from coco.stream.source import Source
from coco.text.perturb import EDITS, expand

from .command import command
from .filtering import run_filter
from .language_models import language_model_options, models_from, run_with_models
from .measuring import rate_option
from .options import filter_options


@command(
    "perturb",
    examples=[
        ("A table by attack", "coco-perturb --op all test.jsonl | coco-predict | coco-eval --by attack"),
        ("Delete three words in ten", "coco-perturb --op delete --rate 0.3 test.jsonl"),
        ("Paraphrase", "coco-perturb --op paraphrase --llm HuggingFaceTB/SmolLM2-135M-Instruct test.jsonl"),
    ],
)
@click.option(
    "--op",
    "ops",
    type=click.Choice([*EDITS, "paraphrase", "none", "all"]),
    multiple=True,
    required=True,
    help="The edit; repeat it for more copies. all is the unedited text and every edit but paraphrase.",
)
@rate_option
@language_model_options
@filter_options
def main(source: Source, sink: Sink, ops: tuple[str, ...], rate: float, **model_options: Any) -> None:
    """Edit texts to test a detector's robustness.

    Writes a copy of each record for each --op, with the edit's name in `attack`. Results of other commands that the
    edit made stale are dropped. Only paraphrase needs a language model.
    """
    from coco.generation.attacks import PARAPHRASE, PerturbJob

    if len(model_options["llms"]) != (PARAPHRASE in ops):
        raise UsageError("--op paraphrase takes one --llm, and the other edits take none.")
    models = models_from(sink, **model_options) if PARAPHRASE in ops else None
    job = PerturbJob(expand(ops), source.fields, rate, model_options["seed"], models)
    if models:
        run_with_models(job, models, source, sink)
    else:
        run_filter(job, source, sink)
