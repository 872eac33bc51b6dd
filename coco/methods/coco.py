"""CoCo: a pretrained encoder and a coherence graph, trained with a contrastive loss."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from safetensors.torch import load_file, save_file

from coco.errors import UsageError
from coco.graph.parser import GraphSettings
from coco.methods.protocol import Outputs, Runtime, Task
from coco.network.batch import Collator
from coco.network.detector import CoherenceEncoder, Detector
from coco.network.encoder import EncoderSpec, TextEncoder, copy_encoder, load_transformer
from coco.network.hardware import choose_device
from coco.network.runtime import Runner
from coco.scoring.folder import ENCODER, HUMAN, MACHINE, WEIGHTS, ModelFolder
from coco.scoring.reading import Preparer
from coco.text.windows import Tokens, Window
from coco.training.settings import Settings

if TYPE_CHECKING:
    from coco.training.sampling import Sampler

# Without --epochs, a small corpus gets more of them, until the run has about this many steps.
FEWEST_STEPS = 600
MOST_EPOCHS = 10
ADAPTING_RATES = {"learning_rate": 3e-4, "head_learning_rate": 3e-4}
_SHAPE_OPTIONS = ("encoder", "revision", "layers", "frozen_layers", "lora_rank", "pooling")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shape:
    """All that rebuilds the network, short of its trained weights."""

    encoder: EncoderSpec
    graph: GraphSettings
    pooling: str
    window_tokens: int
    output_classes: list[int]

    @classmethod
    def of_saved(cls, folder: Path, saved: dict[str, Any]) -> Self:
        encoder = EncoderSpec(**saved["encoder"])
        if encoder.revision is None:
            encoder = replace(encoder, name=str(folder / ENCODER))
        graph = GraphSettings(**saved["graph"])
        return cls(encoder, graph, saved["pooling"], saved["window_tokens"], saved["output_classes"])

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
        return cls(encoder, graph, settings.pooling, settings.max_tokens, list(range(len(classes))))


class Coco:
    def __init__(self, shape: Shape, weights: dict[str, torch.Tensor], runtime: Runtime) -> None:
        transformer, self._tokeniser = load_transformer(shape.encoder)
        text = TextEncoder(transformer, shape.encoder)
        self.window_tokens = min(shape.window_tokens, text.longest_window(self._tokeniser) or shape.window_tokens)
        self.graph = shape.graph
        self.shape = replace(shape, window_tokens=self.window_tokens)
        self.detector = Detector(CoherenceEncoder(text, shape.pooling), shape.output_classes)
        self.detector.load_state_dict(weights, strict=False)
        self.collate = Collator(
            self._tokeniser.prefix, self._tokeniser.suffix, self._tokeniser.padding, shape.graph.inner
        )
        self._runtime = runtime

    def tokenise(self, text: str) -> Tokens:
        return self._tokeniser(text)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        return self._runner(windows)

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.detector, self._tokeniser, self.collate, self._runtime)

    def save(self, folder: Path) -> dict[str, Any]:
        encoder = self.shape.encoder
        if encoder.revision is None:
            # An encoder from a folder travels with the model, since its path means nothing elsewhere.
            copy_encoder(encoder, folder / ENCODER)
            encoder = replace(encoder, name=ENCODER)
        save_file(
            {name: each.cpu().contiguous() for name, each in self.detector.trained_state().items()}, folder / WEIGHTS
        )
        return asdict(replace(self.shape, encoder=encoder))

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        choose_device(runtime.device)  # a wrong name is told before the download
        weights = load_file(folder / WEIGHTS)
        method = cls(Shape.of_saved(folder, saved), weights, runtime)
        if weights.keys() != method.detector.trained_state().keys():
            raise ValueError("its weights do not fit its encoder")
        method._runner  # noqa: B018  (loading, and not the first text, pays for it)
        return method

    @classmethod
    def fit(cls, task: Task) -> Self:
        from coco.training.devices import start_accelerator
        from coco.training.loop import Loop, Trainee
        from coco.training.objective import ContrastiveObjective
        from coco.training.sampling import STANDARDISING, Sampler

        accelerator, precision = start_accelerator(task.settings, task.checkpoint.with_suffix(".logs"))
        shape, weights, settings = _starting_point(task, on_cpu=accelerator.device.type == "cpu")
        batch_size = settings.batch_size or 1
        if batch_size % accelerator.num_processes:
            raise UsageError(f"--batch-size {batch_size} does not divide among {accelerator.num_processes} processes.")
        torch.manual_seed(settings.seed)
        method = cls(shape, weights, Runtime())
        encoder, prepare = method.detector.encoder, Preparer(method)
        if accelerator.device.type == "cpu":
            encoder.text.suit_cpu_training(precision, method._tokeniser)
        sampler = Sampler(task.corpus, settings, prepare, method.window_tokens)
        _check_entities(sampler, len(task.corpus.train))
        method.detector.to(accelerator.device).eval()
        if not weights and settings.preset != "paper":
            batches = (method.collate(sampler.draw(STANDARDISING, number, 8)[0]) for number in range(8))
            with accelerator.autocast():
                method.detector.fit_standard(batch.to(accelerator.device) for batch in batches)

        crops = min(sampler.crops_to_cover, settings.epoch_size or math.inf)
        steps = math.ceil(crops / (batch_size * accelerator.gradient_accumulation_steps))
        if settings.epochs and task.settings.epochs is None:
            settings = replace(settings, epochs=max(settings.epochs, min(MOST_EPOCHS, round(FEWEST_STEPS / steps))))
        task.settings = settings = replace(settings, precision=precision)
        bank_size = min(len(task.corpus.train), settings.bank_size or 1)
        objective = ContrastiveObjective(encoder, sampler, method.collate, bank_size, settings, accelerator)
        trainee = Trainee(method.detector, objective, sampler, prepare, method.collate, method.window_tokens, steps)
        method.detector.load_state_dict(Loop(trainee, task, accelerator).run(), strict=False)
        return method


def _starting_point(task: Task, on_cpu: bool) -> tuple[Shape, dict[str, torch.Tensor], Settings]:
    settings, classes = task.settings, task.corpus.classes
    if settings.start_from is None:
        settings = settings.with_preset(on_cpu)
        return Shape.of_settings(settings, classes), {}, settings

    if given := [name for name in _SHAPE_OPTIONS if getattr(settings, name) is not None]:
        raise UsageError(f"--from keeps the model's own {given[0].replace('_', ' ')}. Leave that option out.")
    origin = ModelFolder.open(settings.start_from)
    if origin.method != "coco":
        raise UsageError(f"--from needs a coco model, and {settings.start_from} is {origin.method}. Try --blend.")
    shape, weights = Shape.of_saved(origin.path, origin.saved), load_file(origin.path / WEIGHTS)
    if classes == [HUMAN, MACHINE] and origin.classes[0] == HUMAN:
        output_classes = [min(1, owner) for owner in shape.output_classes]
    elif classes == origin.classes:
        output_classes = shape.output_classes
    else:
        output_classes = list(range(len(classes)))
        weights = {name: weight for name, weight in weights.items() if not name.startswith("classifier.")}
    inherited = asdict(shape.encoder) | {"encoder": origin.saved["encoder"]["name"], "pooling": shape.pooling}
    defaults = {name: inherited[name] for name in _SHAPE_OPTIONS} | {"max_tokens": shape.window_tokens}
    settings = replace(settings, **asdict(shape.graph)).with_defaults(defaults | ADAPTING_RATES).with_preset(on_cpu)
    encoder = replace(shape.encoder, dropout=bool(settings.dropout))
    return Shape(encoder, shape.graph, shape.pooling, settings.max_tokens or 0, output_classes), weights, settings


def _check_entities(sampler: "Sampler", count: int) -> None:
    wholes = [sampler.whole(index) for index in range(0, count, max(1, count // 100))]
    if sum(not whole.all_mentions for whole in wholes) > len(wholes) / 2:
        log.warning(
            "most texts have no entities, so their graphs are empty and the model learns from the words alone. "
            "Lower-cased text needs another recogniser: see --ner."
        )
