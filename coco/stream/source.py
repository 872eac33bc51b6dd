"""Where records come from, and how to read them."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from coco.errors import RecordError
from coco.stream.compression import split_suffixes
from coco.stream.fields import Fields
from coco.stream.inputs import STANDARD_INPUT, Input, find_inputs
from coco.stream.items import DecodedItem, Item

if TYPE_CHECKING:
    from coco.stream.columns import ColumnTypes

MAX_LINE_BYTES = 64 * 2**20
INPUT_FORMATS = (
    *("jsonl", "json", "csv", "tsv", "parquet", "text", "lines"),
    *("docx", "pdf", "odt", "rtf", "html", "latex", "ipynb", "eml"),
)
FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".txt", ".text", ".md", ".markdown"], "text"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".tex", ".latex"], "latex"),
    **{f".{kind}": kind for kind in ("csv", "tsv", "parquet", "docx", "pdf", "odt", "rtf", "ipynb", "eml")},
}
SAVE_AS = {
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "CSV"),
    **dict.fromkeys([".doc", ".pages", ".msg"], ".docx or plain text"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "a folder, by unpacking it"),
}


@dataclass(frozen=True)
class Source:
    """No paths means standard input. Without a `format`, each file's name decides."""

    paths: tuple[str | Path, ...] = ()
    format: str | None = None
    encoding: str = "utf-8"
    max_line_bytes: int = MAX_LINE_BYTES
    strict: bool = False
    fields: Fields = field(default_factory=Fields)
    id_field: str | None = None

    def with_paths(self, paths: Iterable[str | Path]) -> "Source":
        return replace(self, paths=tuple(paths))

    def read(self, command: str) -> Iterator[DecodedItem]:
        """Every record, good or bad, in order. `Tally.sift` counts the bad ones and applies `strict`."""
        for file in self.inputs():
            for item in self.items(file):
                yield DecodedItem.of(item, command)

    def inputs(self, *, quietly: bool = False) -> Iterator[Input]:
        return find_inputs(self.paths, quietly)

    def items(self, file: Input, types: "ColumnTypes | None" = None) -> Iterator[Item]:
        """A file that cannot be read, or read to its end, ends with one error. `types` is for a Parquet output."""
        last = None
        try:
            for item in self._read(file, types):
                last = item.where
                yield item
        except (RecordError, OSError) as caught:
            error = caught if isinstance(caught, RecordError) else RecordError(f"{caught.strerror or caught}.")
            if last:
                error = RecordError(f"{error} Nothing after {last} was read.")
            yield Item(file.name, {"id": file.name}, 0, error, ends_file=True)

    def _read(self, file: Input, types: "ColumnTypes | None") -> Iterator[Item]:
        from coco.stream.readers import arrays, documents, jsonl, parquet, tables

        name, limit, chunks = file.name, self.max_line_bytes, file.chunks(self.encoding)
        field = self.fields.text_field or "text"
        match self._format_of(file):
            case "jsonl":
                return jsonl.read_jsonl(name, chunks, limit)
            case "json":
                return arrays.read_json(name, chunks, limit)
            case "csv" | "tsv" as kind:
                wanted = (field, "article", "text_a", self.fields.label_field)
                return tables.read_table(name, chunks, limit, "\t" if kind == "tsv" else ",;\t|", wanted)
            case "parquet":
                return parquet.read_parquet(file, limit, self.fields.textual, types)
            case "lines":
                return documents.read_lines(name, chunks, limit, field)
            case kind:
                text = documents.document_text(kind, file, self.encoding, limit, self.fields.max_chars)
        return iter([Item(name, {"id": name, field: text}, len(text))])

    def _format_of(self, file: Input) -> str:
        _, suffix, packing = split_suffixes(file.relative)
        if kind := self.format or FORMAT_OF_SUFFIX.get(suffix):
            return kind
        if suffix in SAVE_AS:
            raise RecordError(f"{suffix} files cannot be read. Save it as {SAVE_AS[suffix]}.")
        # The parts of a dump often have no format in their names: RC_2023-01.zst, part-00000.
        if not file.in_folder or packing or not suffix:
            return "json"
        file.open().close()  # A folder that could not be listed says why.
        raise RecordError("an unknown kind of file. Rename it, or name its format with --input-format.")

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
