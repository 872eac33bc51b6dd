"""An encoder that is ready to run: converted once, and from then on opened from the cache."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.runtime.session import INPUT, open_session
from coco.runtime.weights import Weights
from coco.store.cache import cached, entry_of, file_digest

# They are part of a conversion's key, so that none outlives the code that made it.
_MAKERS = ("engine.py", "graph.py", "int8.py", "weights.py")
_GRAPH, _CONSTANTS = "encoder.onnx", "constants.bin"


def _convert(weights: Weights, precision: str, sample: Sequence[int], target: Path) -> None:
    import onnx

    from coco.runtime.graph import Graph
    from coco.runtime.int8 import Int8Graph

    graph = Int8Graph(weights, np.array(sample)) if precision == "int8" else Graph(weights)
    onnx.save_model(graph.encoder(), target / _GRAPH, save_as_external_data=True, location=_CONSTANTS)
    (target / _CONSTANTS).touch()  # a tiny model has no constant large enough to go there
    (target / _CONSTANTS).chmod((target / _GRAPH).stat().st_mode)  # onnx lets only the owner read it


class Engine:
    """`identity` tells these weights from all others. From the tokens of `sample`, int8 learns the usual ranges."""

    def __init__(self, weights: Weights, identity: object, precision: str, sample: Sequence[int]) -> None:
        self.weights, self.precision = weights, precision
        code = [file_digest(Path(__file__).with_name(name)) for name in _MAKERS]
        entry = entry_of("conversions", (code, identity, weights.layers, precision, list(sample)))
        with cached(entry, partial(_convert, weights, precision, sample)) as folder:
            try:
                self._session = open_session(str(folder / _GRAPH))
            except Exception as error:  # ONNX Runtime's errors have no other base
                raise UsageError(f"cannot open the converted model ({error}). Delete {folder} to redo it.") from error

    def __call__(self, ids: NDArray[np.integer]) -> NDArray[np.float32]:  # [T] -> [T, width]
        """The last hidden states of one window, special tokens included."""
        return self._session.run(None, {INPUT: self.weights.embedded(ids)[None]})[0][0]
