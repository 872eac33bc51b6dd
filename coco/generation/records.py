"""What a record keeps and loses when its text changes."""

from typing import Any

from ..stream.codec import spell
from ..stream.fields import Fields, Record

STALE_FIELDS = ("graph", "prediction", "attribution", "stats", "explanation")


def with_new_text(record: Record, text: str, fields: Fields) -> Record:
    """A copy without the results that other commands worked out from the old text, as fields or as columns."""
    changed = {name: value for name, value in record.items() if name.partition(".")[0] not in STALE_FIELDS}
    fields.set_text(changed, text)
    return changed


def put(record: Record, name: str, value: Any) -> None:
    """Set a field under the spelling that the record has for it. Objects shared with a copy are not changed."""
    Fields(text_field=name).set_text(record, value)


def group_of(record: Record, fields: Fields, text: str) -> str:
    """The record's group, or else the one that `text` gives, which may be its title."""
    stand_in = dict(record)
    fields.set_text(stand_in, text)
    return fields.group(stand_in)


def keep_group(record: Record, fields: Fields, group: str) -> None:
    """Write the group down. One that was derived from the old text could not be derived from the new."""
    if spell(fields.get(record, "group")).strip() != group:
        put(record, "group", group)
