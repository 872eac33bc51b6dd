"""What coco-estimate does: count each group's scores as they stream by, and report the share of machine text."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, NamedTuple, Self

from coco.errors import RecordError, UsageError
from coco.evaluation.breakdown import value_of
from coco.evaluation.mixture import FEWEST_OF_A_CLASS, MISFIT_NATS, Fit, KnownScores, Mixture
from coco.evaluation.outcomes import read_score, read_verdict
from coco.labels import HUMAN, UNCERTAIN
from coco.stream.codec import Misread, spell
from coco.stream.faults import Tally
from coco.stream.fields import Fields, Record
from coco.stream.grouping import group_value, ordered_values, rank
from coco.stream.items import DecodedItem
from coco.stream.source import Source

COMMAND = "coco-estimate"
# The purity of what is kept is given for the labels as they came, and for each of these values of --threshold.
THRESHOLDS = (0.5, 0.1, 0.01)
# Between the normal scores of two texts by one writer. It is well above what bench/estimate.py finds within one text,
# which leaves room for a writer's own style, and for posts that are shorter than any in the calibration.
WRITER_CORRELATION = 0.5
FEW_TEXTS = 30
_NORMAL = NormalDist()

Values = tuple[str | None, ...]


class Verdict(NamedTuple):
    """`only_short`: it is uncertain for no other reason than its length, so its score can be pooled with others."""

    label: str
    score: float
    p_value: float | None
    only_short: bool
    model: str | None

    @classmethod
    def of(cls, fields: Fields, record: Record, name: str) -> Self:
        if fields.get(record, f"{name}.label") is None:
            raise Misread(f"no {name} to count. Run coco-predict first, or name its field with --result-field.")
        label, score = read_verdict(fields, record, name)
        p_value = fields.get(record, f"{name}.p_value")
        p_value = None if p_value in (None, "") else read_score(p_value, f"{name}.p_value")
        if not (0 <= score <= 1 and (p_value is None or 0 < p_value <= 1)):
            raise RecordError(f"the score or p_value of {name} is not between 0 and 1.")
        warnings = spell(fields.get(record, f"{name}.warnings")) if label == UNCERTAIN else ""
        only_short = "short" in warnings and "not-" not in warnings
        return cls(label, score, p_value, only_short, fields.get(record, f"{name}.model") or None)


@dataclass(frozen=True)
class Reference:
    """`humans` has human scores in rising order for each band of the mixture, and `short_humans` for shorter texts."""

    mixture: Mixture
    humans: Sequence[Sequence[float]]
    short_humans: Sequence[float]
    model: str | None

    @classmethod
    def of_model(cls, saved: Iterable[Record], calibration: Record | None, model: str) -> Self:
        known = [KnownScores(*(group[name] for name in KnownScores._fields)) for group in saved]
        edges, humans = (calibration["edges"], calibration["scores"]) if calibration else ([0], [_humans(known)])
        return cls(Mixture(known, edges, trained_on=True), humans, humans[0], model)

    @classmethod
    def of_records(cls, source: Source, name: str, tally: Tally) -> Self:
        """From scored records that have their true label, and perhaps a `source`."""
        fields = source.fields

        def read(item: DecodedItem) -> tuple[str, str, Verdict]:
            verdict = Verdict.of(fields, item.record, name)
            return fields.label(item.record), group_value(fields, item.record, "source") or "", verdict

        scores: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        short, models = [], set()
        for truth, origin, verdict in tally.sift(source.read(COMMAND), read, strict=source.strict):
            models.add(verdict.model)
            if verdict.label != UNCERTAIN:
                scores[truth, origin].append(verdict.score)
            elif verdict.only_short and truth == HUMAN:
                short.append(verdict.score)
        if len(named := [model for model in models if model is not None]) > 1:
            raise UsageError(f"--reference was scored by {len(named)} models. Score all of it with one.")
        known = [KnownScores(*key, own, [0] * len(own)) for key, own in scores.items()]
        mixture, humans = Mixture(known, [0], trained_on=False), _humans(known)
        return cls(
            mixture, [humans], sorted(short) if len(short) >= FEWEST_OF_A_CLASS else humans, min(named, default="")
        )

    def place(self, verdict: Verdict) -> tuple[int, float]:
        """The text's band of length, and its p-value. Even if the text was dropped, its p-value tells the band."""
        if verdict.only_short:
            return 0, _p_value(self.short_humans, verdict.score)
        p_values = [_p_value(band, verdict.score) for band in self.humans]
        if len(p_values) == 1:
            return 0, p_values[0]
        if verdict.p_value in p_values:
            return p_values.index(verdict.p_value), verdict.p_value
        return len(p_values), verdict.p_value or max(p_values)


def _humans(known: Iterable[KnownScores]) -> list[float]:
    return sorted(score for group in known if group.label == HUMAN for score in group.scores)


def _p_value(humans: Sequence[float], score: float) -> float:
    return (len(humans) - bisect_left(humans, score) + 1) / (len(humans) + 1)


