"""The table and the spreadsheet. The texts are model-written."""

import csv
import io
from functools import partial

import pytest

from coco.scoring.wording import attribution_row, prediction_row, verdict_in_words
from coco.stream.fields import Fields
from coco.stream.formats import Layout


@pytest.mark.parametrize(
    ("label", "share", "warnings", "words"),
    [
        ("machine", None, [], "machine"),
        ("machine", 0.8, [], "machine"),
        ("machine", 0.4, ["mixed"], "partly machine, 40%"),
        ("human", 0.001, [], "partly machine, 1%"),
        ("human", 0, [], "not flagged"),
        ("uncertain", 0, ["short"], "too short"),
        ("uncertain", 0, ["short", "mostly-set-aside"], "mostly set aside"),
    ],
)
def test_a_verdict_in_words(label, share, warnings, words):
    assert verdict_in_words({"label": label, "machine_share": share, "warnings": warnings}) == words


def written(form, answer, record):
    layout = Layout(form, answer=answer)
    return layout.writer().write([layout.row(record, "a:1")]).decode()


def test_flagged_passages_stand_below_their_row():
    spans = [{"start": 0, "end": 6, "label": "human"}, {"start": 6, "end": 99, "label": "machine"}]
    prediction = {"label": "human", "score": 0.5, "machine_share": 0.8, "warnings": ["mixed"], "spans": spans}
    record = {"text": "Mine. a b\x1b c\nd e f g h i j k l m", "prediction": prediction}
    assert written("table", partial(prediction_row, "prediction", Fields()), record).splitlines() == [
        "name  verdict              score   warnings",
        "a:1   partly machine, 80%  0.5000  mixed",
        "  flagged: “a b\\u001b c d e f g h … j k l m” (13 words)",
    ]


def test_a_verdict_on_part_of_a_text_says_so():
    prediction = {"label": "human", "score": 0.1, "warnings": [], "skipped": [{"start": 4, "end": 10}]}
    assert prediction_row("p", Fields(), {"text": "0123456789", "p": prediction})["warnings"] == ["60% set aside"]


def test_the_best_generators_come_with_their_scores():
    record = {"attribution": {"generator": "gpt", "scores": {"gpt": 0.7, "claude": 0.2}, "warnings": []}}
    assert "gpt 0.70, claude 0.20" in written("table", partial(attribution_row, "attribution"), record)


def test_a_spreadsheet_has_names_and_verdicts_only(shell, tmp_path):
    records = [{"who": "=Zoë", "text": "Two words."}, {"who": "Per", "text": 7}, {"text": "No name."}]
    shell("coco-predict -m fast --id-field who --format sheet -o a.csv", records, cwd=tmp_path, status=1)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text(encoding="utf-8-sig"))))
    assert list(rows[0]) == ["name", "verdict", "score", "warnings", "error"]
    assert [(row["name"], row["verdict"], row["error"]) for row in rows] == [
        ("'=Zoë", "too short", ""),
        ("Per", "", "text is a number, not a string."),
        ("stdin:3", "", "no who field; it has text. Use --id-field."),
    ]
