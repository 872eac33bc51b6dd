"""coco-parse, as a user runs it."""

import json

TEXT = "Alice met Bob and Carol. Then Alice left."


def test_records_keep_their_fields_and_bad_ones_are_passed_on(shell):
    crowd = "We met " + ", ".join(f"Name{n}" for n in range(20))
    records = [{"id": 1, "text": TEXT, "n": [1.5]}, {"id": 2}, {"text": ""}, {"text": crowd}, {"article": TEXT}]
    first, missing, empty, refused, last = shell("coco-parse --max-edges 100", records, status=1).records
    assert list(first) == ["id", "text", "n", "graph"]
    assert first["graph"]["edges"] == [[0, 1, "inner"], [0, 2, "inner"], [1, 2, "inner"], [0, 3, "inter"]]
    assert (first["graph"]["version"], first["graph"]["ner"]) == (1, "rules")
    assert missing["coco_error"]["command"] == "coco-parse"
    assert [empty["graph"][part] for part in ("sentences", "nodes", "edges")] == [[], [], []]
    assert refused["text"] == crowd
    assert "--max-edges" in refused["coco_error"]["message"]
    assert last["graph"] == first["graph"]


def test_two_jobs_give_the_same_bytes(shell):
    records = [{"text": f"{TEXT} We saw Dave{n}."} for n in range(400)]
    one, two = (shell(f"coco-parse --inner chain --into g --jobs {jobs}", records).stdout for jobs in (1, 2))
    assert one == two
    edges = json.loads(one.split("\n")[0])["g"]["edges"]
    assert edges == [[0, 1, "inner"], [1, 2, "inner"], [0, 3, "inter"]]


def test_a_missing_pipeline_is_wrong_usage(shell):
    finished = shell("coco-parse --ner no_such_pipeline", [{"text": TEXT}], status=2)
    assert finished.stdout == ""
    assert "spacy download no_such_pipeline" in " ".join(finished.stderr.split())
