"""All that happens to a batch in a worker: decode, transform, encode."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import orjson

from coco.errors import RecordError
from coco.stream.batches import ItemBatch
from coco.stream.codec import Record
from coco.stream.fields import MissingField, locate
from coco.stream.formats import Layout, name_of
from coco.stream.items import DecodedItem, Fault
from coco.stream.job import Job, Transform, Worker
from coco.stream.source import Source
from coco.version import __version__

# Can be observed like a field: what a table calls the record.
NAME_FIELD = "coco_name"


@dataclass
class Result:
    """`read` falls short of the batch only when `strict` stopped it, at the one fault in `faults`."""

    read: int = 0
    rows: list[Any] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    observed: list[Record] = field(default_factory=list)


Process = Callable[[ItemBatch], Result]


@dataclass(frozen=True)
class Plan:
    """Everything that a worker needs. With no `layout`, nothing is written.

    `observed` names the fields of each good output record to hand back.
    """

    job: Job
    source: Source
    layout: Layout | None
    observed: tuple[str, ...] = ()

    def signature(self) -> Record:
        """All that decides the output, other than the input itself, as it reads back from JSON."""
        source = self.source
        settings = {
            "command": self.job.command,
            "version": __version__,
            **asdict(source.fields),
            "input_format": source.format,
            "encoding": source.encoding,
            "max_line_bytes": source.max_line_bytes,
            "output": self.layout and [self.layout.format, self.layout.drop, self.layout.keep],
            **({"id_field": source.id_field} if source.id_field else {}),
            **self.job.signature(),
        }
        return orjson.loads(orjson.dumps(settings, default=str))

    def start(self, worker: Worker) -> Process:
        transform = self.job.start(worker)
        return lambda batch: self._process(transform, batch)

    def _process(self, transform: Transform, batch: ItemBatch) -> Result:
        result, id_field = Result(), self.source.id_field
        for outputs in self._outputs(transform, batch):
            faults = [output.fault for output in outputs if output.fault]
            if faults and self.source.strict:
                result.faults = faults[:1]
                break
            result.read += 1
            result.faults += faults
            for output in outputs:
                if self.observed and not output.failed:
                    result.observed.append(_only(output, self.observed, id_field))
                if self.layout and (row := self.layout.row(output.record, output.where, id_field)) is not None:
                    result.rows.append(row)
        return result

    def _outputs(self, transform: Transform, batch: ItemBatch) -> Iterator[list[DecodedItem]]:
        """For each item, what comes out for it."""
        decoded = []
        for raw in batch.items:
            decoded.append(self._named(DecodedItem.of(raw, self.job.command)))
            if self.source.strict and decoded[-1].failed:
                break
        good = [item.record for item in decoded if not item.failed]
        if into := getattr(self.job, "into", None):
            for record in good:
                _drop_columns(record, into)
        answers = iter(transform(good) if good else ())
        for item in decoded:
            if item.failed:
                yield [item]
            elif isinstance(answer := next(answers), RecordError):
                yield [item.failing(self.job.command, answer)]
            else:
                yield [DecodedItem.holding(record, item.where) for record in answer]

    def _named(self, item: DecodedItem) -> DecodedItem:
        """A field that the user named must exist, or a slip of the keyboard would give a table without names."""
        name = self.source.id_field
        if name and not item.failed and locate(item.record, name) is None:
            return item.failing(self.job.command, MissingField.of(item.record, name, "--id-field"))
        return item


def _drop_columns(record: Record, field: str) -> None:
    """In a CSV file an earlier result is columns such as `prediction.label`, which would hide the new one."""
    for name in [name for name in record if name.startswith(f"{field}.")]:
        del record[name]


def _only(item: DecodedItem, names: tuple[str, ...], id_field: str | None) -> Record:
    found = {name: place[0][place[1]] for name in names if (place := locate(item.record, name))}
    return found | {NAME_FIELD: name_of(item.record, item.where, id_field)} if NAME_FIELD in names else found
