"""Frozen linear layers in 8-bit arithmetic, for processors without bf16 instructions.

Plain dynamic quantisation has one scale for a whole tensor. That makes a result depend on its batch, and the few
huge channels of a BERT-like encoder leave the others almost no levels. Here each token has its own scale, and each
input channel is first centred and evened out, with the inverse folded into the weights.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI the processor adds two byte products in 16 bits, and 2 * 255 * 63 is the most that fits.
WEIGHT_LEVELS = 63
INPUT_LEVELS = 127
INPUT_ZERO = 128


class Int8Matrix:
    """Multiplies rows by `weight.T`."""

    def __init__(self, weight: Tensor) -> None:  # [out, in]
        self.scales = weight.abs().amax(dim=1).clamp_min(1e-12) / WEIGHT_LEVELS
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)

    def __call__(self, rows: Tensor) -> Tensor:  # [..., in] -> [..., out]
        flat = rows.reshape(-1, rows.shape[-1])
        reach = torch.maximum(flat.amax(dim=1, keepdim=True), -flat.amin(dim=1, keepdim=True))
        step = reach.clamp_min_(1e-30) / INPUT_LEVELS
        # The cast truncates, so the half makes it round.
        levels = torch.addcdiv(flat.new_tensor(INPUT_ZERO + 0.5), flat, step).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(step).view(*rows.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: "Int8Linear") -> Tensor:
        context.layer = layer
        return layer.matrix(torch.addcmul(layer.shift, inputs, layer.evening)).add_(layer.offset)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradients[0]), None


class Int8Linear(nn.Module):
    """Stands in for a frozen `nn.Linear`. With `backward`, gradients flow through it to what lies below."""

    def __init__(self, linear: nn.Linear, typical_inputs: Tensor, backward: bool) -> None:  # [tokens, in]
        super().__init__()
        weight = linear.weight.detach()
        centre = typical_inputs.mean(dim=0)
        reach = (typical_inputs - centre).abs().amax(dim=0)
        # A channel that the sample leaves quiet may be loud elsewhere, so none is amplified.
        self.evening = (reach / reach.median().clamp_min(1e-12)).clamp_min(1).rsqrt()
        self.shift = -centre * self.evening
        self.offset = linear(centre).detach()
        self.matrix = Int8Matrix(weight / self.evening)
        self.transposed = Int8Matrix(weight.T.contiguous()) if backward else None

    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self)


def quantise(model: nn.Module, run_sample: Callable[[], object], backward: bool) -> None:
    """Replace the frozen linear layers of `model` that `run_sample` goes through."""
    seen: dict[nn.Module, Tensor] = {}

    def remember(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen[layer] = inputs[0].flatten(end_dim=-2)

    frozen = {
        name: layer
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and not layer.weight.requires_grad
    }
    hooks = [layer.register_forward_pre_hook(remember) for layer in frozen.values()]
    with torch.no_grad():
        run_sample()
        for hook in hooks:
            hook.remove()
        for name, layer in frozen.items():
            if layer in seen:
                model.set_submodule(name, Int8Linear(layer, seen[layer], backward))
