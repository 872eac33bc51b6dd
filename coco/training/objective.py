"""What the loop minimises: cross-entropy (equation 6), mixed with the contrastive loss (equation 7)."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn.functional import cross_entropy

from coco.network.batch import Collator
from coco.network.contrast import MemoryBank, MomentumEncoder, improved_contrastive_loss
from coco.network.detector import CoherenceEncoder
from coco.training.sampling import FIRST_KEYS, KEYS, Sampler
from coco.training.settings import Settings

# How many times over a run the key encoder forgets its past, unless --momentum is given.
KEY_RENEWALS = 10
# With --detect-first: the weight of telling generators apart, beside 1 for telling them from humans.
NAMING_WEIGHT = 0.4


def classification_loss(logits: Tensor, labels: Tensor, detect_first: bool) -> Tensor:
    """Cross-entropy is that of human against machine plus that among the generators, so the two can be weighed."""
    whole = cross_entropy(logits, labels)
    if not detect_first:
        return whole
    sides = torch.stack([logits[:, 0], logits[:, 1:].logsumexp(dim=1)], dim=1)
    detection = cross_entropy(sides, labels.clamp_max(1))
    return detection + NAMING_WEIGHT * (whole - detection)


def own_share(accelerator: Accelerator) -> slice:
    return slice(accelerator.process_index, None, accelerator.num_processes)


class ContrastiveObjective:
    def __init__(
        self,
        query_encoder: CoherenceEncoder,
        sampler: Sampler,
        collate: Collator,
        bank_size: int,
        settings: Settings,
        accelerator: Accelerator,
    ) -> None:
        self.key_encoder = MomentumEncoder(query_encoder)
        self.bank = MemoryBank(bank_size, query_encoder.width).to(accelerator.device)
        self._sampler, self._collate, self._settings, self._accelerator = sampler, collate, settings, accelerator
        processes = accelerator.num_processes
        self._batch_size = settings.batch_size or 1
        self._keys_per_step = math.ceil((settings.keys_per_step or self._batch_size) / processes) * processes

    def start(self) -> None:
        for number in range(math.ceil(len(self.bank.keys) / self._batch_size)):
            self._enqueue(FIRST_KEYS, number, self._batch_size)

    def loss(self, logits: Tensor, queries: Tensor, labels: Tensor) -> Tensor:
        settings, bank = self._settings, self.bank
        contrastive = improved_contrastive_loss(queries, self._sides(labels), bank.keys, bank.labels, settings.tau)
        classification = classification_loss(logits, labels, settings.detect_first)
        return settings.alpha * contrastive + (1 - settings.alpha) * classification

    def after_step(self, step: int, share_of_run: float) -> None:
        momentum = self._settings.momentum
        self.key_encoder.follow(max(0.0, 1 - KEY_RENEWALS * share_of_run) if momentum is None else momentum)
        self._enqueue(KEYS, step, self._keys_per_step)

    def state_dict(self) -> dict[str, Any]:
        return {"bank": self.bank.state_dict(), "key_encoder": self.key_encoder.weights}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.bank.load_state_dict(state["bank"])
        self.key_encoder.encoder.load_state_dict(state["key_encoder"], strict=False)

    def _sides(self, labels: Tensor) -> Tensor:
        return labels.clamp_max(1) if self._settings.detect_first else labels

    def _enqueue(self, purpose: int, number: int, count: int) -> None:
        accelerator = self._accelerator
        crops, labels = self._sampler.draw(purpose, number, count, own_share(accelerator))
        with accelerator.autocast():
            keys = self.key_encoder(self._collate(crops).to(accelerator.device))
        gathered = accelerator.gather((keys, self._sides(torch.tensor(labels, device=accelerator.device))))
        # Gathering goes rank by rank. Back in the order drawn, the bank is the same for any number of processes.
        drawn_order = torch.arange(count).view(accelerator.num_processes, -1).T.flatten()
        self.bank.push(*(part[drawn_order] for part in gathered))
