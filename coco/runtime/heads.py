"""From one window's hidden states to its logits, as `network.detector` trains them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.reading.batches import BatchArrays
from coco.reading.protocol import Outputs
from coco.reading.shapes import Framing, Shape, Variant
from coco.runtime.coherence import Coherence
from coco.runtime.weights import Weights
from coco.store.tensors import Tensors, under

Array = NDArray[Any]

# A ready-made classifier's layers over its first token: their names, and what stands between them.
_HUB_LAYERS: list[tuple[str, Callable[[Array], Array], str]] = [
    ("classifier.dense", np.tanh, "classifier.out_proj"),  # RoBERTa
    ("pooler.dense", np.tanh, "classifier"),  # BERT
    ("pre_classifier", lambda values: np.maximum(values, 0), "classifier"),  # DistilBERT
]

# From the states [T, width], and the batch that holds their window alone.
Head = Callable[[Array, BatchArrays], Outputs]


def _linear(weights: Tensors | Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


class DetectorHead:
    def __init__(self, trained: Tensors, shape: Shape, variant: Variant, framing: Framing, text_width: int) -> None:
        self._trained, self._framing, self._by_token = trained, framing, shape.token_logits
        kind, owners = variant.coherence, np.array(shape.output_classes)
        self._coherence = Coherence(under(trained, "encoder.coherence."), kind) if kind else None
        self._outputs_of = [np.flatnonzero(owners == index) for index in range(owners.max() + 1)]

        width = text_width * (1 + len(framing.label_places)) + (self._coherence.width if self._coherence else 0)
        expected: dict[str, tuple[int, ...]] = {"centre": (width,), "spread": (width,)}
        if not framing.label_places:
            expected |= {"classifier.weight": (len(owners), width), "classifier.bias": (len(owners),)}
        if shape.token_logits:
            expected |= {"token_classifier.weight": (1, text_width), "token_classifier.bias": (1,)}
        if expected != {name: each.shape for name, each in trained.items() if not name.startswith("encoder.")}:
            raise ValueError("its weights do not fit its network")

    def __call__(self, states: Array, batch: BatchArrays) -> Outputs:
        trained, framing = self._trained, self._framing
        pooled = states.mean(axis=0) if framing.pooling == "mean" else states[0 if framing.pooling == "first" else -1]
        pooled = np.zeros_like(pooled) if framing.pooling == "none" else pooled
        parts = [pooled, *(states[place].mean(axis=0) for place in framing.label_places)]
        if self._coherence:
            parts.append(self._coherence(states, batch.node_tokens[0], batch.adjacency[0], batch.sentence_nodes[0]))
        vector = (np.concatenate(parts) - trained["centre"]) / trained["spread"]
        if framing.label_places:  # DualCL: the text vector's product with each class name's
            rows = vector.reshape(len(parts), -1)
            outputs = rows[1:] @ rows[0] / len(pooled) ** 0.5
        else:
            outputs = _linear(trained, "classifier", vector)
        logits = np.array([np.logaddexp.reduce(outputs[own]) for own in self._outputs_of], np.float64)
        if not self._by_token:
            return Outputs(logits[None], vector[None])
        own = states[len(framing.collate.prefix) : len(states) - len(framing.collate.suffix)]
        centred = own - trained["centre"][: len(pooled)]
        return Outputs(logits[None], vector[None], [_linear(trained, "token_classifier", centred)[:, 0].astype(float)])


def hub_head(weights: Weights, human: int) -> Head | None:
    """A ready-made classifier's, with its labels pooled into human and all the rest. None if it has no such layers."""
    known = [layers for layers in _HUB_LAYERS if all(f"{name}.weight" in weights for name in layers[::2])]
    if not known:
        return None
    first, activation, second = known[0]

    def head(states: Array, _: BatchArrays) -> Outputs:
        outputs = _linear(weights, second, activation(_linear(weights, first, states[0]))).astype(np.float64)
        if len(outputs) == 1:
            outputs = np.append(0, outputs)  # one output is the log odds of 1 against 0
        logits = np.array([outputs[human], np.logaddexp.reduce(np.delete(outputs, human))])
        return Outputs(logits[None], logits[None])

    return head
