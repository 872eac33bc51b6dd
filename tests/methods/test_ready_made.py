"""-m hf:NAME, on tiny real classifiers."""

import shutil

import pytest
import torch
import transformers as hf

import coco
from coco.errors import UsageError
from coco.store.ready_made import human_label

TEXT = "**The** road\n\nwas “old”,  and Alice wrote to Paris."


def classifier(folder, encoder, labels):
    torch.manual_seed(0)
    config = hf.AutoConfig.from_pretrained(encoder, id2label=dict(enumerate(labels)), initializer_range=0.3)
    hf.RobertaForSequenceClassification(config).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize(
    ("labels", "given", "human"),
    [(["Fake", "Real"], None, "Real"), (["a", "b", "c"], "B", "b"), (["odds"], "1", "odds")],
)
def test_the_score_is_the_classifiers_own_on_the_text_as_it_came(tmp_path, small_encoder, labels, given, human):
    model = coco.load(classifier(tmp_path, small_encoder, labels), human_class=given)
    [theirs] = hf.pipeline("text-classification", str(tmp_path), top_k=None)([TEXT])
    [ours] = model.predict([TEXT], spans=True)
    assert ours["score"] == pytest.approx(1 - {each["label"]: each["score"] for each in theirs}[human], abs=1e-3)
    assert (ours["spans"][-1]["end"], ours["warnings"], ours["p_value"]) == (len(TEXT), ["short"], None)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["Human", "ChatGPT"], 0), (["AI-generated", "other"], 1), (["gpt", "claude", "human_written"], 2)],
)
def test_a_telling_name_decides_which_class_is_human(labels, expected):
    assert human_label("it", labels, None) == expected


@pytest.mark.parametrize(
    "labels", [["LABEL_0", "LABEL_1"], ["NEGATIVE", "POSITIVE"], ["not human", "x"], ["ai", "gpt"]]
)
def test_other_names_are_never_guessed_at(labels):
    with pytest.raises(UsageError, match="--human-class"):
        human_label("it", labels, None)


@pytest.mark.parametrize("human_class", [None, "0"])
def test_an_encoder_without_a_trained_head_is_refused(small_encoder, human_class):
    with pytest.raises(UsageError, match="not trained to classify"):
        coco.load(f"hf:{small_encoder}", human_class=human_class)


@pytest.mark.parametrize(
    ("name", "message"), [("", "is empty"), ("./none", "no such folder"), (coco.load("fast").folder.path, "as -m")]
)
def test_a_wrong_folder_is_not_taken_for_a_hub_name(name, message):
    with pytest.raises(UsageError, match=message):
        coco.load(f"hf:{name}")


def test_it_is_calibrated_into_a_folder_that_stands_alone(shell, tmp_path, small_encoder, make_texts):
    name, humans = classifier(tmp_path / "theirs", small_encoder, ["x", "y"]), make_texts(30, 0, ["human"])
    long = " ".join(each["text"] for each in humans)
    [before] = coco.load(name, human_class="y").predict([long])
    shell(f"coco-calibrate -m {name} --human-class y -o mine", humans, cwd=tmp_path)
    shutil.rmtree(tmp_path / "theirs")
    [after] = coco.load(tmp_path / "mine").predict([long])
    assert after["score"] == before["score"] and 0 < after["p_value"] <= 1
