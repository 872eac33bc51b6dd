"""Sharing windows among a processor's cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def each_alone(pool: Executor, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """A window is work enough for one core. Alone it needs no padding and gives the same result, bit for bit,
    whatever else is scored. The calling thread meanwhile parses the next texts, if `items` is lazy."""
    running = []
    try:
        for item in items:
            running.append(pool.submit(work, item))
        return [each.result() for each in running]
    finally:
        for each in running:
            each.cancel()
