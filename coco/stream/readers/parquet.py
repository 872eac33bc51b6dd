"""Parquet, a batch of rows at a time."""

import base64
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from decimal import Decimal
from typing import Any

from coco.errors import RecordError
from coco.stream.codec import ExactNumber
from coco.stream.inputs import Input
from coco.stream.items import Item
from coco.stream.readers import import_extra

BATCH_ROWS = 256


def read_parquet(file: Input) -> Iterator[Item]:
    parquet = import_extra("pyarrow.parquet", "parquet", "Parquet")
    import pyarrow

    with ExitStack() as stack:
        content: Any = stack.enter_context(file.open())
        if not content.seekable() or content.peek(4)[:4] != b"PAR1":
            # The index is at the end of the file, so a pipe or an archive has to be unpacked first.
            copy = stack.enter_context(tempfile.TemporaryFile())
            copy.writelines(file.unpack(content))
            content = copy
        number = 0
        try:
            table = parquet.ParquetFile(content, pre_buffer=False, buffer_size=2**20)
            for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
                # Python's own times stop at microseconds and at the year 9999.
                columns = [
                    column.cast("string") if pyarrow.types.is_temporal(column.type) else column
                    for column in batch.columns
                ]
                size = batch.nbytes // max(1, len(batch))
                for row in pyarrow.record_batch(columns, names=batch.schema.names).to_pylist():
                    number += 1
                    yield Item(f"{file.name}:{number}", _plain(row), size)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise RecordError(f"not a readable Parquet file ({str(error).strip().rstrip('.')}).") from None


def _plain(value: Any) -> Any:
    """What JSON has no type for becomes a string that keeps the whole value."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))
    if isinstance(value, Decimal):
        return ExactNumber(str(value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if value is None or isinstance(value, str | int | float) else str(value)
