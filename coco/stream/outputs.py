"""Writing so that a line is whole or absent."""

import errno
import os
import signal
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from coco.errors import UsageError
from coco.stream.compression import CHUNK_BYTES, COMPRESSIONS, split_suffixes


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block ends, so that lines stay whole. A second Ctrl-C gets through."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = False

    def note(*_: Any) -> None:
        nonlocal pressed
        if pressed:
            raise KeyboardInterrupt
        pressed = True

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def packed(data: bytes, path: Path) -> bytes:
    """`data`, compressed as the name of `path` asks."""
    packing = split_suffixes(path)[2]
    return COMPRESSIONS[packing].compress(data) if packing else data


def read_back(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    """Through the descriptor that holds the lock, since Windows lets no other read."""
    os.lseek(descriptor, start, os.SEEK_SET)
    while chunk := os.read(descriptor, min(CHUNK_BYTES, end - start)):
        start += len(chunk)
        yield chunk


def checksum_of(descriptor: int, start: int, end: int) -> int:
    return reduce(lambda checksum, chunk: zlib.crc32(chunk, checksum), read_back(descriptor, start, end), 0)


def size_and_checksum(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        return size, checksum_of(file.fileno(), 0, size)


def open_locked(path: Path, *, wait: bool = False) -> int:
    """Open or create a file that no other run is writing, leaving its content alone."""
    from filelock import lock_descriptor

    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
        try:
            is_ours = lock_descriptor(descriptor, blocking=wait)
        except OSError as error:
            # Some network file systems have no locks.
            is_ours = error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
        if not is_ours:
            os.close(descriptor)
            raise UsageError(f"{path}: another run is writing it.")
        # The run that held the lock may have renamed the file.
        if path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor)):
            return descriptor
        os.close(descriptor)


@contextmanager
def releasing(descriptor: int) -> Iterator[None]:
    """Close a locked file that the block renames or deletes. Windows does neither to a file that is open."""
    if os.name == "nt":
        os.close(descriptor)
    try:
        yield
    finally:
        if os.name != "nt":
            os.close(descriptor)
