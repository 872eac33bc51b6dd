"""Scoring `valid` with a model as it was saved, so that what is fitted on it suits what users will run."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.fitting.calibrating import fill_bands, score_all
from coco.fitting.scales import FEWEST_OF_A_CLASS, fit_attribution, fit_scaling, fit_sharpness
from coco.labels import HUMAN, MACHINE
from coco.methods import METHODS
from coco.reading.protocol import Placement
from coco.reading.texts import Reading
from coco.scoring.scaling import Scaling, logistic
from coco.scoring.scorer import Scorer, blend
from coco.store.folder import BLEND, SEEN, ModelFolder
from coco.training.assignment import Assignment
from coco.training.data import Example
from coco.training.validation import validation_figures

# Of `valid`, for the few numbers that are fitted on it: more would only take longer.
FITTING_TEXTS, FITTING_TEXTS_IF_QUICK = 1200, 5000
BLEND_SHARES = np.linspace(0, 0.9, 10)


def fit_on_valid(folder: ModelFolder, partner: ModelFolder | None, assignment: Assignment) -> dict[str, Any]:
    """Sets the folder's blend, scaling, attribution and reference, and returns its figures."""
    corpus, settings = assignment.corpus, assignment.settings
    examples = corpus.valid_sample(FITTING_TEXTS_IF_QUICK if METHODS[folder.method].is_quick else FITTING_TEXTS)
    model = Scorer(folder, Placement(settings.device))
    # Scores are scaled for each band of length, and crops of the texts fill the short bands. A small `valid` gets one
    # scaling for all lengths and no crops, since they would bend it away from the whole texts.
    by_length = corpus.has_human and len(examples) // 2 >= 2 * FEWEST_OF_A_CLASS
    items = fill_bands([example.text for example in examples], min(400, len(examples) // 2) if by_length else 0)
    graphs = [example.graph for example in examples]
    scores = score_all(model, [text for _, text in items], "fitting on valid", assignment.progress, graphs)
    kept = [(place, scored) for place, scored in enumerate(scores) if scored]
    owners = [examples[items[place][0]] for place, _ in kept]
    labels, words = corpus.labels(owners), np.array([scored.words for _, scored in kept])
    readings = [scored.reading for _, scored in kept]
    whole = slice(sum(place < len(examples) for place, _ in kept))  # the crops come after

    if partner:
        second, size = Scorer(partner, Placement(settings.device)), model.method.window_tokens
        others = [second.second_opinion(each.whole.split(size), len(corpus.classes)) for each in readings]

        def blended(share: float) -> list[Reading]:
            pairs = zip(readings, others, strict=True)
            return [replace(own, window_logits=blend(own.window_logits, other, share)) for own, other in pairs]

        def loss(share: float) -> float:
            return _loss(blended(share)[whole], labels[whole], settings.detect_first)

        given = settings.blend_share
        folder.blend_share = round(float(min(BLEND_SHARES, key=loss)), 2) if given is None else given
        readings = blended(folder.blend_share)
        if folder.blend_share:
            _embed(partner, folder.path / BLEND)

    if corpus.has_human and 0 in labels:
        margins = np.array([each.margin for each in readings])
        folder.scaling = fit_scaling(margins, labels > 0, words)
        scaled = map(logistic, map(Scaling(folder.scaling).log_odds, margins[whole], words[whole]))
        folder.reference = reference_of(owners[whole], scaled, words[whole].tolist())
    if corpus.classes != [HUMAN, MACHINE]:
        folder.attribution = asdict(fit_attribution(readings[whole], labels[whole], settings.detect_first))
    return validation_figures(np.array([each.logits for each in readings[whole]]), labels[whole], settings.detect_first)


def reference_of(examples: Sequence[Example], scores: Iterable[float], words: Iterable[int]) -> list[dict[str, Any]]:
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for example, score, count in zip(examples, scores, words, strict=True):
        label, source = HUMAN if example.label == HUMAN else MACHINE, example.source
        group = groups.setdefault((label, source), {"label": label, "source": source, "scores": [], "words": []})
        group["scores"].append(score)
        group["words"].append(count)
    return [groups[key] for key in sorted(groups)]


def _loss(readings: Sequence[Reading], labels: NDArray[Any], detect_first: bool) -> float:
    if detect_first:
        return fit_sharpness(np.array([[0, each.margin] for each in readings]), labels.clip(max=1))[1]
    return fit_sharpness(np.array([each.logits for each in readings]), labels)[1]


def _embed(partner: ModelFolder, target: Path) -> None:
    """A copy, so that the blend stays as it is when the partner is retrained. Its own thresholds play no part."""
    shutil.rmtree(target, ignore_errors=True)
    replace(partner.copy_to(target), calibration=None, attribution=None, reference=None).write()
    (target / SEEN).unlink(missing_ok=True)  # the blend's own file holds them
