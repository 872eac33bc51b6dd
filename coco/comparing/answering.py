"""Putting the test texts to a model, as the scoring commands would."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from coco.comparing.figures import Answers
from coco.errors import CocoError, UsageError
from coco.evaluation.pairs import sample_pairs
from coco.fitting.seen import hashes_of, seen_by
from coco.labels import HUMAN, MACHINE
from coco.scoring.model import Model
from coco.scoring.scorer import TEXTS_AT_ONCE, Scored
from coco.scoring.verdicts import Judge
from coco.store.folder import ModelFolder
from coco.text.perturb import UNEDITED, perturb
from coco.training.data import Example

# Different pairs to each same one: the attribution paper's two settings.
PAIR_RATIOS = (1, 8)
PAIRS = 9000

log = logging.getLogger(__name__)


def abilities(folder: ModelFolder, test: Sequence[Example]) -> tuple[bool, bool]:
    """Whether the model can be tested on telling human from machine, and on naming the classes."""
    classes = {example.label for example in test}
    detects = HUMAN in classes and folder.classes[0] == HUMAN
    names = folder.attribution is not None and classes <= {*folder.classes} and classes != {HUMAN, MACHINE}
    if not (detects or names):
        raise UsageError(f"{folder.name} has other classes than the test texts: {', '.join(folder.classes[:12])}.")
    return detects, names


def answers_of(model: Model, test: Sequence[Example], op: str, rate: float, progress: bool) -> Answers:
    """`uncertain` counts as not flagged, and a class is always named."""
    folder, classes = model.folder, [example.label for example in test]
    (detects, names), answers = abilities(folder, test), Answers()
    if known := int(np.isin(hashes_of(example.text for example in test), seen_by(folder.path)).sum()):
        log.warning("it has learnt from %d of the test texts, which flatters it.", known)
    if folder.attribution and not names and {*classes} != {HUMAN, MACHINE}:
        log.warning("it has other classes than the test texts, so only its detection counts. See --class-map.")

    judge, kept = Judge(folder) if detects else None, []
    for scored in _scored(model, test, op, rate, progress):
        if judge:
            prediction = model.prediction(scored, judge)
            answers.setdefault("flagged", []).append(prediction["label"] == MACHINE)
            answers.setdefault("scores", []).append(prediction["score"])
        if names:
            attribution = model.attribution(scored, closed=True, top=None)
            answers.setdefault("named", []).append(attribution["generator"])
            for name, chance in attribution["scores"].items():
                answers.setdefault("chances", {}).setdefault(name, []).append(chance)
            kept.append(scored)
    if names and folder.attribution and folder.attribution["pair_slopes"]:
        for ratio in PAIR_RATIOS:
            if pairs := sample_pairs(classes, ratio, 0, PAIRS):
                judged = [(a, b, bool(model.comparison(kept[a], kept[b])["same"])) for a, b in pairs]
                answers.setdefault("pairs", {})[str(ratio)] = judged
    return answers


def _scored(model: Model, test: Sequence[Example], op: str, rate: float, progress: bool) -> Iterator[Scored]:
    with tqdm(total=len(test), desc="testing", unit=" texts", disable=not progress, leave=False) as bar:
        for start in range(0, len(test), TEXTS_AT_ONCE):
            some = test[start : start + TEXTS_AT_ONCE]
            texts = [each.text.original if op == UNEDITED else perturb(each.text.original, op, rate) for each in some]
            found = model.score([model.folder.normalise(text) for text in texts], [each.graph for each in some])
            for text, scored in zip(texts, found, strict=True):
                if not isinstance(scored, Scored):
                    # Leaving it out would test this model on other texts than its rivals.
                    raise CocoError(f"the test text that starts {text[:40]!r} has no score: {scored}")
                bar.update()
                yield scored
