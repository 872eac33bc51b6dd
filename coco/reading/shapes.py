"""All that rebuilds a network on a pretrained encoder, short of its trained weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.store.folder import RECOGNISER, within
from coco.store.hub import Pinned, load_config


class Variant(NamedTuple):
    """CoCo, its ablations and its rivals differ in these alone."""

    coherence: str | None  # the kind of graph branch
    objective: str  # its name in `training.objective.OBJECTIVES`
    reads_labels: bool = False


@dataclass(frozen=True)
class EncoderSpec(Pinned):
    layers: int
    frozen_layers: int
    lora_rank: int  # 0 trains the weights themselves
    dropout: bool

    @classmethod
    def of_settings(cls, settings: Any) -> Self:
        """Pins the revision and the depth. `layers` 0 means all of them, and `frozen_layers` None half of those."""
        name = settings.encoder
        config, commit = load_config(name, settings.revision)
        if config.is_encoder_decoder:
            raise UsageError(f"{name} is an encoder with a decoder. Choose a model such as RoBERTa, BERT or GPT-2.")
        layers = min(settings.layers or config.num_hidden_layers, config.num_hidden_layers)
        frozen_layers = layers // 2 if settings.frozen_layers is None else settings.frozen_layers
        if frozen_layers >= layers:
            raise UsageError(f"--frozen-layers {frozen_layers} leaves none of the encoder's {layers} layers to train.")
        return cls(name, commit, layers, frozen_layers, settings.lora_rank, settings.dropout)


@dataclass(frozen=True)
class Shape:
    encoder: EncoderSpec
    graph: GraphSettings
    pooling: str
    window_tokens: int
    output_classes: list[int]  # the class that each of the classifier's outputs counts for
    token_logits: bool = False

    @classmethod
    def of_saved(cls, folder: Path, saved: dict[str, Any]) -> Self:
        graph = GraphSettings(within(saved["graph"]["ner"], folder, RECOGNISER), saved["graph"]["inner"])
        return cls(**saved | {"encoder": EncoderSpec(**saved["encoder"]).within(folder), "graph": graph})

    @classmethod
    def of_settings(cls, settings: Any, class_count: int) -> Self:
        encoder, graph = EncoderSpec.of_settings(settings), GraphSettings(settings.ner, settings.inner)
        return cls(encoder, graph, settings.pooling, settings.max_tokens, [*range(class_count)], settings.splice > 0)
