"""The batches that a network reads, and the crops that training draws."""

from collections import Counter

import numpy as np
import pytest
import torch

from coco.methods.encoders import VARIANTS
from coco.network.assembly import assemble
from coco.network.batch import Batch
from coco.reading.shapes import Shape
from coco.reading.texts import Preparer
from coco.text.normalise import normalise
from coco.training.data import Example, TrainingData
from coco.training.sampling import QUERIES, Sampler
from coco.training.settings import Settings
from coco.training.weights import text_weights


def method_of(encoder, **options):
    torch.manual_seed(0)
    settings = Settings(encoder=str(encoder), **options).with_preset(on_cpu=True)
    return assemble(Shape.of_settings(settings, 2), VARIANTS["coco"], ["human", "machine"])


@pytest.fixture(scope="module")
def method(small_encoder):
    return method_of(small_encoder)


def test_a_batch_holds_the_mentions_tokens_and_both_relations(method):
    text = "Then Alice met Brian Smith. It rained. Later Alice left."
    whole = Preparer(method)(normalise(text))
    batch = Batch.of(method.collate([whole]))
    decode = method.tokenise.pretrained.decode
    assert [decode(batch.tokens[0][row.bool()]).strip() for row in batch.node_tokens[0]] == [
        "Alice",
        "Brian Smith",
        "Alice",
    ]
    assert batch.adjacency[0].nonzero().tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 2], [1, 2, 0]]
    assert batch.sentence_nodes[0].tolist() == [[1, 1, 0], [0, 0, 1]]


def test_padding_changes_no_vector(method, make_texts):
    texts = ["No names here.", "Then Alice met Brian.", make_texts(1, 0)[0]["text"]]
    windows = [Preparer(method)(normalise(text)) for text in texts]
    encoder = method.network.eval().encoder
    alone = torch.cat([encoder(Batch.of(method.collate([window]))) for window in windows])
    assert torch.allclose(encoder(Batch.of(method.collate(windows))), alone, atol=1e-5)


def test_the_name_of_a_special_token_is_ordinary_text(method):
    assert not set(method.tokenise("a </s> b <mask>").ids) & set(method.tokenise.pretrained.all_special_ids)


def test_the_papers_preset_trains_every_weight_within_the_encoders_positions(small_encoder):
    method = method_of(small_encoder, preset="paper")
    assert all(weight.requires_grad for weight in method.network.parameters())
    whole = Preparer(method)(normalise("word " * 2000))
    assert 500 < method.window_tokens <= 512
    assert method.network(Batch.of(method.collate([whole.part(0, method.window_tokens)])))[0].shape == (1, 2)


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="8-bit layers need AVX2")
def test_an_8_bit_layer_is_close_and_ignores_the_other_rows():
    from coco.network.int8 import Int8Linear

    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(64, 48).requires_grad_(False), torch.randn(20, 64)
    rows[:, 3] += 40  # encoders have such channels
    layer = Int8Linear(linear, rows, backward=True)
    assert (layer(rows) - linear(rows)).abs().max() < 0.05
    assert torch.equal(layer(torch.cat([rows[:2], 1000 * rows]))[:2], layer(rows[:2]))
    [found], [exact] = (torch.autograd.grad(f(rows.requires_grad_()).sum(), rows) for f in (layer, linear))
    assert (found - exact).abs().max() < 0.05 * exact.abs().max()


def sampler_of(method, records, mixed=(), **options):
    examples = [Example(normalise(each["text"]), each["label"], each["id"], "", "", None) for each in records]
    data, settings = TrainingData(["human", "machine"], examples, [], [], mixed), Settings(**options)
    return Sampler(data, settings, text_weights(data, settings, None), Preparer(method), 96)


def test_a_rare_class_is_drawn_as_often_and_a_batch_follows_from_its_number(method, make_texts):
    sampler = sampler_of(method, make_texts(3, 0, ["human"]) + make_texts(60, 1, ["alpha"]), min_tokens=16, augment=0.5)
    batches = [sampler.draw(QUERIES, number, 8) for number in range(10)]
    assert Counter(crop.label for crops in batches for crop in crops) == {0: 40, 1: 40}
    assert all(len({len(crop.window) for crop in crops}) == 1 for crops in batches)
    share = sampler.draw(QUERIES, 4, 8, slice(1, None, 2))
    assert [(crop.window.text, crop.label) for crop in share] == [(c.window.text, c.label) for c in batches[4][1::2]]


def test_a_spliced_crop_knows_each_tokens_writer_and_half_its_seams_change_nothing(method):
    texts = {"human": "Hum hum. " * 60, "machine": "Beep beep. " * 60}
    records = [{"text": text, "label": label, "id": label} for label, text in texts.items()]
    shared = normalise("Zip zip. " * 5 + "Beep beep. " * 40)
    mixed = Example(shared, "machine", "", "", "", None, machine_spans=((45, len(shared.text)),))
    sampler = sampler_of(method, records, [mixed], min_tokens=96, splice=1)
    crops = [crop for number in range(30) for crop in sampler.draw(QUERIES, number, 8)]
    for window, label, by_machine in crops:
        ends = window.tokens.ends[window.first : window.last]
        words = [window.whole_text[window.whole_text.rfind(" ", 0, end - 1) + 1 :][:1].lower() for end in ends]
        letters = [window.whole_text[end - 1] != " " for end in ends]
        assert by_machine[letters].tolist() == [word == "b" for word in np.array(words)[letters]]
        assert label == (by_machine.mean() > 0.5)
    spliced = [crop for crop in crops if crop.window.whole_text != shared.text]
    assert len(spliced) / len(crops) == pytest.approx(0.7, abs=0.1)
    assert np.mean([len(set(crop.by_machine)) == 1 for crop in spliced]) == pytest.approx(0.5, abs=0.12)
