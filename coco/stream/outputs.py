"""Writing whole batches to standard output or to a file."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
