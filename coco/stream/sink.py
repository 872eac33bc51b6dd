"""Where a filter's records go, in what form, and who does the work."""

from dataclasses import dataclass
from pathlib import Path

from coco.stream.compression import split_suffixes

OUTPUT_FORMATS = ("jsonl", "table", "csv")


@dataclass(frozen=True)
class Sink:
    """With neither `path` nor `folder`, standard output. Without a `format`, the destination decides."""

    path: Path | None = None
    folder: Path | None = None
    resume: bool = False
    format: str | None = None
    drop: tuple[str, ...] = ()
    jobs: int = 1
    shard: tuple[int, int] | None = None
    cluster: str | None = None

    def format_for(self, *, has_table: bool) -> str:
        """`has_table` says that the output is a terminal, and that the command has a table to show there."""
        if self.format:
            return self.format
        if self.path and (suffix := split_suffixes(self.path)[1]) in (".csv", ".parquet"):
            return suffix.removeprefix(".")
        return "table" if has_table else "jsonl"
