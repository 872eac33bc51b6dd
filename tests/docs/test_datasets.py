"""Run the recipes of docs/datasets.md on small files in each set's shape. The texts are model-written."""

import csv
import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("jq")

PAGE = (Path(__file__).parents[2] / "docs/datasets.md").read_text()
TEXTS = [
    f'On {day} the ferry left Oban late, and the purser said, "Nobody is to blame but the tide."\n'
    "We sat on the upper deck with cold tea and watched the islands go by, one after another, until the rain came."
    for day in ("Monday", "Tuesday", "Friday")
]


@pytest.fixture
def run_recipe(shell, tmp_path):
    def run(heading, number=0):
        [section] = [part for part in PAGE.split("\n## ") if part.startswith(heading)]
        block = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[number]
        return shell(f"set -e\n{block}", cwd=tmp_path).records

    return run


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def class_sizes(report):
    return {name: figures["n"] for name, figures in report["classes"].items()}


def test_raid(run_recipe, tmp_path):
    header = "id,adv_source_id,source_id,model,decoding,repetition_penalty,attack,domain,title,prompt,generation"
    models = ["human", "gpt4", "mpt"]
    rows = [[n, n, 0, models[n], "", "", "none", "news", "Ferry", "", text] for n, text in enumerate(TEXTS)]
    write_csv(tmp_path / "train.csv", header, rows)
    [report] = run_recipe("RAID")
    assert class_sizes(report) == {"human": 1, "machine": 2}


def test_a_raid_submission_scores_every_id(run_recipe, tmp_path):
    write_csv(tmp_path / "test.csv", "id,generation", [("a", TEXTS[0]), ("b", ""), ("c", "Too short.")])
    run_recipe("RAID", 1)
    submission = json.loads((tmp_path / "predictions.json").read_text())
    first, _, last = read_jsonl(tmp_path / "scored.jsonl")
    assert submission == [
        {"id": "a", "score": first["prediction"]["score"]},
        {"id": "b", "score": 0},
        {"id": "c", "score": last["prediction"]["score"]},
    ]


def test_mage(run_recipe, tmp_path):
    write_csv(tmp_path / "test.csv", "text,label,src", zip(TEXTS, [1, 0, 0], ["cmv_human", "a", "b"], strict=True))
    [report] = run_recipe("MAGE")
    assert class_sizes(report) == {"human": 1, "machine": 2}


def test_semeval(run_recipe, tmp_path, write_jsonl):
    records = [
        {"text": text, "label": min(n, 1), "model": "m", "source": "reddit", "id": n} for n, text in enumerate(TEXTS)
    ]
    write_jsonl(tmp_path / "subtaskA_dev_monolingual.jsonl", records)
    [report] = run_recipe("SemEval")
    assert class_sizes(report) == {"human": 1, "machine": 2}
    run_recipe("SemEval", 1)
    submission = read_jsonl(tmp_path / "submission.jsonl")
    assert [line["id"] for line in submission] == [0, 1, 2]
    assert sum(line["label"] for line in submission) == sum(
        row.get("machine", 0) for row in report["confusion"].values()
    )


def test_hc3(run_recipe, tmp_path, write_jsonl):
    record = {"question": "Why late?", "human_answers": TEXTS[:2], "chatgpt_answers": TEXTS[2:], "source": "open_qa"}
    write_jsonl(tmp_path / "all.jsonl", [record])
    [report] = run_recipe("HC3")
    assert class_sizes(report) == {"human": 2, "machine": 1}
    assert [(line["text"], line["group"]) for line in read_jsonl(tmp_path / "hc3.jsonl")] == [
        (text, "Why late?") for text in TEXTS
    ]


def test_m4(run_recipe, tmp_path, write_jsonl):
    pair = {"human_text": TEXTS[0], "machine_text": TEXTS[1], "model": "gpt", "source": "wikipedia", "source_ID": 7}
    write_jsonl(tmp_path / "wikipedia_chatgpt.jsonl", [pair])
    [report] = run_recipe("M4")
    assert class_sizes(report) == {"human": 1, "machine": 1}
    assert [(line["text"], line["label"], line["group"]) for line in read_jsonl(tmp_path / "m4.jsonl")] == [
        (TEXTS[0], "human", "wikipedia/7"),
        (TEXTS[1], "machine", "wikipedia/7"),
    ]
