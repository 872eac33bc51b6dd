"""coco-eval on small cases worked out by hand."""

import xml.etree.ElementTree as ET

import pytest

from coco.errors import UsageError
from coco.evaluation.class_map import ClassMap
from coco.evaluation.outcomes import Outcomes
from coco.evaluation.plots import plot_evaluation
from coco.evaluation.report import groups, reports
from coco.stream.faults import Tally
from coco.stream.formats import Layout
from coco.stream.source import Source


def verdict(truth, answer, score, **others):
    return {"label": truth, "prediction": {"label": answer, "score": score}, **others}


def attributed(truth, answer, **scores):
    return {"generator": truth, "attribution": {"generator": answer, "scores": scores}}


VERDICTS = [
    verdict("human", "human", 0.1),
    verdict("Human", "human", 0.2),
    verdict("human", "uncertain", 0.65),
    verdict("human", "machine", 0.7),
    verdict("machine", "machine", 0.9, generator="big"),
    verdict("machine", "machine", 0.8, generator="big"),
    verdict("machine", "uncertain", 0.6, generator="small"),
]
FAILED = {"label": "machine", "generator": "small", "coco_error": {"command": "coco-predict", "message": "x:1: empty"}}


@pytest.fixture
def read(tmp_path, write_jsonl):
    def outcomes_of(records, **options):
        source = Source((write_jsonl(tmp_path / "scored.jsonl", records),))
        outcomes = Outcomes(source.fields, **options)
        outcomes.read(source, Tally())
        return outcomes

    return outcomes_of


def test_detection_counts_errors_apart_and_uncertain_as_not_flagged(shell):
    (report,) = shell("coco-eval", [FAILED, *VERDICTS], status=1).records
    assert report.pop("confusion") == {
        "human": {"human": 2, "machine": 1, "uncertain": 1},
        "machine": {"human": 0, "machine": 2, "uncertain": 1},
    }
    assert report.pop("classes")["human"] == {"n": 4, "precision": 0.75, "recall": 0.75, "f1": 0.75}
    assert report == pytest.approx(
        {
            "task": "detection",
            "n": 7,
            "errors": 1,
            "uncertain": 2,
            "accuracy": 5 / 7,
            "balanced_accuracy": (3 / 4 + 2 / 3) / 2,
            "precision": 2 / 3,
            "recall": 2 / 3,
            "f1": 2 / 3,
            "macro_f1": (3 / 4 + 2 / 3) / 2,
            "auroc": 10 / 12,
            "tpr_at_1pct_fpr": 2 / 3,
            "tpr_at_5pct_fpr": 2 / 3,
            "fpr": 1 / 4,
            "fpr_upper_bound": 0.7514,  # (1 - p)^4 + 4p(1 - p)^3 = 0.05
        },
        abs=1e-4,
    )


def test_a_group_without_humans_is_compared_with_all_of_them(read):
    human, big, small = reports(read([*VERDICTS, FAILED], by="generator"))
    assert (human["value"], human["n"], human["fpr"], human["auroc"], human["recall"]) == ("human", 4, 0.25, None, None)
    assert (big["value"], big["n"], big["borrowed_humans"], big["auroc"], big["errors"]) == ("big", 2, 4, 1, 0)
    assert (small["auroc"], small["recall"], small["errors"]) == (0.5, 0, 1)


def test_records_without_the_by_field_are_a_group_and_so_are_errors_alone(read):
    records = [*VERDICTS, verdict("machine", "human", 0.0, attack="delete"), {**FAILED, "attack": "insert"}]
    rows = [(row["value"], row["n"], row["errors"], row["accuracy"]) for row in reports(read(records, by="attack"))]
    assert rows == [(None, 7, 0, 5 / 7), ("delete", 1, 0, 3 / 5), ("insert", 0, 1, None)]


