"""Training a network on a pretrained encoder, from nothing or from another model."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.labels import HUMAN, MACHINE
from coco.network.assembly import assemble
from coco.network.encoder import load_transformer
from coco.reading.shapes import Shape, Variant
from coco.store.folder import ENCODER, RECOGNISER, WEIGHTS, ModelFolder, carried
from coco.training.assignment import Assignment
from coco.training.devices import start_accelerator
from coco.training.loop import Loop
from coco.training.probe import start_from_probe
from coco.training.sampling import Sampler
from coco.training.settings import FEW_TEXTS, FEW_TEXTS_CONTRAST, Settings

ADAPTING_RATES = {"learning_rate": 3e-4, "head_learning_rate": 3e-4}
_SHAPE_OPTIONS = ("encoder", "revision", "layers", "frozen_layers", "lora_rank", "pooling")

Weights = dict[str, torch.Tensor]

log = logging.getLogger(__name__)


def fit_encoder(variant: Variant, assignment: Assignment, draft: Path) -> dict[str, Any]:
    accelerator, precision = start_accelerator(assignment.settings, assignment.workshop.with_suffix(".logs"))
    shape, weights, settings = _starting_point(assignment, accelerator.device.type == "cpu", variant)
    torch.manual_seed(settings.seed)
    assembly = assemble(shape, variant, assignment.corpus.classes)
    assembly.network.start_from(weights)
    if accelerator.device.type == "cpu":
        assembly.network.encoder.text.suit_cpu_training(precision)
    loop = Loop(assembly, variant.objective, assignment, replace(settings, precision=precision), accelerator)
    if assembly.graph:
        _check_entities(loop.sampler)
    loop.run(start_from_probe if settings.start_from is None and settings.preset != "paper" else None)

    assembly.network.save(draft / WEIGHTS)
    encoder, graph = shape.encoder, assembly.graph or GraphSettings()
    if not encoder.revision:  # A folder travels with the model, cut to the layers that are used.
        transformer, tokeniser = load_transformer(encoder)
        for part in (transformer, tokeniser.pretrained):
            part.save_pretrained(draft / ENCODER)
        encoder = replace(encoder, name=ENCODER)
    graph = replace(graph, ner=carried(graph.ner, draft, RECOGNISER))
    return asdict(replace(shape, encoder=encoder, graph=graph, window_tokens=assembly.window_tokens))


def _starting_point(assignment: Assignment, on_cpu: bool, variant: Variant) -> tuple[Shape, Weights, Settings]:
    settings, classes = assignment.settings, assignment.corpus.classes
    if settings.start_from is None:
        if settings.preset != "paper" and variant.objective in ("in-batch", "dual"):
            settings = settings.with_defaults({"centre": True})
        elif settings.preset != "paper" and len(assignment.corpus.train) <= FEW_TEXTS:
            settings = settings.with_defaults(FEW_TEXTS_CONTRAST)
        settings = settings.with_preset(on_cpu)
        return Shape.of_settings(settings, len(classes)), {}, settings

    if given := [name for name in _SHAPE_OPTIONS if getattr(settings, name) is not None]:
        raise UsageError(f"--from keeps the model's own {given[0].replace('_', ' ')}. Leave that option out.")
    origin = ModelFolder.open(settings.start_from)
    if "encoder" not in origin.saved:
        raise UsageError(
            f"--from {settings.start_from} is a model of the method {origin.method}. "
            "Only an encoder can be adapted: use --blend."
        )
    shape, weights = Shape.of_saved(origin.path, origin.saved), load_file(origin.path / WEIGHTS)
    if origin.method != settings.method:
        if {"dualcl", "coco-graph"} & {origin.method, settings.method}:
            raise UsageError(f"--from {settings.start_from} has another classifier. Add --method {origin.method}.")
        weights = {name: each for name, each in weights.items() if ".coherence." not in name}
    if variant.reads_labels and classes != origin.classes:
        raise UsageError(
            f"a {origin.method} model reads its class names, so --from needs the same: {', '.join(origin.classes)}."
        )
    if classes == [HUMAN, MACHINE] and origin.classes[0] == HUMAN:
        output_classes = [min(1, owner) for owner in shape.output_classes]
    elif classes == origin.classes:
        output_classes = shape.output_classes
    else:
        output_classes = list(range(len(classes)))
        weights = _for_classes(weights, [origin.classes[owner] for owner in shape.output_classes], classes)
    inherited = asdict(shape.encoder) | {"encoder": origin.saved["encoder"]["name"], "pooling": shape.pooling}
    defaults = {name: inherited[name] for name in _SHAPE_OPTIONS} | {"max_tokens": shape.window_tokens}
    settings = settings.with_defaults(defaults | asdict(shape.graph) | ADAPTING_RATES).with_preset(on_cpu)
    shape = replace(
        shape,
        encoder=replace(shape.encoder, dropout=bool(settings.dropout)),
        graph=GraphSettings(str(settings.ner), str(settings.inner)),
        window_tokens=settings.max_tokens or 0,
        output_classes=output_classes,
        token_logits=classes[0] == HUMAN and (shape.token_logits or settings.splice > 0),
    )
    return shape, weights, settings


def _for_classes(weights: Weights, known: list[str], classes: list[str]) -> Weights:
    """A class keeps what the classifier learnt under its name. A new generator starts as the mean of the known ones."""
    changed = {}
    for name in ("classifier.weight", "classifier.bias"):
        rows = weights[name]
        others = rows[[each != HUMAN for each in known]].mean(dim=0)
        changed[name] = torch.stack([rows[known.index(each)] if each in known else others for each in classes])
    return weights | changed


def _check_entities(sampler: Sampler) -> None:
    count = sampler.text_count
    wholes = [sampler.whole(index) for index in range(0, count, max(1, count // 100))]
    if sum(not whole.all_mentions for whole in wholes) > len(wholes) / 2:
        log.warning(
            "most texts have no entities, so their graphs are empty and the model learns from the words alone. "
            "Lower-cased text needs another recogniser: see --ner."
        )
