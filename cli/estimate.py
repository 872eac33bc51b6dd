"""coco-estimate: how much of a dump is machine-written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco.errors import UsageError
from coco.stream.fields import Record
from coco.stream.source import Source

from .command import command, running
from .filtering import explain_waiting
from .measuring import plot_option
from .model_options import MODEL
from .options import field_names, format_option, input_options
from .reporting import Table, write_report

if TYPE_CHECKING:
    from coco.evaluation.shares import Reference

FIGURES = {
    "n": "Every record read.",
    "flagged": "Texts labelled machine.",
    "share, low, high": "The estimated share of machine text among the texts with a verdict, and its 95% interval.",
    "uncertain, errors": "Records of n that have no verdict. The share leaves them out.",
    "p_value": "The chance of scores this high if one human wrote all the texts, short ones included. It assumes a "
    "writer like those that the model was calibrated on, whose texts' scores correlate by at most 0.5.",
    "keep_human": "What coco-predict --keep human would keep, as labelled and at three values of --threshold: "
    "how many texts, and the estimated share of them that is human, with its interval.",
}
WARNINGS = {
    "few": "Under 30 texts have a verdict.",
    "mostly-uncertain": "Most texts have no verdict, so the share speaks for few of them.",
    "fits-neither": "No mixture of the reference's human and machine texts gives such scores. Do not trust the share: "
    "label some of these texts, and give them as --reference.",
}
_COLUMNS = ("n", "flagged", "uncertain", "errors", "share", "low", "high", "p_value", "warnings")


@command(
    "estimate",
    examples=[
        ("How much of a dump is machine-written", "coco-predict -m fast dump.jsonl.zst | coco-estimate"),
        ("By site and month, with a picture", "coco-estimate scored/ --by url:site,date:month --plot shares.png"),
        ("Pool each author's posts", "coco-estimate scored.jsonl --by author"),
        ("Go by your own labelled sample", "coco-estimate scored.jsonl --reference scored-sample.jsonl"),
    ],
    manual={"FIGURES": FIGURES, "WARNINGS": WARNINGS},
)
@click.option(
    "--by",
    multiple=True,
    metavar="FIELDS",
    callback=field_names,
    help="Report each value of these fields apart. Add :year, :month or :day to a date, and :site to an address.",
)
@click.option(
    "-m",
    "--model",
    type=MODEL,
    metavar="MODEL",
    help="The model that scored the records.  [default: the bundled one that they name]",
)
@click.option(
    "--reference",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Scored records with their true labels, in place of the model's own reference scores.",
)
@click.option("--result-field", default="prediction", metavar="FIELD", help="The result to count, if --into named it.")
@plot_option("the shares with their intervals")
@format_option
@input_options
def main(
    source: Source,
    by: tuple[str, ...],
    model: str | None,
    reference: tuple[Path, ...],
    result_field: str,
    plot: Path | None,
    output_format: str | None,
) -> None:
    """Estimate the share of machine text among scored records.

    Flags miss some machine text and accuse some humans. This fits a mixture of human and machine scores to the
    output of coco-predict instead, and needs no text. The interval includes the doubt that comes from an
    unfamiliar genre. Prints a table on a terminal and JSON in a pipe: one object, or one for each value of --by.
    """
    if model and reference:
        raise UsageError("give -m or --reference, not both.")
    from coco.evaluation.plots import plot_shares
    from coco.evaluation.shares import Reference, Shares
    from coco.stream.canvas import check_plot_path
    from coco.stream.guards import check_late_outputs

    if plot:
        check_plot_path(plot)
        check_late_outputs(source, plot)
    given = _reference_of(model) if model else None
    if reference:
        given = Reference.of_records(replace(source, paths=reference, format=None), result_field, running.tally)
    shares = Shares(by, result_field, lambda named: given or _reference_of(_bundled(named)))
    explain_waiting(source)
    shares.read(source, running.tally)
    found = list(shares.reports())
    write_report(map(_flat, found) if output_format == "csv" else found, _tables(found, by), output_format)
    if plot:
        plot_shares([(_values(report), report) for report in found], by, plot)


def _bundled(model_id: str | None) -> str:
    from coco.store.folder import BUNDLED

    if (name := (model_id or "").rpartition("-")[0]) not in BUNDLED:
        scorer = f"were scored by {model_id[:80]}" if model_id else "do not name their model"
        raise UsageError(f"the records {scorer}. Give its folder with -m, or labelled records with --reference.")
    return name


def _reference_of(model: str) -> "Reference":
    from coco.evaluation.shares import Reference
    from coco.store.folder import ModelFolder

    folder = ModelFolder.open(model)
    if not folder.reference:
        raise UsageError(
            f"{model} has no reference scores. Score some hundred labelled texts of each class with it, "
            "and give them as --reference."
        )
    return Reference.of_model(folder.reference, folder.calibration, folder.identity())


def _values(report: Record) -> list[str | None]:
    value = report.get("value", [])
    return value if isinstance(value, list) else [value]


def _flat(report: Record) -> Record:
    """For a spreadsheet: a column for each field of --by."""
    if not isinstance(report.get("by"), list):
        return report
    return report | {"by": ",".join(report["by"]), "value": dict(zip(report["by"], report["value"], strict=True))}


def _tables(found: Sequence[Record], by: Sequence[str]) -> Iterator[Table]:
    from coco.stream.grouping import shown

    names = [name for name in _COLUMNS if name not in ("uncertain", "errors") or any(each[name] for each in found)]
    names = [name for name in names if by or name != "p_value"]
    rows = [(*map(shown, _values(report)), *_cells(report, names)) for report in found]
    warned = [f"{name}: {text}" for name, text in WARNINGS.items() if any(name in each["warnings"] for each in found)]
    yield Table([*by, *names], rows, caption=" ".join(warned))
    if not by and (kept := found[0]["keep_human"]):
        names = ["kept", "purity", "low", "high"]
        rows = [(str(each["threshold"] or "as labelled"), *_cells(each, names)) for each in kept]
        yield Table(["--threshold", *names], rows, title="--keep human")


def _cells(figures: Record, names: Iterable[str]) -> Iterator[object]:
    for name in names:
        value = figures[name]
        yield f"{value:.1%}" if isinstance(value, float) and name != "p_value" else value
