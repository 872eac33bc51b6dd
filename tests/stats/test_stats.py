"""coco-stats as a command."""

import csv
import io
import json
import math

import pytest

from coco.graph.document import Document, place_mentions
from coco.graph.parser import GraphSettings, Parser
from coco.stats.definitions import FIGURES
from coco.stats.job import StatsJob
from coco.stats.plots import plot_summary
from coco.stats.summary import Summary
from coco.stream.fields import Fields
from coco.stream.job import Worker
from coco.text.normalise import normalise
from coco.text.sentences import split_sentences

TEXT = "ann met bob and cy. then ann left."


def parsed(text=TEXT, inner="all", **others):
    """With a graph from a recogniser that is not installed, of names that the rules would miss."""
    normalised, sentences = normalise(text), split_sentences(text)
    mentions = place_mentions(text, sentences, [(0, 3), (8, 11), (16, 18), (25, 28)])
    graph = Parser(GraphSettings("hf:not/installed", inner)).graph(Document(normalised, sentences, mentions))
    return {"text": text, "graph": graph, **others}


def stats_of(record, **options):
    [[result]] = StatsJob(Fields(), **options).start(Worker())([record])
    return result["stats"]


def test_stats_are_added_and_bad_records_pass(shell):
    records = [{"id": 1, "text": "Yesterday we saw Alice with Bob. Later we saw Alice again."}, {"id": 2, "text": " "}]
    good, empty = shell("coco-stats", records, status=1).records
    assert list(good) == ["id", "text", "stats"] and tuple(good["stats"]) == FIGURES
    assert [good["stats"][name] for name in ("nodes", "inner_edges", "inter_edges", "words")] == [3, 1, 1, 11]
    assert good["stats"]["entropy"] == pytest.approx(1.5 * math.log(2))
    assert "empty" in empty["coco_error"]["message"] and "stats" not in empty


@pytest.mark.parametrize(
    ("record", "options", "size"),
    [
        (parsed(), {}, (4, 4)),
        (parsed(inner="chain"), {}, (4, 3)),
        (parsed(), {"inner": "chain"}, (4, 3)),
        (parsed(), {"ner": "rules"}, (0, 0)),
        ({**parsed(), "text": TEXT.replace("left", "went")}, {}, (0, 0)),
        ({**parsed(), "graph": "a picture"}, {}, (0, 0)),
    ],
)
def test_any_graph_of_this_text_is_used_unless_another_is_asked_for(record, options, size):
    stats = stats_of(record, **options)
    assert (stats["nodes"], stats["edges"]) == size


def test_a_graph_past_the_limit_is_refused():
    [error] = StatsJob(Fields(), max_edges=3).start(Worker())([parsed()])
    assert "--max-edges" in str(error)


def test_parsed_text_needs_no_model_library(shell):
    result = shell("coco-stats", [parsed()], env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "igraph" in imported and not imported & {"torch", "spacy", "transformers", "sklearn"}


def test_csv_has_a_flat_row_in_which_a_formula_stays_text(shell):
    output = shell("coco-stats --format csv --drop graph", [parsed(id="=1+1")]).stdout
    (row,) = csv.DictReader(io.StringIO(output))
    assert (row["id"], row["stats.nodes"]) == ("'=1+1", "4")
    assert float(row["stats.analytic"]) == pytest.approx(-2 / 8)


CORPUS = [parsed(TEXT + " more." * i, label=label) for i, label in enumerate(["human", "Human", "machine", "machine"])]


def test_summary_in_each_form_and_with_workers(shell, tmp_path):
    shell("coco-stats --summary --by label --jobs 2 -o out.json", [*CORPUS, {}], cwd=tmp_path, status=1)
    report = json.loads((tmp_path / "out.json").read_text())
    assert (report["n"], report["errors"]) == (4, 1)
    assert [(g["value"], g["n"], g["mean"]["words"]) for g in report["groups"]] == [
        ("human", 2, 8.5),
        ("machine", 2, 10.5),
    ]
    assert report["groups"][0]["degree_counts"] == [0, 2, 4, 2]
    assert report["comparisons"][0]["cohens_d"]["words"] == pytest.approx(-2 / math.sqrt(0.5))

    table = shell("coco-stats --summary --by label --format table", CORPUS).stdout
    assert "words 8.50 ± 0.71 10.5 ± 0.7 -2.83" in " ".join(table.split())
    rows = csv.DictReader(io.StringIO(shell("coco-stats --summary --by label --format csv", CORPUS).stdout))
    means = [(row["value"], row["mean"]) for row in rows if row["figure"] == "words"]
    assert means == [("human", "8.5"), ("machine", "10.5")]


def test_a_plot_leaves_the_records_as_they_would_be_and_mixed_graphs_are_noticed(shell, tmp_path):
    records = [*CORPUS, parsed(inner="chain", label="human")]
    result = shell("coco-stats --by label --plot out.png", records, cwd=tmp_path)
    assert result.records == [{**record, "stats": stats_of(dict(record))} for record in records]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert result.stderr.count("graphs of two kinds") == 1


def test_one_text_without_entities_can_be_plotted(tmp_path):
    summary = Summary()
    summary.add(None, dict.fromkeys(FIGURES, 0), [], [])
    plot_summary(summary, tmp_path / "out.svg")
    assert "too few different texts" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [("--by label", "needs --summary"), ("--summary --by genre", "--by genre"), ("--plot no/out.png", "no folder")],
)
def test_wrong_options(shell, tmp_path, options, message):
    assert message in shell(f"coco-stats {options}", CORPUS, cwd=tmp_path, status=2).stderr
