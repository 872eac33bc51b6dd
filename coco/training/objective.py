"""What the loop minimises: cross-entropy (equation 6), alone or mixed with a contrastive loss (equation 7)."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.distributed.nn import all_reduce
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from coco.network.batch import Batch
from coco.network.contrast import MemoryBank, MomentumEncoder, improved_contrastive_loss, supervised_contrastive_loss
from coco.network.detector import Detector, Heads
from coco.reading.batches import Collator
from coco.training.sampling import FIRST_KEYS, KEYS, Crop, Sampler
from coco.training.settings import Settings

# How many times over a run the key encoder forgets its past, unless --momentum is given.
KEY_RENEWALS = 10
# With --detect-first: the weight of telling generators apart, beside 1 for telling them from humans.
NAMING_WEIGHT = 0.2


def classification_loss(logits: Tensor, labels: Tensor, detect_first: bool) -> Tensor:
    """Cross-entropy is that of human against machine plus that among the generators, so the two can be weighed."""
    whole = cross_entropy(logits, labels)
    if not detect_first:
        return whole
    sides = torch.stack([logits[:, 0], logits[:, 1:].logsumexp(dim=1)], dim=1)
    detection = cross_entropy(sides, labels.clamp_max(1))
    return detection + NAMING_WEIGHT * (whole - detection)


def token_loss(logits: Tensor, crops: Sequence[Crop]) -> Tensor:  # [B, T], from each crop's first token
    rows = zip(logits, (logits.new_tensor(crop.by_machine) for crop in crops), strict=True)
    return torch.stack([binary_cross_entropy_with_logits(row[: len(truth)], truth) for row, truth in rows]).mean()


def own_share(accelerator: Accelerator) -> slice:
    return slice(accelerator.process_index, None, accelerator.num_processes)


class Objective:
    """Cross-entropy alone, and the steps that the loop calls for every objective."""

    def __init__(
        self, detector: Detector, sampler: Sampler, collate: Collator, settings: Settings, accelerator: Accelerator
    ) -> None:
        self._detector, self._sampler, self._collate = detector, sampler, collate
        self._settings, self._accelerator = settings, accelerator

    def contrast(self, vectors: Tensor, labels: Tensor) -> Tensor | None:
        return None

    def loss(self, heads: Heads, crops: Sequence[Crop]) -> Tensor:
        labels = torch.tensor([crop.label for crop in crops], device=heads.logits.device)
        classification = classification_loss(heads.logits, labels, self._settings.detect_first)
        if heads.token_logits is not None:
            classification = classification + token_loss(heads.token_logits[:, len(self._collate.prefix) :], crops)
        contrastive, alpha = self.contrast(heads.vectors, labels), self._settings.alpha
        return classification if contrastive is None else alpha * contrastive + (1 - alpha) * classification

    def start(self) -> None:
        pass

    def after_step(self, step: int, share_of_run: float) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        pass

    def _centred(self, vectors: Tensor) -> Tensor:
        """An encoder's vectors all point nearly one way, which leaves their cosines next to nothing to tell apart.

        The mean is of the whole batch and passes gradients, so that moving all queries alike gains nothing.
        """
        if not self._settings.centre:
            return vectors
        mean, processes = vectors.mean(dim=0), self._accelerator.num_processes
        return vectors - (all_reduce(mean) / processes if processes > 1 else mean)

    def _sides(self, labels: Tensor) -> Tensor:
        return labels.clamp_max(1) if self._settings.detect_first else labels


class InBatchContrast(Objective):
    """Each process contrasts its own share of the batch."""

    def contrast(self, vectors: Tensor, labels: Tensor) -> Tensor:
        sides, vectors = self._sides(labels), self._centred(vectors)
        return supervised_contrastive_loss(vectors, sides, vectors, sides, self._settings.tau, paired=True)


class DualContrast(Objective):
    """Texts against the other texts' vectors for their true class's name, and those vectors against the texts."""

    def contrast(self, vectors: Tensor, labels: Tensor) -> Tensor:
        texts, names = self._detector.classifier.parts(vectors)  # type: ignore[operator]
        true_names, tau = names[torch.arange(len(labels), device=labels.device), labels], self._settings.tau
        texts = self._centred(texts)
        both_ways = ((texts, true_names), (true_names, texts))
        return torch.stack([supervised_contrastive_loss(a, labels, b, labels, tau, True) for a, b in both_ways]).mean()


class BankContrast(Objective):
    """Against a bank of keys from the momentum encoder."""

    loss_function: Callable[..., Tensor] = staticmethod(supervised_contrastive_loss)

    def __init__(
        self, detector: Detector, sampler: Sampler, collate: Collator, settings: Settings, accelerator: Accelerator
    ) -> None:
        super().__init__(detector, sampler, collate, settings, accelerator)
        self.key_encoder = MomentumEncoder(detector.encoder)
        size = min(sampler.text_count, settings.bank_size or 1)
        self.bank = MemoryBank(size, detector.encoder.width).to(accelerator.device)
        processes = accelerator.num_processes
        self._batch_size = settings.batch_size or 1
        self._keys_per_step = math.ceil((settings.keys_per_step or self._batch_size) / processes) * processes

    def contrast(self, vectors: Tensor, labels: Tensor) -> Tensor:
        keys = self.bank.keys - self.bank.keys.mean(dim=0) if self._settings.centre else self.bank.keys
        return self.loss_function(
            self._centred(vectors), self._sides(labels), keys, self.bank.labels, self._settings.tau
        )

    def start(self) -> None:
        for number in range(math.ceil(len(self.bank.keys) / self._batch_size)):
            self._enqueue(FIRST_KEYS, number, self._batch_size)

    def after_step(self, step: int, share_of_run: float) -> None:
        momentum = self._settings.momentum
        self.key_encoder.follow(max(0.0, 1 - KEY_RENEWALS * share_of_run) if momentum is None else momentum)
        self._enqueue(KEYS, step, self._keys_per_step)

    def state_dict(self) -> dict[str, Any]:
        return {"bank": self.bank.state_dict(), "key_encoder": self.key_encoder.weights}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.bank.load_state_dict(state["bank"])
        self.key_encoder.encoder.load_state_dict(state["key_encoder"], strict=False)

    def _enqueue(self, purpose: int, number: int, count: int) -> None:
        accelerator = self._accelerator
        windows, labels, _ = zip(*self._sampler.draw(purpose, number, count, own_share(accelerator)), strict=True)
        with accelerator.autocast():
            keys = self.key_encoder(Batch.of(self._collate(windows), accelerator.device))
        gathered = accelerator.gather((keys, self._sides(torch.tensor(labels, device=accelerator.device))))
        # Gathering goes rank by rank. Back in the order drawn, the bank is the same for any number of processes.
        drawn_order = torch.arange(count).view(accelerator.num_processes, -1).T.flatten()
        self.bank.push(*(part[drawn_order] for part in gathered))


class ImprovedContrast(BankContrast):
    loss_function = staticmethod(improved_contrastive_loss)


OBJECTIVES: dict[str, type[Objective]] = {
    "cross-entropy": Objective,
    "in-batch": InBatchContrast,
    "dual": DualContrast,
    "bank": BankContrast,
    "improved": ImprovedContrast,
}
