"""The one batch that every network reads, and its making from windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from coco.graph.edges import edges
from coco.text.windows import Window

RELATIONS = ("inner", "inter")
MAX_NODES = 90
MAX_SENTENCES = 45


class Batch(NamedTuple):
    """B windows of T tokens, with N nodes in S sentences. Padding is zero, and N and S are at least 1."""

    tokens: Tensor  # [B, T] ids
    real: Tensor  # [B, T] 1 where a token is not padding
    node_tokens: Tensor  # [B, N, T] 1 where a token belongs to a mention
    adjacency: Tensor  # [B, relations, N, N] symmetric, without self-loops
    sentence_nodes: Tensor  # [B, S, N] 1 where a node is in a sentence; sentences without nodes are left out

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))


@dataclass(frozen=True)
class Collator:
    prefix: Sequence[int]  # the encoder's special tokens, such as [CLS]
    suffix: Sequence[int]
    padding: int
    inner: str

    def __call__(self, windows: Sequence[Window]) -> Batch:
        graphs = []
        for window in windows:
            mentions = window.mentions[:MAX_NODES]
            sentences = sorted({mention.sentence for mention in mentions})[:MAX_SENTENCES]
            graphs.append(([mention for mention in mentions if mention.sentence <= sentences[-1]], sentences))
        count = len(windows)
        length = len(self.prefix) + max(map(len, windows)) + len(self.suffix)
        nodes = max(1, *(len(mentions) for mentions, _ in graphs))
        rows = max(1, *(len(sentences) for _, sentences in graphs))

        tokens = np.full((count, length), self.padding, np.int64)
        real = np.zeros((count, length), np.int64)
        node_tokens = np.zeros((count, nodes, length), np.float32)
        adjacency = np.zeros((count, len(RELATIONS), nodes, nodes), np.float32)
        sentence_nodes = np.zeros((count, rows, nodes), np.float32)
        for row, (window, (mentions, sentences)) in enumerate(zip(windows, graphs, strict=True)):
            ids = [*self.prefix, *window.ids.tolist(), *self.suffix]
            tokens[row, : len(ids)] = ids
            real[row, : len(ids)] = 1
            starts, ends = (offsets[window.first : window.last] for offsets in window.tokens[1:])
            content = slice(len(self.prefix), len(self.prefix) + len(window))
            for node, mention in enumerate(mentions):
                node_tokens[row, node, content] = (starts < mention.end) & (ends > mention.start)
                sentence_nodes[row, sentences.index(mention.sentence), node] = 1
            for one, other, relation in edges(mentions, self.inner):
                adjacency[row, RELATIONS.index(relation), [one, other], [other, one]] = 1
        return Batch(*map(torch.from_numpy, (tokens, real, node_tokens, adjacency, sentence_nodes)))
