"""coco-stats: graph geometry and style."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from coco.errors import CocoError, UsageError
from coco.stats.definitions import DETAILS_FIELD, FIGURES, GEOMETRY, STYLE, SUMMARY
from coco.stream.fields import Record
from coco.stream.grouping import shown
from coco.stream.sink import Sink
from coco.stream.source import Source
from coco.stream.standard import ReaderGone

from .command import command
from .filtering import run_filter
from .graph_options import inner_option, max_edges_option, ner_option
from .measuring import plot_option
from .options import filter_options, into_option
from .reporting import Table, write_report

_COLUMNS = {
    "words": "words",
    "nodes": "nodes",
    "edges": "edges",
    "degree": "mean_degree",
    "clustering": "clustering",
    "grade": "flesch_kincaid_grade",
}


@command(
    "stats",
    examples=[
        (
            "Compare human and machine texts, with a picture",
            "coco-stats --summary --by label --plot out.png corpus.jsonl",
        ),
        (
            "Make a spreadsheet with a row for each text",
            "coco-stats --format csv --drop text,graph corpus.jsonl > stats.csv",
        ),
        ("Use the graphs of another recogniser", "coco-parse --ner hf:dslim/bert-base-NER news.jsonl | coco-stats"),
    ],
    manual={"GEOMETRY": GEOMETRY, "STYLE": STYLE, "SUMMARY": SUMMARY},
)
@click.option("--summary", is_flag=True, help="Print a summary of the corpus instead of its records.")
@click.option("--by", metavar="FIELD", help="Compare the values of this field, in --summary and --plot.")
@plot_option("the distributions and the principal components of style")
@ner_option
@inner_option
@max_edges_option
@into_option("stats")
@filter_options
def main(
    source: Source,
    sink: Sink,
    summary: bool,
    by: str | None,
    plot: Path | None,
    max_edges: int,
    into: str,
    **graph: str,
) -> None:
    """Add each text's graph geometry and style figures, or summarise a corpus.

    A graph that coco-parse made of this text is used, whatever built it, unless --ner or --inner asks for another.
    Otherwise one is built. Every figure of a graph without nodes is 0.

    Style is measured on the normalised text and assumes English. A figure that ends in _rate is a count divided by the
    number of words, and a ratio of nothing is 0. The word classes are coco's own lists, open counterparts of the
    proprietary LIWC, so the values are not LIWC's. "man coco-stats" defines every figure.
    """
    if by is not None and not (summary or plot):
        raise UsageError("--by needs --summary or --plot.")
    if plot and (sink.resume or sink.folder):
        raise UsageError("a plot is made from the whole input at once, so --output-dir and --resume do not apply.")
    from coco.stats.job import StatsJob
    from coco.stats.plots import plot_summary
    from coco.stats.summary import Summary
    from coco.stream.canvas import check_plot_path
    from coco.stream.guards import check_late_outputs

    context = click.get_current_context()
    asked = {
        name: value for name, value in graph.items() if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    job = StatsJob(source.fields, asked.get("ner"), asked.get("inner"), into, max_edges, bool(summary or plot), by)
    columns = {heading: f"{into}.{name}" for heading, name in _COLUMNS.items()}
    if not job.details:
        run_filter(job, source, sink, columns=columns)
        return
    if plot:
        check_plot_path(plot)
    check_late_outputs(source, plot, sink.path)
    corpus = Summary(by)
    try:
        tally = run_filter(
            job,
            source,
            replace(sink, drop=(*sink.drop, DETAILS_FIELD)),
            columns=columns,
            observe=lambda record: corpus.add(**record[DETAILS_FIELD]),
            observed=[DETAILS_FIELD],
            write=not summary,
        )
    except ReaderGone:
        raise CocoError(f"the output was closed before the last record, so {plot} was not drawn.") from None
    if summary:
        report = corpus.report(tally.bad)
        objects = _rows(report) if sink.format_for(has_table=False) == "csv" else [report]
        write_report(objects, _tables(report), sink.format, sink.path)
    if plot:
        plot_summary(corpus, plot)


def _against_first(report: Record) -> dict[str | None, Record]:
    first = report["groups"][0]["value"]
    return {comparison["b"]: comparison for comparison in report["comparisons"] if comparison["a"] == first}


def _rows(report: Record) -> Iterator[Record]:
    """For a spreadsheet: a row for each group and figure."""
    comparisons = _against_first(report)
    for group in report["groups"]:
        comparison = comparisons.get(group["value"], {})
        for name in FIGURES:
            yield {
                "value": group["value"],
                "n": group["n"],
                "figure": name,
                "mean": group["mean"][name],
                "sd": group["sd"][name],
                "compared_with": comparison.get("a"),
                "cohens_d": comparison.get("cohens_d", {}).get(name),
                "degree_js_divergence": comparison.get("degree_js_divergence"),
            }


def _tables(report: Record) -> Iterator[Table]:
    """Each group beside the first. More than two would not fit across a terminal."""
    first, *others = report["groups"]
    if not others:
        name = shown(first["value"]) if report["by"] else "all"
        yield Table(["mean ± sd", name], [("texts", first["n"]), *((name, _moments(first, name)) for name in FIGURES)])
    comparisons = _against_first(report)
    for other in others:
        comparison = comparisons[other["value"]]
        effects, divergence = comparison["cohens_d"], comparison["degree_js_divergence"]
        rows = [
            (
                name,
                _moments(first, name),
                _moments(other, name),
                None if effects[name] is None else f"{effects[name]:+.2f}",
            )
            for name in FIGURES
        ]
        yield Table(
            ["mean ± sd", shown(first["value"]), shown(other["value"]), "Cohen's d"],
            [("texts", first["n"], other["n"], None), *rows],
            caption=None if divergence is None else f"Jensen-Shannon divergence of the degrees: {divergence:.4f} nats",
        )


def _moments(group: Record, name: str) -> str:
    mean, spread = group["mean"][name], group["sd"][name]
    places = 1 if abs(mean) >= 10 else 2 if abs(mean) >= 1 else 4
    return f"{mean:.{places}f}" + ("" if spread is None else f" ± {spread:.{places}f}")
