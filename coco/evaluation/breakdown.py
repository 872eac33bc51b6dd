"""The values of `--by`: fields as they are, dates by day, month or year, and addresses by site."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from coco.stream.codec import Misread
from coco.stream.fields import Fields, Record
from coco.stream.grouping import group_value

# How much of 2024-05-31 each keeps.
PERIODS = {"year": 4, "month": 7, "day": 10}
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ].*)?)?)?")
_RUN_TOGETHER = re.compile(r"((?:19|20)\d\d)(\d\d)(?:(\d\d)(?:\d{6}|T.*)?)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.](\d{4})(?: .*)?")
# Since 1970: seconds, or with three, six or nine more digits for their parts.
_TIME_STAMP = re.compile(r"(\d{9,10}?)(?:\d{3}){0,3}(?:\.\d+)?")


def field_and_unit(by: str) -> tuple[str, str | None]:
    field, _, unit = by.rpartition(":")
    return (field, unit) if field and unit in (*PERIODS, "site") else (by, None)


def value_of(fields: Fields, record: Record, by: str) -> str | None:
    field, unit = field_and_unit(by)
    value = group_value(fields, record, field)
    if value is None or unit is None:
        return value
    if unit == "site":
        with suppress(ValueError):
            if host := urlsplit(value if "//" in value else f"//{value}").hostname:
                return host.removeprefix("www.")
        raise Misread(f"{field} is not an address such as https://example.org/page.")
    with suppress(ValueError, OverflowError):
        if len(day := _iso_date(value)) >= PERIODS[unit]:
            return day[: PERIODS[unit]]
    raise Misread(f"{field} gives no {unit} beyond doubt. Write dates as 2024-05-31, or as seconds since 1970.")


def _iso_date(value: str) -> str:
    """As much of the date as is certain: 01/02/2024 gives only its year."""
    if found := _YEAR_FIRST.fullmatch(value) or _RUN_TOGETHER.fullmatch(value) or _YEAR_LAST.fullmatch(value):
        parts = [int(part) for part in found.groups() if part]
        year, month, day, *_ = *parts, 1, 1
        return "-".join(date(year, month, day).isoformat().split("-")[: len(parts)])
    if found := _TIME_STAMP.fullmatch(value):
        return datetime.fromtimestamp(int(found[1]), UTC).date().isoformat()
    return parsedate_to_datetime(value).date().isoformat()
