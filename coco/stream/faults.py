"""Counting bad records, and telling the user about them without flooding the terminal."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from coco.errors import CocoError, RecordError, UsageError
from coco.stream.items import DecodedItem, Fault

T = TypeVar("T")

MAX_KINDS_SHOWN = 5
# How far to look for one record that fits the options, before concluding that none does.
PROBE_RECORDS = 1000
PROBE_BYTES = 64 * 2**20

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """`silent` is for when the user sees each fault anyway, as a row of a table."""

    read: int = 0
    bad: int = 0
    silent: bool = False
    _shown: dict[str, Fault] = field(default_factory=dict)

    def add(self, fault: Fault, *, strict: bool = False) -> None:
        if strict:
            raise CocoError(f"{fault.message} Stopped by --strict.")
        self.bad += 1
        self._show(fault)

    def merge(self, other: "Tally") -> None:
        self.read += other.read
        self.bad += other.bad
        for fault in other._shown.values():
            self._show(fault)

    def _show(self, fault: Fault) -> None:
        if not self.silent and fault.kind not in self._shown and len(self._shown) < MAX_KINDS_SHOWN:
            self._shown[fault.kind] = fault
            log.warning("%s", fault.message)

    def sift(
        self, items: Iterable[DecodedItem], convert: Callable[[DecodedItem], T], *, strict: bool = False
    ) -> Iterator[T]:
        """`convert` of each good item. The bad ones, and those for which it raises RecordError, are counted."""
        doubts: list[Fault] | None = None if strict else []
        for item in items:
            self.read += 1
            fault = item.fault
            if fault is None:
                try:
                    value = convert(item)
                except RecordError as error:
                    fault = Fault.of(item.where, error)
            if doubts is not None:
                if fault and fault.misread:
                    doubts.append(fault)
                    if len(doubts) == PROBE_RECORDS:
                        break
                    continue
                for doubt in doubts:
                    self.add(doubt)
                doubts = None
            if fault:
                self.add(fault, strict=strict)
            else:
                yield value
        if doubts:
            raise nothing_fits(doubts)


def nothing_fits(faults: list[Fault]) -> UsageError:
    """The one message for an input in which every record so far was misread."""
    others = f" None of the first {len(faults):,} records could be used." if len(faults) > 1 else ""
    return UsageError(faults[0].message + others)
