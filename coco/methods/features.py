"""What the methods share that measure a few features of a window and hand them to a classical classifier."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from coco.methods.classifiers import Arrays, Classifier, Rows
from coco.reading.protocol import Outputs, Placement
from coco.reading.texts import Preparer, read
from coco.store.folder import WEIGHTS, ModelFolder
from coco.text import ngrams
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from coco.training.assignment import Assignment
    from coco.training.data import Example


class FeatureScorer:
    """A subclass says how to `measure`. `arrays` hold the classifier, and whatever measuring needs."""

    graph = None
    window_tokens: int | None = None

    def __init__(self, classifier: Classifier, saved: dict[str, Any], arrays: Arrays, placement: Placement) -> None:
        self.classifier, self.saved, self.arrays = classifier, saved, arrays

    @classmethod
    def load(cls, classifier: Classifier, folder: ModelFolder, placement: Placement, **saved: Any) -> Self:
        arrays = load_file(folder.path / WEIGHTS)
        if arrays["votes" if "votes" in arrays else "bias"].shape[-1] != len(folder.classes):
            raise ValueError("its weights do not fit its classes")
        return cls(classifier, folder.saved | saved, arrays, placement)

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:  # [windows, features]
        raise NotImplementedError

    def tokenise(self, text: str) -> Tokens:
        return ngrams.tokenise(text)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        return self.classifier.outputs(self.arrays, self.measure(windows))


def fit_classifier(scorer: FeatureScorer, assignment: "Assignment", draft: Path) -> dict[str, Any]:
    from coco.training.validation import validation_figures
    from coco.training.weights import text_weights

    corpus, settings = assignment.corpus, assignment.settings
    features, kept = _measure_all(scorer, corpus.train, assignment.progress)
    weights = text_weights(corpus, settings, assignment.workshop)[kept]
    rows = Rows(features, corpus.labels(corpus.train)[kept], weights / weights.mean())
    best, *others = scorer.classifier.candidates(rows, settings.seed)
    if others:
        features, kept = _measure_all(scorer, corpus.valid, assignment.progress)

        def merit(arrays: Arrays) -> float:
            logits = scorer.classifier.outputs(arrays, features).logits
            return validation_figures(logits, corpus.labels(corpus.valid)[kept], False)["valid_macro_f1"]

        best = max(best, *others, key=merit)
    save_file({name: np.ascontiguousarray(array) for name, array in (scorer.arrays | best).items()}, draft / WEIGHTS)
    return scorer.saved


def _measure_all(scorer: FeatureScorer, examples: Sequence["Example"], progress: bool) -> tuple[Any, list[int]]:
    """Each text's features, the mean of its windows' by tokens, and which texts have any."""
    from tqdm import tqdm

    def as_outputs(windows: Iterable[Window]) -> Outputs:
        return Outputs(rows := scorer.measure(windows), rows)

    prepare, rows, kept = Preparer(scorer), [], []
    with tqdm(total=len(examples), desc="reading", disable=not progress, leave=False) as bar:
        for start in range(0, len(examples), 16):
            wholes = (prepare(example.text) for example in examples[start : start + 16])
            for index, reading in enumerate(read(wholes, scorer.window_tokens, as_outputs), start):
                bar.update()
                if reading:
                    rows.append(reading.logits)
                    kept.append(index)
    return np.array(rows), kept
