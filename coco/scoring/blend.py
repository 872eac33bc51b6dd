"""Mixing a second model's logits into a method's, window by window."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.labels import HUMAN, MACHINE
from coco.methods.protocol import Method, Outputs
from coco.scoring.folder import AS_IT_CAME, ModelFolder
from coco.scoring.reading import Preparer, log_softmax, read
from coco.text.normalise import Normalised


def fits(partner: ModelFolder, classes: Sequence[str]) -> bool:
    return partner.classes == list(classes) or (list(classes) == [HUMAN, MACHINE] and partner.classes[0] == HUMAN)


def check_partner(partner: ModelFolder, classes: Sequence[str]) -> None:
    if not fits(partner, classes):
        raise UsageError(f"--blend needs a model of the same classes; {partner.name} has {', '.join(partner.classes)}.")
    if partner.normalising == AS_IT_CAME:
        raise UsageError(f"--blend needs a model that coco-train made, and {partner.name} is ready-made.")
    if partner.blend_share:
        raise UsageError(f"--blend needs a model that is not a blend itself, and {partner.name} is one.")


def partner_logits(partner: Method, class_count: int) -> Callable[[Sequence[str]], NDArray[Any]]:
    """A function from windows' texts to the partner's log probabilities, with generators pooled if need be."""
    prepare = Preparer(partner)

    def logits(texts: Sequence[str]) -> NDArray[Any]:
        readings = read((prepare(Normalised(text, text)) for text in texts), partner.window_tokens, partner.logits)
        rows = [log_softmax(reading.logits) if reading else np.zeros(class_count) for reading in readings]
        return np.array([[*row[: class_count - 1], np.logaddexp.reduce(row[class_count - 1 :])] for row in rows])

    return logits


def blended(method: Method, partner: Method, share: float, class_count: int) -> Callable[[Iterable[Any]], Outputs]:
    second_opinion = partner_logits(partner, class_count)

    def logits(windows: Iterable[Any]) -> Outputs:
        texts: list[str] = []

        def noted() -> Iterator[Any]:
            for window in windows:
                texts.append(window.text)
                yield window

        own = method.logits(noted())
        return Outputs((1 - share) * own.logits + share * second_opinion(texts), own.vectors)

    return logits
