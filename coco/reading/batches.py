"""The one batch that every network reads, and its making from windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coco.graph.edges import Edge, edges
from coco.text.windows import Window

RELATIONS = ("inner", "inter")
MAX_NODES = 90
MAX_SENTENCES = 45


class BatchArrays(NamedTuple):
    """B windows of T tokens, with N nodes in S sentences. Padding is zero, and N and S are at least 1."""

    tokens: NDArray[Any]  # [B, T] ids
    real: NDArray[Any]  # [B, T] 1 where a token is not padding
    node_tokens: NDArray[Any]  # [B, N, T] 1 where a token belongs to a node
    adjacency: NDArray[Any]  # [B, relations, N, N] symmetric, without self-loops
    sentence_nodes: NDArray[Any]  # [B, S, N] 1 where a node is in a sentence; sentences without nodes are left out


class _Graph(NamedTuple):
    members: NDArray[Any]  # [nodes, tokens]
    rows: list[int]  # each node's sentence, among those that have nodes
    edges: list[Edge]


def _entity_graph(window: Window, inner: str) -> _Graph:
    mentions = window.mentions[:MAX_NODES]
    sentences = sorted({mention.sentence for mention in mentions})[:MAX_SENTENCES]
    mentions = [mention for mention in mentions if mention.sentence <= sentences[-1]]
    starts, ends = (offsets[window.first : window.last] for offsets in window.tokens[1:])
    members = np.array([(starts < each.end) & (ends > each.start) for each in mentions]).reshape(-1, len(window))
    return _Graph(members, [sentences.index(each.sentence) for each in mentions], list(edges(mentions, inner)))


def _sentence_graph(window: Window) -> _Graph:
    """Sentences that share an entity are joined. Those past the limit count as one."""
    sentence_of = np.searchsorted(window.sentence_firsts, np.arange(window.first, window.last), side="right")
    node_of = np.unique(sentence_of, return_inverse=True)[1].clip(max=MAX_NODES - 1)  # [tokens]
    holders: dict[str, set[int]] = {}
    for mention in window.mentions:
        token = np.searchsorted(window.tokens.ends[window.first : window.last], mention.start, side="right")
        holders.setdefault(mention.entity, set()).add(int(node_of[token]))
    joined: list[Edge] = [(a, b, "inter") for nodes in holders.values() for a, b in combinations(nodes, 2)]
    count = int(node_of[-1]) + 1
    return _Graph(node_of == np.arange(count)[:, None], list(range(count)), joined)


@dataclass(frozen=True)
class Collator:
    prefix: Sequence[int]  # the encoder's special tokens, such as [CLS]
    suffix: Sequence[int]
    padding: int
    inner: str = "all"
    sentence_nodes: bool = False  # the nodes are sentences, and not mentions

    def __call__(self, windows: Sequence[Window]) -> BatchArrays:
        graphs = [_sentence_graph(each) if self.sentence_nodes else _entity_graph(each, self.inner) for each in windows]
        count = len(windows)
        length = len(self.prefix) + max(map(len, windows)) + len(self.suffix)
        nodes = max(1, *(len(graph.rows) for graph in graphs))
        rows = 1 + max(max(graph.rows, default=0) for graph in graphs)

        tokens = np.full((count, length), self.padding, np.int64)
        real = np.zeros((count, length), np.int64)
        node_tokens = np.zeros((count, nodes, length), np.float32)
        adjacency = np.zeros((count, len(RELATIONS), nodes, nodes), np.float32)
        sentence_nodes = np.zeros((count, rows, nodes), np.float32)
        for row, (window, graph) in enumerate(zip(windows, graphs, strict=True)):
            ids = [*self.prefix, *window.ids.tolist(), *self.suffix]
            tokens[row, : len(ids)] = ids
            real[row, : len(ids)] = 1
            node_tokens[row, : len(graph.rows), len(self.prefix) : len(self.prefix) + len(window)] = graph.members
            sentence_nodes[row, graph.rows, range(len(graph.rows))] = 1
            for one, other, relation in graph.edges:
                adjacency[row, RELATIONS.index(relation), [one, other], [other, one]] = 1
        return BatchArrays(tokens, real, node_tokens, adjacency, sentence_nodes)
