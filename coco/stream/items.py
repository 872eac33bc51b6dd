"""A record on its way in: first an `Item`, as a reader found it, and then a `DecodedItem`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from coco.errors import RecordError
from coco.stream.codec import Misread, Record, decode, spell

ERROR_FIELD = "coco_error"
# The last column of a table, for the fields that have no column of their own.
OTHER_FIELDS = "other_fields"
MAX_RAW_BYTES = 64 * 1024


class Item(NamedTuple):
    """JSON stays undecoded here, so that the workers share the decoding. `ends_file`: the error stopped the reader."""

    where: str
    content: bytes | Record
    size: int
    error: RecordError | None = None
    ends_file: bool = False


@dataclass(frozen=True)
class Fault:
    """What the user is told about one bad record. Faults of one `kind` are shown once."""

    message: str
    kind: str
    misread: bool = False

    @classmethod
    def of(cls, where: str, error: RecordError) -> "Fault":
        return cls(f"{where}: {error}", str(error), isinstance(error, Misread))

    @classmethod
    def held_by(cls, record: Record) -> "Fault":
        error = record[ERROR_FIELD]
        message = error.get("message", error) if isinstance(error, dict) else error
        return cls(spell(message)[:1000], ERROR_FIELD)


@dataclass(frozen=True)
class DecodedItem:
    record: Record
    where: str
    fault: Fault | None = None

    @property
    def failed(self) -> bool:
        return self.fault is not None

    @classmethod
    def holding(cls, record: Record, where: str) -> "DecodedItem":
        return cls(record, where, Fault.held_by(record) if record.get(ERROR_FIELD) else None)

    @classmethod
    def of(cls, item: Item, command: str) -> "DecodedItem":
        where, content, error = item.where, item.content, item.error
        if error is None:
            try:
                record = decode(content) if isinstance(content, bytes) else content
                return cls.holding(record, where)
            except RecordError as caught:
                error = caught
        if not isinstance(content, bytes):
            return cls(content, where).failing(command, error)
        failed = cls({}, where).failing(command, error)
        raw = content[:MAX_RAW_BYTES].decode(errors="backslashreplace")
        failed.record[ERROR_FIELD]["raw"] = raw.encode()[:MAX_RAW_BYTES].decode(errors="ignore")
        return failed

    def failing(self, command: str, error: RecordError) -> "DecodedItem":
        fault = Fault.of(self.where, error)
        return DecodedItem(with_error(self.record, command, fault.message), self.where, fault)


def unpack_last_columns(row: Record) -> Record:
    """The record that a row of coco's own tables was made from. Cells that someone has written over are kept."""
    for name in list(row)[-2:]:
        with suppress(RecordError):
            packed = decode((row[name] or "{}").encode())
            if name == ERROR_FIELD and packed:
                row[name] = packed
            elif row.keys().isdisjoint(packed):
                del row[name]
                row |= packed
    return row


def ends_with_last_columns(columns: list[str]) -> bool:
    return [name.rstrip("_") for name in columns[-2:]] == [ERROR_FIELD, OTHER_FIELDS]


def with_error(record: Record, command: str, message: str) -> Record:
    return {**record, ERROR_FIELD: {"command": command, "message": message}}
