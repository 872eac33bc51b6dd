"""`--output-dir`: one output for each input file, renamed into place when it is complete."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from coco.errors import CocoError, UsageError
from coco.stream.batches import ItemBatch, batches
from coco.stream.codec import Record
from coco.stream.compression import split_suffixes
from coco.stream.formats import Layout
from coco.stream.inputs import GATHERED_SUFFIX, PARTIAL_SUFFIX, Input
from coco.stream.notes import Note, hidden_beside
from coco.stream.outputs import checksum_of, open_locked, packed, releasing, size_and_checksum, write_all
from coco.stream.process import Plan, Result
from coco.stream.source import FORMAT_OF_SUFFIX

if TYPE_CHECKING:
    from coco.stream.columns import ColumnTypes

# In a note, in place of the input's stamp: the output is being replaced, or its input was not read to the end.
_ARRIVING, _CUT_SHORT = "arriving", "cut short"


@dataclass(frozen=True)
class FileTask:
    """`stamp` is the input's size and time of change, taken before it is read."""

    input: Input
    output: Path
    stamp: str
    types: "ColumnTypes | None" = None

    def done(self, settings: Record, strict: bool) -> Note | None:
        """The note of a finished output. `strict` does not accept bad records that an earlier run let through."""
        note = Note.of(self.output)
        if note is None or (note.settings, note.input) != (settings, self.stamp) or (strict and note.bad):
            return None
        return note if self.output.is_file() and self.output.stat().st_size == note.size else None

    def check_replaceable(self) -> None:
        """A note alone does not make the file ours: `rm *` leaves the notes behind."""
        if not self.output.exists() or (self.output.is_file() and not self.output.stat().st_size):
            return
        cause = "coco did not make it"
        if self.output.is_file() and (note := Note.of(self.output)):
            size, checksum = size_and_checksum(self.output)
            if note.input == _ARRIVING or (note.size == size and note.checksum in (checksum, None)):
                return
            cause = "it has been changed since coco wrote it"
        raise UsageError(f"{self.output} would be replaced, but {cause}. Move it, or choose another --output-dir.")

    def batches(self, plan: Plan) -> Iterator[ItemBatch]:
        return batches(plan.source.items(self.input, self.types), plan.job.batch_size)


def plan_tasks(inputs: Iterable[Input], folder: Path, layout: Layout) -> list[FileTask]:
    tasks: dict[Path, FileTask] = {}
    for file in inputs:
        assert file.path
        stem, suffix, packing = split_suffixes(file.relative)
        if not (suffix in (".json", ".ndjson") and layout.format == "jsonl"):
            stem += "" if suffix in FORMAT_OF_SUFFIX else suffix
            suffix = {"table": ".txt", "sheet": ".csv"}.get(layout.format, f".{layout.format}")
        types = None
        if layout.format == "parquet":
            from coco.stream.columns import ColumnTypes

            packing, types = "", ColumnTypes()
        output = folder.absolute() / file.relative.with_name(stem + suffix + packing)
        if output in tasks:
            raise UsageError(
                f"{tasks[output].input.name} and {file.name} would both be written to {output}. "
                "Rename one, or name the folder that holds both."
            )
        tasks[output] = FileTask(file, output, _stamp(file.path), types)
    return list(tasks.values())


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


class Mirror:
    """Writes the batches of `tasks`, which come in order. With `wait`, it waits for a file that another run holds."""

    def __init__(self, tasks: Sequence[FileTask], layout: Layout, settings: Record, *, wait: bool = False) -> None:
        self._tasks, self._layout, self._settings, self._wait = iter(tasks), layout, settings, wait
        self._descriptor: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._descriptor is not None:
            with releasing(self._descriptor):
                self._partial.unlink(missing_ok=True)

    def write(self, batch: ItemBatch, result: Result) -> None:
        try:
            descriptor = self._begin() if self._descriptor is None else self._descriptor
            self._note.read += result.read
            self._note.bad += len(result.faults)
            if any(item.ends_file for item in batch.items):
                self._note.input = _CUT_SHORT  # The next run tries it again: the cause may have passed.
            complete = batch.last and result.read == len(batch.items)
            data = self._writer.write(result.rows) + (self._writer.finish() if complete else b"")
            if data or (complete and not self._note.size):
                data = packed(data, self._partial if self._task.types else self._task.output)
                write_all(descriptor, data)
                self._note.size += len(data)
            if complete:
                self._complete(descriptor)
        except OSError as error:
            raise CocoError(f"cannot write {self._task.output}: {error.strerror or error}.") from None

    def finish(self) -> None:
        """Each file was finished by its last batch."""

    def _begin(self) -> int:
        self._task = task = next(self._tasks)
        self._note = Note(self._settings, task.stamp)
        self._writer = self._layout.writer()
        self._partial = hidden_beside(task.output, GATHERED_SUFFIX if task.types else PARTIAL_SUFFIX)
        task.output.parent.mkdir(parents=True, exist_ok=True)
        self._descriptor = open_locked(self._partial, wait=self._wait)
        os.ftruncate(self._descriptor, 0)
        return self._descriptor

    def _complete(self, descriptor: int) -> None:
        task = self._task
        draft = hidden_beside(task.output, PARTIAL_SUFFIX)
        if task.types:
            from coco.stream.parquet_output import write_parquet

            write_parquet(descriptor, draft, task.types, self._layout)
            task.types.clear()
            self._note.size, self._note.checksum = size_and_checksum(draft)
        else:
            os.fsync(descriptor)
            self._note.checksum = checksum_of(descriptor, 0, self._note.size)
        Note(self._settings, _ARRIVING).save(task.output)
        self._descriptor = None
        with releasing(descriptor):
            draft.replace(task.output)
            self._note.save(task.output)
            if task.types:
                self._partial.unlink()