@dataclass(slots=True)
class GroupCounts:
    """`judged` counts by a text's cell, whether it is labelled human, and how many THRESHOLDS it lies under."""

    read: int = 0
    uncertain: int = 0
    judged: Counter[tuple[int, bool, int]] = field(default_factory=Counter)
    pooled: int = 0
    evidence: float = 0.0  # the sum of the pooled texts' normal scores

    def add(self, verdict: Verdict, reference: Reference) -> None:
        band, p_value = reference.place(verdict)
        if verdict.label == UNCERTAIN:
            self.uncertain += 1
        else:
            under = sum(verdict.score < threshold for threshold in THRESHOLDS)
            self.judged[reference.mixture.cell(verdict.score, band), verdict.label == HUMAN, under] += 1
        if verdict.label != UNCERTAIN or verdict.only_short:
            self.pooled += 1
            self.evidence -= _NORMAL.inv_cdf(min(p_value, 0.999))

    def cells(self, wanted: Callable[[bool, int], bool]) -> Counter[int]:
        cells = Counter[int]()
        for (cell, is_human, under), count in self.judged.items():
            if wanted(is_human, under):
                cells[cell] += count
        return cells

    def p_value(self) -> float | None:
        """Stouffer's test, widened because one writer's texts are alike."""
        if not self.pooled:
            return None
        deviation = math.sqrt(self.pooled * (1 + (self.pooled - 1) * WRITER_CORRELATION))
        return _NORMAL.cdf(-self.evidence / deviation)

    def report(self, mixture: Mixture) -> Record:
        judged = self.judged.total()
        fit = mixture.fit(self.cells(lambda *_: True)) if judged else None
        warnings = {
            "few": judged < FEW_TEXTS,
            "mostly-uncertain": self.uncertain > judged,
            "fits-neither": fit and fit.divergence > MISFIT_NATS,
        }
        return {
            "n": self.read,
            "flagged": self.cells(lambda is_human, _: not is_human).total(),
            **_rounded("share", fit[:3] if fit else None),
            "warnings": [name for name, applies in warnings.items() if applies],
            UNCERTAIN: self.uncertain,
            "errors": self.read - judged - self.uncertain,
            "p_value": self.p_value(),
            "keep_human": list(self._purities(fit)) if fit else [],
        }

    def _purities(self, fit: Fit) -> Iterator[Record]:
        for number, threshold in enumerate((None, *THRESHOLDS)):
            kept = self.cells(lambda is_human, under: under >= number if number else is_human)  # noqa: B023
            yield {
                "threshold": threshold,
                "kept": kept.total(),
                **_rounded("purity", fit.purity(kept) if kept else None),
            }


def _rounded(name: str, figures: Sequence[float] | None) -> Record:
    """The interval is rounded outwards, so that it can hold 0 or 1."""
    if figures is None:
        return {name: None, "low": None, "high": None}
    best, low, high = (1000 * figure for figure in figures)
    return {name: round(best) / 1000, "low": math.floor(low) / 1000, "high": math.ceil(high) / 1000}


class Shares:
    """`find_reference` is given the model's id in the first record, or None if that has none."""

    def __init__(self, by: Sequence[str], result_field: str, find_reference: Callable[[str | None], Reference]) -> None:
        self.by, self._name, self._find_reference = by, result_field, find_reference
        self._reference: Reference | None = None
        self._model: str | None = None
        self._groups: defaultdict[Values, GroupCounts] = defaultdict(GroupCounts)

    def read(self, source: Source, tally: Tally) -> None:
        values: Values | RecordError

        def counted(item: DecodedItem) -> DecodedItem:
            """The tally hands on only the good records, and `n` counts the others too."""
            nonlocal values
            try:
                values = tuple(value_of(source.fields, item.record, by) for by in self.by)
            except RecordError as error:
                values = error
            self._groups[values if isinstance(values, tuple) else (None,) * len(self.by)].read += 1
            return item

        def add(item: DecodedItem) -> None:
            verdict = Verdict.of(source.fields, item.record, self._name)
            if isinstance(values, RecordError):
                raise values
            self._groups[values].add(verdict, self._reference_for(verdict, item.where))

        for _ in tally.sift(map(counted, source.read(COMMAND)), add, strict=source.strict):
            pass
        for place, by in enumerate(self.by if self._reference else ()):
            ordered_values({values[place] for values in self._groups}, by)  # refuses a field that no record has

    def _reference_for(self, verdict: Verdict, where: str) -> Reference:
        model = verdict.model and spell(verdict.model)
        self._reference = self._reference or self._find_reference(model)
        self._model = self._model or self._reference.model or model
        if model and model != self._model:
            raise UsageError(
                f"{where} was scored by {model[:80]}, but the reference by {self._model}, and their scores do not "
                "compare. Score everything with one model, and give that as -m or score --reference with it."
            )
        return self._reference

    def reports(self) -> Iterator[Record]:
        """One object, or one for each value of `by`. For several fields, `by` and `value` are lists."""
        if self._reference is None:
            raise UsageError("there is no scored record to count. Pipe in the output of coco-predict.")
        for values in sorted(self._groups, key=lambda values: list(map(rank, values))):
            named: dict[str, Any] = {"by": list(self.by), "value": list(values)} if self.by else {}
            if len(self.by) == 1:
                named = {name: only for name, [only] in named.items()}
            yield named | self._groups[values].report(self._reference.mixture)
