"""Where records come from, and how to read them."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from coco.errors import RecordError
from coco.stream.entry import Entry, Item
from coco.stream.fields import Fields
from coco.stream.inputs import STANDARD_INPUT, Input, find_inputs
from coco.stream.readers.jsonl import read_jsonl

__all__ = ["INPUT_FORMATS", "MAX_LINE_BYTES", "Entry", "Source"]

MAX_LINE_BYTES = 64 * 2**20
INPUT_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "text", "lines", "docx", "pdf")


@dataclass(frozen=True)
class Source:
    """No paths means standard input. Without a `format`, each file's name decides."""

    paths: tuple[str | Path, ...] = ()
    format: str | None = None
    encoding: str = "utf-8"
    max_line_bytes: int = MAX_LINE_BYTES
    strict: bool = False
    fields: Fields = field(default_factory=Fields)

    def with_paths(self, paths: Iterable[str | Path]) -> "Source":
        return replace(self, paths=tuple(paths))

    def read(self, command: str) -> Iterator[Entry]:
        """Every record, good or bad, in order. `Tally.sift` counts the bad ones and applies `strict`."""
        for file in self.inputs():
            for item in self.items(file):
                yield Entry.of(item, command)

    def inputs(self) -> Iterator[Input]:
        return find_inputs(self.paths)

    def items(self, file: Input) -> Iterator[Item]:
        try:
            yield from read_jsonl(file.name, file.chunks(self.encoding), self.max_line_bytes)
        except RecordError as error:
            yield Item(file.name, {"id": file.name}, 0, error)

    @property
    def reads_standard_input(self) -> bool:
        return not self.paths or STANDARD_INPUT in map(str, self.paths)

    @property
    def may_pause(self) -> bool:
        """Whether any input is a pipe or a terminal."""
        modes = [Path(path).stat().st_mode for path in self.paths if Path(path).exists()]
        if self.reads_standard_input:
            modes.append(os.fstat(sys.stdin.fileno()).st_mode)
        return not all(stat.S_ISREG(mode) or stat.S_ISDIR(mode) for mode in modes)
