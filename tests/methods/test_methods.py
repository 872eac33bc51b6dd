"""Every method is trained, saved, loaded and scored, and the newer ones are checked against plain calculations."""

import gzip
import json
import shutil
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import coco
from coco.errors import UsageError
from coco.methods import METHODS, classifiers
from coco.methods.encoders import load_on_torch
from coco.network.processor import run_batched
from coco.reading.protocol import Placement
from coco.reading.shapes import Shape
from coco.reading.texts import Preparer
from coco.scoring.explanation import Explainer
from coco.store.folder import RECOGNISER, ModelFolder, carried, within
from coco.text.normalise import normalise
from coco.text.vocabulary import Vocabulary
from coco.training.settings import Settings
from coco.training.word_vectors import read_vectors

GENERATORS = ("human", "alpha", "beta")
# One process trains them all, since starting takes longer than training.
TRAINER = """
import json, sys
from coco_cli.train import main
for arguments in json.load(sys.stdin):
    assert main(arguments.split(), standalone_mode=False) == 0, arguments
"""


@pytest.fixture(scope="module")
def parts(tmp_path_factory, small_encoder, make_texts):
    """Tiny real models of each architecture. The language models have learnt to write like the machine `alpha`."""
    import spacy
    import transformers as hf

    folder, tokenizer = tmp_path_factory.mktemp("parts"), hf.AutoTokenizer.from_pretrained(small_encoder)
    texts = [each["text"] for each in make_texts(16, 7, ["alpha"])]
    tokenizer = tokenizer.train_new_from_iterator([each["text"] for each in make_texts(30, 7, GENERATORS)], 450)
    tokenizer.add_tokens([f"<extra_id_{number}>" for number in range(100)])
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)[1:48]] for text in texts])
    size, ends = len(tokenizer), {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    torch.manual_seed(0)
    models = {"xlnet": hf.XLNetModel(hf.XLNetConfig(vocab_size=size, d_model=32, n_layer=2, n_head=2, d_inner=32))}
    t5 = hf.T5Config(vocab_size=size, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0)
    models["t5"] = hf.T5ForConditionalGeneration(t5)
    for name in ("gpt", "other-gpt"):
        model = models[name] = hf.GPT2LMHeadModel(
            hf.GPT2Config(vocab_size=size, n_positions=48, n_embd=32, n_layer=2, n_head=2, **ends)
        )
        optimiser = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(40):
            model(ids, labels=ids).loss.backward()
            optimiser.step()
            optimiser.zero_grad()
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    tagger = spacy.blank("en")
    rules = tagger.add_pipe("attribute_ruler")
    for length in range(1, 12):
        rules.add([[{"LENGTH": length}]], {"TAG": f"L{length}"})
    tagger.to_disk(folder / "tagger")
    places = spacy.blank("en")
    places.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": name} for name in ("Paris", "Kenya")])
    places.to_disk(folder / "places")
    return folder


@pytest.fixture(scope="module")
def models(shell, tmp_path_factory, parts, small_encoder, make_texts, write_jsonl):
    """A model of each method that names three generators, and plain ones on GPT-2 and XLNet."""
    place = tmp_path_factory.mktemp("methods")
    shutil.copytree(parts, place / "parts")
    for seed, (name, count) in enumerate({"train": 60, "valid": 9}.items()):
        write_jsonl(place / f"{name}.jsonl", make_texts(count, seed, GENERATORS, (3, 4)))
    loop = "--precision fp32 --batch-size 12 --max-tokens 48 --min-tokens 48 --epochs 8 --patience 8"
    encoder = f"{loop} --frozen-layers 0 --learning-rate 0.005 --head-learning-rate 0.01"
    runs = {f"plain-{name}": f"--method plain {encoder} --encoder parts/{name}" for name in ("gpt", "xlnet")}
    for name, entry in METHODS.items():
        options = f"{encoder} --encoder {small_encoder}" if "encoder" in entry.options else ""
        if entry.in_loop and not options:
            options = loop + " --tagger parts/tagger" * ("tagger" in entry.options)
        if "llm" in entry.options:
            second = {"binoculars": "--llm parts/other-gpt", "detectgpt": "--llm parts/t5 --perturbations 2"}
            options = f"--precision fp32 --llm parts/gpt {second.get(name, '')}"
        runs[name] = f"--method {name} {options}"
    runs["coco-coherence"] += f" --ner {place}/parts/places"
    common = "train.jsonl --valid valid.jsonl --target generator"
    (place / "trainer.py").write_text(TRAINER)
    arguments = json.dumps([f"{common} {options} -o {name}" for name, options in runs.items()])
    trained = shell(f"{sys.executable} trainer.py", arguments, cwd=place, env={"OMP_NUM_THREADS": "1"}, timeout=800)
    assert "no use for" not in trained.stderr
    shutil.rmtree(place / "parts")  # whatever came from a folder must have travelled with the model
    return place


def test_an_encoder_that_reads_forwards_is_summed_up_by_its_last_token(parts, small_encoder):
    def pooling(encoder):
        settings = Settings(encoder=str(encoder), pooling="first").with_preset(on_cpu=True)
        return Shape.of_settings(settings, 2).pooling

    assert (pooling(parts / "gpt"), pooling(small_encoder)) == ("last", "first")


@pytest.mark.parametrize("name", [*METHODS, "plain-gpt", "plain-xlnet"])
def test_a_method_learns_and_serves_every_kind_of_scoring(models, make_texts, name):
    model = coco.load(models / name, precision="fp32")
    records = make_texts(18, 5, GENERATORS, (3, 4))
    texts = [each["text"] for each in records]
    predictions, attributions = model.predict(texts), model.attribute(texts, closed=True)
    human, alpha = (np.array([each["score"] for each in predictions[start::3]]) for start in (0, 1))
    # A tiny untrained T5 fills no gaps, so DetectGPT has nothing to go by here. It has a test of its own.
    if name != "detectgpt":
        assert (human[:, None] < alpha).mean() > 0.8
        human, alpha = (np.array([each["scores"]["human"] for each in attributions[start::3]]) for start in (0, 1))
        assert (human[:, None] > alpha).mean() > 0.7
    assert all(each["scores"][each["generator"]] == max(each["scores"].values()) for each in attributions)
    assert model.predict(texts[4:5]) == [predictions[4] | {"score": pytest.approx(predictions[4]["score"])}]
    assert model.compare(*texts[:2]) == model.compare(*texts[1::-1])
    assert all(0 < each["score"] < 1 for each in model.predict(["Hi", "?", "😀 " * 20], spans=True))
    assert {file.suffix for file in (models / name).iterdir()} <= {".json", ".safetensors", ".npy", ""}

    explain = Explainer(model, 64, 0)
    found = [explain(scored) for scored in model.score([normalise(text) for text in texts[:2]])]
    if name in ("bayes", "tree", "svm", "forest", "lda", "detectgpt"):
        assert [(each["method"], each["tokens"]) for each in found] == [("none", [])] * 2 and found[0]["reason"]
        return
    totals = [sum(token["attribution"] for token in each["tokens"]) for each in found]
    # The blank text keeps its graph, so with nothing else to go by each text has another baseline.
    if name != "coco-graph":
        assert np.sign(totals[1] - totals[0]) == np.sign(found[1]["log_odds"] - found[0]["log_odds"])
    for each in found:
        assert abs(each["convergence_error"]) <= 0.1 * sum(abs(token["attribution"]) for token in each["tokens"])


@pytest.mark.parametrize("name", [name for name, entry in METHODS.items() if entry.in_loop] + ["plain-gpt"])
def test_padding_changes_no_result(models, make_texts, name):
    """A GPU scores windows of different lengths together, and on torch."""
    model = coco.load(models / name, precision="fp32")
    texts = ["Paris.", *(each["text"] for each in make_texts(3, 1, GENERATORS, (1, 5)))]
    windows = [model.prepare(normalise(text)).split(48)[0] for text in texts]
    method = load_on_torch(model.folder, Placement("cpu", "fp32")) if "encoder" in model.folder.saved else model.method
    together = run_batched(method.network, method.collate, windows, torch.device("cpu"), 10_000)
    for ours, torchs in zip(model.method.logits(windows)[:2], together[:2], strict=True):
        np.testing.assert_allclose(ours, torchs, atol=1e-3)


def test_each_ablation_has_the_parts_of_table_2(models):
    def parts_of(name):
        weights = load_file(models / name / "weights.safetensors")
        return {key.split(".")[2] for key in weights if key.startswith("encoder.coherence.")}

    assert parts_of("plain") == parts_of("ce-scl") == set()
    assert parts_of("coco-sentence-nodes") == {"gcn"}
    assert parts_of("coco-coherence") == {"gcn", "sentences"}
    assert parts_of("coco-lstm") == parts_of("coco-scl") == {"gcn", "sentences", "document"}
    # They start alike and see the same crops, so only their losses can set them apart.
    for alike in (("coco", "coco-scl", "coco-lstm"), ("plain", "ce-scl")):
        assert len({(models / name / "weights.safetensors").read_bytes() for name in alike}) == len(alike)


def test_few_texts_get_a_centred_loss_and_fresh_keys(models):
    settings = ModelFolder.open(models / "coco").training
    assert [settings[name] for name in ("centre", "keys_per_step", "bank_size", "momentum")] == [True, 4, 32, 0.5]


def test_a_recogniser_from_a_folder_travels_with_the_model(models, tmp_path):
    copy = ModelFolder.open(models / "coco-coherence").copy_to(tmp_path / "copy")
    whole = coco.load(copy.path).prepare(normalise("We met Alice in Paris."))
    assert [mention.entity for mention in whole.mentions] == ["paris"]
    assert str(models) not in (copy.path / "coco.json").read_text()
    saved = carried(f"hf:{copy.path}", tmp_path / "other", RECOGNISER)
    assert within(saved, tmp_path / "other", RECOGNISER) == f"hf:{tmp_path}/other/{RECOGNISER}"


def test_sentences_that_share_an_entity_are_joined(models):
    model = coco.load(models / "coco-sentence-nodes")
    batch = model.method.collate([model.prepare(normalise("We met Alice. It rained. Then Alice left for Paris."))])
    assert batch.adjacency[0].sum(axis=0).tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert batch.node_tokens[0].sum(axis=0).tolist() == [0, *[1] * (batch.tokens.shape[1] - 2), 0]


def test_the_likelihood_features_are_those_of_their_papers(models, parts):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    text = "The old road and the vibrant house were odd when Kenya wrote to Zoe."
    loaded = {name: coco.load(models / name, precision="fp32") for name in ("gltr", "fast-detectgpt", "binoculars")}
    window = loaded["gltr"].prepare(normalise(text))
    found = {name: model.method.measure([window])[0] for name, model in loaded.items()}
    ids = torch.tensor([AutoTokenizer.from_pretrained(parts / "gpt").bos_token_id, *window.ids.tolist()])
    with torch.no_grad():
        own, other = (
            torch.distributions.Categorical(logits=AutoModelForCausalLM.from_pretrained(path)(ids[None]).logits[0, :-1])
            for path in (parts / "gpt", parts / "other-gpt")
        )
    ranks = [row.argsort(descending=True).tolist().index(token) for row, token in zip(own.logits, ids[1:], strict=True)]
    assert found["gltr"] == pytest.approx(np.histogram(ranks, [0, 10, 100, 1000, 10**6])[0] / len(ranks))
    perplexity, cross = -own.log_prob(ids[1:]).mean(), -(other.probs * own.logits).sum(dim=1).mean()
    assert found["binoculars"] + 1 == pytest.approx([float(perplexity / cross)], rel=1e-4)
    torch.manual_seed(0)
    samples = own.log_prob(own.sample((20_000,))).sum(dim=1)
    curvature = (own.log_prob(ids[1:]).sum() - samples.mean()) / samples.std()
    assert found["fast-detectgpt"] == pytest.approx([float(curvature)], rel=0.05)


def test_likelihoods_are_in_fp32_unless_less_is_asked_for(models):
    def features(precision):
        model = coco.load(models / "binoculars", precision=precision)
        return model.method.measure([model.prepare(normalise("The old road and the vibrant house were odd."))]).tolist()

    assert features("auto") == features("fp32") != features("bf16")


def test_detectgpt_rewords_a_little_and_finds_its_own_models_text():
    from coco.methods.likelihood import T5, TOP_K, DetectGpt
    from coco.store.hub import Pinned

    llms = [Pinned.of_name(name) for name in ("gpt2", T5)]
    saved = {"llms": llms, "window_tokens": 128, "perturbations": 4, "top_k": TOP_K}
    method = DetectGpt(classifiers.LOGISTIC, saved, {}, Placement())
    opening = torch.tensor([method.tokenise("The city council").ids.tolist()])
    written = method._scorer.model.generate(opening, max_new_tokens=40, do_sample=False, no_repeat_ngram_size=2)
    text = " ".join(method._scorer.tokeniser.pretrained.decode(written[0]).split())
    copies = method._infiller.reworded(text, 4)
    assert copies == method._infiller.reworded(text, 4) and len({text, *copies}) == 5
    assert all(len(set(copy.split()) & set(text.split())) > 0.7 * len(set(text.split())) for copy in copies)
    shuffled = " ".join(np.random.default_rng(0).permutation(text.split()))
    own, jumbled = method.measure([Preparer(method)(normalise(each)) for each in (text, shuffled)])
    assert own[0] > max(0.1, jumbled[0])

    def fills(infiller):
        masked = ["We saw <extra_id_0> there."] * 8
        return {each.get(0) for each in infiller._fills(masked, 2, np.random.default_rng(0))}

    assert len(fills(method._infiller)) > 1
    method._infiller._top_k = 1
    assert len(fills(method._infiller)) == 1


def test_stored_classifiers_answer_as_scikit_learn_does():
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.naive_bayes import GaussianNB
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    random, labels = np.random.default_rng(0), np.arange(90) % 3
    features = (random.normal(size=(90, 4)) + labels[:, None]) * [1, 10, 100, 0.1]
    rows, scaled = classifiers.Rows(features, labels, np.ones(90)), StandardScaler().fit_transform(features)

    def logits(classifier):
        return classifier.outputs(next(classifier.candidates(rows, 0)), features).logits

    expected = LogisticRegression().fit(scaled, labels).decision_function(scaled)
    np.testing.assert_allclose(logits(classifiers.LOGISTIC), expected, atol=1e-6)
    expected = GaussianNB(var_smoothing=1e-3).fit(scaled, labels).predict_log_proba(scaled)
    np.testing.assert_allclose(np.sinh(logits(classifiers.BAYES)), expected, atol=1e-6)
    expected = OneVsRestClassifier(SVC(gamma="auto")).fit(scaled, labels).decision_function(scaled)
    np.testing.assert_allclose(logits(classifiers.KERNEL) / classifiers.LOG_ODDS_PER_MARGIN, expected, atol=0.01)


GLOVE = "the 1 0 0\n. . . 9 9 9\nRoad 0 2 0\nroad 5 5 5\nzebra 0 0 3\n"


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        GLOVE.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        f"5 3\n{GLOVE}".encode(),
        gzip.compress(GLOVE.encode(), mtime=0),
    ],
)
def test_word_vectors_are_read_as_they_are_published(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    assert read_vectors(tmp_path / "vectors", Vocabulary(["the", "road", "."])) == {2: [1, 0, 0], 3: [0, 2, 0]}


@pytest.mark.parametrize(
    ("content", "message"), [("a 1 2\nthe 1\n", ":2:"), ("the 1 nan\n", "finite"), ("zebra 1 2\n", "no word")]
)
def test_unusable_word_vectors_are_refused(tmp_path, content, message):
    (tmp_path / "vectors").write_text(content)
    with pytest.raises(UsageError, match=message):
        read_vectors(tmp_path / "vectors", Vocabulary(["the"]))


def test_training_starts_from_the_given_vectors(shell, models, tmp_path):
    (tmp_path / "glove.txt").write_text(GLOVE)
    options = f"--method embedding --vectors {tmp_path}/glove.txt --epochs 1 --learning-rate 1e-9"
    shell(f"coco-train train.jsonl {options} -o {tmp_path}/model", cwd=models)
    method = coco.load(tmp_path / "model").method
    the, road = method.network.encoder.text.weight[method.tokenise("the road").ids.tolist()].tolist()
    assert road == pytest.approx([0, 2 * the[0], 0], abs=1e-5) and the[0] > 0.01


def test_the_methods_are_listed_and_idle_options_are_named(shell, models, tmp_path):
    listed = shell("coco-train --list-methods").records
    assert [each["method"] for each in listed] == list(METHODS)
    usage = shell("coco-train --help").stdout
    assert all(flag in usage for each in listed for flag in each["options"])
    idle = shell(f"coco-train train.jsonl --method tree --llm gpt2 --tau 1 -o {tmp_path}/model", cwd=models)
    assert "no use for: llm, tau" in idle.stderr
