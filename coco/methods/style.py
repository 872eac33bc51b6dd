"""The attribution paper's classical methods, on the style features that coco-stats reports."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coco.methods import classifiers
from coco.methods.features import FeatureScorer, fit_classifier
from coco.reading.protocol import Method, Placement
from coco.stats.style import style_features
from coco.store.folder import ModelFolder
from coco.text.windows import Window

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

CLASSIFIERS = {
    "bayes": classifiers.BAYES,
    "tree": classifiers.TREE,
    "svm": classifiers.KERNEL,
    "forest": classifiers.FOREST,
}


class Style(FeatureScorer):
    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:
        measured = (style_features(window.text) for window in windows)
        return np.array([[figures[name] for name in self.saved["features"]] for figures in measured], np.float64)


def load(folder: ModelFolder, placement: Placement) -> Method:
    if not set(folder.saved["features"]) <= set(style_features("")):
        raise ValueError("it has features that this version lacks")
    return Style.load(CLASSIFIERS[folder.method], folder, placement)


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    # Paragraph breaks tell how a corpus was collected, not who wrote it.
    saved = {"features": [name for name in style_features("") if name != "paragraphs"]}
    return fit_classifier(Style(CLASSIFIERS[assignment.settings.method], saved, {}, Placement()), assignment, draft)
