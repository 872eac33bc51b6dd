"""Refusing, before any work, options that contradict each other or that would overwrite the input."""

import mmap
import os
import stat
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from coco.errors import UsageError
from coco.stream.compression import split_suffixes
from coco.stream.sink import Sink
from coco.stream.source import Source

_NOT_WRITTEN = (".tsv", ".xlsx", ".docx", ".pdf", ".html")


def check_options(source: Source, sink: Sink, output_format: str | None) -> None:
    """`output_format` is None when the records are summed up instead of written."""
    if sink.path and sink.folder:
        raise UsageError("give -o or --output-dir, not both.")
    if output_format is None and (sink.folder or sink.resume):
        raise UsageError("a summary is made from the whole input at once, so --output-dir and --resume do not apply.")
    if sink.resume and not (sink.folder or (sink.path and not is_stream(sink.path))):
        raise UsageError("--resume needs -o FILE, with an ordinary file.")
    if sink.resume and sink.path and output_format in ("table", "sheet"):
        raise UsageError(f"a {output_format} cannot be resumed. Use --format jsonl or --format csv.")
    if sink.cluster and not sink.folder:
        raise UsageError("--cluster works a file at a time, so it needs --output-dir.")
    if sink.cluster and sink.jobs > 1:
        raise UsageError("with --cluster, Dask starts the workers. Leave out --jobs.")
    if (sink.folder or sink.shard) and (source.reads_standard_input or source.may_pause):
        raise UsageError(f"{'--output-dir' if sink.folder else '--shard'} needs files or folders to read, not a pipe.")
    if sink.path and (suffix := split_suffixes(sink.path)[1]) in _NOT_WRITTEN:
        page = ", or use coco-explain --html" * (suffix == ".html")
        raise UsageError(f"-o cannot write {suffix} files. End the name in .jsonl, .csv or .parquet{page}.")
    if sink.format == "parquet" or (sink.path and suffix == ".parquet"):
        _check_parquet(sink, output_format)


def _check_parquet(sink: Sink, output_format: str | None) -> None:
    if output_format != "parquet":
        raise UsageError("Parquet holds records, and neither a summary nor another --format. Choose another -o.")
    if not (sink.folder or (sink.path and not is_stream(sink.path))):
        raise UsageError("--format parquet needs --output-dir, or -o with an ordinary file.")
    if sink.path and (packing := split_suffixes(sink.path)[2]):
        raise UsageError(f"Parquet is compressed within. Leave {packing} off the name.")
    if find_spec("pyarrow") is None:
        raise UsageError("writing Parquet needs an extra (pip install 'coco-detect[parquet]').")


def check_late_outputs(source: Source, *paths: Path | None) -> None:
    """For files written when all is read, such as a page or a plot: fail now, since a stream cannot be read again."""
    given = [path for path in paths if path]
    if len({path.resolve() for path in given}) < len(given):
        raise UsageError(f"two outputs would both be written to {given[0]}. Give each its own name.")
    for path in given:
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"cannot write {path}: permission denied.")
    check_apart(source, given)


def check_replaceable(flag: str, path: Path, mark: bytes) -> None:
    """A flag that is taken for a switch swallows the first input, so it replaces only a file with its own `mark`."""
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(mark) < 0:
            raise UsageError(f"{flag} {path} would replace a file that it did not make. Give {flag} a new name.")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/null."""
    return path.exists() and not path.is_file()


def check_apart(source: Source, outputs: Iterable[Path | None]) -> None:
    """The output is never an input, under any name, nor in a folder that is read. None is standard output."""
    folders = {Path(path).resolve(): path for path in source.paths if Path(path).is_dir()}
    taken: dict[tuple[int, int], str] = {}
    for output in outputs:
        for parent in output.resolve().parents if output else ():
            if parent in folders:
                raise UsageError(f"{output} is inside {folders[parent]}, which is read. Write it somewhere else.")
        if identity := _identity(output or sys.stdout.fileno()):
            taken[identity] = str(output or "standard output")
    for file in source.inputs(quietly=True) if taken else ():
        if (identity := _identity(file.path or sys.stdin.fileno())) in taken:
            raise UsageError(f"{file.name} is both an input and the output ({taken[identity]}). Write somewhere else.")


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
