"""Handing results to an output, in order, and counting them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Self

from coco.stream.batches import ItemBatch
from coco.stream.faults import PROBE_BYTES, PROBE_RECORDS, Tally, nothing_fits
from coco.stream.formats import Layout
from coco.stream.items import Fault
from coco.stream.outputs import packed, uninterrupted, write_all
from coco.stream.process import Result
from coco.stream.standard import write_standard_output

Done = tuple[ItemBatch, Result]


class Output(Protocol):
    def write(self, batch: ItemBatch, result: Result) -> None: ...

    def finish(self) -> None: ...


class Stream:
    """Standard output, or a pipe or device named with -o. With no layout, nothing is written."""

    def __init__(self, layout: Layout | None, path: Path | None = None) -> None:
        self._writer = layout.writer() if layout else None
        self._path = path

    def __enter__(self) -> Self:
        self._file = self._path.open("wb") if self._path and self._writer else None
        return self

    def __exit__(self, *_: Any) -> None:
        if self._file:
            self._file.close()

    def write(self, batch: ItemBatch, result: Result) -> None:
        if self._writer:
            self._send(self._writer.write(result.rows))

    def finish(self) -> None:
        if self._writer:
            self._send(self._writer.finish())

    def _send(self, data: bytes) -> None:
        if not (self._file and self._path):
            write_standard_output(data)
        elif data:
            with uninterrupted():
                write_all(self._file.fileno(), packed(data, self._path))


def deliver(
    results: Iterable[Done],
    output: Output,
    tally: Tally,
    notify: Callable[[Result], None] | None = None,
    *,
    strict: bool,
) -> None:
    for batch, result in results:
        # The record that --strict stops at is neither written nor counted, so a resumed run starts with it.
        output.write(batch, replace(result, faults=[]) if strict else result)
        tally.read += result.read
        if notify:
            notify(result)
        for fault in result.faults:
            tally.add(fault, strict=strict)
    output.finish()


def probe(results: Iterable[Done]) -> Iterator[Done]:
    """Hold back the first results while all are misread. If nothing else comes, stop with one message.

    A writer that has fallen silent may be waiting for its answer, so it gets the error records.
    """
    results = iter(results)
    held: list[Done] = []
    size = 0
    faults: list[Fault] = []
    for batch, result in results:
        held.append((batch, result))
        if batch.silence or len(result.faults) != result.read or not all(fault.misread for fault in result.faults):
            faults = []
            break
        faults += result.faults
        size += batch.size
        if len(faults) >= PROBE_RECORDS or size > PROBE_BYTES:
            break
    if faults:
        raise nothing_fits(faults)
    while held:
        yield held.pop(0)
    yield from results
