"""The cache of downloads and conversions. An entry is a folder that is made once, and appears whole or not at all."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

# Of each kind. Every trained model has a conversion of its own, and a search for settings trains hundreds.
MOST_BYTES = 2 * 2**30

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    if named := os.environ.get("COCO_CACHE"):
        return Path(named).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "coco")  # noqa: PTH111  (never raises)


def entry_of(kind: str, key: object) -> Path:
    """Where the entry is, or would be. `key` holds all that decides its content."""
    return cache_folder() / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def is_made(entry: Path) -> bool:
    return os.path.isdir(entry)  # noqa: PTH112  (never raises)


@contextmanager
def cached(entry: Path, make: Callable[[Path], None]) -> Iterator[Path]:
    """Give the entry, after `make` has filled an empty folder for it if need be.

    Where the cache cannot be written the folder is temporary, so open or map its files within the block.
    """
    if is_made(entry) or _make_once(entry, make):
        with suppress(OSError):
            os.utime(entry)
        yield entry
        return
    log.warning(f"cannot write to {cache_folder()}, so every run prepares the model anew. Set COCO_CACHE to a folder.")
    with tempfile.TemporaryDirectory(prefix="coco-", ignore_cleanup_errors=True) as spare:
        make(Path(spare))
        yield Path(spare)


def _make_once(entry: Path, make: Callable[[Path], None]) -> bool:
    """One process makes it while the others wait. False if the cache cannot be written."""
    from filelock import FileLock

    draft = entry.with_suffix(".draft")
    with ExitStack() as held:
        try:
            entry.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(entry.with_suffix(".lock")))
            if is_made(entry):
                return True
            shutil.rmtree(draft, ignore_errors=True)  # of a process that was killed
            draft.mkdir()
        except OSError:
            return False
        held.callback(shutil.rmtree, draft, ignore_errors=True)
        make(draft)
        for file in draft.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        draft.rename(entry)
    _drop_least_used(entry)
    return True


def _drop_least_used(newest: Path) -> None:
    with suppress(OSError):  # another process is at it
        others = [each for each in newest.parent.iterdir() if not each.suffix and each != newest]
        held = 0
        for entry in [newest, *sorted(others, key=lambda each: -each.stat().st_mtime)]:
            held += sum(file.stat().st_size for file in entry.iterdir())
            if held > MOST_BYTES and entry != newest:
                shutil.rmtree(entry.rename(entry.with_suffix(".dropped")))


def file_digest(file: Path) -> bytes:
    """A model's id and its conversion both need it, and large weights take a second."""
    status = file.stat()
    return _digest(file.absolute(), status.st_ino, status.st_size, status.st_ctime_ns)


@cache
def _digest(file: Path, *version: int) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
