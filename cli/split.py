"""coco-split: train, valid and test without leaks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from coco.errors import UsageError
from coco.stream.fields import Record
from coco.stream.source import Source

from .command import command, running
from .filtering import explain_waiting
from .measuring import class_map_option
from .model_options import overwrite_option
from .options import POSITIVE, format_option, input_options, option_group
from .reporting import Table, write_report

_NUMBER = r"\s*(\d{1,9}(?:\.\d{1,9})?|\.\d{1,9})\s*"


def _shares(_: click.Context, __: click.Parameter, text: str) -> tuple[float, ...]:
    match = re.fullmatch(":".join([_NUMBER] * 3), text)
    if not match or not any(shares := tuple(map(float, match.groups()))):
        raise click.BadParameter(f"{text!r} is not three numbers for train, valid and test, such as 8:1:1.")
    return shares


def _ratio(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*1\s*:\s*([1-9]\d{0,5})\s*", text)):
        raise click.BadParameter(f"{text!r} is not 1:N, same to different, such as 1:8.")
    return int(match[1])


def _share(_: click.Context, __: click.Parameter, share: float | None) -> float | None:
    if share is not None and not 0 < share < 1:
        raise click.BadParameter(f"{share:g} is not between 0 and 1. For 10%, give 0.1.")
    return share


@command(
    "split",
    examples=[
        ("Make train, valid and test", "coco-split corpus.jsonl -o data/"),
        (
            "Train on 500 texts, a tenth of them human",
            "coco-split corpus.jsonl -o small/ --sample 500 --human-share 0.1",
        ),
        ("Take length away as a clue", "coco-split corpus.jsonl -o fair/ --min-words 150 --match-lengths"),
        ("Turn a test set into pairs", "coco-split test.jsonl -o pairs/ --shares 0:0:1 --pairs --pair-ratio 1:8"),
    ],
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for train.jsonl, valid.jsonl and test.jsonl. Bad records go to errors.jsonl there.",
)
@overwrite_option
@click.option(
    "--shares",
    default="7:1:2",
    metavar="A:B:C",
    callback=_shares,
    help="The sizes of train, valid and test. A part of 0 is not written.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="The same seed gives the same split.")
@click.option("--stratify", multiple=True, metavar="FIELD", help="Balance this field too, beside label and generator.")
@class_map_option
@option_group(
    "Leaving texts out",
    click.option("--min-words", type=POSITIVE, metavar="N", help="Leave out shorter texts."),
    click.option("--max-words", type=POSITIVE, metavar="N", help="Leave out longer texts."),
    click.option(
        "--match-lengths", is_flag=True, help="Keep one machine text for each human text, within 5% of its length."
    ),
    click.option(
        "--sample", type=POSITIVE, metavar="N", help="Keep this many training texts; valid and test stay whole."
    ),
    click.option(
        "--human-share",
        type=float,
        metavar="SHARE",
        callback=_share,
        help="Thin train until this share of it is human.",
    ),
)
@option_group(
    "Pairs",
    click.option(
        "--pairs", is_flag=True, help="Write pairs of each part's texts: text_a, text_b and same (generator)."
    ),
    click.option("--pair-ratio", metavar="1:N", callback=_ratio, help="Same pairs to different ones.  [default: 1:1]"),
    click.option(
        "--pair-count", type=POSITIVE, metavar="N", help="Pairs in each part.  [default: as many as its texts]"
    ),
)
@format_option
@input_options
def main(
    source: Source,
    output: Path,
    overwrite: bool,
    class_map: str | None,
    pair_ratio: int | None,
    output_format: str | None,
    **options: Any,
) -> None:
    """Divide a corpus into train, valid and test without leaks.

    Texts of one group stay together, and so do duplicates, whatever their letter case, spacing or markup. Every label
    and generator is divided by the same shares, and records keep their order.

    Prints the counts. Warns when length, newlines, markdown or quote style alone tells human from machine (an AUROC
    outside 0.4 to 0.6 that is unlikely to be luck), since a model would learn that instead of the writing.
    """
    _check_options(options, pair_ratio)
    from coco.evaluation.class_map import ClassMap
    from coco.evaluation.partition import SplitSettings, split_corpus

    loaded = ClassMap.load(class_map) if class_map else None
    settings = SplitSettings(class_map=loaded, different_per_same=pair_ratio or 1, **options)
    explain_waiting(source)
    report = split_corpus(source, output, settings, running.tally, overwrite)
    write_report([report], _tables(report), output_format)


def _check_options(options: dict[str, Any], pair_ratio: int | None) -> None:
    if not options["pairs"] and (pair_ratio or options["pair_count"]):
        raise UsageError("--pair-ratio and --pair-count need --pairs.")
    if options["pair_count"] and options["pair_count"] <= (pair_ratio or 1):
        raise UsageError(f"--pair-count must be at least {(pair_ratio or 1) + 1} at this ratio.")
    if not options["shares"][0] and (options["sample"] or options["human_share"]):
        raise UsageError("--sample and --human-share thin the training part, and --shares gives it nothing.")
    if options["min_words"] and options["max_words"] and options["min_words"] > options["max_words"]:
        raise UsageError("--min-words is above --max-words.")


def _tables(report: Record) -> Iterator[Table]:
    parts = report["parts"].values()
    rows = [(name, *(part[name] for part in parts)) for name in next(iter(parts)) if name != "generators"]
    generators = sorted({name for part in parts for name in part["generators"]} - {"human"})
    rows += [(f"by {name}", *(part["generators"].get(name, 0) for part in parts)) for name in generators]
    notes = {"read": report["read"], "bad": report["errors"], "duplicates": report["duplicates"], **report["left_out"]}
    caption = "; ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in notes.items() if count)
    yield Table(["", *report["parts"]], rows, caption=caption)
    if report["shortcuts"]:
        yield Table(["shortcut", "AUROC"], list(report["shortcuts"].items()), caption="0.5 is no clue at all")
