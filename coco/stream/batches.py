"""Gathering items into batches of bounded size."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from coco.stream.items import Item

MAX_BATCH_BYTES = 4 * 2**20
# Long enough for the reading thread to take in what is waiting, and too short for a person to notice.
PAUSE_SECONDS = 0.002
SILENCE_SECONDS = 2


@dataclass
class ItemBatch:
    """`last` marks the end of a file, when each file has an output of its own.

    `silence` marks an empty batch, which says that no record has come for a while.
    """

    items: list[Item] = field(default_factory=list)
    size: int = 0
    last: bool = False
    silence: bool = False

    def add(self, item: Item) -> None:
        self.items.append(item)
        self.size += item.size

    def is_full(self, batch_size: int) -> bool:
        return len(self.items) >= batch_size or self.size >= MAX_BATCH_BYTES


def batches(items: Iterable[Item], batch_size: int) -> Iterator[ItemBatch]:
    """Always ends with a batch marked `last`, which may be empty."""
    batch = ItemBatch()
    for item in items:
        batch.add(item)
        if batch.is_full(batch_size):
            yield batch
            batch = ItemBatch()
    batch.last = True
    yield batch


def timely_batches(items: Iterable[Item], batch_size: int) -> Iterator[ItemBatch]:
    """Like `batches`, but a part-filled batch does not wait for more. A thread reads on while the last is worked on."""
    changed = threading.Condition()
    batch = ItemBatch()
    failure: Exception | None = None

    def fill() -> None:
        nonlocal failure
        try:
            for item in items:
                with changed:
                    batch.add(item)
                    if len(batch.items) == 1 or batch.is_full(batch_size):
                        changed.notify()
                    changed.wait_for(lambda: not batch.is_full(batch_size))
        except Exception as error:
            failure = error
        with changed:
            batch.last = True
            changed.notify()

    threading.Thread(target=fill, daemon=True).start()
    patience = None
    while True:
        with changed:
            batch.silence = not changed.wait_for(lambda: batch.items or batch.last, patience)  # noqa: B023
            patience = None if batch.silence else SILENCE_SECONDS
            changed.wait_for(lambda: batch.is_full(batch_size) or batch.last, PAUSE_SECONDS)  # noqa: B023
            ready, batch = batch, ItemBatch()
            changed.notify()
        if ready.last and failure:
            raise failure
        yield ready
        if ready.last:
            return
