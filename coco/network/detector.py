"""The coherence encoder module and the linear classifier above it (figures 2 and 3 of the CoCo paper)."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from coco.network.batch import Batch
from coco.network.coherence import Coherence, mean_of_members
from coco.network.encoder import TextEncoder


class CoherenceEncoder(nn.Module):
    """A batch to D: the text vector followed by the coherence vector."""

    def __init__(self, text: TextEncoder, pooling: str) -> None:
        super().__init__()
        self.text = text
        self.pooling = pooling
        self.coherence = Coherence(text.width)
        self.width = text.width + self.coherence.width

    def forward(self, batch: Batch) -> Tensor:  # [B, width]
        states = self.text(batch).float()
        # Little time goes here, and half precision would cost the means and cosines their accuracy.
        with torch.autocast(states.device.type, enabled=False):
            pooled = states if self.pooling == "first" else mean_of_members(batch.real[:, None].float(), states)
            return torch.cat([pooled[:, 0], self.coherence(states, batch)], dim=-1)


class Detector(nn.Module):
    """`output_classes[i]` is the class that the classifier's output i counts for.

    A class has several outputs when a model that names generators has been adapted to human against machine.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, encoder: CoherenceEncoder, output_classes: Sequence[int]) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer("centre", torch.zeros(encoder.width))
        self.register_buffer("spread", torch.ones(encoder.width))
        self.classifier = nn.Linear(encoder.width, len(output_classes))
        nn.init.zeros_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)
        self.outputs_of = [
            [output for output, owner in enumerate(output_classes) if owner == index]
            for index in range(max(output_classes) + 1)
        ]
        self._own = {name for name, weight in self.named_parameters() if weight.requires_grad} | {"centre", "spread"}

    @torch.no_grad()
    def fit_standard(self, batches: Iterable[Batch]) -> None:
        """Let the classifier see text vectors with a mean of 0 and a spread of 1: raw, they hardly differ.

        The contrastive loss keeps the raw ones. Given these, it drives all queries one way, and nothing is learnt.
        """
        width = self.encoder.text.width
        vectors = torch.cat([self.encoder(batch)[:, :width] for batch in batches])
        spread = vectors.std(dim=0)
        self.centre[:width] = vectors.mean(dim=0)
        self.spread[:width] = spread.clamp_min(max(0.1 * float(spread.median()), 1e-6))

    def standardised(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) / self.spread

    def trained_state(self) -> dict[str, Tensor]:
        """Everything that the pretrained encoder does not supply. The tensors are the live ones."""
        return {name: tensor for name, tensor in self.state_dict().items() if name in self._own}

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:  # logits [B, classes], D [B, width]
        vectors = self.encoder(batch)
        with torch.autocast(vectors.device.type, enabled=False):
            outputs = self.classifier(self.standardised(vectors))
        return torch.stack([outputs[:, own].logsumexp(dim=-1) for own in self.outputs_of], dim=-1), vectors
