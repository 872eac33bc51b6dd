"""Models and records that earlier releases wrote still give what they gave. The texts are model-written."""

import json
from pathlib import Path

import pytest

import coco
from coco.graph.parser import read_graph
from coco.text.normalise import normalise

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
@pytest.mark.parametrize("method", ["coco", "ngrams", "forest"])
def test_a_stored_model_gives_its_stored_results(stored, method, tmp_path, shell):
    shell(f"tar -xf {stored}/models.tar.xz {method}", cwd=tmp_path)
    records = [json.loads(line) for line in (stored / "records.jsonl").read_text().splitlines()]
    model = coco.load(tmp_path / method, precision="fp32")
    for record, found in zip(records, model.predict(record["text"] for record in records), strict=True):
        assert found == record[method] | {"score": pytest.approx(record[method]["score"], abs=1e-4)}
        assert read_graph(normalise(record["text"]), record["graph"])
