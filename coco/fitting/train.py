"""A whole training run: fit a method, fit what scoring needs on `valid`, calibrate, and publish the folder."""

import logging
import os
import shutil
from collections.abc import Callable, Set
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from coco import __version__
from coco.errors import UsageError
from coco.fitting.calibrating import Sample, calibrate, thinned
from coco.fitting.seen import Hashes, hashes_of, save_seen, seen_by, unseen
from coco.fitting.validating import fit_on_valid
from coco.labels import HUB_PREFIX, HUMAN, MACHINE
from coco.methods import METHODS, family_of, idle_options
from coco.reading.protocol import Placement
from coco.scoring.scorer import Scorer
from coco.store.folder import AS_IT_CAME, BLEND, DESCRIPTION, Destination, ModelFolder
from coco.text.normalise import Normalised, normalise
from coco.training.assignment import Assignment
from coco.training.data import TrainingData
from coco.training.settings import Settings

MAY_BE_PATHS = ("encoder", "start_from", "blend", "class_map", "llm", "vectors", "tagger", "ner")

log = logging.getLogger(__name__)


def check_start(settings: Settings, destination: Destination, resume: bool, overwrite: bool) -> None:
    """All that can be refused before the data is read."""
    if not (resume and (destination.path / DESCRIPTION).exists()):
        destination.check(overwrite)
    if (destination.workshop / "state.pt").exists() and not (resume or overwrite):
        raise UsageError(
            f"{destination.workshop} holds an unfinished run. Carry it on with --resume, or drop it with --overwrite."
        )
    if not os.access(next(folder for folder in destination.path.parents if folder.exists()), os.W_OK):
        raise UsageError(f"cannot write to {destination.path.parent}. Choose another -o.")
    check_options(settings)


def check_options(settings: Settings, also_read: Set[str] = frozenset()) -> None:
    unread = idle_options(settings.method) - also_read
    idle = [name for name in sorted(unread) if getattr(settings, name) != getattr(Settings, name)]
    if "start_from" in idle:
        raise UsageError(f"--from adapts models with an encoder. For --method {settings.method}, use --blend.")
    if idle:
        log.warning("--method %s has no use for: %s.", settings.method, ", ".join(idle).replace("_", "-"))


def train(
    corpus: TrainingData,
    settings: Settings,
    destination: Destination,
    *,
    resume: bool,
    overwrite: bool,
    report: Callable[[dict[str, Any]], None],
    progress: bool,
) -> None:
    asked = {"data": corpus.digest(), "options": _portable(settings, changed_only=True)}
    if corpus.calibration:
        asked["calibration"] = f"{int(hashes_of(corpus.calibration).sum()):x}"
    published = (destination.path / DESCRIPTION).exists() and not destination.workshop.exists()
    done = ModelFolder.open(destination.path).training if resume and published else {}
    if asked.items() <= done.items():
        log.info("%s is already complete.", destination.path)
        return
    destination.check(overwrite)
    origin = ModelFolder.open(settings.start_from) if settings.start_from else None
    partner = _partner(settings, origin, corpus.classes)
    uncertain_when = origin.uncertain_when if origin else []
    calibrating = corpus.calibration or settings.calibration_share or settings.fpr
    learnt_from = hashes_of(example.text for example in (*corpus.train, *corpus.valid))
    seen = np.concatenate([learnt_from, *(seen_by(each.path) for each in (origin, partner) if each)])
    sample = calibration_sample(corpus.calibration, seen, uncertain_when, settings) if calibrating else None

    assignment = Assignment(corpus, settings, destination.workshop, resume, report, progress)
    with TemporaryDirectory() as weights:  # so that a refused run, and every process but the first, leaves nothing
        saved = family_of(settings.method).fit(assignment, Path(weights))
        if int(os.environ.get("RANK", 0)):
            return
        (draft := destination.draft()).mkdir()
        for part in Path(weights).iterdir():
            shutil.move(part, draft)
    save_seen(draft, seen)
    counts = {"train_texts": len(corpus.train), "valid_texts": len(corpus.valid), "coco": __version__}
    training = _portable(assignment.settings, changed_only=False) | counts | asked
    folder = ModelFolder(draft, destination.path.name, settings.method, corpus.classes, saved, training)
    folder.uncertain_when = uncertain_when

    figures = fit_on_valid(folder, partner, assignment)
    if sample:
        folder.calibration = asdict(
            calibrate(Scorer(folder, Placement(settings.device)), sample, settings.headroom, progress)
        )
        folder.uncertain_when = sample.uncertain_when
    if not METHODS[settings.method].in_loop:
        report({"epoch": 1, **figures})
    destination.publish(folder, overwrite)
    accuracy, count = figures["valid_balanced_accuracy"], figures["valid_texts"]
    log.info("saved %s; its balanced accuracy on %d texts of valid is %.3f.", folder.path, count, accuracy)


def calibration_sample(texts: list[Normalised], seen: Hashes, uncertain_when: list[str], settings: Settings) -> Sample:
    """Training reads texts whole, but thresholds must suit them as they are scored, with parts set aside."""
    fresh = [normalise(text.original) for text in unseen(texts, seen)]
    return Sample(thinned(fresh, settings.calibration_size), uncertain_when, settings.fpr)


def _portable(settings: Settings, changed_only: bool) -> dict[str, Any]:
    """Settings as JSON. Models get passed around, so a path is cut down to its last part."""
    kept = {}
    for name, value in asdict(settings).items():
        if name != "device" and value is not None and not (changed_only and value == getattr(Settings, name)):
            parts = list(value) if isinstance(value, tuple) else [value]
            if name in MAY_BE_PATHS:
                parts = [Path(part).name if Path(part.removeprefix(HUB_PREFIX)).exists() else part for part in parts]
            kept[name] = parts if isinstance(value, tuple) else parts[0]
    return kept


def _partner(settings: Settings, origin: ModelFolder | None, classes: list[str]) -> ModelFolder | None:
    def fits(partner: ModelFolder) -> bool:
        return partner.classes == classes or (classes == [HUMAN, MACHINE] and partner.classes[0] == HUMAN)

    if settings.blend:
        partner = ModelFolder.open(settings.blend)
        if not fits(partner):
            raise UsageError(
                f"--blend needs a model of the same classes; {partner.name} has {', '.join(partner.classes)}."
            )
        if partner.normalising == AS_IT_CAME:
            raise UsageError(f"--blend needs a model that coco-train made, and {partner.name} is ready-made.")
        if partner.blend_share:
            raise UsageError(f"--blend needs a model that is not a blend itself, and {partner.name} is one.")
        return partner
    if origin and origin.blend_share and fits(inherited := ModelFolder.open(origin.path / BLEND)):
        return inherited
    if settings.blend_share:
        raise UsageError("--blend-share needs a model to blend with: add --blend.")
    return None
