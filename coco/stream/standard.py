"""Standard input, output and error, any of which may be closed, full or without a reader."""

import errno
import os
import sys
from typing import Any, TextIO

from coco.errors import CocoError
from coco.stream.outputs import uninterrupted, write_all


class ReaderGone(Exception):
    """The pipe on standard output was closed from its other end. No other broken pipe may pass for success."""


class _Log:
    """Standard error. When it cannot be written, the messages are lost and the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError:
            _discard(self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            _discard(self._stream.fileno())


def secure_standard_streams() -> None:
    """Call it first in a process. A closed stream's number would go to the next file opened, such as the output."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            _discard(number)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115
    if not isinstance(sys.stderr, _Log):
        sys.stderr = _Log(sys.stderr)


def _discard(descriptor: int) -> None:
    if (null := os.open(os.devnull, os.O_RDWR)) != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)


def write_standard_output(data: bytes) -> None:
    if sys.__stdout__ is None:
        raise CocoError("standard output is closed. Send it to a file or to /dev/null.")
    try:
        sys.stdout.flush()
        with uninterrupted():
            write_all(sys.stdout.fileno(), data)
    except OSError as error:
        if error.errno == errno.EPIPE or (os.name == "nt" and error.errno == errno.EINVAL):
            _discard(sys.stdout.fileno())  # Python flushes it again as it exits.
            raise ReaderGone from None
        raise CocoError(f"cannot write standard output: {error.strerror}.") from None
