"""coco-eval: how well a model did."""

from collections.abc import Iterator
from pathlib import Path

import click

from coco.stream.fields import Record
from coco.stream.source import Source

from .command import command, running
from .filtering import explain_waiting
from .measuring import class_map_option, plot_option
from .options import format_option, input_options
from .reporting import Table, write_report

FIGURES = {
    "n": "Records that were scored.",
    "errors": "Records that came with coco_error, or lack a truth or a result. No other figure includes them.",
    "uncertain": "Texts of n that the detector would not judge. They count as not flagged.",
    "unknown": "Texts of n for which no generator was named. That is a miss, unless the true class is unknown too.",
    "borrowed_humans": "A --by group without human texts is compared with all of them. This is their number; "
    "the figures below include them.",
    "accuracy": "The share of right answers.",
    "accuracy_when_named": "The same without the unknown answers.",
    "balanced_accuracy": "The mean recall of the true classes.",
    "precision, recall, f1": "Of the positive class: machine, or for pairs, same.",
    "macro_f1": "The mean F1 of the true classes.",
    "auroc": "The chance that a positive outscores a negative; a tie counts half. "
    "For generators, the mean of each class against the rest, which needs every score.",
    "tpr_at_1pct_fpr, tpr_at_5pct_fpr": "The best recall of any threshold that flags at most that share of these "
    "negatives. Like auroc, it reads the scores alone.",
    "fpr": "The share of negatives that were flagged.",
    "fpr_upper_bound": "With 95% confidence, the true rate on such texts is no higher (Clopper-Pearson).",
    "classes": "n, precision, recall and f1 of each true class.",
    "confusion": "Counts by truth, then by answer.",
}

# What a row of the --by table has room for.
_HEADLINES = {
    "n": "n",
    "errors": "errors",
    "uncertain": "unsure",
    "unknown": "unknown",
    "accuracy": "accuracy",
    "recall": "recall",
    "fpr": "fpr",
    "macro_f1": "macro_f1",
    "auroc": "auroc",
    "tpr_at_1pct_fpr": "tpr@1%",
}


@command(
    "eval",
    examples=[
        ("Measure the bundled detector on labelled texts", "coco-predict test.jsonl | coco-eval"),
        ("See which generators it misses", "coco-predict test.jsonl | coco-eval --by generator --plot roc.png"),
        ("Score the bundled attribution model", "coco-attribute test.jsonl | coco-eval --class-map families"),
    ],
    manual={"FIGURES": FIGURES},
)
@click.option("--by", metavar="FIELD", help="Report each value of this field apart.")
@class_map_option
@click.option(
    "--result-field",
    metavar="FIELD",
    help="The result to score, if --into named it.  [default: prediction or attribution]",
)
@plot_option("the confusion matrix and the ROC curves")
@format_option
@input_options
def main(
    source: Source,
    by: str | None,
    class_map: str | None,
    result_field: str | None,
    plot: Path | None,
    output_format: str | None,
) -> None:
    """Measure scored records against their truth.

    Reads the output of coco-predict (the truth is the label), coco-attribute (the generator) or coco-attribute --pairs
    (the field same), and needs no text. Prints tables on a terminal and JSON in a pipe: one object, or one for each
    value of --by. A figure that the records cannot give, such as the AUROC of human texts alone, is null.
    """
    from coco.evaluation.class_map import ClassMap
    from coco.evaluation.outcomes import Outcomes
    from coco.stream.canvas import check_plot_path
    from coco.stream.guards import check_late_outputs

    if plot:
        check_plot_path(plot)
        check_late_outputs(source, plot)
    outcomes = Outcomes(source.fields, by, result_field, ClassMap.load(class_map) if class_map else None)
    explain_waiting(source)
    outcomes.read(source, running.tally)

    from coco.evaluation.plots import plot_evaluation
    from coco.evaluation.report import reports

    found = reports(outcomes)
    write_report(found, [_by_table(found, by)] if by else _tables(found[0]), output_format)
    if plot:
        plot_evaluation(outcomes, plot)


def _tables(report: Record) -> Iterator[Table]:
    figures = [(name, value) for name, value in report.items() if isinstance(value, int | float)]
    yield Table([report["task"], ""], figures)
    classes, confusion = report["classes"], report["confusion"]
    yield Table(["class", *next(iter(classes.values()))], [(name, *row.values()) for name, row in classes.items()])
    answers = list(next(iter(confusion.values())))
    if len(answers) <= 7:
        yield Table(["truth \\ answer", *answers], [(name, *row.values()) for name, row in confusion.items()])
        return
    # Many names would not fit across a terminal.
    rows = [(f"{answers.index(name) + 1} {name}", *row.values()) for name, row in confusion.items()]
    others = ", ".join(f"{number} is {name}" for number, name in enumerate(answers, 1) if name not in confusion)
    yield Table(["truth \\ answer", *map(str, range(1, len(answers) + 1))], rows, caption=others)


def _by_table(found: list[Record], by: str) -> Table:
    from coco.stream.grouping import shown

    names = [name for name in _HEADLINES if any(report.get(name) is not None for report in found)]
    names = [name for name in names if name not in ("errors", "uncertain") or any(report[name] for report in found)]
    rows = [
        (shown(report["value"]) + "*" * bool(report.get("borrowed_humans")), *(_short(report[name]) for name in names))
        for report in found
    ]
    borrowed = max(report.get("borrowed_humans", 0) for report in found)
    caption = f"* compared with all {borrowed:,} human texts" if borrowed else None
    return Table([by, *(_HEADLINES[name] for name in names)], rows, caption=caption)


def _short(value: float | None) -> str | float | None:
    return f"{value:.3f}" if isinstance(value, float) else value
