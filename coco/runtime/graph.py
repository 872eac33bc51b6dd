"""A transformer's layers as an ONNX graph over one window, [1, T, width] in and out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from coco.runtime.session import INPUT
from coco.runtime.weights import Weights

Value = str | NDArray[Any] | np.generic  # the name of an operator's output, or a constant

_MICROSOFT = ("Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")


class Graph:
    """In fp32. `inputs` has what each linear layer reads, by that layer's name."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.inputs: dict[str, str] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def several(self, count: int, operator: str, *values: Value, **attributes: Any) -> list[str]:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in values]
        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(count)]
        domain = "com.microsoft" if operator in _MICROSOFT else ""
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))
        return outputs

    def apply(self, operator: str, *values: Value, **attributes: Any) -> str:
        return self.several(1, operator, *values, **attributes)[0]

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def model(self, outputs: Sequence[str]) -> onnx.ModelProto:
        first, *last = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in (INPUT, *outputs))
        graph = helper.make_graph(self._nodes, "encoder", [first], last, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def norm(self, states: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return self.apply("LayerNormalization", states, scale, shift, epsilon=self.weights.epsilon)

    def linear(self, states: str, *names: str) -> list[str]:
        """The outputs of layers that read the same states."""
        self.inputs[names[0]] = states
        return [
            self.apply(
                "Add", self.apply("MatMul", states, self.weights[f"{name}.weight"].T), self.weights[f"{name}.bias"]
            )
            for name in names
        ]

    def linear_after_gelu(self, states: str, name: str) -> str:
        return self.linear(states, name)[0]

    def layer(self, states: str, number: int) -> str:
        own = f"encoder.layer.{number}"
        projections = self.linear(states, *(f"{own}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = self.apply("MultiHeadAttention", *projections, num_heads=self.weights.heads)
        [update] = self.linear(attended, f"{own}.attention.output.dense")
        states = self.norm(self.apply("Add", update, states), f"{own}.attention.output")
        wide = self.apply("Gelu", *self.linear(states, f"{own}.intermediate.dense"))
        update = self.linear_after_gelu(wide, f"{own}.output.dense")
        return self.norm(self.apply("Add", update, states), f"{own}.output")

    def encoder(self) -> onnx.ModelProto:
        states = self.norm(INPUT, "embeddings")
        for number in range(self.weights.layers):
            states = self.layer(states, number)
        return self.model([states])
