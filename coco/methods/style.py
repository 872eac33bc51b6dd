"""The attribution paper's classical methods, on the style features that coco-stats reports."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.methods import classifiers
from coco.methods.classifiers import Arrays
from coco.methods.measured import Measured
from coco.methods.protocol import Runtime, Task
from coco.stats.style import style_features
from coco.text.windows import Window


class Style(Measured):
    def __init__(self, saved: dict[str, Any], arrays: Arrays, runtime: Runtime, folder: Path = Path()) -> None:
        if not set(saved["features"]) <= set(style_features("")):
            raise ValueError("it has features that this version lacks")
        super().__init__(saved, arrays, runtime)

    @classmethod
    def _start(cls, task: Task) -> tuple[dict[str, Any], Arrays]:
        # Paragraph breaks tell how a corpus was collected, not who wrote it.
        return {"features": [name for name in style_features("") if name != "paragraphs"]}, {}

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:
        measured = (style_features(window.text) for window in windows)
        return np.array([[figures[name] for name in self.saved["features"]] for figures in measured], np.float64)


class Bayes(Style):
    classifier = classifiers.BAYES


class Tree(Style):
    classifier = classifiers.TREE


class Svm(Style):
    classifier = classifiers.KERNEL


class Forest(Style):
    classifier = classifiers.FOREST
