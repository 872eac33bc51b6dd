"""--augment: edits that normalising does not undo. Both classes get them, so that noise is no clue."""

from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from coco.text.normalise import Normalised, normalise
from coco.text.perturb import inserting, perturb, replacing

AUGMENTATIONS = ("delete", "delete", "repeat", "misspell", "articles", "case", "capitals", "small")
_WHOLE_TEXT_EDITS = {"capitals": str.upper, "small": str.lower}
# An encoder takes a word out of place as a sign of its writer, so these edits harm it most and get most weight.
STRAY_SHARE, MOST_STRAYS = 0.6, 0.2


def stray_words(texts: Iterable[Normalised]) -> list[str]:
    """Each word of the texts once, so that rare ones prevail. It takes no download, and suits any language."""
    return sorted({word for text in texts for word in text.text.split() if word.isalpha()})


def augmented(text: Normalised, random: np.random.Generator, strays: Sequence[str] = ()) -> Normalised:
    if len(strays) > 1 and random.random() < STRAY_SHARE:
        edit = (inserting, replacing)[random.integers(2)](lambda: strays)
        changed = edit(text.text, random.uniform(0.01, MOST_STRAYS), Random(int(random.integers(2**31))))
    elif (op := AUGMENTATIONS[random.integers(len(AUGMENTATIONS))]) in _WHOLE_TEXT_EDITS:
        changed = _WHOLE_TEXT_EDITS[op](text.text)
    else:
        changed = perturb(text.text, op, random.uniform(0.01, 0.12), int(random.integers(2**31)))
    edited = normalise(changed, whole=True)
    return edited if edited.text else text
