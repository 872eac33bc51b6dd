"""Measure the stream: flat memory, --jobs, huge texts, limits, resuming and start-up.

python bench/stream.py $DATA [--rows memory,jobs,long,limits,kills,start,cost]

Every figure is of a whole command, run as a user would. `memory` takes far the longest: see --records.
"""

import argparse
import filecmp
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

Rows = Iterator[tuple[str, str]]

FAST = "coco-predict -m fast"
SAMPLE_RECORDS = 1000


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def run(pipeline: str, statuses: tuple[int, ...] = (0,)) -> Run:
    """The memory is the peak of the pipeline's largest process."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(["bash", "-c", pipeline], stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            errors.seek(0)
            sys.exit(f"{pipeline}\nexited with {process.returncode}: {errors.read().decode()}")
    return Run(seconds, usage.ru_maxrss / 1024)


def read(name: str) -> list[dict]:
    with Path(name).open() as lines:
        return [json.loads(line) for line in lines]


def sample_of(count: int) -> str:
    """The name of a file of `count` records, which repeats the sample."""
    path = Path(f"{count}.jsonl")
    with Path("sample.jsonl").open() as sample, path.open("w") as file:
        file.writelines(
            json.dumps({**json.loads(line), "id": n}) + "\n" for n, line in zip(range(count), cycle(sample))
        )
    return path.name


def memory(options: argparse.Namespace) -> Rows:
    runs = []
    for count in (options.records // 10, options.records):
        feed = f"while cat sample.jsonl; do :; done | head -n {count}"
        runs.append(run(f"set -o pipefail; ({feed}; true) | {FAST} | wc -l > count"))
        if int(Path("count").read_text()) != count:
            sys.exit(f"{count} records went in, but not as many came out")
        yield f"{count:,} records through `-m fast`", str(runs[-1])
    small, large = runs
    yield "the second against the first", proportion(small, large)


def proportion(small: Run, large: Run) -> str:
    return (
        f"{large.seconds / small.seconds:.1f} times the time, {large.megabytes / small.megabytes:.2f} times the memory"
    )


def jobs(options: argparse.Namespace) -> Rows:
    name = sample_of(options.job_records)
    for command in ("coco-parse", FAST):
        one, two = (run(f"{command} {name} --jobs {count} > {count}.out") for count in (1, 2))
        same = "the same bytes" if filecmp.cmp("1.out", "2.out", shallow=False) else "DIFFERENT bytes"
        yield (
            f"`{command} --jobs 2`, {options.job_records:,} records",
            f"{one.seconds / two.seconds:.2f} times one job ({two.seconds:.1f} s against {one.seconds:.1f} s), {same}",
        )


def long(options: argparse.Namespace) -> Rows:
    prose = "\n\n".join(record["text"] for record in read("sample.jsonl"))
    kinds = {
        "prose": prose,
        "no full stop": " ".join(prose.translate(dict.fromkeys(map(ord, ".!?"))).split()) + " ",
        "one name throughout": "Then Alice spoke again. ",
    }
    for kind, text in kinds.items():
        for command in ("coco-parse", FAST):
            results = []
            for length in (options.chars // 10, options.chars):
                Path("long.txt").write_text((text * (length // len(text) + 1))[:length])
                measured = run(f"{command} long.txt --drop text,graph > long.out", (0, 1))
                error = read("long.out")[0].get("coco_error")
                if error and "--max-edges" not in error["message"]:
                    sys.exit(error["message"])
                results.append(f"{measured}" + (", refused at the edge limit" if error else ""))
            yield f"`{command}`, {options.chars // 10:,} and {options.chars:,} characters, {kind}", "; ".join(results)


def limits(options: argparse.Namespace) -> Rows:
    lines = {
        f"a line of {options.line_bytes:,} bytes": (
            f"""printf '{{"text":"'; head -c {options.line_bytes} /dev/zero | tr '\\0' a; echo '"}}'"""
        ),
        "nesting 100,000 deep": "cat deep.json",
    }
    Path("deep.json").write_text('{"a":' * 100_000 + "1" + "}" * 100_000 + "\n")
    for what, feed in lines.items():
        measured = run(f"({feed}; head -n 1 sample.jsonl) | {FAST} > limits.out", (1,))
        refused, following = read("limits.out")
        named = "refused by name" if "limit" in refused["coco_error"]["message"] else "refused WITHOUT the limit's name"
        yield what, f"{named}; {measured}; the next record {'scored' if 'prediction' in following else 'NOT scored'}"


def kills(options: argparse.Namespace) -> Rows:
    name = sample_of(options.job_records)
    start_up = run(f"head -n 1 {name} | {FAST} > /dev/null").seconds
    working = run(f"{FAST} {name} > unbroken.jsonl").seconds - start_up
    resume = f"{FAST} {name} -o resumed.jsonl --resume"
    chance, landed, sizes = random.Random(0), 0, set()
    for _ in range(options.kills):
        with subprocess.Popen(resume.split(), stderr=subprocess.DEVNULL) as process:
            time.sleep(start_up + chance.uniform(0, 1.2 * working / options.kills))
            process.kill()
        landed += process.returncode < 0
        sizes.update(path.stat().st_size for path in Path().glob("resumed.jsonl"))
    run(resume)
    same = filecmp.cmp("unbroken.jsonl", "resumed.jsonl", shallow=False)
    yield (
        f"{landed} kills at random moments, at {len(sizes)} different places in the output, each resumed",
        f"{'the same bytes as' if same else 'DIFFERENT from'} an unbroken run",
    )


def start(options: argparse.Namespace) -> Rows:
    for what, command in {
        f"`{FAST}` on one text": f"{FAST} {sample_of(1)}",
        "`coco-predict --help`": "coco-predict --help",
    }.items():
        yield what, f"{statistics.median(run(f'{command} > /dev/null').seconds for _ in range(7)):.2f} s, median of 7"


def cost(options: argparse.Namespace) -> Rows:
    core = f"taskset -c {min(os.sched_getaffinity(0))}"
    for model, count in (("fast", options.job_records), ("default", options.default_records)):
        command = f"{core} coco-predict -m {model} --device cpu --drop text -o cost.jsonl"
        *_, loading, whole = (run(f"{command} {sample_of(records)}").seconds for records in (1, 1, count + 1))
        rate = count / (whole - loading)
        yield (
            f"`-m {model}` on one core",
            f"{rate:,.1f} texts a second; {1e8 / rate / 3600:,.0f} core-hours for 100 million",
        )


MEASURES = {measure.__name__: measure for measure in (memory, jobs, long, limits, kills, start, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the corpora folder")
    parser.add_argument("--rows", default=",".join(MEASURES), help="which to measure (default: all)")
    parser.add_argument("--records", type=int, default=1_000_000, help="for memory, against a tenth as many")
    parser.add_argument("--job-records", type=int, default=20_000, help="for jobs, kills and the fast model's cost")
    parser.add_argument("--default-records", type=int, default=300, help="for the default model's cost")
    parser.add_argument("--chars", type=int, default=2_000_000, help="for long, against a tenth as many")
    parser.add_argument("--line-bytes", type=int, default=10**9, help="for limits")
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.rows.split(",")) - set(MEASURES):
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")

    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with gzip.open(options.data / "general/test.jsonl.gz") as corpus:
        # Every sixth, to reach all its sources. A child's peak memory starts from this process's, so that stays small.
        sample = list(islice(corpus, 0, 6 * SAMPLE_RECORDS, 6))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("sample.jsonl").write_bytes(b"".join(sample))
        print("| Case | Result |\n|---|---|")
        for name in options.rows.split(","):
            for case, result in MEASURES[name](options):
                print(f"| {case} | {result} |", flush=True)


if __name__ == "__main__":
    main()
