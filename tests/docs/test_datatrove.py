"""The example step, in a real datatrove pipeline."""

import json
import runpy
from pathlib import Path

import dill
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

import coco

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_machine_text_is_set_aside_and_nothing_is_lost(tmp_path, write_jsonl):
    records = [json.loads(line) for line in (EXAMPLES / "machine.jsonl").read_text().splitlines()]
    texts = [*(record["text"] for record in records), "Too short to judge."]
    labels = [prediction["label"] for prediction in coco.load("fast").predict(texts)]
    assert "machine" in labels
    (tmp_path / "in").mkdir()
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": text} for text in [*texts, " "]])
    example = runpy.run_path(str(EXAMPLES / "datatrove_step.py"))
    step = example["MachineTextFilter"](exclusion_writer=JsonlWriter(str(tmp_path / "dropped")))
    kept = list(dill.copy(step)(JsonlReader(str(tmp_path / "in"))()))
    assert [doc.metadata["prediction"]["label"] for doc in kept] == [label for label in labels if label != "machine"]
    reasons = [doc.metadata["filter_reason"] for doc in JsonlReader(str(tmp_path / "dropped"))()]
    assert reasons == ["machine"] * labels.count("machine") + ["unscored"]
