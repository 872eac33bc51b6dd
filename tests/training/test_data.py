"""Edited and mixed texts as training data, and the weights of the texts."""

import numpy as np
import pytest

from coco.stream.faults import Tally
from coco.stream.source import Source
from coco.text.normalise import normalise
from coco.training.data import Example, TrainingData, read_examples
from coco.training.settings import Settings
from coco.training.weights import text_weights


@pytest.fixture
def examples_of(tmp_path, write_jsonl):
    def read(records, **options):
        source, tally = Source((write_jsonl(tmp_path / "in.jsonl", records),)), Tally(silent=True)
        return list(read_examples(source, Settings(**options), tally)), tally.bad

    return read


@pytest.mark.parametrize(("target", "machine"), [("label", "machine"), ("generator", "gpt")])
def test_a_touched_up_text_is_human_and_a_rewritten_one_is_not(examples_of, target, machine):
    changes = [0, 0.15, 0.16, 0.49, "0.5", 1]
    records = [
        {"text": f"By {each}.", "label": "Polished", "generator": "gpt", "word_change": each} for each in changes
    ]
    found, _ = examples_of(records, target=target)
    expected = {"By 0.": "human", "By 0.15.": "human", "By 0.5.": machine, "By 1.": machine}
    assert {each.text.text: each.label for each in found} == expected


def test_a_mixed_texts_spans_follow_normalising_and_its_long_stretches_count_as_texts(examples_of):
    opening, middle = "**Mine**  " * 45, "Beep " * 45
    spans = [[len(opening), len(opening + middle)]]
    record = {"text": f"{opening}{middle}Mine again.", "label": "mixed", "machine_spans": spans}
    (whole, human, machine), _ = examples_of([record])
    [(start, end)] = whole.machine_spans
    assert whole.text.text[start:end] == middle
    assert [(each.label, set(each.text.text.split())) for each in (human, machine)] == [
        ("human", {"Mine"}),
        ("machine", {"Beep"}),
    ]


@pytest.mark.parametrize("spans", [[[3, 99]], [[4, 2]], [[0, 3], [2, 5]], [3], "all", [[0.5, 2]]])
def test_wrong_spans_make_a_bad_record(examples_of, spans):
    assert examples_of([{"text": "Some text.", "label": "mixed", "machine_spans": spans}]) == ([], 1)


def test_mining_favours_the_human_source_that_reads_like_a_machine(make_texts, tmp_path):
    records = make_texts(240, 0)
    examples = [
        Example(normalise(r["text"]), r["label"], r["id"], "", "", None, str(n % 7)) for n, r in enumerate(records)
    ]
    examples += [
        Example(normalise(r["text"]), "human", r["id"], "", "", None, "formal") for r in make_texts(6, 1, ["alpha"])
    ]
    weights = text_weights(TrainingData(["human", "machine"], examples, [], []), Settings(mine=0.5), tmp_path)
    assert weights[-6:].min() > 3 * np.median(weights[:240:2])
    assert weights[1:240:2].sum() == pytest.approx(0.5)
