"""`-o FILE`, which can be carried on after any interruption.

A batch is added to the file, and only then does the note count it. To resume is to cut the file back to the note's
size and to skip the records that it counts. They are hashed as they are skipped, which recognises the input even
when it is a pipe.
"""

import hashlib
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from coco.errors import CocoError, UsageError
from coco.stream.batches import ItemBatch
from coco.stream.codec import Record, encode, spell
from coco.stream.formats import Layout
from coco.stream.inputs import GATHERED_SUFFIX, PARTIAL_SUFFIX
from coco.stream.items import Item
from coco.stream.notes import Note, hidden_beside
from coco.stream.outputs import checksum_of, open_locked, packed, releasing, size_and_checksum, uninterrupted, write_all
from coco.stream.process import Result

if TYPE_CHECKING:
    from coco.stream.columns import ColumnTypes

TAIL_BYTES = 4096

log = logging.getLogger(__name__)


class ResumableFile:
    types: "ColumnTypes | None" = None

    def __init__(self, path: Path, layout: Layout, settings: Record, resume: bool) -> None:
        self._name, self._path, self._resume = path, path.resolve(), resume
        self._shown = path  # in messages that ask nothing to be done to the file
        self._layout, self._settings = layout, settings
        self._digest = hashlib.sha256()
        self._begun = self._spent = False

    def __enter__(self) -> Self:
        self._existed = self._path.exists()
        try:
            self._descriptor = open_locked(self._path)
        except OSError as error:
            raise UsageError(f"cannot write {self._shown}: {error.strerror}.") from None
        try:
            self.note = self._starting_point()
        except BaseException:
            self.__exit__()
            raise
        self._writer = self._layout.writer(self.note.header)
        return self

    def __exit__(self, *_: Any) -> None:
        with releasing(self._descriptor):
            if self._spent or not (self._begun or self._existed):
                self._path.unlink()
                Note.remove(self._path)

    def _starting_point(self) -> Note:
        size = os.fstat(self._descriptor).st_size
        note = Note.of(self._path) if size else None
        if not self._resume and note and note.guarded:
            raise UsageError(f"{self._name} holds an unfinished run. Add --resume to carry it on, or delete it.")
        if not self._resume or not size:
            return Note(self._settings, self._digest.hexdigest())
        if note is None:
            raise self._refusal("no run that can be resumed made it")
        for name in {**note.settings, **self._settings}:
            before, now = note.settings.get(name), self._settings.get(name)
            if before != now:
                raise self._refusal(f"it was made with {name} {spell(before)[:200]}, not {spell(now)[:200]}")
        checksum = checksum_of(self._descriptor, 0, note.size)
        if note.checksum is None:
            intact = checksum_of(self._descriptor, max(0, note.size - TAIL_BYTES), note.size) == note.tail
        else:
            intact = checksum == note.checksum
        # Past the note's size an unfinished run has a torn batch, and a finished one what someone has added.
        if not intact or size < note.size or (note.finished and size > note.size):
            raise self._refusal("it has been changed since it was written")
        note.checksum, note.finished = checksum, False
        return note

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"cannot resume {self._name}: {cause}. Delete it to start again, or choose another -o.")

    def skip(self, items: Iterator[Item]) -> None:
        """Step over the records that are done, making sure that they are the same ones."""
        self._digest_items(islice(items, self.note.read))
        if self._digest.hexdigest() != self.note.input:
            raise self._refusal("it was made from another input")
        if self.note.read:
            log.info("resuming %s after %s records.", self._shown, f"{self.note.read:,}")

    def write(self, batch: ItemBatch, result: Result) -> None:
        if result.read:
            self._begin()
        self._digest_items(batch.items[: result.read])
        self.note.read += result.read
        self.note.bad += len(result.faults)
        data = self._writer.write(result.rows)
        # A place is saved only when all that was read is in the file.
        if result.read and not self._writer.held:
            self._append(data, finished=False)

    def finish(self) -> None:
        self._begin()
        self._append(self._writer.finish(), finished=True)
        if not self._resume:
            Note.remove(self._path)

    def _begin(self) -> None:
        """Until now an older file is untouched, so that a run which cannot start costs nothing."""
        if not self._begun:
            with uninterrupted(), self._naming_failure():
                self.note.save(self._path)
                self._begun = True
                os.ftruncate(self._descriptor, self.note.size)
                os.lseek(self._descriptor, self.note.size, os.SEEK_SET)

    def _append(self, data: bytes, finished: bool) -> None:
        note, size = self.note, self.note.size
        if data or (finished and not size):
            data = packed(data, self._name)
        with uninterrupted(), self._naming_failure():
            try:
                write_all(self._descriptor, data)
                if self._resume or finished:  # A network file system may report a full disk only now.
                    os.fsync(self._descriptor)
                note.size, note.checksum = size + len(data), zlib.crc32(data, note.checksum or 0)
                note.input, note.header = self._digest.hexdigest(), self._writer.header
                note.guarded, note.finished = self._resume and not finished, finished
                note.save(self._path)
            except OSError:
                with suppress(OSError):
                    os.ftruncate(self._descriptor, size)
                raise

    @contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = "When that is put right, carry on with --resume"
            raise CocoError(f"cannot write {self._shown}: {error.strerror or error}. {remedy}.") from None

    def _digest_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self._digest.update(item.content if isinstance(item.content, bytes) else encode(item.content))
            self._digest.update(b"\n")


class ParquetFile(ResumableFile):
    """What is written and carried on is the hidden file of gathered records. The output appears whole at the end."""

    def __init__(self, path: Path, layout: Layout, settings: Record, resume: bool) -> None:
        from coco.stream.columns import ColumnTypes

        gathered = hidden_beside(path, GATHERED_SUFFIX)
        self._complete = resume and not gathered.exists() and path.exists() and path.stat().st_size > 0
        super().__init__(path if self._complete else gathered, layout, settings, resume)
        self._shown, self.types = path, ColumnTypes()

    def write(self, batch: ItemBatch, result: Result) -> None:
        if self._complete and batch.items:
            raise self._refusal("the input has grown, and a finished Parquet file cannot")
        super().write(batch, result)

    def finish(self) -> None:
        from coco.stream.parquet_output import write_parquet

        if self._complete:
            return
        assert self.types
        self._begin()
        output = self._shown.resolve()
        draft = hidden_beside(output, PARTIAL_SUFFIX)
        with self._naming_failure():
            write_parquet(self._descriptor, draft, self.types, self._layout)
            Note.remove(output)
            if self._resume:
                size, checksum = size_and_checksum(draft)
                replace(self.note, size=size, checksum=checksum, guarded=False, finished=True).save(output)
            draft.replace(output)
        self._spent = True
