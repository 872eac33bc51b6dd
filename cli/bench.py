"""coco-bench: the papers' tables, on any corpus."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coco.errors import CocoError, UsageError
from coco.labels import HUB_PREFIX
from coco.methods import METHODS, idle_options
from coco.stream.items import ERROR_FIELD
from coco.stream.source import Source
from coco.text.perturb import EDITS, UNEDITED, expand

from .bench_table import table_of
from .command import command, running, shows_progress, warn
from .measuring import rate_option
from .model_options import RATE, human_class_option
from .options import POSITIVE, NameOrPath, reading_options, report_format_option
from .reporting import write_report
from .train_options import COUNT, corpus_options, given_options, method_options

if TYPE_CHECKING:
    from coco.comparing.runs import Entrant

FIELDS = {
    "method, train_size, human_share, attack": "What the row is of.",
    "seeds, trained, test_size": "A model that stands untrained has one seed, and is the same at every training size.",
    "accuracy, balanced_accuracy, f1, auroc, recall, fpr": "For human against machine, as coco-eval has them.",
    "accuracy, balanced_accuracy, macro_f1, auroc": "For any other target. A class is always named, as with --closed.",
    "pairs_f1_1_to_1, pairs_f1_1_to_8": "There too: F1 on up to 9,000 pairs of test texts, same to different.",
    "detection_accuracy, detection_auroc, ...": "There too, if a class is human: the figures of human against machine.",
    "mean, low, high, by_seed": "Of each figure: its mean over the seeds, the 95% interval, and each seed's own.",
    "difference, p_value": "Of each figure: against the first method under the same setting.",
    "train_seconds, test_seconds": "Means by the clock. Their cpu_seconds are the processor's, over all its cores.",
    "warnings": "What training and testing warned of.",
    "runs": "Each seed's folder in -o. It holds the model, and the figures of its epochs.",
    "coco_error": "In place of the figures, if a seed failed.",
}

# Parses what follows a method's name.
_own_options = click.command(add_help_option=False)(human_class_option(method_options(lambda: None)))


@command(
    "bench",
    examples=[
        ("Two methods and a bundled model", "coco-bench data/ --method ngrams --method coco --method fast -o runs/"),
        ("With few labels", "coco-bench data/ --method plain --method coco --train-size 100 --train-size 500 -o runs/"),
        ("What one option buys", "coco-bench data/ --method coco --method 'coco --augment 0.5' --op insert -o runs/"),
        ("Attribution, for a paper", "coco-bench data/ --target generator --method forest --format latex -o runs/"),
    ],
    manual={"FIELDS": FIELDS},
)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-m",
    "--method",
    "--model",
    "entries",
    type=NameOrPath(*METHODS, "default", "fast", "cascade"),
    multiple=True,
    required=True,
    metavar="NAME",
    help="A method to train, in quotes with any options of its own. "
    "Or a model to test as it is: a bundled one, a folder or hf:NAME. Give it once for each.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the runs. What it already holds is not done again.",
)
@click.option("--seeds", type=POSITIVE, default=3, metavar="N", help="Train each method this many times.")
@click.option(
    "--train-size", type=POSITIVE, multiple=True, metavar="N", help="Train on this many texts; repeat it for more rows."
)
@click.option(
    "--human-share",
    type=RATE,
    multiple=True,
    metavar="SHARE",
    help="Thin train until this share of it is human; repeat it for more rows.",
)
@click.option(
    "--op",
    "ops",
    type=click.Choice([*EDITS, "all"]),
    multiple=True,
    metavar="NAME",
    help="Also test on texts with this edit of coco-perturb; repeat it for more rows.",
)
@rate_option
@click.option("--test-size", type=COUNT, default=0, metavar="N", help="Test on at most N texts; 0 takes all.")
@report_format_option("markdown", "latex")
@corpus_options
@method_options
@reading_options
def main(
    corpus: Path,
    entries: tuple[str, ...],
    output: Path,
    seeds: int,
    train_size: tuple[int, ...],
    human_share: tuple[float, ...],
    ops: tuple[str, ...],
    rate: float,
    test_size: int,
    output_format: str | None,
    source: Source,
    **options: Any,
) -> None:
    """Train and compare methods on a split corpus.

    CORPUS is a folder from coco-split. There is a row for each method and setting, with 95% intervals and a paired test
    against the first method. Options of coco-train that are given here go to every method that reads them, and
    --valid-size then limits all use of valid.

    The same command carries on after an interruption, and several can share one -o. A method that fails gets a row
    that says why, and the exit status is then 1.
    """
    from coco.comparing.comparison import Plan, compare
    from coco.comparing.corpus import load_corpus
    from coco.comparing.runs import Edit

    shared = given_options(click.get_current_context(), options)
    entrants = [_entrant(entry, shared) for entry in dict.fromkeys(" ".join(each.split()) for each in entries)]
    trained = [entrant.settings for entrant in entrants if not entrant.ready]
    if (train_size or human_share) and not trained:
        raise UsageError("--train-size and --human-share need a method to train. See coco-train --list-methods.")
    # Records' own graphs are kept only for a method that names a recogniser.
    reading = max(trained, key=lambda settings: settings.reads_stored_graphs, default=entrants[0].settings)
    loaded = load_corpus(corpus, source, reading, bool(trained), test_size, running.tally)
    edits = [Edit(op, 0 if op == UNEDITED else rate) for op in expand([UNEDITED, *ops])]
    plan = Plan(entrants, [*dict.fromkeys(train_size or [None])], [*dict.fromkeys(human_share or [None])], edits, seeds)
    rows = compare(loaded, plan, output, shows_progress())

    for method, warning in dict.fromkeys((row["method"], each) for row in rows for each in row.get("warnings", ())):
        warn(f"{method}: {warning}")
    write_report(rows, [table_of(rows)], output_format)
    if all(ERROR_FIELD in row for row in rows):
        raise CocoError("every method failed.")
    if any(ERROR_FIELD in row for row in rows):
        raise click.exceptions.Exit(1)


def _entrant(entry: str, shared: dict[str, Any]) -> "Entrant":
    from coco.comparing.runs import Entrant
    from coco.fitting.train import check_options
    from coco.store.folder import BUNDLED, ModelFolder
    from coco.training.settings import Settings

    name, separator, rest = entry.partition(" --")
    try:
        context = _own_options.make_context(name, shlex.split(separator + rest))
    except (click.UsageError, ValueError) as error:
        cause = error.format_message() if isinstance(error, click.UsageError) else f"{error}."
        raise UsageError(f"--method {entry!r}: {cause}") from error
    own = given_options(context, context.params)
    human_class = own.pop("human_class", None)
    if name in METHODS and human_class is None:
        read = {option: value for option, value in shared.items() if option not in idle_options(name) - {"valid_size"}}
        settings = Settings(method=name, **read | own)
        check_options(settings, also_read={"valid_size"})
        return Entrant(entry, settings)
    if not (name in BUNDLED or name.startswith(HUB_PREFIX) or Path(name).exists() or name in METHODS):
        raise UsageError(f"{name!r} is neither a method nor a model. See coco-train --list-methods.")
    if idle := sorted(own.keys() - {"device", "precision"}):
        raise UsageError(f"{name} is tested as it is, and has no use for --{idle[0].replace('_', '-')}.")
    return Entrant(entry, Settings(**shared | own), ModelFolder.open(name, human_class))
