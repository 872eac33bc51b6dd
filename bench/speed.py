"""The speed of the bundled models beside OpenAI's RoBERTa detector in the transformers pipeline.

python bench/speed.py [--parts default fast] [--scale 0.1]

Each command has all the cores that it can use, and a warm cache. A rate leaves start-up out and is scaled to the mean
length of `general/test-1000`, so that samples of different sizes can be compared. A wait is from start to exit.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from running import Record, arguments, header, measured, read, row, write

DETECTOR = "openai-community/roberta-base-openai-detector"
# In fp32 and cut at 512 tokens. It writes down the seconds that all texts but the first take.
PIPELINE = f"""
import json, sys, time
from transformers import pipeline
detector = pipeline("text-classification", "{DETECTOR}", dtype="float32", device="cpu")
first, *others = [json.loads(line)["text"] for line in open(sys.argv[1])]
detector(first, truncation=True, max_length=512)
start = time.perf_counter()
for text in others:
    detector(text, truncation=True, max_length=512)
open("seconds", "w").write(str(time.perf_counter() - start))
"""
PREDICT = "coco-predict -q --device cpu"

# The case, its target, the result, and how that compares with the pipeline.
Rows = Iterator[tuple[str, str, str, str]]


class Rate(NamedTuple):
    texts: float  # a second
    megabytes: float

    def __str__(self) -> str:
        return f"{self.texts:,.1f} texts a second, {self.megabytes:,.0f} MB"


def spread(records: list[Record], count: int) -> list[Record]:
    """So many, evenly spread over the lengths, and in their own order. More than there are repeat them."""
    if count > len(records):
        return list(islice(cycle(records), count))
    by_length = sorted(range(len(records)), key=lambda index: len(records[index]["text"]))
    chosen = [by_length[int((number + 0.5) * len(records) / count)] for number in range(count)]
    return [records[index] for index in sorted(chosen)]


class Bench:
    def __init__(self, records: list[Record], scale: float) -> None:
        self.records, self.scale = records, scale
        self.essays = [each for each in records if each["domain"] == "essay"]
        self.essay = sorted(self.essays, key=lambda each: len(each["text"]))[len(self.essays) // 2]
        write(Path("essay.jsonl"), [self.essay])
        write(Path("word.jsonl"), [{"text": "Hello."}])
        Path("baseline.py").write_text(PIPELINE)

    def sample(self, count: int, records: list[Record] | None = None) -> list[Record]:
        return spread(records or self.records, max(1, round(count * self.scale)))

    def size(self, sample: list[Record]) -> float:
        """In texts of the mean length."""
        return sum(len(each["text"]) for each in sample) / statistics.mean(len(each["text"]) for each in self.records)

    def rate(self, options: str, sample: list[Record]) -> Rate:
        # The first run may download and convert.
        start_up = min(measured(f"{PREDICT} {options} word.jsonl > /dev/null").seconds for _ in range(2))
        cost = measured(f"{PREDICT} {options} {write(Path('sample.jsonl'), sample)} > /dev/null")
        return Rate(self.size(sample) / (cost.seconds - start_up), cost.megabytes)

    def against(self, rate: Rate) -> tuple[str, str]:
        return str(rate), f"{rate.texts / self.baseline.texts:,.1f} times"

    def wait(self, options: str, runs: int) -> tuple[str, str]:
        seconds = statistics.median(
            measured(f"{PREDICT} {options} essay.jsonl > /dev/null").seconds for _ in range(runs)
        )
        return f"{seconds:.2f} s", f"{seconds / self.baseline_wait:.2f} of its wait"

    def pipeline(self) -> Rows:
        sample = self.sample(25)
        cost = measured(f"{sys.executable} baseline.py {write(Path('sample.jsonl'), [{'text': 'Hello.'}, *sample])}")
        self.baseline = Rate(self.size(sample) / float(Path("seconds").read_text()), cost.megabytes)
        yield "OpenAI's detector in the pipeline", "", str(self.baseline), ""
        self.baseline_wait = measured(f"{sys.executable} baseline.py essay.jsonl").seconds
        yield f"the same, one essay of {len(self.essay['text'].split())} words", "", f"{self.baseline_wait:.2f} s", ""

    def detector(self) -> Rows:
        options = f"-m hf:{DETECTOR} --precision int8"
        yield "OpenAI's detector in our runtime, int8", "", *self.against(self.rate(options, self.sample(25)))
        yield "the same, one essay", "", *self.wait(options, 1)

    def default(self) -> Rows:
        yield "`default`", "15 times, under 600 MB", *self.against(self.rate("", self.sample(80)))
        yield "`default`, one essay", "under 1.5 s and 0.2 of its wait", *self.wait("", 3)

    def cascade(self) -> Rows:
        humans, machines = ([each for each in self.records if each["label"] == side] for side in ("human", "machine"))
        human, dump = iter(self.sample(270, humans)), []
        for machine in self.sample(30, machines):
            dump += [machine, *islice(human, 9)]
        yield "`cascade`, a dump that is 90% human", "50 times", *self.against(self.rate("-m cascade", dump))

    def fast(self) -> Rows:
        for jobs, target in ((1, ""), (2, "1,000 times")):
            rate = self.rate(f"-m fast --jobs {jobs}", self.sample(4000 * jobs))
            yield f"`fast`, `--jobs {jobs}`", target, *self.against(rate)

    def pipe(self) -> Rows:
        seconds = []
        command = [*PREDICT.split(), "-m", "fast"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            for record in [self.essay, *self.sample(100)]:
                start = time.perf_counter()
                server.stdin.write(json.dumps(record).encode() + b"\n")
                server.stdin.flush()
                assert "prediction" in json.loads(server.stdout.readline())
                seconds.append(time.perf_counter() - start)
        median = 1000 * statistics.median(seconds[1:])
        yield "a round trip through an open pipe, `fast`", "15 ms", f"{median:.1f} ms (median)", ""

    def page(self) -> Rows:
        essays = self.sample(25, self.essays)
        cost = measured(f"coco-explain -q --device cpu --html page.html {write(Path('sample.jsonl'), essays)}")
        yield f"a page for {len(essays)} essays", "15 s", str(cost), ""


def main() -> None:
    parts = ("detector", "default", "cascade", "fast", "pipe", "page")
    given = arguments(__doc__, parts, scale="a factor on the number of texts")
    records = read(given.data / "general" / "test-1000.jsonl.gz")
    with tempfile.TemporaryDirectory() as place:
        os.chdir(place)
        bench = Bench(records, float(given.scale or 1))
        header("case", "target", "result", "against the pipeline")
        for part in ("pipeline", *given.parts):
            for cells in getattr(bench, part)():
                row(*cells)


if __name__ == "__main__":
    main()
