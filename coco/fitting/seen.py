"""Hashes of the texts that a model was trained or validated on. It scores those too well to be calibrated on them."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.evaluation.splits import fingerprint
from coco.store.folder import SEEN, damaged
from coco.text.normalise import Normalised

Hashes = NDArray[np.uint64]

log = logging.getLogger(__name__)


def hashes_of(texts: Iterable[Normalised]) -> Hashes:
    return np.array([int(fingerprint(text.text)[:16], 16) for text in texts], np.uint64)


def seen_by(model: Path) -> Hashes:
    """They include those of the models that it started from or is blended with. The file is optional."""
    try:
        return np.load(model / SEEN) if (model / SEEN).is_file() else hashes_of([])
    except (ValueError, EOFError) as error:
        raise damaged(model, error) from error


def save_seen(model: Path, hashes: Hashes) -> None:
    np.save(model / SEEN, np.unique(hashes))


def unseen(texts: Sequence[Normalised], seen: Hashes) -> list[Normalised]:
    fresh = [text for text, known in zip(texts, np.isin(hashes_of(texts), seen), strict=True) if not known]
    if texts and not fresh:
        raise UsageError("the model learns from all the calibration texts, so they can promise no rate. Give others.")
    if len(fresh) < len(texts):
        log.warning("left out %d calibration texts that training also uses.", len(texts) - len(fresh))
    return fresh
