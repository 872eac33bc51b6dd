"""The types of a Parquet output's columns: those that the input had, and for the rest what all the records need."""

import base64
import logging
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import types

from coco.errors import UsageError
from coco.stream.codec import ExactNumber, spell
from coco.stream.readers.parquet import BYTES_MARK

# Past these an object is kept as JSON. One with more fields is a map by some id, and would take a column for each.
MAX_FIELDS = 1000
MAX_DEPTH = 24
_EXACT_IN_A_DOUBLE = 2**53
# Between reading and writing, the values of these types mean nothing without the type.
_CODED = re.compile(r"(timestamp|time\d\d|date\d\d|duration)\[|binary")

log = logging.getLogger(__name__)


def times_as_strings(kind: pa.DataType) -> pa.DataType:
    """Python's own times stop at microseconds and at the year 9999."""
    return _with_leaves(kind, lambda leaf: pa.string() if types.is_temporal(leaf) else leaf)


def times_as_numbers(kind: pa.DataType) -> pa.DataType:
    """A type that holds the same values, and that Python's plain values are read from and built into."""

    def stored(leaf: pa.DataType) -> pa.DataType:
        if isinstance(leaf, pa.BaseExtensionType):
            return times_as_numbers(leaf.storage_type)
        if types.is_temporal(leaf):
            return pa.int32() if leaf.bit_width == 32 else pa.int64()
        return leaf.value_type if types.is_dictionary(leaf) else pa.float32() if types.is_float16(leaf) else leaf

    return _with_leaves(kind, stored)


def _with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(_with_leaves(field.type, change))

    if types.is_struct(kind):
        return pa.struct(map(changed, kind))
    if types.is_map(kind):
        return pa.map_(changed(kind.key_field), changed(kind.item_field))
    return _list_like(kind, changed(kind.value_field)) if _is_list(kind) else change(kind)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _list_like(kind: pa.DataType, element: pa.Field) -> pa.DataType:
    return pa.large_list(element) if types.is_large_list(kind) else pa.list_(element, getattr(kind, "list_size", -1))


class ColumnTypes:
    """The columns of the Parquet inputs that go into one output."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.fields: dict[str, pa.Field] = {}
        self.metadata: dict[bytes, bytes] | None = None

    def add(self, name: str, schema: pa.Schema) -> None:
        self.metadata = self.metadata or schema.metadata
        for field in schema:
            known = self.fields.setdefault(field.name, field)
            if types.is_null(known.type):
                self.fields[field.name] = field
            elif field.type not in (known.type, pa.null()) and _CODED.search(f"{known.type} {field.type}"):
                raise UsageError(
                    f"the column {field.name} is {field.type} in {name}, but {known.type} in an earlier file. "
                    "Use --output-dir with --format parquet, which gives each file its own types."
                )


class Shape:
    """What has been seen at one place in the records."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.filled = 0
        self.lowest = self.highest = 0  # of the integers
        self.fields: defaultdict[str, Shape] = defaultdict(Shape)
        self.element: Shape | None = None
        self.elements = 0

    def add(self, value: Any, depth: int = 0) -> None:
        if value is None:
            return
        self.filled += 1
        kind = type(value)
        if kind is ExactNumber:
            kind = int if value.literal.lstrip("-").isdecimal() else float
            value = int(Decimal(value.literal[:80])) if kind is int else value  # Longer ones fit no type either.
        if kind is int:
            self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
        elif kind in (dict, list) and (depth == MAX_DEPTH or len(self.fields) > MAX_FIELDS):
            kind = object
        elif kind is dict:
            for name, inner in value.items():
                self.fields[spell(name)].add(inner, depth + 1)
        elif kind is list:
            self.element = self.element or Shape()
            self.elements += len(value)
            for inner in value:
                self.element.add(inner, depth + 1)
        self.kinds.add(kind)

    def field(self, name: str, places: int, given: pa.Field | None) -> pa.Field:
        """`places` is how many values there could have been, and `given` the input's field of this name."""
        kind = self._type(name, given.type if given else pa.null())
        if given is None:
            return pa.field(name, kind)
        return given.with_type(kind).with_nullable(given.nullable or self.filled < places)

    def _type(self, name: str, given: pa.DataType) -> pa.DataType:
        if not self.kinds or (self.kinds == {list} and types.is_map(given)):
            return given
        stored = given.storage_type if isinstance(given, pa.BaseExtensionType) else given
        if self.kinds == {dict} and 0 < len(self.fields) <= MAX_FIELDS:
            known = {field.name: field for field in stored} if types.is_struct(stored) else {}
            kind = pa.struct(inner.field(key, self.filled, known.get(key)) for key, inner in self.fields.items())
        elif self.kinds == {list} and self.element:
            element = self.element.field(name, self.elements, stored.value_field if _is_list(stored) else None)
            kind = _list_like(stored, element if _is_list(stored) else element.with_name("item"))
        else:
            candidates = given, pa.bool_(), pa.int64(), pa.uint64(), pa.float64(), pa.string()
            if (fitting := next(filter(self._fits, candidates), None)) is None:
                log.info("no one type of Parquet holds every value of %s, so they are written as text.", name)
            return pa.string() if fitting is None else fitting
        return given if kind == stored else kind

    def _fits(self, kind: pa.DataType) -> bool:
        kind = times_as_numbers(kind)
        if types.is_integer(kind) and self.kinds == {int}:
            with suppress(OverflowError, pa.ArrowException):
                return len(pa.array([self.lowest, self.highest], kind)) == 2
        if self.kinds <= {int, float}:
            exact = max(-self.lowest, self.highest) <= _EXACT_IN_A_DOUBLE
            return types.is_decimal(kind) or (types.is_floating(kind) and exact)
        if self.kinds == {str}:
            return not types.is_nested(kind) and bool(re.search("string|binary", str(kind)))
        return self.kinds == {bool} and types.is_boolean(kind)


def restorer(kind: pa.DataType) -> Callable[[Any], Any]:
    """From a value as JSON gave it to the one that pyarrow takes for `kind`, which `times_as_numbers` has made."""
    restore = _restorer(kind)
    return lambda value: None if value is None else restore(value)


def _restorer(kind: pa.DataType) -> Callable[[Any], Any]:
    if types.is_struct(kind):
        inner = {field.name: restorer(field.type) for field in kind}
        return lambda value: {spell(name): inner[spell(name)](part) for name, part in value.items()}
    if types.is_map(kind):
        key, item = restorer(kind.key_type), restorer(kind.item_type)
        return lambda pairs: [(key(first), item(second)) for first, second in pairs]
    if _is_list(kind):
        element = restorer(kind.value_type)
        return lambda values: list(map(element, values))
    if types.is_decimal(kind):
        return lambda number: Decimal(spell(number))
    if "binary" in str(kind):
        return lambda text: base64.b64decode(text[len(BYTES_MARK) :]) if text.startswith(BYTES_MARK) else text.encode()
    if "string" in str(kind):
        return spell
    return float if types.is_floating(kind) else int if types.is_integer(kind) else bool
