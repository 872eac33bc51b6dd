"""Writing so that a line is whole or absent."""

import errno
import fcntl
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coco.errors import UsageError
from coco.stream.compression import COMPRESSIONS, split_suffixes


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


def write_standard_output(data: bytes) -> None:
    sys.stdout.flush()
    with uninterrupted():
        write_all(sys.stdout.fileno(), data)


def packed(data: bytes, path: Path) -> bytes:
    """`data`, compressed as the name of `path` asks."""
    packing = split_suffixes(path)[2]
    return COMPRESSIONS[packing].compress(data) if packing else data


def open_locked(path: Path, *, wait: bool = False) -> int:
    """Open or create a file that no other run is writing, leaving its content alone."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError as error:
            # Some network file systems have no locks.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                os.close(descriptor)
                raise UsageError(f"{path}: another run is writing it.") from None
        # The run that held the lock may have renamed the file.
        if path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor)):
            return descriptor
        os.close(descriptor)
