"""A model folder, loaded: texts to readings and scores. Every command that scores goes through it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import tee
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from coco.errors import RecordError
from coco.methods import family_of
from coco.reading.protocol import Method, Outputs, Placement, ScoringTokens
from coco.reading.texts import Preparer, Reading, carried_over, log_softmax, read
from coco.scoring.calibration import BANDS
from coco.scoring.passages import Passage, find_passages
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

    def __init__(self, text: Normalised, reading: Reading, normalised: Normalised, by: "Scorer") -> None:
        self.text, self.reading, self.normalised, self.by = text, reading, normalised, by
        self.words = count_words(normalised.text)
        self.score = logistic(float(by.scaling.log_odds(reading.margin, self.words)))

    @cached_property
    def warnings(self) -> list[str]:
        return warnings_of(self.normalised, self.words)

    @cached_property
    def token_logits(self) -> NDArray[Any] | None:
        return self.by.token_logits(self.reading)

    @cached_property
    def passages(self) -> list[Passage]:
        """There are none if the method has no logit for each token."""
        return [] if self.token_logits is None else find_passages(self.reading.whole, self.token_logits)


class Scorer:
    def __init__(self, folder: ModelFolder, placement: Placement) -> None:
        self.folder, self.placement, self.scaling = folder, placement, Scaling(folder.scaling)
        try:
            self.method: Method = family_of(folder.method).load(folder, placement)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder.path, error) from error
        self.prepare = Preparer(self.method)
        self.partner = Scorer(ModelFolder.open(folder.path / BLEND), placement) if folder.blend_share else None
        self.methods: list[Method] = [self.method, *(self.partner.methods if self.partner else ())]

    def score(self, texts: Sequence[Normalised], graphs: Sequence[Any] | None = None) -> list[Scored | RecordError]:
        """In a cascade the partner reads first, and a text that it finds plainly human goes no further."""
        graphs = graphs or [None] * len(texts)
        if self.partner is None or (bound := self.folder.cleared_below) is None:
            return self.score_fully(texts, graphs)
        found = self.partner.score(texts, graphs)
        doubtful = [n for n, each in enumerate(found) if not (isinstance(each, Scored) and each.score < bound)]
        second = self.score_fully([texts[n] for n in doubtful], [graphs[n] for n in doubtful])
        for place, scored in zip(doubtful, second, strict=True):
            found[place] = scored
        return found

    def score_fully(
        self, texts: Sequence[Normalised], graphs: Sequence[Any] | None = None
    ) -> list[Scored | RecordError]:
        raw = self.folder.normalising == AS_IT_CAME
        forms = [text.as_it_came() if raw and text.text else text for text in texts]
        readings = self.read(map(self.prepare, forms, graphs or [None] * len(texts)))
        return list(map(self._scored, forms, readings, texts))

    def _scored(self, form: Normalised, reading: Reading | None, text: Normalised) -> Scored | RecordError:
        if reading is None:
            return RecordError("the text is empty, so it has no score.")
        if not reading.is_finite:
            return RecordError("the model gave no finite number for this text, even in fp32. It may be damaged.")
        return Scored(form, reading, text, self)

    def token_logits(self, reading: Reading) -> NDArray[Any] | None:
        windows, own = reading.whole.split(self.method.window_tokens), reading.token_logits
        if own is None and isinstance(self.method, ScoringTokens):
            own = np.concatenate([self.method.token_logits(window) for window in windows])
        if own is None or self.partner is None:
            return own
        partners = []
        for window, again in zip(windows, self.partner.reread(windows), strict=True):
            if again is None or (theirs := self.partner.token_logits(again)) is None:
                partners.append(np.full(len(window), again.margin if again else 0.0))
            else:
                partners.append(carried_over(theirs, again.whole, window) * len(window) / len(theirs))
        return blend(own, np.concatenate(partners), self.folder.blend_share)

    def read(self, wholes: Iterable[Window]) -> list[Reading | None]:
        """Half precision can overflow. Such a text is read again in fp32."""
        readings = read(wholes, self.method.window_tokens, self._logits)
        if self.placement.precision == "fp32":
            return readings
        return [each if each is None or each.is_finite else self.in_fp32.read([each.whole])[0] for each in readings]

    @cached_property
    def in_fp32(self) -> "Scorer":
        return Scorer(self.folder, replace(self.placement, precision="fp32"))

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
