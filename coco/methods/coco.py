"""CoCo: a pretrained encoder and a coherence graph, trained with a contrastive loss."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import torch
from safetensors.torch import load_file

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.labels import HUMAN, MACHINE
from coco.methods import entry_of
from coco.methods.neural import Trained
from coco.methods.protocol import Runtime, Task
from coco.network.batch import Collator
from coco.network.detector import CoherenceEncoder, Detector, LabelProducts
from coco.network.encoder import EncoderSpec, TextEncoder, load_transformer, longest_window, set_precision
from coco.network.hardware import choose_device
from coco.scoring.folder import ENCODER, RECOGNISER, WEIGHTS, ModelFolder, carried, within
from coco.text.windows import Tokens
from coco.training.settings import FEW_TEXTS, FEW_TEXTS_CONTRAST, Settings

if TYPE_CHECKING:
    from accelerate import Accelerator

    from coco.training.sampling import Sampler

FEWEST_WINDOW_TOKENS = 8
ADAPTING_RATES = {"learning_rate": 3e-4, "head_learning_rate": 3e-4}
_SHAPE_OPTIONS = ("encoder", "revision", "layers", "frozen_layers", "lora_rank", "pooling")

Weights = dict[str, torch.Tensor]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shape:
    """All that rebuilds the network, short of its trained weights."""

    encoder: EncoderSpec
    graph: GraphSettings
    pooling: str
    window_tokens: int
    output_classes: list[int]
    token_logits: bool

    @classmethod
    def of_saved(cls, folder: Path, saved: dict[str, Any]) -> Self:
        encoder = EncoderSpec(**saved["encoder"]).within(folder)
        graph = GraphSettings(within(saved["graph"]["ner"], folder, RECOGNISER), saved["graph"]["inner"])
        return cls(
            encoder,
            graph,
            saved["pooling"],
            saved["window_tokens"],
            saved["output_classes"],
            saved.get("token_logits", False),
        )

    @classmethod
    def of_settings(cls, settings: Any, classes: Sequence[str]) -> Self:
        encoder = EncoderSpec.resolve(
            settings.encoder,
            settings.revision,
            settings.layers,
            settings.frozen_layers,
            settings.lora_rank,
            settings.dropout,
        )
        graph = GraphSettings(settings.ner, settings.inner)
        return cls(
            encoder, graph, settings.pooling, settings.max_tokens, list(range(len(classes))), settings.splice > 0
        )


class Coco(Trained):
    """Its ablations and rivals differ in these three attributes alone."""

    coherence: ClassVar[str | None] = "lstm"
    objective = "improved"
    reads_labels: ClassVar[bool] = False

    def __init__(self, shape: Shape, classes: Sequence[str], runtime: Runtime) -> None:
        transformer, tokeniser = load_transformer(shape.encoder)
        self._tokeniser, self._text, self.runtime = tokeniser, TextEncoder(transformer, shape.encoder), runtime
        self.graph = shape.graph if self.coherence else None
        names = [tokeniser(f" {name}").ids.tolist() for name in classes] if self.reads_labels else []
        places = [slice(*ends) for ends in pairwise(accumulate(map(len, names), initial=len(tokeniser.prefix)))]
        prefix = [*tokeniser.prefix, *(token for name in names for token in name), *(tokeniser.suffix if names else ())]
        self.collate = Collator(
            prefix, tokeniser.suffix, tokeniser.padding, shape.graph.inner, self.coherence == "sentence-nodes"
        )
        room = longest_window(transformer, self.collate)
        if room is not None and room < FEWEST_WINDOW_TOKENS:
            raise UsageError(f"the names of {len(classes)} classes leave the encoder no room for text. Use fewer.")
        self.window_tokens = min(shape.window_tokens, room or shape.window_tokens)
        self.shape = replace(shape, window_tokens=self.window_tokens)
        # GPT-2 and XLNet have no token in front that sees the whole text: theirs is the last.
        pooling = "last" if shape.pooling == "first" and not tokeniser.prefix else shape.pooling
        encoder = CoherenceEncoder(self._text, pooling, self.coherence, places)
        self.network = Detector(
            encoder, shape.output_classes, LabelProducts(len(names)) if names else None, shape.token_logits
        )

    def tokenise(self, text: str) -> Tokens:
        return self._tokeniser(text)

    def _suit_scoring(self, precision: str) -> None:
        self._text.freeze()
        set_precision(self._text.transformer, precision, self._tokeniser)

    def save(self, folder: Path) -> dict[str, Any]:
        self._save_weights(folder)
        encoder = self.shape.encoder.carried(folder, ENCODER)
        graph = replace(self.graph, ner=carried(self.graph.ner, folder, RECOGNISER)) if self.graph else GraphSettings()
        return asdict(replace(self.shape, encoder=encoder, graph=graph))

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        choose_device(runtime.device)  # a wrong name is told before the download
        method = cls(Shape.of_saved(folder, saved), classes, runtime)
        method._load(folder)
        return method

    @classmethod
    def fit(cls, task: Task) -> Self:
        from coco.training.devices import start_accelerator

        accelerator, precision = start_accelerator(task.settings, task.checkpoint.with_suffix(".logs"))
        shape, weights, settings = _starting_point(task, accelerator.device.type == "cpu", cls)
        torch.manual_seed(settings.seed)
        method = cls(shape, task.corpus.classes, Runtime())
        method.network.start_from(weights)
        if accelerator.device.type == "cpu":
            method._text.suit_cpu_training(precision, method._tokeniser)
        method._train(task, replace(settings, precision=precision), accelerator)
        return method

    def _before_training(self, sampler: "Sampler", settings: Settings, accelerator: "Accelerator") -> None:
        from coco.training.sampling import STANDARDISING

        if self.graph:
            _check_entities(sampler)
        if settings.start_from is None and settings.preset != "paper":
            batches = (self.collate([crop.window for crop in sampler.draw(STANDARDISING, n, 8)]) for n in range(8))
            with accelerator.autocast():
                self.network.fit_standard(batch.to(accelerator.device) for batch in batches)


def _starting_point(task: Task, on_cpu: bool, method: type[Coco]) -> tuple[Shape, Weights, Settings]:
    settings, classes = task.settings, task.corpus.classes
    if settings.start_from is None:
        if settings.preset != "paper" and method.objective in ("in-batch", "dual"):
            settings = settings.with_defaults({"centre": True})
        elif settings.preset != "paper" and len(task.corpus.train) <= FEW_TEXTS:
            settings = settings.with_defaults(FEW_TEXTS_CONTRAST)
        settings = settings.with_preset(on_cpu)
        return Shape.of_settings(settings, classes), {}, settings

    if given := [name for name in _SHAPE_OPTIONS if getattr(settings, name) is not None]:
        raise UsageError(f"--from keeps the model's own {given[0].replace('_', ' ')}. Leave that option out.")
    origin = ModelFolder.open(settings.start_from)
    if "start_from" not in entry_of(origin.method).options:
        raise UsageError(
            f"--from {settings.start_from} is a model of the method {origin.method}. "
            "Only an encoder can be adapted: use --blend."
        )
    shape, weights = Shape.of_saved(origin.path, origin.saved), load_file(origin.path / WEIGHTS)
    if origin.method != settings.method:
        if "dualcl" in (origin.method, settings.method):
            raise UsageError(f"--from {settings.start_from} has another classifier. Add --method {origin.method}.")
        weights = {name: each for name, each in weights.items() if ".coherence." not in name}
    if method.reads_labels and classes != origin.classes:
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


def _check_entities(sampler: "Sampler") -> None:
    count = sampler.text_count
    wholes = [sampler.whole(index) for index in range(0, count, max(1, count // 100))]
    if sum(not whole.all_mentions for whole in wholes) > len(wholes) / 2:
        log.warning(
            "most texts have no entities, so their graphs are empty and the model learns from the words alone. "
            "Lower-cased text needs another recogniser: see --ner."
        )
