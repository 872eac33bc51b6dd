"""Loading a model on a CPU, against the same model on torch. Every ablation is compared in `tests/methods`."""

import shutil
from dataclasses import asdict

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.numpy import load_file, save_file

import coco
from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.methods.encoders import VARIANTS, load_on_torch
from coco.network.assembly import assemble
from coco.network.batch import Batch
from coco.network.scorer import NetworkScorer
from coco.reading.protocol import Placement
from coco.reading.shapes import EncoderSpec, Shape
from coco.runtime.scorer import ConvertedScorer
from coco.store.folder import WEIGHTS, ModelFolder

TEXT = "The old road was odd when Alice wrote to Paris. It rained."
CLASSES = ["human", "machine"]


def untrained(path, encoder, frozen_layers=1, lora_rank=2, seed=0):
    """A `plain` model with token logits, in which everything that training would change is random."""
    spec = EncoderSpec(str(encoder), None, 2, frozen_layers, lora_rank, False)
    shape = Shape(spec, GraphSettings(), "mean", 64, [0, 1, 1], token_logits=True)
    torch.manual_seed(seed)
    network = assemble(shape, VARIANTS["plain"], CLASSES).network
    for weight in network.trained_state().values():
        weight += 0.1 * torch.randn_like(weight)
    path.mkdir(exist_ok=True)
    network.save(path / WEIGHTS)
    ModelFolder(path, "model", "plain", CLASSES, asdict(shape), {}).write()
    return path


def window_of(model):
    return model.prepare(model.folder.normalise(TEXT))


@pytest.mark.parametrize(("frozen_layers", "lora_rank"), [(1, 2), (1, 0), (0, 0)])
def test_what_was_trained_is_laid_over_the_encoder(tmp_path, small_encoder, frozen_layers, lora_rank):
    model = coco.load(untrained(tmp_path, small_encoder, frozen_layers, lora_rank), device="cpu", precision="fp32")
    found = model.method.logits([window_of(model)])
    original = load_on_torch(model.folder, Placement("cpu", "fp32"))
    expected = original.network(Batch.of(original.collate([window_of(model)])))
    np.testing.assert_allclose(found.logits, expected.logits, atol=1e-4)
    np.testing.assert_allclose(found.token_logits, expected.token_logits[:, 1:-1], atol=1e-4)


def test_each_precision_gets_its_arithmetic_and_new_weights_a_new_conversion(tmp_path, small_encoder):
    def method(precision):
        return coco.load(tmp_path, device="cpu", precision=precision).method

    ids = np.arange(4, 20)
    untrained(tmp_path, small_encoder)
    auto, int8, fp32 = (method(precision).engine(ids) for precision in ("auto", "int8", "fp32"))
    assert np.array_equal(auto, int8) and 0 < np.abs(int8 - fp32).max() < 0.05
    assert isinstance(method("bf16"), NetworkScorer)
    untrained(tmp_path, small_encoder, seed=1)
    assert np.abs(method("int8").engine(ids) - int8).max() > 0.05


@pytest.mark.parametrize("lost", ["lora_", "token_classifier.bias", "centre"])
def test_weights_that_do_not_fit_are_refused(tmp_path, small_encoder, lost):
    weights = load_file(untrained(tmp_path, small_encoder) / WEIGHTS)
    save_file({name: each for name, each in weights.items() if lost not in name}, tmp_path / WEIGHTS)
    with pytest.raises(UsageError, match="damaged"):
        coco.load(tmp_path, device="cpu")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_an_encoder_that_was_cut_short_is_refused(tmp_path, small_encoder, name):
    encoder = shutil.copytree(small_encoder, tmp_path / "encoder")
    untrained(tmp_path, encoder)
    content = (encoder / name).read_bytes()
    (encoder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(UsageError, match="damaged"):
        coco.load(tmp_path, device="cpu")


@pytest.mark.parametrize(
    ("kind", "scorer"), [("bert", ConvertedScorer), ("distilbert", ConvertedScorer), ("electra", NetworkScorer)]
)
def test_a_ready_made_classifier_gives_its_own_logits_converted_or_not(tmp_path, small_encoder, kind, scorer):
    torch.manual_seed(0)
    sizes = {"vocab_size": 600, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = hf.AutoConfig.for_model(kind, **sizes, initializer_range=0.2)
    theirs = hf.AutoModelForSequenceClassification.from_config(config).eval()
    theirs.save_pretrained(tmp_path)
    hf.AutoTokenizer.from_pretrained(small_encoder).save_pretrained(tmp_path)
    model = coco.load(f"hf:{tmp_path}", device="cpu", human_class="LABEL_0")
    assert isinstance(model.method, scorer)
    expected = theirs(torch.tensor(model.method.collate([window_of(model)]).tokens)).logits.detach()
    np.testing.assert_allclose(model.method.logits([window_of(model)]).logits, expected, atol=1e-4)
