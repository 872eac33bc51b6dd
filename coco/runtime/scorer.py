"""A converted model as a method that scores, and the loading of one."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import tokenizers
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from coco.reading.protocol import GRADIENTS, Contributions, Explaining, Outputs, Placement, joined
from coco.reading.shapes import Framing, Shape, Variant
from coco.reading.threads import each_alone
from coco.reading.tokenising import Tokeniser
from coco.runtime.engine import Engine
from coco.runtime.heads import DetectorHead, Head, hub_head
from coco.runtime.weights import Weights
from coco.store.cache import file_digest
from coco.store.encoders import TENSORS, TOKENIZER, encoder_files
from coco.store.folder import WEIGHTS, ModelFolder
from coco.store.hub import Pinned
from coco.store.tensors import Tensors, mapped, under
from coco.text.windows import Window

# Loads the same model on torch, for its gradients.
Differentiable = Callable[[], Explaining]


class ConvertedScorer:
    explains = GRADIENTS

    def __init__(
        self, engine: Engine, head: Head, framing: Framing, threads: int, differentiable: Differentiable
    ) -> None:
        self.engine, self._head, self._differentiable = engine, head, cache(differentiable)
        self.tokenise, self.collate = framing.tokenise, framing.collate
        self.window_tokens, self.graph = framing.window_tokens, framing.graph
        self._pool, self._libraries = ThreadPoolExecutor(threads), ThreadpoolController()

    def logits(self, windows: Iterable[Window]) -> Outputs:
        def read(window: Window) -> Outputs:
            batch = self.collate([window])
            return self._head(self.engine(batch.tokens[0]), batch)

        # After each of the head's small products, NumPy's own threads would spin on the cores that the encoder needs.
        with self._libraries.limit(limits=1, user_api="blas"):
            return joined(each_alone(self._pool, read, windows))

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        return self._differentiable().explain(windows, weights, steps)


def _open(
    pinned: Pinned, layers: int | None, trained: Tensors, keep_newlines: bool = False
) -> tuple[Weights, Tokeniser, object] | None:
    """The last is what tells the pretrained files from all others."""
    with encoder_files(pinned, layers) as files:
        if files is None or not (weights := Weights(files, layers, trained)).are_supported:
            return None
        try:
            backend = tokenizers.Tokenizer.from_file(str(files / TOKENIZER))
        except Exception as error:  # that library raises nothing narrower
            raise ValueError(f"{files / TOKENIZER}: {error}") from error
        source = (pinned.name, pinned.revision) if pinned.revision else file_digest(files / TENSORS)
    return weights, Tokeniser(backend, keep_newlines=keep_newlines), (source, weights.config)


def load_detector(
    folder: ModelFolder, variant: Variant, placement: Placement, differentiable: Differentiable
) -> ConvertedScorer | None:
    """None if its encoder cannot be converted."""
    shape, trained = Shape.of_saved(folder.path, folder.saved), mapped(folder.path / WEIGHTS)
    if not (opened := _open(shape.encoder, shape.encoder.layers, under(trained, "encoder.text.transformer."))):
        return None
    weights, tokeniser, source = opened
    if weights.trained_layers != set(range(shape.encoder.frozen_layers, shape.encoder.layers)):
        raise ValueError("its weights do not fit its network")
    framing = Framing.of_detector(shape, variant, folder.classes, tokeniser, weights.positions)
    head = DetectorHead(trained, shape, variant, framing, weights.width)
    identity = source, file_digest(folder.path / WEIGHTS)
    engine = Engine(weights, identity, placement.precision, tokeniser.sample(weights.positions))
    return ConvertedScorer(engine, head, framing, placement.worker.threads, differentiable)


def load_classifier(
    pinned: Pinned, human: int, placement: Placement, differentiable: Differentiable
) -> ConvertedScorer | None:
    """A ready-made one, or None if it cannot be converted."""
    if not (opened := _open(pinned, None, {}, keep_newlines=True)) or not (head := hub_head(opened[0], human)):
        return None
    weights, tokeniser, source = opened
    engine = Engine(weights, source, placement.precision, tokeniser.sample(weights.positions))
    framing = Framing.of_classifier(tokeniser, weights.positions)
    return ConvertedScorer(engine, head, framing, placement.worker.threads, differentiable)
