"""From the paths that a user names to the files to read, and their bytes."""

import codecs
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from coco.errors import RecordError, UsageError
from coco.stream.codec import WrongEncoding
from coco.stream.compression import CHUNK_BYTES, decompressed

STANDARD_INPUT = "-"
# The endings of the hidden files that a run keeps beside its output.
NOTE_SUFFIX = ".coco"
PARTIAL_SUFFIX = ".coco-partial"
GATHERED_SUFFIX = ".coco-rows.zst"
# What Spark and Hadoop leave beside the parts of a table.
_BOOKKEEPING = re.compile(r"_(SUCCESS|(common_|spark_)?metadata|(started|committed)_\w+|temporary|delta_log)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """A file. `name` is for messages and ids; `relative` is its place under the folder named, or its bare name."""

    path: Path | None
    name: str
    relative: Path
    in_folder: bool = False

    @classmethod
    def of(cls, path: Path, folder: Path | None = None) -> "Input":
        name = os.fsencode(path).decode(errors="backslashreplace")
        return cls(path.absolute(), name, path.relative_to(folder or path.parent), folder is not None)

    def open(self) -> BufferedReader:
        if self.path is None:
            # Not sys.stdin: Python aborts at exit if a thread is still waiting on that.
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.in_folder and self.path.exists() and not (self.path.is_file() or self.path.is_dir()):
            raise RecordError("not a regular file. Name it on the command line to read it.")
        return self.path.open("rb")

    def unpack(self, file: BufferedReader | None = None) -> Iterator[bytes]:
        """The decompressed content, in pieces as they arrive. `file` is this input, if it is open already."""
        with file or self.open() as packed:
            yield from decompressed(iter(lambda: packed.read1(CHUNK_BYTES), b""), self.relative)

    def chunks(self, encoding: str) -> Iterator[bytes]:
        """The content as UTF-8 without a BOM. Input that is said to be UTF-8 is left for the reader to check."""
        chunks = self.unpack()
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
        try:
            yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
            yield from chunks
        except UnicodeError:
            raise WrongEncoding.of(encoding) from None


def find_inputs(paths: Sequence[str | Path], quietly: bool) -> Iterator[Input]:
    for path in paths:
        if str(path) != STANDARD_INPUT and not Path(path).exists():
            raise UsageError(f"{path}: no such file or folder.")
    for path in paths or [STANDARD_INPUT]:
        if str(path) == STANDARD_INPUT:
            if sys.__stdin__ is None:
                raise UsageError("standard input is closed. Name the files to read.")
            yield Input(None, "stdin", Path("stdin"))
        elif Path(path).is_dir():
            yield from _folder(Path(path), quietly)
        else:
            yield Input.of(Path(path))


def _folder(root: Path, quietly: bool) -> Iterator[Input]:
    hidden = found = 0

    def walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        nonlocal hidden
        try:
            names = sorted(path.name for path in folder.iterdir())
        except OSError:
            yield folder  # Reading it fails in the same way, and makes the error record.
            return
        above |= {folder.resolve()}
        for name in names:
            path = folder / name
            # Word keeps a file that starts with ~$ beside each open document.
            if name.startswith((".", "~$")) or _BOOKKEEPING.fullmatch(name):
                hidden += not name.endswith((NOTE_SUFFIX, PARTIAL_SUFFIX, GATHERED_SUFFIX))
            elif os.path.isdir(path) and path.resolve() not in above:  # noqa: PTH112 (Path.is_dir can raise)
                yield from walk(path, above)
            else:
                yield path

    for path in walk(root, frozenset()):
        found += 1
        yield Input.of(path, root)
    if hidden and not quietly:
        log.info("%s: left out %d hidden %s.", root, hidden, "file" if hidden == 1 else "files")
    if not found and not quietly:
        log.warning("%s: the folder has no files.", root)
