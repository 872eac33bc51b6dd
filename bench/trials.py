"""One trial: train a method on part of a corpus, and measure it on the test texts."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean

from coco_cli.train import main as coco_train
from running import Record, read, write

import coco
from coco.evaluation import metrics
from coco.evaluation.pairs import sample_pairs
from coco.scoring.model import Model
from coco.scoring.scorer import TEXTS_AT_ONCE, Scored
from coco.scoring.verdicts import Judge
from coco.text.normalise import normalise
from coco.text.perturb import perturb

ATTACKS = ("delete", "repeat", "insert", "replace")
PAIRS = 9000
FOLDERS = {"news": "news-500", "uchendu": "uchendu", "gecscore": "general"}


@dataclass(frozen=True)
class Trial:
    """`train`, `valid` and `test` are the most texts of each class to take from that part; 0 takes all."""

    corpus: str
    options: str  # of coco-train, or hf:NAME for a ready-made detector
    seed: int = 0
    train: int = 0
    valid: int = 0
    test: int = 0
    humans: int = 0  # the most human training texts, where that differs from `train`
    attacked: bool = False

    def records(self, data: Path, part: str) -> list[Record]:
        records = read(data / FOLDERS[self.corpus] / f"{part}.jsonl.gz")
        records = [each for each in records if self.corpus != "gecscore" or each["source"] == "gecscore-news"]
        # Each seed draws its own training texts, so that the spread includes that luck too.
        Random(self.seed if part == "train" else 0).shuffle(records)
        classes: dict[str, list[Record]] = {}
        for record in records:
            classes.setdefault(record["generator"], []).append(record)
        most = getattr(self, part) or None
        humans = self.humans if self.humans and part == "train" else most
        return [each for name, own in classes.items() for each in own[: humans if name == "human" else most]]

    def run(self, data: Path, place: Path) -> Record:
        """Times are of the processor, summed over its cores, so that other work on the machine hardly counts."""
        figures: Record = {}
        name = self.options
        if not name.startswith("hf:"):
            place.mkdir(exist_ok=True)
            parts = {part: self.records(data, part) for part in ("train", "valid")}
            train, valid = (write(place / f"{part}.jsonl", records) for part, records in parts.items())
            name, target = str(place / "model"), "label" if self.corpus == "news" else "generator"
            options = f"{self.options} --valid {valid} --target {target} --seed {self.seed} --resume --overwrite"
            start = time.process_time()
            if coco_train([str(train), "-q", "-o", name, *options.split()], standalone_mode=False):
                raise SystemExit(f"training failed: {self}")
            figures = {"train_texts": len(parts["train"]), "train_seconds": time.process_time() - start}

        test, model = self.records(data, "test"), coco.load(name)
        start = time.process_time()
        scored = score(model, [record["text"] for record in test])
        figures |= {"test_texts": len(test), "texts_a_second": len(test) / (time.process_time() - start)}
        figures |= detection(model, test, scored)
        if model.folder.attribution:
            figures |= attribution(model, test, scored)
        if self.attacked:
            figures |= attacks(model, test[::2], scored[::2])
        shutil.rmtree(place, ignore_errors=True)
        return {name: round(figure, 4) for name, figure in figures.items()}


def score(model: Model, texts: Sequence[str]) -> list[Scored]:
    batches = (texts[start : start + TEXTS_AT_ONCE] for start in range(0, len(texts), TEXTS_AT_ONCE))
    return [scored for batch in batches for scored in model.score([normalise(text) for text in batch])]


def detection(model: Model, test: Sequence[Record], scored: Sequence[Scored]) -> Record:
    rule, truth = Judge(model.folder), [record["label"] == "machine" for record in test]
    predictions = [model.prediction(each, rule) for each in scored]
    return {
        "accuracy": metrics.balanced_accuracy(truth, [each["label"] == "machine" for each in predictions]),
        "auroc": metrics.auroc(truth, [each["score"] for each in predictions]),
    }


def attacks(model: Model, test: Sequence[Record], scored: Sequence[Scored]) -> Record:
    figures = {"unedited": detection(model, test, scored)["accuracy"]}
    for attack in ATTACKS:
        edited = [perturb(record["text"], attack, seed=number) for number, record in enumerate(test)]
        figures[attack] = detection(model, test, score(model, edited))["accuracy"]
    return figures


def attribution(model: Model, test: Sequence[Record], scored: Sequence[Scored]) -> Record:
    truth = [record["generator"] for record in test]
    named = [model.attribution(each, True, 1)["generator"] for each in scored]
    machines = [own.f1 for name, own in metrics.per_class(truth, named).items() if name != "human"]
    figures = {"macro_f1": metrics.macro_f1(truth, named), "machines_f1": fmean(machines)}
    for ratio in (1, 8):
        pairs = sample_pairs(truth, ratio, 0, PAIRS)
        same = [model.comparison(scored[a], scored[b])["same"] for a, b in pairs]
        figures[f"pairs_{ratio}"] = metrics.per_class([truth[a] == truth[b] for a, b in pairs], same)[True].f1
    return figures
