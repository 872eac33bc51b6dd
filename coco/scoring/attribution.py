"""Naming a text's generator, and comparing two texts' generators."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.reading.texts import Reading, log_softmax
from coco.scoring.scaling import logistic


def class_probabilities(logits: NDArray[Any], sharpness: float) -> NDArray[Any]:
    return np.exp(log_softmax(logits * sharpness))


def generators_entropy(chances: NDArray[Any]) -> Any:  # [..., classes] with `human` first -> [...]
    shares = chances[..., 1:] / chances[..., 1:].sum(axis=-1, keepdims=True)
    return -(shares * np.log(shares + 1e-300)).sum(axis=-1)


def likeness(a: Reading, b: Reading, sharpness: float) -> NDArray[Any]:
    """Two symmetric clues: the log odds of one known class, and the embeddings' cosine, which needs no known class."""
    same = class_probabilities(a.logits, sharpness) @ class_probabilities(b.logits, sharpness)
    cosine = a.vector @ b.vector / (np.linalg.norm(a.vector) * np.linalg.norm(b.vector) + 1e-12)
    return np.array([np.log((same + 1e-4) / (1 - same + 1e-4)), cosine])


@dataclass(frozen=True)
class Attribution:
    """What training fits on `valid`. The pair fields are empty if it had no two texts of one class."""

    sharpness: float  # multiplies the logits
    unknown_below: float
    pair_slopes: list[float]
    pair_shift: float
    pair_threshold: float
    shifts: list[float] = field(default_factory=list)  # added to each class's logit, for naming
    # Of the generators' chances among themselves. An unfamiliar one spreads over several, which the best chance hides.
    unknown_above_entropy: float | None = None

    def chances(self, logits: NDArray[Any]) -> NDArray[Any]:
        return np.exp(log_softmax(logits * self.sharpness + (self.shifts or 0)))

    def is_unknown(self, chances: NDArray[Any]) -> bool:
        if self.unknown_above_entropy is None:
            return bool(chances.max() < self.unknown_below)
        if chances.argmax() == 0:  # `human` can lead where many generators share the greater chance
            return bool(chances[0] < 0.5)
        return bool(generators_entropy(chances) > self.unknown_above_entropy)

    def pair_score(self, a: Reading, b: Reading) -> float:
        return logistic(float(likeness(a, b, self.sharpness) @ self.pair_slopes) + self.pair_shift)
