"""The work of `coco-stats`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from coco.errors import RecordError
from coco.graph.document import Document
from coco.graph.edges import all_edges
from coco.graph.parser import VERSIONS, Parser, read_graph
from coco.graph.settings import MAX_EDGES, GraphSettings
from coco.stats.definitions import DETAILS_FIELD, FIGURES
from coco.stats.style import style_features
from coco.stream.fields import Fields, Record
from coco.stream.grouping import group_value
from coco.stream.job import Transform, Worker, each_record
from coco.text.normalise import normalise


@dataclass(frozen=True)
class StatsJob:
    """`ner` and `inner` are None to follow each record's own graph. `details` adds what `Summary.add` reads."""

    fields: Fields
    ner: str | None = None
    inner: str | None = None
    into: str = "stats"
    max_edges: int = MAX_EDGES
    details: bool = False
    by: str | None = None

    command = "coco-stats"

    @property
    def batch_size(self) -> int:
        return 128 if self.ner in (None, GraphSettings.ner) else 8

    def signature(self) -> dict[str, Any]:
        settings = {name: value for name, value in asdict(self).items() if name != "fields"}
        return {**settings, "versions": list(VERSIONS), "figures": list(FIGURES)}

    def start(self, worker: Worker) -> Transform:
        with _hidden("matplotlib"):
            from coco.stats.geometry import geometry

        ner = GraphSettings.ner if self.ner is None else self.ner
        parser = Parser(GraphSettings(ner, self.inner or GraphSettings.inner), threads=worker.threads)

        def add_stats(record: Record) -> list[Record]:
            document, settings = self._document(record, parser)
            found = all_edges(document.mentions, settings.inner, self.max_edges)
            shape = geometry([mention.entity for mention in document.mentions], found)
            stats = shape.figures | style_features(document.normalised.text, document.sentences)
            value = group_value(self.fields, record, self.by)
            record[self.into] = stats
            if self.details:
                record[DETAILS_FIELD] = {
                    "value": value,
                    "stats": stats,
                    "degrees": shape.degrees,
                    "cores": shape.cores,
                    "built_by": f"--ner {settings.ner} --inner {settings.inner}",
                }
            return [record]

        return each_record(add_stats)

    def _document(self, record: Record, parser: Parser) -> tuple[Document, GraphSettings]:
        normalised = normalise(self.fields.text(record))
        if not normalised.text:
            raise RecordError("the text is empty.")
        if graph := record.get("graph"):
            # A graph that an earlier release stored belongs to the text as that release normalised it.
            match read_graph(normalised, graph) or read_graph(normalise(normalised.original, 1, whole=True), graph):
                case (document, stored) if self.ner in (None, stored.ner):
                    return document, GraphSettings(stored.ner, self.inner or stored.inner)
        return parser.documents([normalised])[0], parser.settings


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    """igraph imports pyplot if it can, for drawing that coco never asks of it. That takes as long as 500 texts."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]
