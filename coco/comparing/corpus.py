"""A folder from coco-split: its parts, checked against each other, and the samples that a comparison draws."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random

from coco.errors import UsageError
from coco.evaluation.sampling import sample_training
from coco.labels import HUMAN, MACHINE
from coco.stream.compression import split_suffixes
from coco.stream.faults import Tally
from coco.stream.source import FORMAT_OF_SUFFIX, Source
from coco.training.data import (
    Example,
    TrainingData,
    load_training_data,
    read_examples,
    sample_of_classes,
    without_overlap,
)
from coco.training.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    training: TrainingData | None  # not read unless something is trained
    test: list[Example]

    @cached_property
    def test_digest(self) -> str:
        digest = hashlib.sha256()
        for example in self.test:
            digest.update(repr((example.label, example.text.original)).encode())
        return digest.hexdigest()

    def sample(self, size: int | None, human_share: float | None, seed: int) -> TrainingData:
        """Each seed draws its own training texts, so that the intervals cover that luck too."""
        whole = self.training
        assert whole
        if human_share and not whole.has_human:
            raise UsageError("--human-share needs a class called human. Name it with --human-label.")
        if size and size > len(whole.train):
            raise UsageError(f"--train-size {size} asks for more than the {len(whole.train):,} training texts.")
        if not (size or human_share):
            return whole
        classes = [example.label for example in whole.train]
        sides = [HUMAN if name == HUMAN else MACHINE for name in classes]
        chosen = sample_training(sides, classes, size, human_share, Random(seed), "--train-size")
        train = [whole.train[index] for index in chosen]
        if lacking := sorted({*classes} - {example.label for example in train}):
            raise UsageError(f"{len(train):,} training texts leave none of {', '.join(lacking[:5])}. Ask for more.")
        groups = {example.group for example in train}
        return replace(whole, train=train, mixed=[example for example in whole.mixed if example.group in groups])


def load_corpus(folder: Path, source: Source, settings: Settings, trains: bool, test_size: int, tally: Tally) -> Corpus:
    files = {name: _part(folder, name, source) for name in ("train", "valid", "test")}
    if missing := [name for name in ("train", "test")[not trains :] if not files[name]]:
        raise UsageError(f"{folder} has no {missing[0]}.jsonl. Make a corpus with coco-split FILE -o FOLDER.")
    read = read_examples(source.with_paths(files["test"]), settings, tally)
    test = [example for example in read if example.machine_spans is None]
    if len(tested := {example.label for example in test}) < 2:
        raise UsageError(f"{files['test'][0]} needs texts of two classes or more.")
    if not trains:
        return Corpus(None, sample_of_classes(test, test_size))

    if not files["valid"]:
        log.info("%s has no valid.jsonl, so part of train stands in for it.", folder)
    training = load_training_data(source.with_paths(files["train"]), files["valid"], (), settings, tally)
    train, valid = (without_overlap(part, test, "test") for part in (training.train, training.valid))
    if untrained := sorted(tested - {*training.classes}):
        raise UsageError(
            f"test has classes that train lacks: {', '.join(untrained[:5])}. Use --exclude or --class-map."
        )
    if shared := {example.group for example in test} & {example.group for example in train}:
        log.warning("%d groups are in both train and test, which may flatter the figures. See coco-split.", len(shared))
    return Corpus(replace(training, train=train, valid=valid), sample_of_classes(test, test_size))


def _part(folder: Path, name: str, source: Source) -> Sequence[Path]:
    """Its one file, if there is any."""
    parts = ((file, *split_suffixes(file)) for file in sorted(folder.iterdir()))
    files = [
        file for file, stem, kind, _ in parts if stem.lower() == name and (source.format or kind in FORMAT_OF_SUFFIX)
    ]
    if len(files) > 1:
        raise UsageError(f"{folder} has both {files[0].name} and {files[1].name}. Keep one.")
    return files
