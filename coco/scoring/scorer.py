"""A model folder, loaded: texts to readings and scores. Every command that scores goes through it."""

from collections.abc import Iterable, Sequence
from itertools import tee
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from coco.errors import RecordError
from coco.methods import family_of
from coco.reading.protocol import Method, Outputs, Placement
from coco.reading.texts import Preparer, Reading, log_softmax, read
from coco.scoring.calibration import BANDS
from coco.scoring.scaling import Scaling, logistic
from coco.store.folder import AS_IT_CAME, BLEND, ModelFolder, damaged
from coco.text.checks import count_words, text_warnings
from coco.text.normalise import Normalised
from coco.text.windows import Window

TEXTS_AT_ONCE = 64
SHORT = "short"
OUT_OF_SCOPE = (SHORT, "not-english", "not-prose")


def warnings_of(text: Normalised, words: int) -> list[str]:
    return ([SHORT] if words < BANDS[0] else []) + text_warnings(text)


def blend(own: Any, partners: Any, share: float) -> Any:
    """Of logits, or of anything that is linear in them."""
    return (1 - share) * own + share * partners


class Scored:
    """One text that a model has read. `text` is the form that it read, and holds the way back to the offsets."""

    def __init__(self, text: Normalised, reading: Reading, normalised: Normalised, scaling: Scaling) -> None:
        self.text, self.reading, self.normalised = text, reading, normalised
        self.words = count_words(normalised.text)
        self.warnings = warnings_of(normalised, self.words)
        self.score = logistic(float(scaling.log_odds(reading.margin, self.words)))


class Scorer:
    def __init__(self, folder: ModelFolder, placement: Placement) -> None:
        self.folder, self.placement, self.scaling = folder, placement, Scaling(folder.scaling)
        try:
            self.method: Method = family_of(folder.method).load(folder, placement)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder.path, error) from error
        self.prepare = Preparer(self.method)
        self.partner = Scorer(ModelFolder.open(folder.path / BLEND), placement) if folder.blend_share else None

    def score(self, texts: Sequence[Normalised], graphs: Sequence[Any] | None = None) -> list[Scored | RecordError]:
        raw = self.folder.normalising == AS_IT_CAME
        forms = [text.as_it_came() if raw and text.text else text for text in texts]
        readings = self.read(map(self.prepare, forms, graphs or [None] * len(texts)))
        return [
            Scored(form, reading, text, self.scaling)
            if reading
            else RecordError("the text is empty, so it has no score.")
            for form, reading, text in zip(forms, readings, texts, strict=True)
        ]

    def read(self, wholes: Iterable[Window]) -> list[Reading | None]:
        return read(wholes, self.method.window_tokens, self._logits)

    def reread(self, windows: Iterable[Window]) -> list[Reading | None]:
        """Another model's windows, each as a text of its own that this one cuts its own way."""
        return self.read(self.prepare(Normalised(window.text, window.text)) for window in windows)

    def second_opinion(self, windows: Iterable[Window], class_count: int) -> NDArray[Any]:
        """Log probabilities [windows, class_count] for a blend. Classes past that count are pooled with its last."""
        last = class_count - 1
        rows = [log_softmax(reading.logits) if reading else np.zeros(class_count) for reading in self.reread(windows)]
        return np.array([[*row[:last], np.logaddexp.reduce(row[last:])] for row in rows])

    def _logits(self, windows: Iterable[Window]) -> Outputs:
        if self.partner is None:
            return self.method.logits(windows)
        windows, again = tee(windows)
        own = self.method.logits(windows)
        partners = self.partner.second_opinion(again, len(self.folder.classes))
        return own._replace(logits=blend(own.logits, partners, self.folder.blend_share))
