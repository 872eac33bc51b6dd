"""Measure the stream: flat memory, --jobs, huge texts, limits, resuming and start-up.

python bench/stream.py [--parts memory jobs] [--scale 0.01]

Every figure is of a whole command, run as a user would, start-up included unless the row says otherwise.
"""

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
from itertools import cycle, islice
from pathlib import Path

from running import arguments, header, measured, read, row

from coco.stream.source import MAX_LINE_BYTES

# The case, its target and the result.
Rows = Iterator[tuple[str, str, str]]

FAST = "coco-predict -m fast"
SAMPLE_RECORDS = 1000
PASSAGE_WORDS = 30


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
        runs.append(measured(f"{FAST} {passages_of(count)} | wc -l > count"))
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
        one, two = (measured(f"{command} {name} --jobs {workers} > {workers}.out") for workers in (1, 2))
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
        yield f"`{command}`, start-up alone", "", str(measured(f"{command} {sample_of(1)} > /dev/null"))
        for kind, text in kinds.items():
            results = []
            for length in lengths:
                Path("long.txt").write_text((text * (length // len(text) + 1))[:length])
                spent = measured(f"{command} long.txt --drop text,graph > long.out", (0, 1))
                error = read("long.out")[0].get("coco_error")
                if error and "--max-edges" not in error["message"]:
                    sys.exit(error["message"])
                results.append(f"{spent}" + (", refused at the edge limit" if error else ""))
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
        spent = measured(f"({feed}; head -n 1 sample.jsonl) | {FAST} > limits.out", (1,))
        refused, following = read("limits.out")
        named = "refused by name" if "limit" in refused["coco_error"]["message"] else "refused WITHOUT the limit's name"
        scored = "scored" if "prediction" in following else "NOT scored"
        yield what, "refused in seconds, under 500 MB", f"{named}; {spent}; the next record {scored}"


def kills(scale: float) -> Rows:
    name, attempts = sample_of(round(20_000 * scale)), 20
    start_up = measured(f"{FAST} {sample_of(1)} > /dev/null").seconds
    working = max(0, measured(f"{FAST} {name} > unbroken.jsonl").seconds - start_up)
    resume = f"{FAST} {name} -o resumed.jsonl --resume"
    chance, landed, sizes = random.Random(0), 0, set()
    for _ in range(attempts):
        with subprocess.Popen(resume.split(), stderr=subprocess.DEVNULL) as process:
            # On average the attempts together get three quarters of the way, so that the last still has work to lose.
            time.sleep(start_up + chance.uniform(0, 1.5 * working / attempts))
            process.kill()
        landed += process.returncode < 0
        sizes.update(path.stat().st_size for path in Path().glob("resumed.jsonl"))
    measured(resume)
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
        seconds = statistics.median(measured(f"{command} > /dev/null").seconds for _ in range(7))
        yield what, target, f"{seconds:.2f} s, median of 7"


def cost(scale: float) -> Rows:
    core = f"taskset -c {min(os.sched_getaffinity(0))}"
    for model, full in (("fast", 10_000), ("default", 200)):
        count = max(20, round(full * scale))
        command = f"{core} coco-predict -m {model} --device cpu --drop text -o cost.jsonl"
        # The first run warms the disk's cache.
        *_, loading, whole = (measured(f"{command} {sample_of(records)}").seconds for records in (1, 1, count + 1))
        rate = count / (whole - loading)
        yield (
            f"`-m {model}` on one core, {count:,} texts, start-up apart",
            "",
            f"{rate:,.1f} texts a second; {1e8 / rate / 3600:,.0f} core-hours for 100 million",
        )


MEASURES = {measure.__name__: measure for measure in (start, limits, long, kills, jobs, memory, cost)}


def main() -> None:
    options = arguments(__doc__, list(MEASURES), scale="multiplies every size, for a quick trial")
    with gzip.open(options.data / "general/test.jsonl.gz") as corpus:
        # Every sixth, to reach all its sources. A child's peak memory starts from this process's, so that stays small.
        sample = list(islice(corpus, 0, 6 * SAMPLE_RECORDS, 6))
    random.Random(0).shuffle(sample)  # A short run takes its start.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("sample.jsonl").write_bytes(b"".join(sample))
        header("Case", "Target", "Result")
        for name in options.parts:
            for cells in MEASURES[name](float(options.scale or 1)):
                row(*cells)


if __name__ == "__main__":
    main()
