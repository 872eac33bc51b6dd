"""Methods that measure a few features of a window and hand them to a classical classifier."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from coco.methods.classifiers import Arrays, Classifier, Rows
from coco.methods.protocol import Outputs, Runtime, Task
from coco.scoring.folder import WEIGHTS
from coco.scoring.reading import Preparer, read
from coco.text import ngrams
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from coco.training.data import Example


class Measured:
    """A subclass says how to `measure`, and in `_start` what that needs before the classifier is fitted."""

    classifier: ClassVar[Classifier]
    graph = None
    window_tokens: int | None = None

    def __init__(self, saved: dict[str, Any], arrays: Arrays, runtime: Runtime, folder: Path = Path()) -> None:
        self.saved, self.arrays = saved, arrays

    @classmethod
    def _start(cls, task: Task) -> tuple[dict[str, Any], Arrays]:
        raise NotImplementedError

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:  # [windows, features]
        raise NotImplementedError

    def tokenise(self, text: str) -> Tokens:
        return ngrams.tokenise(text)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        return self.classifier.outputs(self.arrays, self.measure(windows))

    def save(self, folder: Path) -> dict[str, Any]:
        save_file({name: np.ascontiguousarray(array) for name, array in self.arrays.items()}, folder / WEIGHTS)
        return self.saved

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        method = cls(saved, load_file(folder / WEIGHTS), runtime, folder)
        if method.arrays["votes" if "votes" in method.arrays else "bias"].shape[-1] != len(classes):
            raise ValueError("its weights do not fit its classes")
        return method

    @classmethod
    def fit(cls, task: Task) -> Self:
        from coco.training.validation import validation_figures
        from coco.training.weights import text_weights

        corpus, method = task.corpus, cls(*cls._start(task), Runtime(precision=task.settings.precision))
        features, kept = method._rows(corpus.train, task.progress)
        weights = text_weights(corpus, task.settings, task.checkpoint)[kept]
        rows = Rows(features, corpus.labels(corpus.train)[kept], weights / weights.mean())
        best, *others = cls.classifier.candidates(rows, task.settings.seed)
        if others:
            features, kept = method._rows(corpus.valid, task.progress)

            def merit(arrays: Arrays) -> float:
                logits = cls.classifier.outputs(arrays, features).logits
                return validation_figures(logits, corpus.labels(corpus.valid)[kept], False)["valid_macro_f1"]

            best = max(best, *others, key=merit)
        method.arrays |= best
        return method

    def _rows(self, examples: Sequence["Example"], progress: bool) -> tuple[NDArray[Any], list[int]]:
        """Each text's features, the mean of its windows' by tokens, and which texts have any."""
        from tqdm import tqdm

        def as_outputs(windows: Iterable[Window]) -> Outputs:
            return Outputs(rows := self.measure(windows), rows)

        prepare, rows, kept = Preparer(self), [], []
        with tqdm(total=len(examples), desc="reading", disable=not progress, leave=False) as bar:
            for start in range(0, len(examples), 16):
                wholes = (prepare(example.text) for example in examples[start : start + 16])
                for index, reading in enumerate(read(wholes, self.window_tokens, as_outputs), start):
                    bar.update()
                    if reading:
                        rows.append(reading.logits)
                        kept.append(index)
        return np.array(rows), kept
