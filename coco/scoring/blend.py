"""Mixing a second model's logits into a method's, window by window."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.labels import HUMAN, MACHINE
from coco.methods.protocol import Method, Outputs
from coco.scoring.folder import AS_IT_CAME, ModelFolder
from coco.scoring.reading import Preparer, Reading, log_softmax, read
from coco.text.normalise import Normalised
from coco.text.windows import Window


def fits(partner: ModelFolder, classes: Sequence[str]) -> bool:
    return partner.classes == list(classes) or (list(classes) == [HUMAN, MACHINE] and partner.classes[0] == HUMAN)


def check_partner(partner: ModelFolder, classes: Sequence[str]) -> None:
    if not fits(partner, classes):
        raise UsageError(f"--blend needs a model of the same classes; {partner.name} has {', '.join(partner.classes)}.")
    if partner.normalising == AS_IT_CAME:
        raise UsageError(f"--blend needs a model that coco-train made, and {partner.name} is ready-made.")
    if partner.blend_share:
        raise UsageError(f"--blend needs a model that is not a blend itself, and {partner.name} is one.")


class Partner:
    """The second model. It cuts each window's text its own way, and its last classes may count as one."""

    def __init__(self, method: Method, class_count: int) -> None:
        self.method, self._class_count, self._prepare = method, class_count, Preparer(method)

    def read(self, texts: Iterable[str]) -> list[Reading | None]:
        wholes = (self._prepare(Normalised(text, text)) for text in texts)
        return read(wholes, self.method.window_tokens, self.method.logits)

    def logits(self, texts: Iterable[str]) -> NDArray[Any]:
        """Log probabilities. [texts, classes of the blend]"""
        last = self._class_count - 1
        rows = [log_softmax(reading.logits) if reading else np.zeros(last + 1) for reading in self.read(texts)]
        return np.array([[*row[:last], np.logaddexp.reduce(row[last:])] for row in rows])


def blended(method: Method, partner: Partner, share: float) -> Callable[[Iterable[Window]], Outputs]:
    def logits(windows: Iterable[Window]) -> Outputs:
        texts: list[str] = []

        def noted() -> Iterator[Window]:
            for window in windows:
                texts.append(window.text)
                yield window

        own = method.logits(noted())
        return Outputs((1 - share) * own.logits + share * partner.logits(texts), own.vectors)

    return logits
