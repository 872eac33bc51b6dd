"""The value of `--by` for a record."""

from collections.abc import Iterable
from contextlib import suppress

from coco.errors import RecordError, UsageError
from coco.stream.fields import Fields, Record

NO_VALUE = "(none)"


def group_value(fields: Fields, record: Record, by: str | None) -> str | None:
    """None for a record that lacks the field, as an unedited text lacks `attack`."""
    if by is None:
        return None
    # Reading these two as every command does makes "Human" and "human" one group.
    with suppress(RecordError):
        if by == fields.label_field:
            return fields.label(record)
        if by == fields.generator_field:
            return fields.generator(record)
    value = fields.get(record, by)
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return fields.category(record, by)


def ordered_values(values: Iterable[str | None], by: str | None) -> list[str | None]:
    """Missing and `human` first, as what the rest are compared with; then numbers by size, then names."""
    ordered = sorted(values, key=rank)
    if by is not None and ordered == [None]:
        raise UsageError(f"no record has a value for --by {by}. Check the field's name; dots go deeper.")
    return ordered


def rank(value: str | None) -> tuple[int, float, str]:
    if value is None or value == "human":
        return (0, 0, value or "")
    if value.removeprefix("-").replace(".", "", 1).isdecimal():
        return (1, float(value), value)
    return (2, 0, value)


def shown(value: str | None) -> str:
    return NO_VALUE if value is None else value
