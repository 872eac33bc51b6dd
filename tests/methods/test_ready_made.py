"""-m hf:NAME, on tiny real classifiers."""

import json
import shutil

import pytest
import torch
import transformers as hf
from safetensors.torch import save_file

import coco
from coco.errors import UsageError
from coco.scoring.explanation import Explainer
from coco.store.ready_made import human_label, ready_made_classifier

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


def save_longformer(folder, ids, shape):
    """As MAGE's detector, whose labels are named by numbers. It gives the chance of its first output."""
    model = hf.LongformerForSequenceClassification(hf.LongformerConfig(attention_window=8, **shape)).eval()
    model.save_pretrained(folder)
    numbered = json.loads((folder / "config.json").read_text()) | {"id2label": {0: 0, 1: 1}, "label2id": {0: 0, 1: 1}}
    (folder / "config.json").write_text(json.dumps(numbered))
    return model(ids).logits.softmax(1)[0, 0]


def save_t5(folder, ids, shape):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "vocab_size": shape["vocab_size"]}
    config = hf.T5Config(**sizes, eos_token_id=int(ids[0, -1]), decoder_start_token_id=0)
    model = hf.T5ForSequenceClassification(config).eval()
    model.save_pretrained(folder)
    return model(ids).logits.softmax(1)[0, 0]


def save_desklibs(folder, ids, shape):
    config = hf.DebertaV2Config(architectures=["DesklibAIDetectionModel"], **shape)
    parts = torch.nn.ModuleDict({"model": hf.DebertaV2Model(config), "classifier": torch.nn.Linear(16, 1)}).eval()
    config.save_pretrained(folder)
    save_file(parts.state_dict(), folder / "model.safetensors", {"format": "pt"})
    return parts["classifier"](parts["model"](ids)[0].mean(1)).sigmoid()


@pytest.mark.parametrize(
    ("save", "human_class", "explained_by"),
    [
        (save_longformer, "1", "integrated-gradients"),
        (save_t5, "1", "none"),
        (save_desklibs, None, "integrated-gradients"),
    ],
)
def test_other_layouts_give_their_own_scores(tmp_path, small_encoder, save, human_class, explained_by):
    tokenizer = hf.AutoTokenizer.from_pretrained(small_encoder)
    tokenizer.save_pretrained(tmp_path)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    shape |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, "initializer_range": 0.5}
    torch.manual_seed(0)
    theirs = save(tmp_path, tokenizer(TEXT, return_tensors="pt").input_ids, shape).item()
    model = coco.load(f"hf:{tmp_path}", human_class=human_class)
    assert model.predict([TEXT])[0]["score"] == pytest.approx(theirs, abs=1e-3) != 1 - theirs
    [scored] = model.score([model.folder.normalise(TEXT)])
    explanation = Explainer(model, 8, 0)(scored)
    assert explanation["method"] == explained_by
    assert any(token["attribution"] for token in explanation["tokens"]) == (explained_by != "none")


@pytest.mark.parametrize("name", ["TrustSafeAI/RADAR-Vicuna-7B", "yaful/MAGE"])
def test_a_known_detector_with_unnamed_classes_cannot_be_reversed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    hf.RobertaConfig(architectures=["RobertaForSequenceClassification"]).save_pretrained(name)
    assert ready_made_classifier(name, None)[1] == ready_made_classifier(name, "LABEL_1")[1] == 1
    with pytest.raises(UsageError, match="class 1 of"):
        ready_made_classifier(name, "0")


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
