"""A network with all that feeds it, as training and scoring both need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from coco.graph.settings import GraphSettings
from coco.network.detector import CoherenceEncoder, Detector, LabelProducts
from coco.network.encoder import TextEncoder, load_transformer, positions_of
from coco.reading.batches import Collator
from coco.reading.shapes import Framing, Shape, Variant
from coco.text.windows import Tokens


@dataclass
class Assembly:
    network: Any  # a `Network`
    collate: Collator
    tokenise: Callable[[str], Tokens]
    window_tokens: int
    graph: GraphSettings | None = None


def assemble(shape: Shape, variant: Variant, classes: Sequence[str]) -> Assembly:
    """The pretrained encoder under untrained layers."""
    transformer, tokeniser = load_transformer(shape.encoder)
    framing = Framing.of_detector(shape, variant, classes, tokeniser, positions_of(transformer))
    text, places = TextEncoder(transformer, tokeniser, shape.encoder), framing.label_places
    encoder = CoherenceEncoder(text, framing.pooling, variant.coherence, places)
    classifier = LabelProducts(len(places)) if places else None
    network = Detector(encoder, shape.output_classes, classifier, shape.token_logits)
    return Assembly(network, framing.collate, tokeniser, framing.window_tokens, framing.graph)
