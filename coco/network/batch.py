"""The one batch that every network reads, on its device."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from coco.reading.batches import BatchArrays


class Batch(NamedTuple):
    """The fields of `BatchArrays`, which gives their shapes, as tensors."""

    tokens: Tensor
    real: Tensor
    node_tokens: Tensor
    adjacency: Tensor
    sentence_nodes: Tensor
    presence: Tensor | None = None  # [B, T] from 0 to 1: how much of each token's vector is there, to explain it

    @classmethod
    def of(cls, arrays: BatchArrays, device: torch.device | str = "cpu") -> "Batch":
        return cls(*(torch.from_numpy(each).to(device) for each in arrays))

    def embedded(self, table: nn.Module, blank_is_zero: bool = True) -> Tensor:  # [B, T, d]
        """What is not present is blank: zero, or else the vector of the vocabulary's first token."""
        vectors = table(self.tokens)
        if self.presence is None:
            return vectors
        blank = 0 if blank_is_zero else table(self.tokens.new_zeros(1))
        return (blank + (vectors - blank) * self.presence[..., None]).to(vectors.dtype)
