"""The labelled texts of a training run, checked before any time is spent on them."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from json import loads
from operator import index as whole_number
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.errors import RecordError, UsageError
from coco.evaluation.class_map import ClassMap
from coco.evaluation.splits import fingerprint, split_indices
from coco.labels import HUMAN, MACHINE
from coco.stream.faults import Tally
from coco.stream.fields import Fields, Record
from coco.stream.items import DecodedItem
from coco.stream.source import Source
from coco.text.normalise import Normalised, normalise
from coco.training.settings import Settings

COMMAND = "coco-train"
VALID_SHARE = 0.15
MAX_CLASSES = 1000
# Real corpora repeat a stray text. More than this share of `valid` means that the files are wrong.
TOLERATED_OVERLAP = 0.01
# A model's edit of a human text leaves it human up to this share of changed words, and makes it machine from that.
TOUCHED_UP, REWRITTEN = 0.15, 0.5
# One side's stretch of a mixed text also counts as a text of that side, if it has this many words.
STRETCH_WORDS = 40
_HELD_OUT_SPLITS = {"test", "testing", "valid", "validation", "val", "dev", "eval"}

Spans = tuple[tuple[int, int], ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Example:
    text: Normalised
    label: str
    group: str
    stratum: str  # the value of --balance
    split: str
    graph: Any
    source: str = ""
    machine_spans: Spans | None = None  # in a mixed text, by offsets into the normalised text


@dataclass(frozen=True)
class TrainingData:
    classes: list[str]  # `human`, if there is one, comes first
    train: list[Example]
    valid: list[Example]
    calibration: list[Normalised]
    mixed: Sequence[Example] = ()  # training texts that a human and a machine share

    @property
    def has_human(self) -> bool:
        return self.classes[0] == HUMAN

    def labels(self, examples: Sequence[Example]) -> NDArray[np.int64]:
        numbers = {name: number for number, name in enumerate(self.classes)}
        return np.array([numbers[example.label] for example in examples], np.int64)

    def valid_sample(self, size: int) -> list[Example]:
        return sample_of_classes(self.valid, size)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for part in (self.train, self.valid):
            for example in part:
                digest.update(repr((example.label, example.stratum, example.text.text)).encode())
            digest.update(b"|")
        for example in self.mixed:
            digest.update(repr((example.machine_spans, example.text.text)).encode())
        return digest.hexdigest()[:16]


def sample_of_classes(examples: list[Example], size: int) -> list[Example]:
    """Up to `size` of them (0: all), in their classes' proportions but with every class present."""
    if not size or len(examples) <= size:
        return examples
    counts, taken = Counter(example.label for example in examples), Counter[str]()
    ranked = []
    for index in np.random.default_rng(0).permutation(len(examples)).tolist():
        label = examples[index].label
        ranked.append((taken[label] / counts[label], index))
        taken[label] += 1
    return [examples[index] for _, index in sorted(ranked)[: max(size, len(counts))]]


def readable_text(fields: Fields, record: Record) -> Normalised:
    """Nothing is set aside: a label covers its whole text."""
    text = normalise(fields.text(record), whole=True)
    if not text.text:
        raise RecordError("the text is empty.")
    return text


def read_human_texts(source: Source, tally: Tally, command: str) -> list[Normalised]:
    """Texts to calibrate on. A record without a label is taken to be human; one labelled machine is left out."""
    fields = source.fields

    def convert(entry: DecodedItem) -> Normalised | None:
        labelled = fields.get(entry.record, fields.label_field) not in (None, "")
        return None if labelled and fields.label(entry.record) != HUMAN else readable_text(fields, entry.record)

    texts = list(tally.sift(source.read(command), convert, strict=source.strict))
    if machines := texts.count(None):
        log.info("left out %s texts labelled machine: calibration takes human texts only.", f"{machines:,}")
    return [text for text in texts if text is not None]


