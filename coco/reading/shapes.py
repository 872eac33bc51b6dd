"""All that rebuilds a network on a pretrained encoder, short of its trained weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.reading.batches import Collator
from coco.reading.tokenising import Tokeniser
from coco.store.folder import RECOGNISER, within
from coco.store.hub import Pinned, load_config

LORA_SCALE = 2  # its alpha, over its rank
GAMMA = 16.0  # of equation 4
FEWEST_WINDOW_TOKENS = 8
READY_MADE_WINDOW_TOKENS = 512


class Variant(NamedTuple):
    """CoCo, its ablations and its rivals differ in these alone."""

    coherence: str | None  # the kind of graph branch
    objective: str  # its name in `training.objective.OBJECTIVES`
    reads_labels: bool = False
    reads_text: bool = True  # or else the text vector is zeros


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
        return replace(cls(**saved), encoder=EncoderSpec(**saved["encoder"]).within(folder), graph=graph)

    @classmethod
    def of_settings(cls, settings: Any, class_count: int) -> Self:
        encoder, graph = EncoderSpec.of_settings(settings), GraphSettings(settings.ner, settings.inner)
        # Llama's kind has a token in front, but it sees none of the text.
        pooling = "last" if settings.pooling == "first" and _is_causal(encoder) else settings.pooling
        return cls(encoder, graph, pooling, settings.max_tokens, [*range(class_count)], settings.splice > 0)


def _is_causal(encoder: EncoderSpec) -> bool:
    from transformers.models.auto import modeling_auto as auto

    kind = load_config(encoder.name, encoder.revision)[0].model_type
    return kind in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind not in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES


@dataclass(frozen=True)
class Framing:
    """How a window is put before an encoder that takes so many `positions`, and where its results are read."""

    tokenise: Tokeniser
    collate: Collator
    window_tokens: int
    graph: GraphSettings | None = None
    pooling: str = "first"
    label_places: Sequence[slice] = ()  # of the class names, which DualCL reads before the text

    @classmethod
    def of_detector(
        cls, shape: Shape, variant: Variant, classes: Sequence[str], tokeniser: Tokeniser, positions: int | None
    ) -> Self:
        names = [tokeniser(f" {name}").ids.tolist() for name in classes] if variant.reads_labels else []
        places = [slice(*ends) for ends in pairwise(accumulate(map(len, names), initial=len(tokeniser.prefix)))]
        prefix = [*tokeniser.prefix, *(token for name in names for token in name), *(tokeniser.suffix if names else ())]
        by_sentence = variant.coherence == "sentence-nodes"
        collate = Collator(prefix, tokeniser.suffix, tokeniser.padding, shape.graph.inner, by_sentence)
        room = positions and positions - len(prefix) - len(tokeniser.suffix)
        if room is not None and room < FEWEST_WINDOW_TOKENS:
            raise UsageError(f"the names of {len(classes)} classes leave the encoder no room for text. Use fewer.")
        # GPT-2 and XLNet have no token in front that sees the whole text: theirs is the last.
        pooling = "last" if shape.pooling == "first" and not tokeniser.prefix else shape.pooling
        pooling = pooling if variant.reads_text else "none"
        window_tokens = min(shape.window_tokens, room or shape.window_tokens)
        return cls(tokeniser, collate, window_tokens, shape.graph if variant.coherence else None, pooling, places)

    @classmethod
    def of_classifier(cls, tokeniser: Tokeniser, positions: int | None) -> Self:
        window_tokens = min(READY_MADE_WINDOW_TOKENS, tokeniser.room(positions) or READY_MADE_WINDOW_TOKENS)
        return cls(tokeniser, Collator(tokeniser.prefix, tokeniser.suffix, tokeniser.padding), window_tokens)
