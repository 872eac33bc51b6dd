"""Equations 1 to 4 of the CoCo paper for one window, as `network.coherence` trains them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.reading.batches import RELATIONS
from coco.reading.shapes import GAMMA
from coco.store.tensors import Tensors

Array = NDArray[Any]


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _mean_of_members(membership: Array, vectors: Array) -> Array:  # [groups, items], [items, d] -> [groups, d]
    return membership @ vectors / np.maximum(membership.sum(axis=1, keepdims=True), 1)


class Coherence:
    """The ablations leave out parts: `mean` the LSTM, and `sentence-nodes` equation 3 as well."""

    def __init__(self, weights: Tensors, kind: str) -> None:
        self._weights, self._kind = weights, kind
        self.width, input_width = weights["gcn.first.0.weight"].shape
        one = np.ones((1, 1), np.float32)
        self(one.repeat(input_width, axis=1), one, np.array([one for _ in RELATIONS]), one)  # a missing part shows now

    def __call__(self, states: Array, node_tokens: Array, adjacency: Array, sentence_nodes: Array) -> Array:
        """[T, d], [N, T], [relations, N, N], [S, N] -> [width]"""
        if not sentence_nodes.any():
            return np.zeros(self.width, np.float32)
        nodes = _mean_of_members(node_tokens, states)
        nodes = np.sum([self._convolved(nodes, edges, relation) for relation, edges in enumerate(adjacency)], axis=0)
        if self._kind == "sentence-nodes":
            return nodes.mean(axis=0)
        transformed = self._linear(nodes, "sentences.transform") + self._weights["sentences.transform.bias"]
        sentences = _mean_of_members(sentence_nodes, _sigmoid(transformed))
        return self._last_state(self._attended(sentences)) if self._kind == "lstm" else sentences.mean(axis=0)

    def _linear(self, rows: Array, name: str) -> Array:
        return rows @ self._weights[f"{name}.weight"].T

    def _convolved(self, nodes: Array, edges: Array, relation: int) -> Array:
        looped = edges + np.eye(len(edges), dtype=np.float32)
        scale = looped.sum(axis=1) ** -0.5
        normalised = scale[:, None] * looped * scale
        hidden = np.maximum(normalised @ self._linear(nodes, f"gcn.first.{relation}"), 0)
        return normalised @ self._linear(hidden, f"gcn.second.{relation}")

    def _attended(self, sentences: Array) -> Array:
        keys, queries, values = (self._linear(sentences, f"document.{part}") for part in ("key", "query", "value"))
        attention = np.exp(GAMMA / self.width**0.5 * _unit(keys) @ _unit(queries).T)
        return attention / attention.sum(axis=1, keepdims=True) @ values

    def _last_state(self, sentences: Array) -> Array:
        from_input, from_state, *biases = (
            self._weights[f"document.lstm.{name}_l0"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = cell = np.zeros(self.width, np.float32)
        for driven in sentences @ from_input.T + sum(biases):
            admit, keep, new, emit = np.split(driven + from_state @ state, 4)
            cell = _sigmoid(keep) * cell + _sigmoid(admit) * np.tanh(new)
            state = _sigmoid(emit) * np.tanh(cell)
        return state
