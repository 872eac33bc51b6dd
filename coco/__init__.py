"""Tell machine-generated text from human writing, and name the generator."""

from typing import TYPE_CHECKING, Any

from coco.errors import CocoError, RecordError, UsageError
from coco.version import __version__ as __version__

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from coco.scoring.model import Model

__all__ = ["CocoError", "RecordError", "UsageError", "load", "parse"]


def load(
    model: "str | Path" = "default", *, device: str = "auto", precision: str = "auto", human_class: str | None = None
) -> "Model":
    """Open `default`, `fast`, a model folder or `hf:NAME`. The result has `predict`, `attribute` and `compare`."""
    from coco.reading.protocol import Placement
    from coco.scoring.model import Model
    from coco.store.folder import ModelFolder

    return Model(ModelFolder.open(model, human_class), Placement(device, precision))


def parse(texts: "Iterable[str]", *, ner: str = "rules", inner: str = "all") -> list[dict[str, Any]]:
    """Each text's `graph`, as coco-parse writes it."""
    from coco.graph.parser import GraphSettings, Parser
    from coco.text.normalise import normalise

    if isinstance(texts, str):
        raise TypeError("give a list of texts, not one string")
    parser = Parser(GraphSettings(ner, inner))
    return [parser.graph(parser.documents([normalise(text)])[0]) for text in texts]