@pytest.mark.parametrize(
    "bad",
    [
        verdict("machine", "machine", None),
        verdict("machine", "machine", True),
        verdict("machine", "robot", 0.5),
        verdict(None, "machine", 0.5),
        {"label": "human"},
        {"label": "human", "prediction": "human"},
    ],
)
def test_a_malformed_result_is_an_error_and_moves_no_figure(read, bad):
    assert reports(read([*VERDICTS, bad])) == [{**reports(read(VERDICTS))[0], "errors": 1}]


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], {}, "no scored record"),
        ([FAILED], {}, "no scored record"),
        ([{"text": "Hello.", "label": "human"}], {}, "Run coco-predict"),
        ([verdict(1, "human", 0.1)], {}, "--human-label"),
        (VERDICTS, {"by": "genre"}, "--by genre"),
        (VERDICTS, {"class_map": ClassMap.load("families")}, "--class-map is for"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(read, records, options, message):
    with pytest.raises(UsageError, match=message):
        reports(read(records, **options))


def test_other_labels_and_fields_in_a_table(shell):
    records = [{"y": int(r["label"] != "machine"), "second": r["prediction"], "site": "[red]\x1b[2J"} for r in VERDICTS]
    options = "--label-field y --human-label 1 --result-field second --by site --format table"
    row = shell(f"coco-eval {options}", records).stdout.splitlines()[-1]
    assert row.split() == ["[red]\\u001b[2J", "7", "2", "0.714", "0.667", "0.250", "0.708", "0.833", "0.667"]


ATTRIBUTED = [
    attributed("claude-3-opus", "claude", claude=0.7, gpt=0.2, human=0.1),
    attributed("claude-instant", "unknown", claude=0.3, gpt=0.35, human=0.35),
    attributed("gpt-4o", "claude", claude=0.5, gpt=0.4, human=0.1),
    attributed("human", "human", claude=0.1, gpt=0.1, human=0.8),
]


def test_attributions_are_refused_until_their_classes_are_mapped(shell):
    refusal = shell("coco-eval", ATTRIBUTED, status=2)
    assert "no class claude-3-opus, claude-instant, gpt-4o" in refusal.stderr and not refusal.stdout
    (report,) = shell("coco-eval --class-map families", ATTRIBUTED).records
    assert (report["unknown"], report["accuracy"], report["accuracy_when_named"]) == (1, 0.5, 2 / 3)
    assert {name: figures["f1"] for name, figures in report["classes"].items()} == {"human": 1, "claude": 0.5, "gpt": 0}
    assert report["macro_f1"] == 0.5
    assert report["classes"]["claude"]["auroc"] == 0.75
    assert report["confusion"]["claude"] == {"human": 0, "claude": 1, "gpt": 0, "unknown": 1}


@pytest.mark.parametrize("scores", [{"a": 1.0}, {"a": 0.7, "b": 0.2}])
def test_scores_shortened_by_top_do_not_prove_a_class_missing(read, scores):
    (report,) = reports(read([attributed("a", "a", **scores), attributed("c", "a", **scores)]))
    assert (report["accuracy"], report["classes"]["c"]["recall"], report["auroc"]) == (0.5, 0, None)


def test_unknown_is_the_right_answer_for_a_generator_mapped_to_it(read):
    held_out = ClassMap({"human": ["human"], "gpt": ["gpt*"], "unknown": ["*"]}, "held-out")
    (report,) = reports(read(ATTRIBUTED, class_map=held_out))
    assert (report["classes"]["unknown"]["n"], report["classes"]["unknown"]["recall"]) == (2, 0.5)


@pytest.mark.parametrize("records", [VERDICTS, ATTRIBUTED])
def test_results_saved_as_csv_give_the_same_figures(read, tmp_path, records):
    layout, path = Layout("csv"), tmp_path / "scored.csv"
    path.write_bytes(layout.writer().write([layout.row(record, "") for record in records]))
    options = {"class_map": ClassMap.load("families")} if records is ATTRIBUTED else {}
    from_csv = Outcomes(Source().fields, **options)
    from_csv.read(Source((path,)), Tally())
    assert reports(from_csv) == reports(read(records, **options))


def test_pairs(read):
    cases = [(True, True, 0.9), ("TRUE", False, 0.4), (False, True, 0.6), (0, False, 0.1), (False, False, 0.2)]
    (report,) = reports(read([{"same": t, "attribution": {"same": a, "score": s}} for t, a, s in cases]))
    assert (report["task"], report["f1"], report["fpr"]) == ("pairs", 0.5, 1 / 3)
    assert report["auroc"] == pytest.approx(5 / 6)
    assert report["confusion"] == {"different": {"different": 2, "same": 1}, "same": {"different": 1, "same": 1}}


def test_names_in_a_plot_stay_text(read, tmp_path):
    import matplotlib

    records = [*VERDICTS[:4], verdict("machine", "machine", 0.9, generator="_$\\bad{$\x07")]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot_evaluation(read(records, by="generator"), tmp_path / "roc.svg")
    texts = set(ET.parse(tmp_path / "roc.svg").getroot().itertext())
    assert {"_$\\bad{$?: 1.000", "uncertain"} <= texts


def test_plot_from_the_command(shell, tmp_path):
    assert ".png, .svg" in shell("coco-eval --plot out.doc", ATTRIBUTED, cwd=tmp_path, status=2).stderr
    shell("coco-eval --class-map families --plot out.png", ATTRIBUTED, cwd=tmp_path)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("answer", ["human", "Human"])
def test_a_generator_is_human_in_any_letter_case(read, answer):
    records = [attributed(truth, answer, **{answer: 0.9, "big": 0.1}) for truth in ("Human", "HUMAN", "human")]
    assert reports(read(records))[0]["confusion"] == {"human": {"human": 3}}


def test_a_group_for_each_record_shares_one_ranking_of_the_humans(read):
    outcomes = read([{**record, "id": n} for n, record in enumerate(VERDICTS)], by="id")
    assert [report["auroc"] for report in reports(outcomes)] == [None] * 4 + [1, 1, 0.5]
    assert len({id(group.ranking.negatives) for group in groups(outcomes) if group.ranking}) == 1


def test_a_closed_pipe_does_not_cost_the_plot(shell, tmp_path):
    shell("coco-eval --plot roc.svg | true", VERDICTS, cwd=tmp_path)
    assert (tmp_path / "roc.svg").exists()
