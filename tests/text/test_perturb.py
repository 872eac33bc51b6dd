import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coco.errors import UsageError
from coco.text.normalise import normalise
from coco.text.perturb import EDITS, perturb, vocabulary

TEXT = (
    "The mayor of Leeds said on 12 May that a bridge would open in 2031. Nobody believed the news. "
    'Mr. Okafor called it "an old promise". Work begins soon.\n\nThe council has 40 weeks to find a builder for it.'
)


@pytest.mark.parametrize(("op", "words"), [("delete", 85), ("repeat", 115), ("insert", 115), ("replace", 100)])
def test_the_papers_edits_touch_the_given_share_of_words(op, words):
    original = [f"w{number}" for number in range(100)]
    edited = perturb(" ".join(original), op, 0.15, 0).split()
    assert len(edited) == words
    survivors = [word for word in dict.fromkeys(edited) if word in original]
    assert survivors == [word for word in original if word in survivors]
    assert len(survivors) == (85 if op in ("delete", "replace") else 100)
    assert set(edited) - set(original) <= set(vocabulary())


@pytest.mark.parametrize(
    ("op", "text", "expected"),
    [
        ("articles", "The cat saw a theory.\n\nAn end, then the\nother.", "cat saw theory.\n\nend, then\nother."),
        ("case", "The mayor's 3rd plan", "the Mayor's 3rd Plan"),
        ("paragraphs", 'Mr. Li came. He said "Go." We went.', 'Mr. Li came.\n\nHe said "Go."\n\nWe went.'),
        ("repeat", "one\ntwo", "one one\ntwo two"),
        ("delete", " one two\n", " one\n"),
    ],
)
def test_edits_at_full_rate(op, text, expected):
    assert perturb(text, op, 1, 0) == expected


def test_numbers_change_and_keep_their_shape():
    for seed in range(30):
        edited = perturb(TEXT, "numbers", 1, seed)
        assert re.sub(r"\d", "0", edited) == re.sub(r"\d", "0", TEXT)
        for old, new in zip(re.findall(r"\d+", TEXT), re.findall(r"\d+", edited), strict=True):
            assert old != new and new[0] != "0"


def test_a_misspelling_changes_each_long_word_by_a_slip():
    for old, new in zip(TEXT.split(), perturb(TEXT, "misspell", 1, 0).split(), strict=True):
        assert (old != new) == bool(re.search("[A-Za-z]{4}", old))
        assert old[0] == new[0] and abs(len(old) - len(new)) <= 1


@pytest.mark.parametrize("op", ["lookalike", "zero-width", "whitespace"])
@pytest.mark.parametrize("rate", [0.15, 0.5])
def test_normalising_undoes_the_edits_that_a_reader_cannot_see(op, rate):
    assert normalise(perturb(TEXT, op, rate, 0)).text == normalise(TEXT).text


@pytest.mark.parametrize("op", EDITS)
def test_the_seed_decides(op):
    edited = {perturb(TEXT, op, 0.15, seed) for seed in range(8)}
    assert len(edited) > 1 and TEXT not in edited
    assert perturb(TEXT, op, 0.15, 3) in edited


@settings(max_examples=60)
@given(st.text(st.sampled_from("the A.\n 09é你\ud800")) | st.text(), st.floats(0, 1))
def test_no_text_is_emptied_and_rate_zero_changes_nothing(text, rate):
    for op in EDITS:
        assert bool(perturb(text, op, rate, 0).strip()) == bool(text.strip())
        assert perturb(text, op, 0, 0) == text


def test_an_unknown_edit_is_named():
    with pytest.raises(UsageError, match="no edit called 'shuffle'"):
        perturb(TEXT, "shuffle", 0.1, 0)


def test_all_writes_the_unedited_text_and_each_edit_in_one_group(shell):
    record = {"id": 7, "article": TEXT, "label": "machine", "graph": {}, "prediction": {}, "note": [1]}
    copies = shell("coco-perturb --op all", [record]).records
    assert [copy["attack"] for copy in copies] == ["none", *EDITS]
    assert copies[0] == {**record, "attack": "none", "group": copies[0]["group"]}
    for copy in copies[1:]:
        assert copy == {
            "id": 7,
            "article": perturb(TEXT, copy["attack"], 0.15, 0),
            "label": "machine",
            "note": [1],
            "group": copies[0]["group"],
            "attack": copy["attack"],
            "perturbation": {"rate": 0.15, "seed": 0},
        }


def test_a_result_depends_on_neither_neighbours_nor_workers(shell):
    records = [{"text": f"{TEXT} {number}"} for number in range(70)]
    together = shell("coco-perturb --op replace --jobs 2", records).records
    assert shell("coco-perturb --op replace", records[50:51]).records == together[50:51]


def test_edits_in_a_row_are_all_named_and_a_nested_text_is_edited_apart(shell):
    edit = "coco-perturb --text-field page.body --rate 1"
    copies = shell(f"{edit} --op repeat | {edit} --op case --op none", [{"page": {"body": "go"}}]).records
    assert [(copy["attack"], copy["page"]["body"]) for copy in copies] == [
        ("repeat+case", "Go Go"),
        ("repeat", "go go"),
    ]


def test_results_saved_as_columns_are_stale_too(shell):
    saved = "text,prediction.label,stats.words,predictions\none two three,human,3,kept\n"
    [edited] = shell("coco-perturb --op delete --input-format csv", saved).records
    assert list(edited) == ["text", "predictions", "group", "attack", "perturbation"]


def test_a_bad_record_comes_out_once(shell):
    records = shell("coco-perturb --op all", [{"text": TEXT}, {"text": 5}], status=1).records
    assert len(records) == len(EDITS) + 2
    assert "not a string" in records[-1]["coco_error"]["message"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Missing option '--op'"),
        ("--op case --rate 15", "not in the range"),
        ("--op case --rate nan", "not a finite number"),
        ("--op paraphrase", "takes one --llm"),
        ("--op case --llm gpt2", "the other edits take none"),
    ],
)
def test_wrong_usage(shell, options, cause):
    assert cause in shell(f"coco-perturb {options}", [{"text": TEXT}], status=2).stderr
