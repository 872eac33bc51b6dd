"""Measure the stream: flat memory, --jobs, huge texts, limits, resuming and start-up.

python bench/stream.py $DATA [--rows memory,jobs,long,limits,kills,start,cost] [--scale 0.01]

Every figure is of a whole command, run as a user would, start-up included unless the row says otherwise.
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

from coco.stream.source import MAX_LINE_BYTES

# The case, its target and the result.
Rows = Iterator[tuple[str, str, str]]

FAST = "coco-predict -m fast"
SAMPLE_RECORDS = 1000
PASSAGE_WORDS = 30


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
        process = subprocess.Popen(["bash", "-o", "pipefail", "-c", pipeline], stderr=errors)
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


def passages_of(count: int) -> str:
    """The name of a file of `count` short texts. Each has a word of its own, so that a cache would show as growth."""
    passages = [" ".join(record["text"].split()[: PASSAGE_WORDS - 1]) for record in read("sample.jsonl")]
    letters = str.maketrans("0123456789", "abcdefghij")
    with Path("passages.jsonl").open("w") as file:
        file.writelines(
            json.dumps({"id": n, "text": f"Z{str(n).translate(letters)} {passage}"}) + "\n"
            for n, passage in zip(range(count), cycle(passages))
        )
    return file.name


def memory(scale: float) -> Rows:
    """Short texts, because the question is what grows with the number of records, and long ones only take longer."""
    runs = []
    for count in (round(100_000 * scale), round(1_000_000 * scale)):
        runs.append(run(f"{FAST} {passages_of(count)} | wc -l > count"))
        if int(Path("count").read_text()) != count:
            sys.exit(f"{count} records went in, but not as many came out")
        yield f"`{FAST}`, {count:,} texts of {PASSAGE_WORDS} words", "", str(runs[-1])
    small, large = runs
    yield (
        "the second against the first",
        "10 times the time, 1.1 times the memory",
        f"{large.seconds / small.seconds:.1f} and {large.megabytes / small.megabytes:.2f} times",
    )


def jobs(scale: float) -> Rows:
    count = round(30_000 * scale)
    name = sample_of(count)
    for command in ("coco-parse", FAST):
        one, two = (run(f"{command} {name} --jobs {workers} > {workers}.out") for workers in (1, 2))
        same = "the same bytes" if filecmp.cmp("1.out", "2.out", shallow=False) else "DIFFERENT bytes"
        yield (
            f"`{command} --jobs 2`, {count:,} texts",
            "1.7 times one job, the same bytes",
            f"{one.seconds / two.seconds:.2f} times ({two.seconds:.1f} s against {one.seconds:.1f} s), {same}",
        )


def long(scale: float) -> Rows:
    prose = "\n\n".join(record["text"] for record in read("sample.jsonl"))
    kinds = {
        "prose": prose,
        "no full stop": " ".join(prose.translate(dict.fromkeys(map(ord, ".!?"))).split()) + " ",
        "one name throughout": "Then Alice spoke again. ",
    }
    lengths = round(200_000 * scale), round(2_000_000 * scale)
    for command in ("coco-parse", FAST):
        yield f"`{command}`, start-up alone", "", str(run(f"{command} {sample_of(1)} > /dev/null"))
        for kind, text in kinds.items():
            results = []
            for length in lengths:
                Path("long.txt").write_text((text * (length // len(text) + 1))[:length])
                measured = run(f"{command} long.txt --drop text,graph > long.out", (0, 1))
                error = read("long.out")[0].get("coco_error")
                if error and "--max-edges" not in error["message"]:
                    sys.exit(error["message"])
                results.append(f"{measured}" + (", refused at the edge limit" if error else ""))
            yield (
                f"`{command}`, {lengths[0]:,} and {lengths[1]:,} characters, {kind}",
                "in proportion, or refused quickly",
                "; ".join(results),
            )


def limits(scale: float) -> Rows:
    size = max(MAX_LINE_BYTES, round(10**9 * scale))
    lines = {
        f"a line of {size:,} bytes": f"""printf '{{"text":"'; head -c {size} /dev/zero | tr '\\0' a; echo '"}}'""",
        "nesting 100,000 deep": "cat deep.json",
    }
    Path("deep.json").write_text('{"a":' * 100_000 + "1" + "}" * 100_000 + "\n")
    for what, feed in lines.items():
        measured = run(f"({feed}; head -n 1 sample.jsonl) | {FAST} > limits.out", (1,))
        refused, following = read("limits.out")
        named = "refused by name" if "limit" in refused["coco_error"]["message"] else "refused WITHOUT the limit's name"
        scored = "scored" if "prediction" in following else "NOT scored"
        yield what, "refused in seconds, under 500 MB", f"{named}; {measured}; the next record {scored}"


def kills(scale: float) -> Rows:
    name, attempts = sample_of(round(20_000 * scale)), 20
    start_up = run(f"{FAST} {sample_of(1)} > /dev/null").seconds
    working = max(0, run(f"{FAST} {name} > unbroken.jsonl").seconds - start_up)
    resume = f"{FAST} {name} -o resumed.jsonl --resume"
    chance, landed, sizes = random.Random(0), 0, set()
    for _ in range(attempts):
        with subprocess.Popen(resume.split(), stderr=subprocess.DEVNULL) as process:
            # On average the attempts together get three quarters of the way, so that the last still has work to lose.
            time.sleep(start_up + chance.uniform(0, 1.5 * working / attempts))
            process.kill()
        landed += process.returncode < 0
        sizes.update(path.stat().st_size for path in Path().glob("resumed.jsonl"))
    run(resume)
    same = "the same" if filecmp.cmp("unbroken.jsonl", "resumed.jsonl", shallow=False) else "DIFFERENT"
    yield (
        f"{landed} kills at random moments, each resumed",
        "the records of an unbroken run",
        f"{same} bytes; the kills fell at {len(sizes)} different places in the output",
    )


def start(_: float) -> Rows:
    for what, command, target in [
        (f"`{FAST}` on one text", f"{FAST} {sample_of(1)}", "1 s"),
        ("`coco-predict --help`", "coco-predict --help", "0.2 s"),
        ("`coco --help`, which loads every command", "coco --help", "0.2 s"),
    ]:
        seconds = statistics.median(run(f"{command} > /dev/null").seconds for _ in range(7))
        yield what, target, f"{seconds:.2f} s, median of 7"


def cost(scale: float) -> Rows:
    core = f"taskset -c {min(os.sched_getaffinity(0))}"
    for model, full in (("fast", 10_000), ("default", 200)):
        count = max(20, round(full * scale))
        command = f"{core} coco-predict -m {model} --device cpu --drop text -o cost.jsonl"
        # The first run warms the disk's cache.
        *_, loading, whole = (run(f"{command} {sample_of(records)}").seconds for records in (1, 1, count + 1))
        rate = count / (whole - loading)
        yield (
            f"`-m {model}` on one core, {count:,} texts, start-up apart",
            "",
            f"{rate:,.1f} texts a second; {1e8 / rate / 3600:,.0f} core-hours for 100 million",
        )


MEASURES = {measure.__name__: measure for measure in (start, limits, long, kills, jobs, memory, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the corpora folder")
    parser.add_argument("--rows", default=",".join(MEASURES), help="which to measure (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, for a quick trial")
    options = parser.parse_args()
    if unknown := set(options.rows.split(",")) - set(MEASURES):
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")

    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with gzip.open(options.data / "general/test.jsonl.gz") as corpus:
        # Every sixth, to reach all its sources. A child's peak memory starts from this process's, so that stays small.
        sample = list(islice(corpus, 0, 6 * SAMPLE_RECORDS, 6))
    random.Random(0).shuffle(sample)  # A short run takes its start.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("sample.jsonl").write_bytes(b"".join(sample))
        print("| Case | Target | Result |\n|---|---|---|")
        for name in options.rows.split(","):
            for row in MEASURES[name](options.scale):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
