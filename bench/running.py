"""What the accuracy benchmarks share: running pipelines, and reading and writing records."""

import argparse
import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Record = dict[str, Any]

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def arguments(description: str | None, parts: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the corpora")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where finished work is kept and reused")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parsed = parser.parse_args()
    parsed.runs.mkdir(parents=True, exist_ok=True)
    return parsed


def shell(pipeline: str) -> list[Record]:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", pipeline], check=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read(path: Path) -> list[Record]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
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


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
