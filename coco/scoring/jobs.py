"""The work of `coco-predict` and `coco-attribute`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from coco.errors import RecordError
from coco.methods import listing_of
from coco.reading.protocol import Placement
from coco.scoring.model import Field, Model
from coco.scoring.scorer import Scored
from coco.scoring.verdicts import Judge
from coco.store.folder import ModelFolder
from coco.stream.fields import Fields, Record
from coco.stream.job import Transform, Worker
from coco.text.normalise import Normalised

Score = Callable[[Sequence[Normalised], Sequence[Any]], list[Scored | RecordError]]

# What is kept of a text takes some twenty bytes a character, and counts as at least a thousand characters.
REMEMBERED_CHARACTERS = 8_000_000


def remembering(score: Score) -> Score:
    """A set of pairs holds each text many times, so the latest texts' readings are kept."""
    known: dict[str, Scored | RecordError] = {}
    held = 0

    def score_once(texts: Sequence[Normalised], _: Sequence[Any]) -> list[Scored | RecordError]:
        nonlocal held
        new = {text.original: text for text in texts if text.original not in known}
        known.update(zip(new, score(list(new.values()), [None] * len(new)), strict=True))
        found = [known[text.original] for text in texts]
        held += sum(max(1000, len(text)) for text in new)
        while held > REMEMBERED_CHARACTERS:
            del known[oldest := next(iter(known))]
            held -= max(1000, len(oldest))
        return found

    return score_once


@dataclass(frozen=True)
class ScoringJob:
    fields: Fields
    folder: ModelFolder
    device: str
    precision: str
    into: str
    whole: bool = field(default=False, kw_only=True)

    @property
    def batch_size(self) -> int:
        return 256 if listing_of(self.folder.method).is_quick else 32

    def signature(self) -> dict[str, Any]:
        own = {name: value for name, value in asdict(self).items() if name not in ("fields", "folder", "device")}
        if not self.whole:  # so that a run that was begun before there was such an option can be resumed
            del own["whole"]
        return own | {"model": self.folder.identity()}

    def _load(self, worker: Worker) -> Model:
        return Model(self.folder, Placement(self.device, self.precision, worker))

    def _transform(self, score: Score, names: Sequence[str | None], convert: Callable[..., Field]) -> Transform:
        """`convert` gets a record's scored texts, one for each field in `names`; None is the text field."""

        def texts_of(record: Record) -> list[Normalised] | RecordError:
            try:
                return [self.folder.normalise(self.fields.text(record, name), self.whole) for name in names]
            except RecordError as error:
                return error

        def transform(records: Sequence[Record]) -> list[list[Record] | RecordError]:
            found = [texts_of(record) for record in records]
            good = [
                (text, one.get("graph"))
                for one, own in zip(records, found, strict=True)
                if isinstance(own, list)
                for text in own
            ]
            scores = iter(score([text for text, _ in good], [graph for _, graph in good]))
            results: list[list[Record] | RecordError] = []
            for record, own in zip(records, found, strict=True):
                outcomes: list[Scored | RecordError] = [next(scores) for _ in own] if isinstance(own, list) else [own]
                if error := next((each for each in outcomes if isinstance(each, RecordError)), None):
                    record.pop(self.into, None)  # an earlier run's verdict must not pass for this one's
                    results.append(error)
                else:
                    record[self.into] = convert(*outcomes)
                    results.append([record])
            return results

        return transform


@dataclass(frozen=True)
class PredictJob(ScoringJob):
    fpr: float | None
    threshold: float | None
    spans: bool

    command = "coco-predict"

    def start(self, worker: Worker) -> Transform:
        model, judge = self._load(worker), Judge(self.folder, self.fpr, self.threshold)
        return self._transform(model.score, [None], lambda scored: model.prediction(scored, judge, self.spans))


@dataclass(frozen=True)
class AttributeJob(ScoringJob):
    closed: bool
    top: int | None
    pairs: bool

    command = "coco-attribute"

    def start(self, worker: Worker) -> Transform:
        model = self._load(worker)
        if self.pairs:
            return self._transform(remembering(model.score), ["text_a", "text_b"], model.comparison)
        return self._transform(model.score, [None], lambda scored: model.attribution(scored, self.closed, self.top))
