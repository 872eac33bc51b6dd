"""What a filter gives the stream to run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from coco.errors import RecordError
from coco.stream.codec import Record

# For each good input record, in order: its output records, or its error. Input records may be changed in place.
# An output record that has `coco_error` (see `items.with_error`) counts as bad. Raising CocoError ends the run.
Transform = Callable[[Sequence[Record]], Sequence[list[Record] | RecordError]]


@dataclass(frozen=True)
class Worker:
    """Which of a machine's `--jobs` this is, counting from 0."""

    index: int = 0
    count: int = 1

    @property
    def threads(self) -> int:
        """This worker's share of the processor's cores."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return max(1, cores // self.count)


class Job(Protocol):
    """A picklable description of a filter. One that adds a field also has the attribute `into`, the field's name."""

    @property
    def command(self) -> str:
        """The name in `coco_error`, such as "coco-parse"."""

    @property
    def batch_size(self) -> int:
        """The most records that the transform is given at once. `--resume` saves its place after each batch."""

    def signature(self) -> dict[str, Any]:
        """The job's own settings that decide its output, as JSON. The stream adds the input and output options."""

    def start(self, worker: Worker) -> Transform:
        """Load what the work needs. Called once in each worker."""


def each_record(convert: Callable[[Record], list[Record]]) -> Transform:
    """The transform of a job that gains nothing from batches. `convert` raises RecordError for a bad record."""

    def attempt(record: Record) -> list[Record] | RecordError:
        try:
            return convert(record)
        except RecordError as error:
            return error

    return lambda records: [attempt(record) for record in records]
