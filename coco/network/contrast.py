"""The contrastive half of CoCo: its loss (equation 5), the memory bank and the momentum encoder (equation 8)."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from coco.network.batch import Batch
from coco.network.int8 import Int8Linear


def improved_contrastive_loss(
    queries: Tensor, labels: Tensor, keys: Tensor, key_labels: Tensor, temperature: float, beta: float = 1.0
) -> Tensor:
    """Equation 5, negated and averaged over positives. queries [B, d], keys [M, d].

    A negative counts by `rf`, its similarity to the query against the mean of all negatives', so hard ones count more.
    """
    cosines = normalize(queries, dim=-1) @ normalize(keys, dim=-1).T  # [B, M]
    positive = labels[:, None] == key_labels[None, :]
    negative = ~positive
    # Cosines can be negative and a weight cannot, so they are moved to [0, 1].
    hardness = ((cosines.detach() + 1) / 2).clamp_min(1e-6)
    mean_hardness = (hardness * negative).sum(dim=1, keepdim=True) / negative.sum(dim=1, keepdim=True).clamp_min(1)
    weights = torch.where(positive, 1.0, beta * hardness / mean_hardness)
    log_s = cosines / temperature
    return _mean_over_positives(log_s - torch.logsumexp(log_s + weights.log(), dim=1, keepdim=True), positive)


def supervised_contrastive_loss(
    queries: Tensor, labels: Tensor, keys: Tensor, key_labels: Tensor, temperature: float, paired: bool = False
) -> Tensor:
    """The ordinary loss (Khosla et al. 2020). With `paired`, key i comes from query i's own text and is left out."""
    log_s = normalize(queries, dim=-1) @ normalize(keys, dim=-1).T / temperature  # [B, M]
    positive = labels[:, None] == key_labels[None, :]
    if paired:
        own = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        log_s, positive = log_s.masked_fill(own, -1e4), positive & ~own
    return _mean_over_positives(log_s.log_softmax(dim=1), positive)


def _mean_over_positives(log_share: Tensor, positive: Tensor) -> Tensor:
    return -((log_share * positive).sum(dim=1) / positive.sum(dim=1).clamp_min(1)).mean()


class MemoryBank(nn.Module):
    """A first-in, first-out queue of keys and their labels, oldest first."""

    keys: Tensor
    labels: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(size, width))
        self.register_buffer("labels", torch.full((size,), -1))

    def push(self, keys: Tensor, labels: Tensor) -> None:
        size = len(self.keys)
        self.keys = torch.cat([self.keys, keys])[-size:]
        self.labels = torch.cat([self.labels, labels])[-size:]


class MomentumEncoder:
    """The key encoder f_k: a slow copy of the query encoder, without gradients or dropout."""

    def __init__(self, query_encoder: nn.Module) -> None:
        # What never trains is the same in both encoders, so it is shared and not copied.
        shared: list[object] = [weight for weight in query_encoder.parameters() if not weight.requires_grad]
        shared += [layer for layer in query_encoder.modules() if isinstance(layer, Int8Linear)]
        self.encoder = copy.deepcopy(query_encoder, {id(part): part for part in shared}).eval()
        self.leaders = {name: weight for name, weight in query_encoder.named_parameters() if weight.requires_grad}
        self.weights = {name: self.encoder.get_parameter(name).requires_grad_(False) for name in self.leaders}

    @torch.no_grad()
    def __call__(self, batch: Batch) -> Tensor:
        return self.encoder(batch)

    @torch.no_grad()
    def follow(self, momentum: float) -> None:
        for name, weight in self.weights.items():
            weight.lerp_(self.leaders[name], 1 - momentum)
