"""The figures of an epoch on `valid`, and which epoch is the best."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.evaluation import metrics
from coco.reading.texts import log_softmax, machine_margin


def balanced_loss(logits: NDArray[Any], labels: NDArray[Any]) -> float:
    """Cross-entropy in which every class counts alike."""
    losses = -log_softmax(logits)[np.arange(len(labels)), labels]
    return float(np.mean([losses[labels == label].mean() for label in np.unique(labels)]))


def validation_figures(logits: NDArray[Any], labels: NDArray[Any], detect_first: bool) -> dict[str, Any]:
    """AUROC is the mean of each class against the rest, or with `detect_first` that of human alone."""
    predicted = logits.argmax(axis=1)
    judged = [0] if detect_first and 0 in labels else np.unique(labels).tolist()
    return {
        "valid_texts": len(labels),
        "valid_loss": balanced_loss(logits, labels),
        "valid_accuracy": metrics.accuracy(labels, predicted),
        "valid_balanced_accuracy": metrics.balanced_accuracy(labels, predicted),
        "valid_macro_f1": metrics.macro_f1(labels, predicted),
        "valid_auroc": float(np.mean([metrics.auroc(labels != k, machine_margin(logits, k)) for k in judged])),
    }


def merit(figures: dict[str, Any]) -> tuple[float, float]:
    """Higher is better. Ranking comes first, since the scale and offset of the logits are refitted afterwards."""
    return figures["valid_auroc"], -figures["valid_loss"]