def load_training_data(
    source: Source, valid_paths: Sequence[Path], calibration_paths: Sequence[Path], settings: Settings, tally: Tally
) -> TrainingData:
    train = list(read_examples(source, settings, tally))
    _check_split_field(train)
    classes = _classes([example for example in train if example.machine_spans is None], settings)
    calibration = read_human_texts(source.with_paths(calibration_paths), tally, COMMAND) if calibration_paths else []
    if calibration_paths and not calibration:
        raise UsageError("--calibration holds no human text.")
    if (calibration_paths or settings.calibration_share) and classes[0] != HUMAN:
        raise UsageError("calibration needs a class called human. Name it with --human-label.")

    set_aside = [_is_set_aside(example.group, settings.calibration_share) for example in train]
    calibration += [each.text for each, aside in zip(train, set_aside, strict=True) if aside and each.label == HUMAN]
    train = [example for example, aside in zip(train, set_aside, strict=True) if not aside]
    mixed = [example for example in train if example.machine_spans is not None]
    train = [example for example in train if example.machine_spans is None]

    if valid_paths:
        valid = [
            each for each in read_examples(source.with_paths(valid_paths), settings, tally) if not each.machine_spans
        ]
        train = without_overlap(train, valid, "--valid")
    else:
        columns = [each.group for each in train], [each.text.text for each in train], [each.label for each in train]
        kept, held = split_indices(*columns, [1 - VALID_SHARE, VALID_SHARE], settings.seed)
        train, valid = [train[index] for index in kept], [train[index] for index in held]
        held_groups = {example.group for example in valid}
        mixed = [example for example in mixed if example.group not in held_groups]
    _check_coverage(classes, train, valid)
    mixed = [example for example in mixed if example.label in classes]
    return TrainingData(classes, train, valid, calibration, mixed)


def read_examples(source: Source, settings: Settings, tally: Tally) -> Iterator[Example]:
    fields = source.fields
    class_map = ClassMap.load(settings.class_map) if settings.class_map else None
    exclusions = [rule.split("=", 1) for rule in settings.exclude]

    def class_of(record: Record, is_shared: bool) -> str:
        if settings.target == "label":
            return MACHINE if is_shared else fields.label(record)
        name = (
            fields.generator(record)
            if settings.target == "generator"
            else fields.category(record, settings.target, "--target")
        )
        if name.casefold() in (HUMAN, (fields.human_label or HUMAN).casefold()):
            name = HUMAN
        return class_map.map(name) if class_map else name

    def convert(entry: DecodedItem) -> list[Example]:
        record = entry.record
        if any(str(fields.get(record, name, "")) == value for name, value in exclusions):
            return []
        text = readable_text(fields, record)
        by_writer = settings.target in ("label", "generator")
        kind = str(fields.get(record, fields.label_field)).strip().casefold() if by_writer else ""
        change = _word_change(fields.get(record, "word_change")) if kind == "polished" else None
        spans = _machine_spans(fields.get(record, "machine_spans"), text) if kind == "mixed" else None
        if change is not None and TOUCHED_UP < change < REWRITTEN:
            return []
        try:
            is_touched_up = change is not None and change <= TOUCHED_UP
            label = HUMAN if is_touched_up else class_of(record, change is not None or spans is not None)
        except RecordError as error:
            # Skipping would train on whatever part of the data happens to be spelt as expected.
            raise UsageError(f"{entry.where}: {error} Nothing was trained.") from error
        stratum = fields.category(record, settings.balance, "--balance") if settings.balance else ""
        graph = record.get("graph") if settings.reads_stored_graphs else None
        split = str(fields.get(record, "split", "")).strip().casefold()
        origin = str(fields.get(record, "source") or "")
        example = Example(text, label, fields.group(record), stratum, split, graph, origin, spans)
        return [example] if spans is None else [example, *_stretches(example)]

    return chain.from_iterable(tally.sift(source.read(COMMAND), convert, strict=source.strict))


