"""The graph with its linear layers in 8-bit arithmetic.

The few huge channels of a BERT-like encoder would leave the others almost no levels. So each input channel is first
evened out, by its range in a sample of prose, with the inverse folded into the weights. Inputs get their scale as
they come, from their own window alone.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.runtime.graph import Graph
from coco.runtime.session import INPUT, open_session
from coco.runtime.weights import Weights

Array = NDArray[Any]

# Without VNNI, the processor adds the byte products of two neighbouring inputs in 16 bits. These never overflow if
# neither weight, nor their sum, passes this: 255 * 127 fits. That leaves more levels than halving every weight would.
WEIGHT_LEVELS = 127
# GELU gives nothing below this, so the lowest GELU_ZERO of the 256 levels are enough for what is negative.
GELU_LEAST, GELU_ZERO = -0.17, 32


def typical_inputs(weights: Weights, ids: NDArray[np.integer]) -> dict[str, Array]:
    """What each linear layer reads for these tokens, [T, in]. One layer at a time is in memory."""
    states = weights.embedded(ids)[None]
    found: dict[str, Array] = {}
    for number in range(weights.layers):
        graph = Graph(weights)
        last = graph.layer(INPUT if number else graph.norm(INPUT, "embeddings"), number)
        copies = [graph.apply("Identity", value) for value in graph.inputs.values()]
        states, *inputs = open_session(graph.model([last, *copies]).SerializeToString()).run(None, {INPUT: states})
        found |= {name: each[0] for name, each in zip(graph.inputs, inputs, strict=True)}
    return found


def _evening(typical: Array) -> Array:  # [T, in] -> [in]
    """A channel that the sample leaves quiet may be loud elsewhere, so none is amplified."""
    reach = np.abs(typical).max(axis=0)
    return np.maximum(reach / max(np.median(reach), 1e-12), 1) ** -0.5


def quantised(weight: Array) -> tuple[Array, Array]:  # [out, in] -> levels [in, out], scales [out]
    pairs = np.add.reduceat(weight, np.arange(0, weight.shape[1], 2), axis=1)
    # Rounding can add a level to a pair's sum.
    reach = np.maximum(np.abs(weight).max(axis=1) / WEIGHT_LEVELS, np.abs(pairs).max(axis=1) / (WEIGHT_LEVELS - 1))
    scales = np.maximum(reach, 1e-20)
    return np.round(weight.T / scales).astype(np.int8), scales


class Int8Graph(Graph):
    def __init__(self, weights: Weights, sample: NDArray[np.integer]) -> None:
        super().__init__(weights)
        self._typical = typical_inputs(weights, sample)

    def linear(self, states: str, *names: str) -> list[str]:
        """The inputs are centred too, and have one scale for the window."""
        centre = self._typical[names[0]].mean(axis=0)
        evening = _evening(self._typical[names[0]] - centre)
        evened = self.apply("Mul", self.apply("Sub", states, centre), evening)
        inputs, step, zero = self.several(3, "DynamicQuantizeLinear", evened)
        outputs = []
        for name in names:
            weight = self.weights[f"{name}.weight"]
            levels, scales = quantised(weight / evening)
            bias = self.weights[f"{name}.bias"] + weight @ centre
            outputs.append(self.apply("MatMulIntegerToFloat", inputs, levels, step, scales, zero, "", bias))
        return outputs

    def linear_after_gelu(self, states: str, name: str) -> str:
        """A few tokens are far louder here than the rest, so each has a scale of its own."""
        typical, weight = self._typical[name], self.weights[f"{name}.weight"]
        centre, evening, zero = typical.mean(axis=0), _evening(typical), np.uint8(GELU_ZERO)
        levels, scales = quantised(weight / evening)
        # It makes up for what rounding the weights does to the mean output.
        bias = self.weights[f"{name}.bias"] + weight @ centre - (centre * evening) @ levels * scales

        evened = self.apply("Mul", states, evening)
        highest = self.apply("ReduceMax", evened, np.array([-1]))  # [1, T, 1]
        steps = self.apply("Div", highest, np.float32(255 - GELU_ZERO))
        steps = self.apply("Max", steps, np.float32(-GELU_LEAST / GELU_ZERO))
        flat = self.apply("Reshape", steps, np.array([-1]))
        zeros = self.apply("Expand", zero, self.apply("Shape", flat))
        inputs = self.apply("QuantizeLinear", evened, flat, zeros, axis=1)
        product = self.apply("MatMulIntegerToFloat", inputs, levels, np.float32(1), scales, zero)
        return self.apply("Add", self.apply("Mul", product, steps), bias)
