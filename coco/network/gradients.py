"""Integrated gradients (Sundararajan et al. 2017), along the path from blank word vectors to the text's own."""

import numpy as np
import torch
from numpy.typing import NDArray

from coco.network.batch import Batch
from coco.network.detector import Network
from coco.reading.batches import Collator
from coco.reading.protocol import Contributions
from coco.text.windows import Window

# Of the steps that go through the network together. Their activations are all kept for the backward pass.
TOKENS_AT_ONCE = 1024


def integrated_gradients(
    network: Network, collate: Collator, window: Window, weights: NDArray[np.float64], steps: int, device: torch.device
) -> Contributions:
    """Each token's part in `weights @ logits`. Positions, special tokens and the graph stay as they are on the way."""
    content = slice(len(collate.prefix), len(collate.prefix) + len(window))
    direction = torch.tensor(weights, dtype=torch.float32, device=device)

    def outputs(presence: torch.Tensor) -> torch.Tensor:  # [points, tokens] -> [points]
        batch = Batch.of(collate([window] * len(presence)), device)
        whole = torch.ones(batch.tokens.shape, device=device)
        whole[:, content] = presence
        return network(batch._replace(presence=whole))[0].float() @ direction

    def along_path(points: NDArray[np.float64]) -> torch.Tensor:
        return torch.tensor(points, dtype=torch.float32, device=device)[:, None].repeat(1, len(window))

    roots, masses = np.polynomial.legendre.leggauss(steps)
    values, at_once = np.zeros(len(window)), max(1, TOKENS_AT_ONCE // len(window))
    # cuDNN's recurrent layers have no backward pass outside training.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        for start in range(0, steps, at_once):
            presence = along_path((roots[start : start + at_once] + 1) / 2).requires_grad_()
            [slopes] = torch.autograd.grad(outputs(presence).sum(), presence)
            values += masses[start : start + at_once] / 2 @ slopes.cpu().numpy()
    with torch.no_grad():
        blank, full = outputs(along_path(np.array([0.0, 1.0]))).tolist()
    return Contributions(values, float(values.sum()) - (full - blank))
