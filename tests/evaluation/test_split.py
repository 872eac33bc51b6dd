"""coco-split, from a corpus to its folder."""

import json
from collections import Counter

import pytest

from coco.errors import UsageError
from coco.evaluation.partition import PARTS, SplitSettings, split_corpus
from coco.stream.faults import Tally
from coco.stream.source import Source


def corpus(prompts=50, generators=("human", "gpt2")):
    return [
        {
            "id": f"{generator}-{prompt}",
            "text": f"Story {prompt} by {generator}" + " goes on" * (prompt % 7),
            "label": "human" if generator == "human" else "machine",
            "generator": generator,
            "group": prompt,
        }
        for prompt in range(prompts)
        for generator in generators
    ]


def written(folder):
    return {file.stem: [json.loads(line) for line in file.read_text().splitlines()] for file in folder.iterdir()}


@pytest.fixture
def split(tmp_path, write_jsonl):
    def run(records, **settings):
        source = Source((write_jsonl(tmp_path / "corpus.jsonl", records),))
        report = split_corpus(source, tmp_path / "data", SplitSettings(**settings), Tally(), overwrite=True)
        return report, written(tmp_path / "data")

    return run


def test_a_corpus_is_divided_by_group_with_its_records_unchanged_and_in_order(shell, tmp_path):
    records = corpus()
    result = shell("coco-split -o data/", records, cwd=tmp_path)
    parts = written(tmp_path / "data")
    assert {name: len(part) for name, part in parts.items()} == {"train": 70, "valid": 10, "test": 20}
    for part in parts.values():
        assert part == [record for record in records if record["group"] in {other["group"] for other in part}]
    (report,) = result.records
    generators = {"gpt2": 5, "human": 5}
    assert report["parts"]["valid"] == {"texts": 10, "groups": 5, "human": 5, "machine": 5, "generators": generators}
    assert report["shortcuts"] == dict.fromkeys(["length", "newlines", "markdown", "quote_style"], 0.5)
    assert not result.stderr

    assert "--overwrite" in shell("coco-split -o data/ --seed 1", records, cwd=tmp_path, status=2).stderr
    assert "both an input" in shell("coco-split data/train.jsonl -o data --overwrite", cwd=tmp_path, status=2).stderr
    assert written(tmp_path / "data") == parts


def test_bad_records_are_kept_aside_and_shortcuts_are_named(shell, tmp_path):
    records = [{**r, "text": r["text"] + " and on" * 9 * (r["label"] == "machine")} for r in corpus()]
    lines = "".join(json.dumps(record) + "\n" for record in records) + '{"broken\n{"id": 7, "text": " "}\n'
    result = shell("coco-split -o data --format table", lines, cwd=tmp_path, status=1)
    broken, empty = written(tmp_path / "data")["errors"]
    assert broken["coco_error"]["raw"] == '{"broken'
    assert empty["id"] == 7 and "empty" in empty["coco_error"]["message"]
    assert "length alone separates the classes (AUROC 1.00; higher in machine texts)" in result.stderr
    assert ["texts", "70", "10", "20"] in [line.split() for line in result.stdout.splitlines()]


def test_disguised_copies_stay_with_their_originals(split):
    originals = [{"id": i, "text": f"A peace accord, number {i}.", "label": "human"} for i in range(30)]
    copies = [{**record, "text": record["text"].replace("peace", "**pеа\u200bce**")} for record in originals]
    report, parts = split(originals + copies)
    assert report["duplicates"] == 30
    assert all(set(Counter(record["id"] for record in part).values()) == {2} for part in parts.values())


def test_sampling_thins_only_train(split):
    _, whole = split(corpus())
    report, thinned = split(corpus(), sample=30, human_share=0.1)
    assert Counter(record["label"] for record in thinned["train"]) == {"human": 3, "machine": 27}
    assert (thinned["valid"], thinned["test"]) == (whole["valid"], whole["test"])
    assert report["left_out"] == {"not_sampled": 40}


def test_length_range_and_matching_account_for_every_record(split):
    records = corpus(70, ("human", "a", "b"))
    report, parts = split(records, min_words=6, max_words=14, match_lengths=True)
    kept = Counter((r["label"], len(r["text"].split())) for part in parts.values() for r in part)
    assert kept == {(label, words): 10 for label in ("human", "machine") for words in (6, 8, 10, 12, 14)}
    assert report["left_out"] == {"too_short": 30, "too_long": 30, "unmatched_length": 50}


def test_another_field_can_be_stratified(split):
    records = [{"text": f"Text {i}", "meta": {"genre": "poem" if i < 10 else "news"}} for i in range(100)]
    _, parts = split(records, stratify=("meta.genre",))
    assert [sum(record["meta"]["genre"] == "poem" for record in parts[name]) for name in PARTS] == [7, 1, 2]


def test_an_earlier_split_leaves_nothing_behind(split):
    split([*corpus(), {"text": ""}])
    _, parts = split([{**record, "split": "test"} for record in corpus()], shares=(8, 2, 0))
    assert {name: {r["split"] for r in part} for name, part in parts.items()} == {
        "train": {"train"},
        "valid": {"valid"},
    }


def test_pairs_stay_within_their_part(shell, tmp_path):
    records = corpus(60, ("human", "a", "b"))
    by_text = {record["text"]: record for record in records}
    shell("coco-split -o data --pairs --pair-ratio 1:8 --pair-count 90", records, cwd=tmp_path)
    seen = set()
    for pairs in written(tmp_path / "data").values():
        assert Counter(pair["same"] for pair in pairs) == {True: 10, False: 80}
        for pair in pairs:
            a, b = by_text[pair["text_a"]], by_text[pair["text_b"]]
            assert (pair["same"], pair["id_a"], pair["id_b"]) == (a["generator"] == b["generator"], a["id"], b["id"])
        groups = {by_text[pair[side]]["group"] for pair in pairs for side in ("text_a", "text_b")}
        assert not groups & seen
        seen |= groups
    assert len(seen) > 40


@pytest.mark.parametrize(
    ("records", "settings", "message"),
    [
        ([], {}, "no usable text"),
        ([{**record, "group": "one"} for record in corpus()], {}, "valid and test would be empty"),
        (corpus(), {"min_words": 500}, "4 to 16 words"),
        (corpus(), {"stratify": ("genre",)}, "--stratify genre"),
        (corpus(), {"sample": 500}, "more than the 70"),
        (corpus(generators=["human"]), {"match_lengths": True}, "0 machine"),
        (corpus(generators=["human"]), {"pairs": True}, "two generators"),
        ([{"text": "Hello.", "label": 1}], {}, "--human-label"),
    ],
)
def test_what_cannot_be_split_is_refused_before_anything_is_written(split, tmp_path, records, settings, message):
    with pytest.raises(UsageError, match=message):
        split(records, **settings)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    "options", ["--shares 8:2", "--shares 0:0:0", "--human-share 10", "--human-share nan", "--pair-ratio 1:8"]
)
def test_wrong_options_are_named(shell, tmp_path, options):
    assert options.split()[0] in shell(f"coco-split -o data {options}", cwd=tmp_path, status=2).stderr


def test_the_next_run_clears_what_a_killed_one_left(shell, split, tmp_path):
    killed = "import os, pathlib, coco_cli.split; pathlib.Path.replace = lambda *_: os._exit(9); coco_cli.split.main()"
    shell(f"python -c '{killed}' -o data/", corpus(), cwd=tmp_path, status=9)
    assert all(path.name.startswith(".") for path in (tmp_path / "data").iterdir())
    assert sorted(split(corpus(), shares=(1, 0, 1))[1]) == ["test", "train"]
