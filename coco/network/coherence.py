"""From token states to the coherence vector Z_c: equations 1 to 4 of the CoCo paper."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from coco.network.batch import Batch
from coco.reading.batches import RELATIONS
from coco.reading.shapes import GAMMA

WIDTH = 128


def mean_of_members(membership: Tensor, vectors: Tensor) -> Tensor:
    """[B, groups, items] of 0 and 1, [B, items, d] -> [B, groups, d]. An empty group gets zeros."""
    return membership @ vectors / membership.sum(dim=-1, keepdim=True).clamp_min(1)


class RelationGCN(nn.Module):
    """Equation 2: two graph convolutions for each relation, summed."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.first = nn.ModuleList(nn.Linear(input_width, width, bias=False) for _ in RELATIONS)
        self.second = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in RELATIONS)

    def forward(self, nodes: Tensor, adjacency: Tensor) -> Tensor:  # [B, N, d], [B, relations, N, N] -> [B, N, width]
        looped = adjacency + torch.eye(adjacency.shape[-1], device=adjacency.device)
        scale = looped.sum(dim=-1).rsqrt()
        normalised = scale[..., :, None] * looped * scale[..., None, :]
        by_relation = zip(normalised.unbind(dim=1), self.first, self.second, strict=True)
        return torch.stack([a @ second(torch.relu(a @ first(nodes))) for a, first, second in by_relation]).sum(dim=0)


class SentencePooling(nn.Module):
    """Equation 3: a sentence is the mean of its transformed nodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform = nn.Linear(width, width)

    def forward(self, nodes: Tensor, sentence_nodes: Tensor) -> Tensor:  # [B, N, d], [B, S, N] -> [B, S, d]
        return mean_of_members(sentence_nodes, torch.sigmoid(self.transform(nodes)))


class AttentionLSTM(nn.Module):
    """Equation 4: cosine self-attention over the sentences, then an LSTM's last real state."""

    def __init__(self, width: int, gamma: float = GAMMA) -> None:
        super().__init__()
        self.key, self.query, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.scale = gamma / math.sqrt(width)

    def forward(self, sentences: Tensor, counts: Tensor) -> Tensor:  # [B, S, d], [B] -> [B, d]
        cosines = normalize(self.key(sentences), dim=-1) @ normalize(self.query(sentences), dim=-1).mT
        # A text without entities attends to its first, empty row, so that the softmax and its gradient stay finite.
        last = (counts - 1).clamp_min(0)
        padding = torch.arange(sentences.shape[1], device=sentences.device) > last[:, None]
        attention = (self.scale * cosines).masked_fill(padding[:, None, :], -math.inf).softmax(dim=-1)
        states, _ = self.lstm(attention @ self.value(sentences))
        return states[torch.arange(len(states), device=states.device), last] * (counts > 0)[:, None]


class Coherence(nn.Module):
    """The ablations leave out parts: `mean` the LSTM, and `sentence-nodes` equation 3 as well."""

    def __init__(self, input_width: int, width: int = WIDTH, kind: str = "lstm") -> None:
        super().__init__()
        self.width = width
        self.gcn = RelationGCN(input_width, width)
        self.sentences = None if kind == "sentence-nodes" else SentencePooling(width)
        self.document = AttentionLSTM(width) if kind == "lstm" else None

    def forward(self, states: Tensor, batch: Batch) -> Tensor:  # [B, T, d] -> [B, width]
        nodes = self.gcn(mean_of_members(batch.node_tokens, states), batch.adjacency)  # equation 1, then 2
        sentences = self.sentences(nodes, batch.sentence_nodes) if self.sentences else nodes
        present = batch.sentence_nodes.any(dim=-1)
        if self.document:
            return self.document(sentences, present.sum(dim=-1))
        return mean_of_members(present[:, None].float(), sentences)[:, 0]
