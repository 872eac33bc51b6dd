"""Each equation of the CoCo paper against a small case, worked out by hand or with plain loops."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from pytest import approx

from coco.network.batch import Batch
from coco.network.coherence import AttentionLSTM, Coherence, RelationGCN, SentencePooling, mean_of_members
from coco.network.contrast import MemoryBank, MomentumEncoder, improved_contrastive_loss, supervised_contrastive_loss
from coco.network.detector import Detector, Heads
from coco.training.objective import NAMING_WEIGHT, ImprovedContrast, classification_loss
from coco.training.settings import Settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def array(tensor):
    return tensor.detach().numpy()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_equation_1_a_node_is_the_mean_of_its_tokens():
    states = torch.tensor([[[1.0, 2], [3, 6], [10, 20]]])
    membership = torch.tensor([[[1.0, 1, 0], [0, 0, 1], [0, 0, 0]]])
    assert mean_of_members(membership, states).tolist() == [[[2, 4], [10, 20], [0, 0]]]


def test_equation_2_two_convolutions_for_each_relation():
    gcn, nodes = RelationGCN(4, 3), torch.randn(1, 3, 4)
    inner, inter = [[0, 1, 0], [1, 0, 1], [0, 1, 0]], [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    r = 1 / math.sqrt(6)  # with self-loops, the path's degrees are 2, 3 and 2
    normalised = np.array([[[1 / 2, r, 0], [r, 1 / 3, r], [0, r, 1 / 2]], [[0.5, 0, 0.5], [0, 1, 0], [0.5, 0, 0.5]]])
    expected = sum(
        a @ np.maximum(0, a @ array(nodes[0]) @ array(first.weight).T) @ array(second.weight).T
        for a, first, second in zip(normalised, gcn.first, gcn.second, strict=True)
    )
    assert np.abs(expected).max() > 0.01
    assert array(gcn(nodes, torch.tensor([[inner, inter]]).float())[0]) == approx(expected, abs=1e-6)


def test_equation_3_a_sentence_is_the_mean_of_its_transformed_nodes():
    pooling, nodes = SentencePooling(2), torch.randn(1, 3, 2)
    each = sigmoid(array(nodes[0]) @ array(pooling.transform.weight).T + array(pooling.transform.bias))
    found = pooling(nodes, torch.tensor([[[1.0, 1, 0], [0, 0, 1]]]))
    assert array(found[0]) == approx(np.array([(each[0] + each[1]) / 2, each[2]]), abs=1e-6)


def test_equation_4_attention_then_the_last_real_state_of_the_lstm():
    module, sentences = AttentionLSTM(4), torch.randn(1, 5, 4)
    keys, queries, values = (
        array(sentences[0, :3] @ part.weight.T) for part in (module.key, module.query, module.value)
    )
    lstm = {name: array(weight) for name, weight in module.lstm.named_parameters()}
    hidden = cell = np.zeros(4)
    for key in keys:
        cosines = np.array([key @ query / np.linalg.norm(key) / np.linalg.norm(query) for query in queries])
        attention = np.exp(16 * cosines / math.sqrt(4))
        x = attention / attention.sum() @ values
        gates = lstm["weight_ih_l0"] @ x + lstm["bias_ih_l0"] + lstm["weight_hh_l0"] @ hidden + lstm["bias_hh_l0"]
        enter, forget, new, out = gates.reshape(4, 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(new)
        hidden = sigmoid(out) * np.tanh(cell)
    assert array(module(sentences, torch.tensor([3]))[0]) == approx(hidden, abs=1e-5)


def test_a_text_without_entities_has_a_finite_vector_and_gradients():
    module, states = Coherence(4, 3), torch.randn(1, 5, 4, requires_grad=True)
    empty = Batch(None, None, torch.zeros(1, 1, 5), torch.zeros(1, 2, 1, 1), torch.zeros(1, 1, 1))
    vector = module(states, empty)
    vector.sum().backward()
    assert vector.tolist() == [[0, 0, 0]]
    assert all(weight.grad.isfinite().all() for weight in [states, *module.parameters()])


def test_equation_5_hard_negatives_count_more():
    # Cosines with the query: positives 1 and 0; negatives 0.6 and -0.6, which are 0.8 and 0.2 on [0, 1].
    keys, labels = torch.tensor([[5.0, 0], [0, 2], [3, 4], [-3, 4]]), torch.tensor([0, 0, 1, 1])
    total = math.exp(5) + math.exp(0) + 1.6 * math.exp(3) + 0.4 * math.exp(-3)
    expected = -(math.log(math.exp(5) / total) + math.log(math.exp(0) / total)) / 2
    query = torch.tensor([[2.0, 0]], requires_grad=True)
    loss = improved_contrastive_loss(query, torch.tensor([0]), keys, labels, 0.2)
    assert loss.item() == approx(expected)

    # With the weights held fixed, only the keys' second components (0, 1, 0.8, 0.8) pull on the query.
    pull = (math.exp(0) + 0.8 * 1.6 * math.exp(3) + 0.8 * 0.4 * math.exp(-3)) / total - 1 / 2
    loss.backward()
    assert query.grad[0].tolist() == approx([0, pull / 0.2 / 2], abs=1e-5)


@pytest.mark.parametrize("label", [0, 1])
def test_a_bank_of_one_class_gives_a_finite_loss(label):
    query = torch.randn(1, 3, requires_grad=True)
    loss = improved_contrastive_loss(query, torch.tensor([label]), torch.randn(4, 3), torch.zeros(4), 0.2)
    loss.backward()
    assert loss.isfinite() and query.grad.isfinite().all()


def test_the_ordinary_contrastive_loss_weighs_no_negative_and_can_leave_a_text_out():
    vectors, labels = torch.tensor([[1.0, 0], [0, 2], [-3, 0]]), torch.tensor([0, 0, 1])
    against_all = supervised_contrastive_loss(vectors[:1], labels[:1], vectors, labels, 1.0)
    assert against_all.item() == approx(math.log(math.e + 1 + 1 / math.e) - 0.5)
    # The third text has no other of its class, and adds nothing.
    within = supervised_contrastive_loss(vectors, labels, vectors, labels, 1.0, paired=True)
    assert within.item() == approx((math.log(1 + 1 / math.e) + math.log(2)) / 3)


def test_equation_6_cross_entropy_and_its_two_parts():
    logits, label = torch.tensor([[0.5, 0.2, 0.3]]).log(), torch.tensor([1])
    assert classification_loss(logits, label, False).item() == approx(-math.log(0.2))
    assert classification_loss(logits, label, True).item() == approx(-math.log(0.5) - NAMING_WEIGHT * math.log(0.4))


def test_equation_7_alpha_mixes_the_two_losses():
    encoder = torch.nn.Identity()
    encoder.width = 2
    detector, sampler = Detector(encoder, [0, 1]), SimpleNamespace(text_count=2)
    objective = ImprovedContrast(detector, sampler, None, Settings(bank_size=2), Accelerator(cpu=True))
    objective.bank.push(torch.eye(2), torch.tensor([0, 1]))
    loss = objective.loss(
        Heads(torch.tensor([[0.25, 0.75]]).log(), torch.tensor([[1.0, 0]])), [SimpleNamespace(label=0)]
    )
    assert loss.item() == approx(0.6 * math.log(1 + math.exp(-5)) + 0.4 * math.log(4))


def test_centred_contrast_ignores_what_all_queries_or_all_keys_share():
    encoder = torch.nn.Identity()
    encoder.width = 2
    settings = Settings(bank_size=2, centre=True)
    objective = ImprovedContrast(
        Detector(encoder, [0, 1]), SimpleNamespace(text_count=2), None, settings, Accelerator(cpu=True)
    )
    objective.bank.push(torch.eye(2) + 50, torch.tensor([0, 1]))
    loss = objective.contrast(torch.eye(2) - 7, torch.tensor([0, 1]))
    assert loss.item() == approx(math.log(1 + math.exp(-10)), abs=1e-6)


def test_equation_8_the_key_encoder_follows_slowly_without_gradients_or_dropout():
    query = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False), torch.nn.Dropout(0.9))
    query[0].weight.data.fill_(1)
    key = MomentumEncoder(query)
    query[0].weight.data.fill_(3)
    key.follow(0.75)
    keys = key(torch.ones(8, 1))
    assert keys.tolist() == [[1.5]] * 8 and not keys.requires_grad


def test_the_bank_drops_its_oldest_keys():
    bank = MemoryBank(3, 1)
    bank.push(torch.tensor([[1.0], [2]]), torch.tensor([0, 1]))
    bank.push(torch.tensor([[3.0], [4]]), torch.tensor([0, 0]))
    assert (bank.keys.flatten().tolist(), bank.labels.tolist()) == ([2, 3, 4], [1, 0, 0])
