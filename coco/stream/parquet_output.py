"""Parquet out. Its types must be known before its first row, and it cannot be added to.

So the records are first gathered in a hidden file of compressed JSON Lines, which can be carried on like any output.
When that is complete it is read twice: for the types, and to write.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from coco.errors import CocoError
from coco.stream.codec import Record, decode
from coco.stream.columns import MAX_FIELDS, ColumnTypes, Shape, restorer, times_as_numbers
from coco.stream.compression import decompressed
from coco.stream.formats import Layout
from coco.stream.items import ERROR_FIELD
from coco.stream.outputs import read_back
from coco.stream.readers.lines import split_lines

ROW_GROUP_BYTES = 16 * 2**20


def write_parquet(gathered: int, path: Path, given: ColumnTypes, layout: Layout) -> None:
    """`gathered` is the open file of the records. Nothing is left at `path` if it fails."""
    schema = _schema(gathered, given, layout)
    stored = times_as_numbers(pa.struct(schema))
    restore = restorer(stored)
    try:
        with path.open("wb") as file:
            with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
                for lines in _row_groups(gathered):
                    rows = pa.array([restore(decode(line)) for line in lines], stored)
                    writer.write_batch(pa.RecordBatch.from_struct_array(rows).cast(schema))
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _row_groups(gathered: int) -> Iterator[list[bytes]]:
    lines, size = [], 0
    for line in split_lines(decompressed(read_back(gathered, 0, os.fstat(gathered).st_size), Path()), sys.maxsize):
        lines.append(line)
        if (size := size + len(line)) >= ROW_GROUP_BYTES:
            yield lines
            lines, size = [], 0
    if lines:
        yield lines


def _schema(gathered: int, given: ColumnTypes, layout: Layout) -> pa.Schema:
    """The command's own columns come last, and have the same type in every file whatever its records hold."""
    own: Record = layout.without_dropped({**layout.example, ERROR_FIELD: {"command": "", "message": "", "raw": ""}})
    shape = Shape()
    for name, example in own.items():
        shape.fields[name].add(example, 1)
    for lines in _row_groups(gathered):
        for line in lines:
            shape.add(decode(line))
    if len(shape.fields) > MAX_FIELDS:
        raise CocoError(f"the records have over {MAX_FIELDS:,} different fields. Write JSON Lines instead of Parquet.")
    names = list(shape.fields if shape.filled else layout.without_dropped(given.fields))
    return pa.schema(
        [shape.fields[name].field(name, shape.filled, given.fields.get(name)) for name in names if name not in own]
        + [shape.fields[name].field(name, shape.filled, None) for name in own],
        given.metadata,
    )
