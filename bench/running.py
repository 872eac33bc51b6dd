"""What the benchmarks share: running and measuring pipelines, reading and writing records, and tables."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def corpora() -> Path:
    if not (folder := Path(os.environ.get("DATA", ""))).name or not folder.is_dir():
        sys.exit("Set DATA to the folder of the corpora. See docs/figures.md.")
    return folder


def arguments(description: str | None, parts: Sequence[str] = (), **more: str) -> argparse.Namespace:
    """`more` has further options, with their help."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where finished work is kept and reused")
    if parts:
        parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    for name, text in more.items():
        parser.add_argument(f"--{name}", default="", help=text)
    parsed = parser.parse_args()
    parsed.data = corpora()
    parsed.runs.mkdir(parents=True, exist_ok=True)
    return parsed


def shell(pipeline: str) -> list[Record]:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", pipeline], check=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def measured(pipeline: str, statuses: tuple[int, ...] = (0,)) -> Cost:
    """The memory is the peak of the pipeline's largest process. It starts from this one's, so keep this one small."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(["bash", "-o", "pipefail", "-c", pipeline], stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            errors.seek(0)
            sys.exit(f"{pipeline}\nexited with {process.returncode}: {errors.read().decode()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def read(path: Path | str) -> list[Record]:
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def write(path: Path, records: Iterable[Record]) -> Path:
    """A file that already holds these records is left alone, so that runs on it can be resumed."""
    content = "".join(json.dumps(record) + "\n" for record in records)
    if not path.exists() or path.read_text() != content:
        path.write_text(content)
    return path


def scored(command: str, source: Path, output: Path) -> Path:
    shell(f"{command} -q {source} -o {output} --resume")
    return output


def _line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]] = ()) -> str:
    return "\n".join([_line(headings), "|" + "---|" * len(headings), *map(_line, rows)])


def header(*cells: str) -> None:
    print(f"\n{table(cells)}")


def row(*cells: object) -> None:
    print(_line(cells), flush=True)
