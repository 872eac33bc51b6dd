"""The converted encoder against the one that transformers runs."""

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM

from coco.errors import UsageError
from coco.runtime.engine import Engine
from coco.runtime.int8 import quantised
from coco.runtime.weights import Weights
from coco.store.encoders import MODEL_TYPES

SHAPE = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
IDS, SAMPLE = np.random.default_rng(0).integers(3, 50, (2, 40))


def saved(kind, folder, dtype=torch.float32, **more):
    """Norms and biases are random too, and the names have the prefix of a model with a head."""
    wide = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
    torch.manual_seed(0)
    model = AutoModelForMaskedLM.from_config(AutoConfig.for_model(kind, **SHAPE, **wide, **more))
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.to(dtype).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("kind", "dtype"), [*((kind, torch.float32) for kind in MODEL_TYPES), ("roberta", torch.float16)]
)
def test_each_family_gives_the_states_that_transformers_gives(kind, dtype, tmp_path):
    weights = Weights(saved(kind, tmp_path, dtype), 2, {})
    with torch.no_grad():
        original = AutoModel.from_pretrained(tmp_path, num_hidden_layers=2, dtype=torch.float32)
        expected = original(torch.tensor(IDS[None])).last_hidden_state[0].numpy()
    assert weights.are_supported
    assert Engine(weights, tmp_path, "fp32", SAMPLE)(IDS) == pytest.approx(expected, abs=2e-5)
    assert 1e-4 < (Engine(weights, tmp_path, "int8", SAMPLE)(IDS) - expected).std() < 0.02


@pytest.mark.parametrize("rare", [{"hidden_act": "relu"}, {"is_decoder": True}, {"dtype": torch.bfloat16}])
def test_a_variant_that_the_graph_would_get_wrong_is_declined(rare, tmp_path):
    assert not Weights(saved("bert", tmp_path, **rare), 2, {}).are_supported


@pytest.mark.parametrize("width", [64, 65])
def test_neighbouring_products_fit_in_16_bits(width):
    """So processors with and without VNNI give the same sums, whatever the inputs."""
    weight = np.random.default_rng(0).normal(size=(2000, width)).astype(np.float32)
    levels, scales = quantised(weight)
    assert np.abs(levels.T * scales[:, None] - weight).max() <= 0.501 * scales.max()
    for sign in (1, -1):
        most = np.add.reduceat(255 * np.maximum(sign * levels.astype(int), 0), np.arange(0, width, 2))
        assert 30_000 < most.max() < 2**15


def test_a_damaged_conversion_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("COCO_CACHE", str(tmp_path / "cache"))
    weights = Weights(saved("bert", tmp_path), 1, {})
    Engine(weights, "same", "fp32", SAMPLE)
    [constants] = tmp_path.rglob("constants.bin")
    constants.write_bytes(b"")
    with pytest.raises(UsageError, match=f"Delete {constants.parent}"):
        Engine(weights, "same", "fp32", SAMPLE)
