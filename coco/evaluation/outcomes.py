"""Reading the truth and a model's answer from scored records."""

import logging
import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from coco.errors import RecordError, UsageError
from coco.evaluation.class_map import ClassMap
from coco.labels import UNCERTAIN, UNKNOWN
from coco.stream.codec import Misread, spell
from coco.stream.faults import Tally
from coco.stream.fields import Fields, Record
from coco.stream.grouping import group_value
from coco.stream.items import DecodedItem
from coco.stream.source import Source

ResultKind = Literal["detection", "attribution", "pairs"]

# The positive class comes last.
BINARY_CLASSES: dict[ResultKind, tuple[str, str]] = {"detection": ("human", "machine"), "pairs": ("different", "same")}
_ANSWER_KEYS: dict[ResultKind, str] = {"detection": "label", "attribution": "generator", "pairs": "same"}
_TRUTH_VALUES = {"true": "same", "1": "same", "1.0": "same", "false": "different", "0": "different", "0.0": "different"}
_SUM_TOLERANCE = 1e-6
_MAX_NAMES_SHOWN = 12

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    truth: str
    answer: str
    score: float = 0.0  # of the positive class
    scores: dict[str, float] | None = None  # of an attribution's classes


@dataclass
class Outcomes:
    """What a stream of scored records comes to, by the value of `by`. The first usable record decides the task."""

    fields: Fields
    by: str | None = None
    result_field: str | None = None
    class_map: ClassMap | None = None
    task: ResultKind | None = None
    groups: dict[str | None, list[Outcome]] = field(default_factory=dict)
    errors: Counter[str | None] = field(default_factory=Counter)
    models: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[Outcome]:
        for outcomes in self.groups.values():
            yield from outcomes

    def read(self, source: Source, tally: Tally) -> None:
        """Take in every record, and refuse what would give figures without a meaning."""
        items = map(self._presume_bad, source.read("coco-eval"))
        for value in tally.sift(items, lambda item: self._add(item.record), strict=source.strict):
            self.errors[value] -= 1
        if self.task is None:
            raise UsageError(
                "there is no scored record to evaluate. Pipe in the output of coco-predict or coco-attribute."
            )
        if len(self.models) > 1 and self.by != f"{self.result_field}.model":
            log.warning(
                "these results come from %d models. --by %s.model parts them.", len(self.models), self.result_field
            )
        if self.task == "attribution":
            self._check_classes()

    def _presume_bad(self, item: DecodedItem) -> DecodedItem:
        """The tally hands back only the good records, so each counts as an error of its group until then."""
        try:
            self.errors[group_value(self.fields, item.record, self.by)] += 1
        except RecordError:
            self.errors[None] += 1
        return item

    def _add(self, record: Record) -> str | None:
        name = self.result_field or self._choose_field(record)
        task = self._task_of(record, name)
        if task is None:
            raise Misread(f"no result of coco-predict or coco-attribute in {name}. Check --result-field.")
        if self.task not in (None, task):
            raise RecordError(f"{name} is a result of {task}, after results of {self.task}. Evaluate them apart.")
        if self.class_map and task != "attribution":
            raise UsageError(f"--class-map is for the generators that coco-attribute names, and {name} has none.")
        read = {"detection": self._detection, "attribution": self._attribution, "pairs": self._pair}[task]
        outcome = read(record, name)
        value = group_value(self.fields, record, self.by)
        if self.result_field is None and name == "prediction" and self._task_of(record, "attribution"):
            log.info("scoring prediction. For the other result, give --result-field attribution.")
        self.result_field, self.task = name, task
        self.groups.setdefault(value, []).append(outcome)
        if isinstance(model := self.fields.get(record, f"{name}.model"), str):
            self.models.add(model)
        return value

    def _check_classes(self) -> None:
        known = {name for outcome in self for name in (outcome.answer, *(outcome.scores or ()))} - {UNKNOWN}
        lacking = {outcome.truth for outcome in self} - known - {UNKNOWN}
        if not lacking:
            return
        remedy = (
            f"Change the class map {self.class_map.name}"
            if self.class_map
            else "Map them with --class-map FILE, or --class-map families for the bundled model"
        )
        if all(_lists_every_class(outcome, len(known)) for outcome in self):
            raise UsageError(
                f"the model has no class {_listed(lacking)}; it has {_listed(known)}. {remedy}. "
                f"A generator that the model should not name belongs in the class {UNKNOWN}."
            )
        log.warning(
            "the model never gave a score for %s, so those texts count as misses. Its scores are shortened (--top), "
            "which hides whether it has such a class. If it has not: %s.",
            _listed(lacking),
            remedy[0].lower() + remedy[1:],
        )

    def _choose_field(self, record: Record) -> str:
        for name in ("attribution", "prediction") if self.class_map else ("prediction", "attribution"):
            if self._task_of(record, name):
                return name
        raise Misread(
            "no prediction or attribution to score. Run coco-predict or coco-attribute first, "
            "or name the field that it wrote with --result-field."
        )

    def _task_of(self, record: Record, name: str) -> ResultKind | None:
        """Asking by dotted name also finds the columns that --format csv makes of a result."""
        answers = {task: self.fields.get(record, f"{name}.{key}") for task, key in _ANSWER_KEYS.items()}
        return next((task for task, answer in answers.items() if answer not in (None, "")), None)

    def _detection(self, record: Record, name: str) -> Outcome:
        answer, score = read_verdict(self.fields, record, name)
        return Outcome(self.fields.label(record), answer, score)

    def _pair(self, record: Record, name: str) -> Outcome:
        score = read_score(self.fields.get(record, f"{name}.score"), f"{name}.score")
        return Outcome(self._sameness(record, "same"), self._sameness(record, f"{name}.same"), score)

    def _sameness(self, record: Record, name: str) -> str:
        spelt = self.fields.category(record, name)
        if spelt.casefold() not in _TRUTH_VALUES:
            raise RecordError(f"{name} is {spelt[:40]!r}, not true or false.")
        return _TRUTH_VALUES[spelt.casefold()]

    def _attribution(self, record: Record, name: str) -> Outcome:
        answer = self.fields.class_name(self.fields.category(record, f"{name}.generator"))
        prefix = f"{name}.scores."
        columns = {
            key.removeprefix(prefix): cell for key, cell in record.items() if key.startswith(prefix) and cell != ""
        }
        given = self.fields.get(record, f"{name}.scores") or columns
        if not isinstance(given, dict):
            raise RecordError(f"{name}.scores is not an object of classes and their scores.")
        classes = (sys.intern(self.fields.class_name(key)) for key in given)
        scores = {
            key: read_score(value, f"a value of {name}.scores")
            for key, value in zip(classes, given.values(), strict=True)
        }
        truth = self.fields.generator(record)
        if self.class_map:
            truth = self.class_map.map(truth)
        return Outcome(sys.intern(truth), sys.intern(answer), scores=scores)


def read_verdict(fields: Fields, record: Record, name: str) -> tuple[str, float]:
    """The label and score that coco-predict wrote in the field `name`."""
    answer = fields.category(record, f"{name}.label").casefold()
    if answer not in (*BINARY_CLASSES["detection"], UNCERTAIN):
        raise RecordError(f"{name}.label is {answer[:40]!r}, not human, machine or {UNCERTAIN}.")
    return sys.intern(answer), read_score(fields.get(record, f"{name}.score"), f"{name}.score")


def read_score(value: Any, name: str) -> float:
    """The cells of a CSV file are strings."""
    with suppress(TypeError, ValueError):
        if not isinstance(value, bool) and math.isfinite(score := float(value)):
            return score
    raise RecordError(f"{name} is {spell(value)[:40]!r}, not a number such as 0.97.")


def _lists_every_class(outcome: Outcome, known: int) -> bool:
    """Scores that --top has cut short lack a class that another record has, or fall short of 1."""
    scores = outcome.scores or {}
    return len(scores) == known > 1 and abs(sum(scores.values()) - 1) <= _SUM_TOLERANCE


def _listed(names: set[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return ", ".join(name[:40] for name in sorted(names)[:_MAX_NAMES_SHOWN]) + more
