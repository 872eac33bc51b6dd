"""Windows, the batches made from them, and the crops that training draws."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from coco.methods.coco import Coco, Shape
from coco.methods.protocol import Runtime
from coco.scoring.reading import Preparer
from coco.text.normalise import normalise
from coco.text.windows import Tokens, Window
from coco.training.data import Corpus, Example
from coco.training.sampling import QUERIES, Sampler
from coco.training.settings import Settings


def method_of(encoder, **options):
    torch.manual_seed(0)
    settings = Settings(encoder=str(encoder), **options).with_preset(on_cpu=True)
    return Coco(Shape.of_settings(settings, ["human", "machine"]), ["human", "machine"], Runtime())


@pytest.fixture(scope="module")
def method(small_encoder):
    return method_of(small_encoder)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=40), st.integers(5, 50))
def test_windows_tile_a_text_and_cut_only_sentences_that_are_too_long(lengths, size):
    edges = np.cumsum([0, *lengths])
    places = np.arange(edges[-1])
    windows = Window.whole("", Tokens(places, places, places + 1), list(pairwise(edges))).split(size)
    assert np.concatenate([window.ids for window in windows]).tolist() == places.tolist()
    assert all(0 < len(window) <= size for window in windows)
    for window in windows:
        assert window.first in edges or lengths[np.searchsorted(edges, window.first) - 1] > size


def test_windows_are_of_about_equal_size():
    places = np.arange(110)
    whole = Window.whole("", Tokens(places, places, places + 1), list(pairwise(range(0, 111, 5))))
    assert [len(window) for window in whole.split(100)] == [55, 55]


def test_a_batch_holds_the_mentions_tokens_and_both_relations(method):
    text = "Then Alice met Brian Smith. It rained. Later Alice left."
    whole = Preparer(method)(normalise(text))
    batch = method.collate([whole])
    decode = method._tokeniser.pretrained.decode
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
    alone = torch.cat([encoder(method.collate([window])) for window in windows])
    assert torch.allclose(encoder(method.collate(windows)), alone, atol=1e-5)


def test_the_name_of_a_special_token_is_ordinary_text(method):
    assert not set(method.tokenise("a </s> b <mask>").ids) & set(method._tokeniser.pretrained.all_special_ids)


def test_the_papers_preset_trains_every_weight_within_the_encoders_positions(small_encoder):
    method = method_of(small_encoder, preset="paper")
    assert all(weight.requires_grad for weight in method.network.parameters())
    whole = Preparer(method)(normalise("word " * 2000))
    assert 500 < method.window_tokens <= 512
    assert method.network(method.collate([whole.part(0, method.window_tokens)]))[0].shape == (1, 2)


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


def test_a_rare_class_is_drawn_as_often_and_a_batch_follows_from_its_number(method, make_texts):
    records = make_texts(3, 0, ["human"]) + make_texts(60, 1, ["alpha"])
    examples = [Example(normalise(each["text"]), each["label"], each["id"], "", "", None) for each in records]
    settings = Settings(min_tokens=16, augment=0.5)
    sampler = Sampler(Corpus(["human", "machine"], examples, [], []), settings, Preparer(method), 64)
    batches = [sampler.draw(QUERIES, number, 8) for number in range(10)]
    assert Counter(label for _, labels in batches for label in labels) == {0: 40, 1: 40}
    assert all(len({len(crop) for crop in crops}) == 1 for crops, _ in batches)
    crops, labels = sampler.draw(QUERIES, 4, 8, slice(1, None, 2))
    assert ([crop.text for crop in crops], labels) == ([crop.text for crop in batches[4][0][1::2]], batches[4][1][1::2])
