"""Run coco-predict into random faults. Each run must end with whole output, or with a status that says otherwise.

python bench/faults.py [TRIALS] [SEED]

Unless its input was broken, the same line is then run again, and must give the bytes of an unbroken run.
Runs are forked from this process and have small batches, so that many faults fall in the writing.
"""

import importlib
import json
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from coco_cli.predict import main as predict
from running import header, row

import coco
from coco.scoring.jobs import PredictJob
from coco.stream.compression import COMPRESSIONS

RECORDS, STREAMS, BATCH_SIZE = 60, 3, 8
OUTPUTS = (
    "-o out/a.jsonl --resume",
    "-o out/a.csv.gz --resume",
    "-o out/a.jsonl.xz",
    "-o out/a.parquet --resume",
    "--output-dir out",
    "--output-dir out --format parquet",
)
FAULTS = ("kill", "Ctrl-C", "full disk", "closed or full log", "cut archive", "damaged archive")
PACKINGS = (".gz", ".zst", ".xz", ".bz2")
PRELOADED = ("coco.stream.run", "coco.stream.readers.documents", "coco.stream.parquet_output", "filelock")


class Run(NamedTuple):
    status: int
    files: dict[str, bytes]
    cpu_seconds: float


def run(output: str, before: Callable[[], object] = lambda: None) -> Run:
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            before()
            predict(["-m", "fast", "in", *output.split()])
        except SystemExit as end:
            os._exit(int(end.code or 0))
        finally:
            os._exit(130 if isinstance(sys.exception(), KeyboardInterrupt) else 1)  # as Python would
    _, status, usage = os.wait4(child, 0)
    files = {path.name: path.read_bytes() for path in Path("out").glob("[!.]*")}
    return Run(os.waitstatus_to_exitcode(status), files, usage.ru_utime + usage.ru_stime)


def lay_out(packing: str, with_bad_records: bool) -> list[int]:
    """Two inputs, the first of several streams. Returns where those end."""
    for folder in ("in", "out"):
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
    lines = [json.dumps({"id": n, "text": f"Ferry {n} left late."}).encode() + b"\n" for n in range(RECORDS)]
    if with_bad_records:  # so that there is something to log in the middle of the run
        lines[10], lines[50] = b"{oops\n", b'{"text": 1}\n'
    streams = [COMPRESSIONS[packing].compress(b"".join(lines[part::STREAMS])) for part in range(STREAMS)]
    Path(f"in/a.jsonl{packing}").write_bytes(b"".join(streams))
    Path("in/b.jsonl").write_bytes(b"".join(lines[:5]))
    return [sum(map(len, streams[: part + 1])) for part in range(STREAMS)]


def kill_after(cpu_seconds: float, interrupt: bool) -> None:
    """Left alone, the timer's signal ends the process as abruptly as kill -9."""
    if interrupt:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGPROF, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def break_log(how: str) -> None:
    if how == "closed":
        os.close(2)
        sys.stderr = None
    elif how == "full":
        os.dup2(os.open("/dev/full", os.O_WRONLY), 2)
    else:  # 2>&1 | head -0
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, 1)
        os.dup2(writer, 2)


def trial(fault: str, chance: random.Random, unbroken: dict[tuple[str, str, bool], Run]) -> str:
    breaks_input = "archive" in fault
    output, packing = chance.choice(OUTPUTS), chance.choice(PACKINGS) if breaks_input else ".zst"
    if (key := (output, packing, breaks_input)) not in unbroken:
        lay_out(packing, not breaks_input)
        unbroken[key] = run(output)
        assert unbroken[key].status == (0 if breaks_input else 1) and unbroken[key].files
    whole, ends = unbroken[key], lay_out(packing, not breaks_input)
    if breaks_input:
        path = Path(f"in/a.jsonl{packing}")
        # An archive that is cut where a stream ends is a sound, shorter one.
        data, place = path.read_bytes(), chance.choice([place for place in range(ends[-1]) if place not in ends])
        rest = b"" if fault == "cut archive" else bytes([data[place] ^ chance.randrange(1, 256)]) + data[place + 1 :]
        path.write_bytes(data[:place] + rest)
        broken = run(output)
    elif fault == "full disk":
        room = chance.randrange(max(map(len, whole.files.values())))
        broken = run(output, partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room)))
    elif fault == "closed or full log":
        broken = run(output, partial(break_log, chance.choice(["closed", "full", "pipe"])))
    else:
        broken = run(output, partial(kill_after, chance.uniform(0.01, 1) * whole.cpu_seconds, fault == "Ctrl-C"))
    if 0 <= broken.status <= whole.status:
        return "whole" if broken.files == whole.files else "wrong"
    return "said so" if breaks_input or run(output)[:2] == whole[:2] else "wrong"


def main(trials: int = 200, seed: int = 0) -> None:
    for module in PRELOADED:
        importlib.import_module(module)
    PredictJob.batch_size = BATCH_SIZE
    coco.load("fast").predict(["This loads what scoring imports late."])
    unbroken: dict[tuple[str, str, bool], Run] = {}
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for number in range(trials):
            fault = FAULTS[number % len(FAULTS)]
            outcomes[fault][outcome := trial(fault, random.Random(f"{seed} {number}"), unbroken)] += 1
            if outcome == "wrong":
                print(f"trial {number} ({fault}) went wrong", flush=True)
    header("Fault", "Whole output", "A status that says otherwise", "Wrong")
    for fault, counts in outcomes.items():
        row(fault, counts["whole"], counts["said so"], counts["wrong"])
    sys.exit(any(counts["wrong"] for counts in outcomes.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
