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
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from coco.errors import CocoError, UsageError
from coco.stream.batches import ItemBatch
from coco.stream.codec import Record, encode, spell
from coco.stream.formats import Layout
from coco.stream.items import Item
from coco.stream.notes import Note
from coco.stream.outputs import open_locked, packed, uninterrupted, write_all
from coco.stream.process import Result

TAIL_BYTES = 4096

log = logging.getLogger(__name__)


class ResumableFile:
    def __init__(self, path: Path, layout: Layout, settings: Record, resume: bool) -> None:
        self._name, self._path, self._resume = path, path.resolve(), resume
        self._layout, self._settings = layout, settings
        self._digest = hashlib.sha256()
        self._begun = False

    def __enter__(self) -> Self:
        self._existed = self._path.exists()
        try:
            self._descriptor = open_locked(self._path)
        except OSError as error:
            raise UsageError(f"cannot write {self._name}: {error.strerror}.") from None
        try:
            self.note = self._starting_point()
        except BaseException:
            self.__exit__()
            raise
        self._writer = self._layout.writer(self.note.header)
        return self

    def __exit__(self, *_: Any) -> None:
        if not self._begun and not self._existed:
            self._path.unlink()
        os.close(self._descriptor)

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
        if size < note.size or self._tail(note.size) != note.tail:
            raise self._refusal("it has been changed since it was written")
        return note

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"cannot resume {self._name}: {cause}. Delete it to start again, or choose another -o.")

    def skip(self, items: Iterator[Item]) -> None:
        """Step over the records that are done, making sure that they are the same ones."""
        self._digest_items(islice(items, self.note.read))
        if self._digest.hexdigest() != self.note.input:
            raise self._refusal("it was made from another input")
        if self.note.read:
            log.info("resuming %s after %s records.", self._name, f"{self.note.read:,}")

    def write(self, batch: ItemBatch, result: Result) -> None:
        self._digest_items(batch.items[: result.read])
        self.note.read += result.read
        self.note.bad += len(result.faults)
        data = self._writer.write(result.rows)
        # A place is saved only when all that was read is in the file.
        if result.read and not self._writer.held:
            self._append(data, finished=False)

    def finish(self) -> None:
        self._append(self._writer.finish(), finished=True)
        if not self._resume:
            Note.remove(self._path)

    def _append(self, data: bytes, finished: bool) -> None:
        note, size = self.note, self.note.size
        if data or (finished and not size):
            data = packed(data, self._name)
        with uninterrupted():
            try:
                if not self._begun:
                    # Until now an older file is untouched, so that a run which cannot start costs nothing.
                    self._begun = True
                    if not size:
                        Note(self._settings, hashlib.sha256().hexdigest()).save(self._path)
                    os.ftruncate(self._descriptor, size)
                    os.lseek(self._descriptor, size, os.SEEK_SET)
                write_all(self._descriptor, data)
                if self._resume:
                    os.fsync(self._descriptor)
                note.size, note.tail = size + len(data), self._tail(size + len(data))
                note.input, note.header = self._digest.hexdigest(), self._writer.header
                note.guarded = self._resume and not finished
                note.save(self._path)
            except OSError as error:
                with suppress(OSError):
                    os.ftruncate(self._descriptor, size)
                raise CocoError(
                    f"cannot write {self._name}: {error.strerror}. When that is put right, carry on with --resume."
                ) from None

    def _tail(self, size: int) -> int:
        return zlib.crc32(os.pread(self._descriptor, min(size, TAIL_BYTES), max(0, size - TAIL_BYTES)))

    def _digest_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self._digest.update(item.content if isinstance(item.content, bytes) else encode(item.content))
            self._digest.update(b"\n")
