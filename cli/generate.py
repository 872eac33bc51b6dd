"""coco-generate: machine counterparts to human texts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from coco.errors import UsageError
from coco.generation import PROMPT_KINDS
from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import command, say
from .filtering import run_filter
from .language_models import language_model_options, models_from, run_with_models
from .options import POSITIVE, filter_options


@command(
    "generate",
    examples=[
        ("A corpus from your own texts", "coco-generate --llm gpt2 --with-human human.jsonl > corpus.jsonl"),
        (
            "Two models on a server, safe to interrupt",
            "coco-generate --base-url http://127.0.0.1:8000/v1 --llm one --llm two human.jsonl -o out.jsonl --resume",
        ),
        ("See the prompts and their cost first", "coco-generate --llm gpt2 --dry-run human.jsonl"),
    ],
)
@click.option(
    "--prompt",
    "kind",
    type=click.Choice(PROMPT_KINDS),
    help="What the model is given.  [default: continue for a base model; else title, or keywords if there is none]",
)
@click.option(
    "--template",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with your own prompt, in which {name} stands for a field.",
)
@click.option("--title-field", metavar="FIELD", help="Where the title is.  [default: title]")
@click.option(
    "--words", type=click.IntRange(5, 50_000), metavar="N", help="The length to write.  [default: the text's, or 500]"
)
@click.option("--per-prompt", type=POSITIVE, default=1, metavar="N", help="Texts from each model.")
@click.option("--with-human", is_flag=True, help="Also write each source, labelled human and grouped with its texts.")
@click.option("--dry-run", is_flag=True, help="Print the prompts and an estimate of the tokens, and call nothing.")
@language_model_options
@filter_options
def main(
    source: Source,
    sink: Sink,
    kind: str | None,
    template: Path | None,
    title_field: str | None,
    words: int | None,
    per_prompt: int,
    with_human: bool,
    dry_run: bool,
    **model_options: Any,
) -> None:
    """Have language models write a counterpart to each human text.

    Each new text follows its source's subject, length and typography, and shares its group. Repeat --llm for an
    attribution corpus. With a server, use -o FILE --resume, and no reply is lost or paid for twice.
    """
    from coco.generation.generate import GenerateJob
    from coco.generation.prompts import Template

    if kind and template:
        raise UsageError("--prompt and --template both set the prompt. Give one of them.")
    if dry_run:  # the file of -o may hold paid work, and is left alone
        sink = replace(sink, path=None, folder=None, resume=False)
    models = models_from(sink, **model_options)
    own = Template.read(template, source.encoding) if template else None
    job = GenerateJob(models, source.fields, kind, own, title_field, words, per_prompt, with_human, dry_run)
    if dry_run:
        run_filter(job, source, sink)
        say(f"a run would take about {job.estimate}.")
    else:
        run_with_models(job, models, source, sink)
