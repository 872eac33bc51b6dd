"""What goes wrong on a GPU, brought about on a CPU."""

import numpy as np
import pytest
import torch
import transformers as hf

import coco
from coco.errors import CocoError, RecordError, UsageError
from coco.network.hardware import choose_device, choose_precision
from coco.network.processor import run_batched
from coco.training.devices import start_accelerator
from coco.training.settings import Settings

TEXTS = ["The road was old.", "Alice wrote to Paris on Monday.", "It rained.", "Then the ferry left the harbour, late."]


@pytest.fixture
def classifier(tmp_path, small_encoder):
    """Saves a tiny classifier, once `change` has had its way with it."""

    def save(change=lambda model, tokenizer: None):
        torch.manual_seed(0)
        config = hf.AutoConfig.from_pretrained(small_encoder, id2label={0: "human", 1: "ai"}, initializer_range=0.3)
        parts = hf.RobertaForSequenceClassification(config), hf.AutoTokenizer.from_pretrained(small_encoder)
        change(*parts)
        for part in parts:
            part.save_pretrained(tmp_path)
        return f"hf:{tmp_path}"

    return save


def with_comma_at(value):
    def change(model, tokenizer):
        model.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids(","), 0] = value

    return change


def test_a_text_that_overflows_fp16_is_scored_in_fp32(classifier):
    name = classifier(with_comma_at(1e6))
    half, full = (coco.load(name, device="cpu", precision=each) for each in ("fp16", "fp32"))
    assert np.isnan(half.method.logits([half.prepare(half.folder.normalise(TEXTS[-1]))]).logits).all()
    found, expected = ([each["score"] for each in model.predict(TEXTS)] for model in (half, full))
    assert found[-1] == expected[-1] and found == pytest.approx(expected, abs=0.02)


def test_a_text_without_a_finite_logit_gets_an_error_and_no_verdict(classifier):
    *others, error = coco.load(classifier(with_comma_at(torch.nan))).predict(TEXTS, return_errors=True)
    assert isinstance(error, RecordError) and "no finite number" in str(error)
    assert all(0 < each["score"] < 1 for each in others)


def test_out_of_memory_halves_the_batch_and_changes_no_result(classifier):
    model = coco.load(classifier(), device="cpu", precision="bf16")  # on torch
    method, windows = model.method, [model.prepare(model.folder.normalise(text)) for text in TEXTS * 2]
    expected, rows, most_rows = method.logits(windows).logits, [], 3

    def run_out(_, inputs):
        rows.append(len(inputs[0].tokens))
        if rows[-1] > most_rows:
            raise torch.OutOfMemoryError

    method.network.register_forward_pre_hook(run_out)
    found = run_batched(method.network, method.collate, windows, torch.device("cpu"), 10_000)
    np.testing.assert_allclose(found.logits, expected, atol=1e-3)
    assert rows[:3] == [8, 4, 2]
    most_rows = 0
    with pytest.raises(CocoError, match="too little free memory"):
        run_batched(method.network, method.collate, windows, torch.device("cpu"), 10_000)


@pytest.fixture
def cards(monkeypatch):
    """A T4, which has no bf16, and an A100."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: [(7, 5), (8, 0)][device.index])


def test_workers_take_the_cards_in_turn_and_one_without_bf16_gets_fp32(cards):
    devices = [choose_device("auto", worker) for worker in range(3)]
    assert [choose_precision("bf16", device) for device in devices] == ["fp32", "bf16", "fp32"]
    assert choose_device("cuda:1", 2).index == 1


@pytest.mark.parametrize(("device", "cause"), [("cuda:2", "no device cuda:2"), ("cuda:1", "--gpu_ids")])
def test_training_refuses_a_card_that_is_missing_or_would_be_shared(cards, monkeypatch, tmp_path, device, cause):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UsageError, match=cause):
        start_accelerator(Settings(device=device), tmp_path)
