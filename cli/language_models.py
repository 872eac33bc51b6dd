"""The options and manners that the commands which ask a language model to write have in common."""

import sys
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from coco.errors import CocoError, UsageError
from coco.stream.job import Job
from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import say, shows_progress, warn
from .filtering import run_filter
from .model_options import device_option
from .options import POSITIVE, FiniteRange, option_group

if TYPE_CHECKING:
    from coco.generation.models import Models

SERVER_ONLY = ("key_variable", "concurrency", "timeout", "retries")


def _number(name: str, kind: click.ParamType, default: float | None, help: str, metavar: str = "N") -> Any:
    return click.option(name, type=kind, default=default, metavar=metavar, help=help)


_llm_option = click.option(
    "--llm",
    "llms",
    multiple=True,
    metavar="NAME",
    help="The language model: a folder, a name on the Hugging Face hub, or a name on the server.",
)
_sampling_options = option_group(
    "Writing",
    _number("--seed", click.INT, 0, "Seed of the random choices."),
    _number(
        "--temperature", FiniteRange(0, 2), None, "0 takes the likeliest word.  [default: 1; on a server, its own]", "T"
    ),
    _number(
        "--top-p",
        FiniteRange(0, 1, min_open=True),
        None,
        "Draw from the likeliest words that make up this share.  [default: 0.95; on a server, its own]",
        "P",
    ),
    _number("--max-new-tokens", POSITIVE, None, "The most tokens of a reply.  [default: follows the length wanted]"),
    _number("--batch-size", POSITIVE, 32, "Texts that a local model writes at once."),
    device_option,
)
_server_options = option_group(
    "Server",
    click.option("--base-url", metavar="URL", help="Use this OpenAI-compatible server, and not a local model."),
    click.option(
        "--key-variable",
        default="OPENAI_API_KEY",
        metavar="NAME",
        help="The environment variable that holds the server's key.",
    ),
    _number("--concurrency", click.IntRange(1, 256), 4, "Calls to the server at once."),
    _number("--timeout", FiniteRange(0, 86400, min_open=True), 300, "Give up a call after this silence.", "SECONDS"),
    _number("--retries", click.IntRange(min=0), 5, "Further tries of a call that failed."),
)
# The command hands these on to `models_from`.
language_model_options = option_group(None, _llm_option, _sampling_options, _server_options)


def models_from(
    sink: Sink, llms: tuple[str, ...], base_url: str | None, batch_size: int, device: str, **options: Any
) -> "Models":
    from coco.generation.backend import Sampling
    from coco.generation.endpoint import Endpoint
    from coco.generation.journal import Journal
    from coco.generation.models import Models

    if not llms or not all(llms):
        raise UsageError("name a language model with --llm, such as --llm gpt2.")
    if sink.jobs > 1 or sink.cluster:
        raise UsageError(
            "a language model is run from one process. Use --batch-size or --concurrency, not --jobs or --cluster."
        )
    server = {name: options.pop(name) for name in SERVER_ONLY}
    if base_url is None:
        for name in SERVER_ONLY:
            if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
                raise UsageError(f"--{name.replace('_', '-')} is for a server. Add --base-url.")
        return Models(llms, Sampling(**options), batch_size=batch_size, device=device)
    return Models(llms, Sampling(**options), Endpoint(base_url.strip().rstrip("/"), **server), Journal.beside(sink))


def run_with_models(job: Job, models: "Models", source: Source, sink: Sink) -> None:
    """However the run ends, it reports the tokens used and says where paid replies are kept."""
    from tqdm import tqdm

    journal = models.journal
    # A bar would be drawn across the records where those go to the terminal too.
    hidden = not shows_progress() or (sys.stdout.isatty() and not (sink.path or sink.folder))
    try:
        with tqdm(desc="writing", unit=" tokens", leave=False, disable=hidden) as bar:
            models.advance = bar.update
            tally = run_filter(job, source, sink)
        models.raise_failure()
        if journal and not tally.bad:
            journal.discard()
        elif journal and journal.path.exists():
            say(f"{journal.path} keeps the replies. Run again without --resume to repeat only the calls that failed.")
    except (CocoError, KeyboardInterrupt):
        if journal and journal.path.exists():
            warn(f"{journal.path} keeps the replies so far. Run again with --resume to go on.")
        raise
    finally:
        for line in models.usage():
            say(line)