def _word_change(value: Any) -> float | None:
    if value in (None, ""):
        return None
    with suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise RecordError("word_change is not a share from 0 to 1.")


def _machine_spans(value: Any, text: Normalised) -> Spans | None:
    if value in (None, ""):
        return None
    with suppress(TypeError, ValueError):
        # A table holds the list as JSON in one cell.
        spans = sorted(
            (whole_number(start), whole_number(end))
            for start, end in (loads(value) if isinstance(value, str) else value)
        )
        edges = [0, *chain.from_iterable(spans), len(text.original)]
        if spans and edges == sorted(edges):
            return tuple(text.from_original(*span) for span in spans)
    raise RecordError("machine_spans is not a list of [start, end] that lie apart and within the text.")


def _stretches(mixed: Example) -> Iterator[Example]:
    whole = mixed.text.text
    for number, (start, end) in enumerate(pairwise([0, *chain.from_iterable(mixed.machine_spans or ()), len(whole)])):
        if len((part := whole[start:end].strip()).split()) >= STRETCH_WORDS:
            label = mixed.label if number % 2 else HUMAN
            yield replace(mixed, text=Normalised(part, part), label=label, graph=None, machine_spans=None)


def _is_set_aside(group: str, share: float) -> bool:
    """Decided by the group alone, so that two models trained on one corpus set the same texts aside."""
    return int.from_bytes(hashlib.sha256(group.encode()).digest()[:4]) < share * 2**32


def _classes(train: Sequence[Example], settings: Settings) -> list[str]:
    classes = sorted({example.label for example in train}, key=lambda name: (name != HUMAN, name))
    if not classes:
        raise UsageError("there are no training texts.")
    if len(classes) == 1:
        raise UsageError(f"the training texts have only one class, {classes[0]!r}. Add texts of another.")
    if len(classes) > MAX_CLASSES:
        raise UsageError(f"--target {settings.target} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}.")
    check_human_class(classes, settings)
    return classes


def check_human_class(classes: Sequence[str], settings: Settings) -> None:
    needing = [name for name in ("detect_first", "splice", "mine") if getattr(settings, name)]
    if needing and classes[0] != HUMAN:
        raise UsageError(f"--{needing[0].replace('_', '-')} needs a class called human. Name it with --human-label.")


def _check_split_field(train: Sequence[Example]) -> None:
    splits = {example.split for example in train} - {""}
    if (held_out := sorted(splits & _HELD_OUT_SPLITS)) and len(splits) > 1:
        remedy = " ".join(f"--exclude split={name}" for name in held_out)
        raise UsageError(f"the split field mixes {' with '.join(sorted(splits))}. Train on one part: {remedy}.")


def without_overlap(train: list[Example], held_out: Sequence[Example], name: str) -> list[Example]:
    held = {fingerprint(example.text.text) for example in held_out}
    prints = [fingerprint(example.text.text) for example in train]
    shared = len(held.intersection(prints))
    if shared > TOLERATED_OVERLAP * len(held):
        raise UsageError(
            f"{shared:,} of the {len(held):,} texts of {name} are shared with the training data, so they would "
            "flatter the model. Split the corpus with coco-split."
        )
    if shared:
        log.warning("%d texts of %s are shared with the training data; training leaves them out.", shared, name)
    return [example for example, mark in zip(train, prints, strict=True) if mark not in held]


def _check_coverage(classes: Sequence[str], train: Sequence[Example], valid: Sequence[Example]) -> None:
    trained, validated = ({example.label for example in part} for part in (train, valid))
    if untrained := sorted({*classes, *validated} - trained):
        raise UsageError(f"no training text is left for {', '.join(untrained[:5])}. Add some, or use --exclude.")
    if len(validated) < 2:
        raise UsageError("validation needs texts of two classes. Give more groups of texts, or --valid FILE.")
    if unchecked := sorted(trained - validated):
        log.warning("validation has no text of %s.", ", ".join(unchecked[:5]))
