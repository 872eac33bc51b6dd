"""The coherence encoder module and the linear classifier above it (figures 2 and 3 of the CoCo paper)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from coco.network.batch import Batch
from coco.network.coherence import Coherence, mean_of_members
from coco.network.encoder import TextEncoder


class Heads(NamedTuple):
    logits: Tensor  # [B, classes]
    vectors: Tensor  # [B, width]
    token_logits: Tensor | None = None  # [B, T] machine against human


class Network(nn.Module):
    """Its forward pass takes a batch, and gives `Heads`."""

    takes_vectors = True  # in place of tokens, as integrated gradients need

    def standardised(self, vectors: Tensor) -> Tensor:
        return vectors

    def suit_scoring(self, precision: str) -> str:
        """Return the arithmetic that it now has. Only a pretrained encoder gains from less than fp32."""
        return "fp32"


class CoherenceEncoder(nn.Module):
    """A batch to D: the text vector, followed by the coherence vector of that `kind`, if any.

    For DualCL, the vectors of the class names follow instead; `label_places` are their tokens in every row.
    """

    def __init__(self, text: TextEncoder, pooling: str, kind: str | None, label_places: Sequence[slice] = ()) -> None:
        super().__init__()
        self.text, self.pooling, self.label_places = text, pooling, label_places
        self.coherence = Coherence(text.width, kind=kind) if kind else None
        self.width = text.width * (1 + len(label_places)) + (self.coherence.width if self.coherence else 0)

    def forward(self, batch: Batch) -> Tensor:  # [B, width]
        return self.summarise(self.text(batch).float(), batch)

    def summarise(self, states: Tensor, batch: Batch) -> Tensor:  # [B, T, d] -> [B, width]
        # Little time goes here, and half precision would cost the means and cosines their accuracy.
        with torch.autocast(states.device.type, enabled=False):
            parts = [self._pooled(states, batch.real), *(states[:, place].mean(dim=1) for place in self.label_places)]
            return torch.cat([*parts, self.coherence(states, batch)] if self.coherence else parts, dim=-1)

    def _pooled(self, states: Tensor, real: Tensor) -> Tensor:
        if self.pooling == "none":
            return torch.zeros_like(states[:, 0])
        if self.pooling == "mean":
            return mean_of_members(real[:, None].float(), states)[:, 0]
        if self.pooling == "first":
            return states[:, 0]
        return states[torch.arange(len(states), device=states.device), real.sum(dim=1) - 1]


class LabelProducts(nn.Module):
    """DualCL's classifier: the text vector's product with each class name's."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def parts(self, vectors: Tensor) -> tuple[Tensor, Tensor]:  # the text's [B, d], the names' [B, classes, d]
        rows = vectors.unflatten(1, (1 + self.count, -1))
        return rows[:, 0], rows[:, 1:]

    def forward(self, vectors: Tensor) -> Tensor:
        text, names = self.parts(vectors)
        return (names @ text[:, :, None])[..., 0] / text.shape[1] ** 0.5


class Detector(Network):
    """`encoder` has a `width`, and its pretrained or word-by-word part as `text`.

    A class has several of the classifier's outputs when a model that names generators has been adapted to human
    against machine.
    """

    centre: Tensor
    spread: Tensor

    def __init__(
        self, encoder: Any, output_classes: Sequence[int], classifier: nn.Module | None = None, by_token: bool = False
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer("centre", torch.zeros(encoder.width))
        self.register_buffer("spread", torch.ones(encoder.width))
        self.classifier = classifier or nn.Linear(encoder.width, len(output_classes))
        self.token_classifier = nn.Linear(encoder.text.width, 1) if by_token else None
        for weight in (
            *self.classifier.parameters(),
            *(self.token_classifier.parameters() if self.token_classifier else ()),
        ):
            nn.init.zeros_(weight)
        self.outputs_of = [
            [output for output, owner in enumerate(output_classes) if owner == index]
            for index in range(max(output_classes) + 1)
        ]
        self._own = {name for name, weight in self.named_parameters() if weight.requires_grad} | {"centre", "spread"}

    @torch.no_grad()
    def fit_standard(self, vectors: Tensor) -> Tensor:  # [texts, d] -> the same, standardised
        """Let the classifier see text vectors with a mean of 0 and a spread of 1: raw, they hardly differ.

        The contrastive loss must not see these: with a mean that is fixed, it drives all queries one way.
        """
        centre, spread, width = vectors.mean(dim=0), vectors.std(dim=0), vectors.shape[1]
        spread = spread.clamp_min(max(0.1 * float(spread.median()), 1e-6))
        self.centre[:width], self.spread[:width] = centre, spread
        return (vectors - centre) / spread

    def suit_scoring(self, precision: str) -> str:
        if not isinstance(self.encoder.text, TextEncoder):
            return "fp32"
        self.encoder.text.suit_scoring(precision)
        return precision

    def save(self, file: Path) -> None:
        save_file({name: each.cpu().contiguous() for name, each in self.trained_state().items()}, file)

    def load(self, file: Path) -> None:
        weights, own = load_file(file), self.trained_state()
        if {name: each.shape for name, each in weights.items()} != {name: each.shape for name, each in own.items()}:
            raise ValueError("its weights do not fit its network")
        self.load_state_dict(weights, strict=False)

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """Take another detector's weights. Without those of its graph, only its text vector's columns carry over."""
        own, width = self.state_dict(), self.encoder.text.width
        whole = any(".coherence." in name for name in weights) or isinstance(self.classifier, LabelProducts)
        for name in weights.keys() & own.keys():
            part = slice(width) if name in ("centre", "spread", "classifier.weight") and not whole else slice(None)
            own[name][..., part] = weights[name][..., part]

    def standardised(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) / self.spread

    def trained_state(self) -> dict[str, Tensor]:
        """Everything that the pretrained encoder does not supply. The tensors are the live ones."""
        return {name: tensor for name, tensor in self.state_dict().items() if name in self._own}

    def forward(self, batch: Batch) -> Heads:
        states = self.encoder.text(batch).float() if self.token_classifier else None
        vectors = self.encoder(batch) if states is None else self.encoder.summarise(states, batch)
        with torch.autocast(vectors.device.type, enabled=False):
            outputs = self.classifier(self.standardised(vectors))
            logits = torch.stack([outputs[:, own].logsumexp(dim=-1) for own in self.outputs_of], dim=-1)
            if states is None or self.token_classifier is None:
                return Heads(logits, vectors)
            return Heads(logits, vectors, self.token_classifier(states - self.centre[: states.shape[-1]])[..., 0])
