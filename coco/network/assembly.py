"""A network with all that feeds it, as training and scoring both need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.network.detector import CoherenceEncoder, Detector, LabelProducts
from coco.network.encoder import TextEncoder, load_transformer, longest_window
from coco.reading.batches import Collator
from coco.reading.shapes import Shape, Variant
from coco.text.windows import Tokens

FEWEST_WINDOW_TOKENS = 8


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
    names = [tokeniser(f" {name}").ids.tolist() for name in classes] if variant.reads_labels else []
    places = [slice(*ends) for ends in pairwise(accumulate(map(len, names), initial=len(tokeniser.prefix)))]
    prefix = [*tokeniser.prefix, *(token for name in names for token in name), *(tokeniser.suffix if names else ())]
    by_sentence = variant.coherence == "sentence-nodes"
    collate = Collator(prefix, tokeniser.suffix, tokeniser.padding, shape.graph.inner, by_sentence)
    room = longest_window(transformer, collate)
    if room is not None and room < FEWEST_WINDOW_TOKENS:
        raise UsageError(f"the names of {len(classes)} classes leave the encoder no room for text. Use fewer.")
    # GPT-2 and XLNet have no token in front that sees the whole text: theirs is the last.
    pooling = "last" if shape.pooling == "first" and not tokeniser.prefix else shape.pooling
    encoder = CoherenceEncoder(TextEncoder(transformer, tokeniser, shape.encoder), pooling, variant.coherence, places)
    network = Detector(encoder, shape.output_classes, LabelProducts(len(names)) if names else None, shape.token_logits)
    window_tokens = min(shape.window_tokens, room or shape.window_tokens)
    return Assembly(network, collate, tokeniser, window_tokens, shape.graph if variant.coherence else None)
