"""The work of `coco-parse`."""

from dataclasses import asdict, dataclass
from typing import Any

from coco.stream.fields import Fields, Record
from coco.stream.job import Transform, Worker, each_record
from coco.text.normalise import normalise

from .parser import VERSIONS, Parser
from .settings import MAX_EDGES, RULES, GraphSettings


@dataclass(frozen=True)
class ParseJob:
    fields: Fields
    settings: GraphSettings
    into: str = "graph"
    max_edges: int = MAX_EDGES

    command = "coco-parse"

    @property
    def batch_size(self) -> int:
        return 128 if self.settings.ner == RULES else 8

    def signature(self) -> dict[str, Any]:
        return {**asdict(self.settings), "into": self.into, "max_edges": self.max_edges, "versions": list(VERSIONS)}

    def start(self, worker: Worker) -> Transform:
        parser = Parser(self.settings, threads=worker.threads)

        def add_graph(record: Record) -> list[Record]:
            (document,) = parser.documents([normalise(self.fields.text(record))])
            record[self.into] = parser.graph(document, self.max_edges)
            return [record]

        return each_record(add_graph)
