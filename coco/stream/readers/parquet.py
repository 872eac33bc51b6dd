"""Parquet, a few rows at a time."""

import base64
import math
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from coco.errors import RecordError
from coco.stream.codec import ExactNumber, Record, encode
from coco.stream.fields import locate
from coco.stream.inputs import Input
from coco.stream.items import ERROR_FIELD, MAX_RAW_BYTES, Item
from coco.stream.readers import import_extra
from coco.stream.readers.lines import too_long

if TYPE_CHECKING:
    from coco.stream.columns import ColumnTypes

# Few, because a file does not say how large its rows are: a value that is repeated is stored once.
BATCH_ROWS = 16
# Tells bytes in base64 from bytes that were decoded as text.
BYTES_MARK = "\0base64:"


def read_parquet(file: Input, limit: int, textual: Collection[str], types: "ColumnTypes | None") -> Iterator[Item]:
    """Bytes in the `textual` fields are UTF-8. With `types`, values take the form that it can turn back exactly."""
    parquet = import_extra("pyarrow.parquet", "parquet", "Parquet")
    import pyarrow

    from coco.stream import columns

    with ExitStack() as stack:
        content: Any = stack.enter_context(file.open())
        if not content.seekable() or content.peek(4)[:4] != b"PAR1":
            # The index is at the end of the file, so a pipe or an archive has to be unpacked first.
            copy = stack.enter_context(tempfile.TemporaryFile())
            copy.writelines(file.unpack(content))
            content = copy
        number = 0
        try:
            table = parquet.ParquetFile(content, pre_buffer=False, buffer_size=2**20, page_checksum_verification=True)
            if types:
                types.add(file.name, table.schema_arrow)
            simplify = columns.times_as_numbers if types else columns.times_as_strings
            schema = pyarrow.schema(each.with_type(simplify(each.type)) for each in table.schema_arrow)
            binary = "binary" in str(schema)
            for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
                for row in (batch if schema == batch.schema else batch.cast(schema)).to_pylist():
                    number += 1
                    error = _decode_text(row, textual) if binary else None
                    if row.get(ERROR_FIELD, True) is None:
                        del row[ERROR_FIELD]
                    record = _plain(row, exact=bool(types))
                    if len(line := encode(record)) > limit:
                        line, error = line[:MAX_RAW_BYTES], too_long("row", limit)
                    yield Item(f"{file.name}:{number}", line, len(line), error)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise RecordError(f"not a readable Parquet file ({str(error).strip().rstrip('.')}).") from None


def _decode_text(row: Record, names: Collection[str]) -> RecordError | None:
    """Older writers store strings as bytes."""
    for name in names:
        if (place := locate(row, name)) and isinstance(value := place[0][place[1]], bytes):
            try:
                place[0][place[1]] = value.decode()
            except UnicodeDecodeError:
                return RecordError(f"{name} holds bytes that are not UTF-8 text. Decode the column first.")
    return None


def _plain(value: Any, exact: bool) -> Any:
    """What JSON has no type for becomes a string that keeps the whole value."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {name: _plain(inner, exact) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, exact) for inner in value]
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        return ExactNumber(str(Decimal(value))) if exact else str(Decimal(value))
    if isinstance(value, Decimal):
        return ExactNumber(str(value))
    if isinstance(value, bytes):
        return BYTES_MARK * exact + base64.b64encode(value).decode()
    return str(value)
