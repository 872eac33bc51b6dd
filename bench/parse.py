"""The speed of coco-parse on news, and how parsing grows with the length of awkward texts.

python bench/parse.py $DATA
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from coco.errors import RecordError
from coco.graph.parser import Parser
from coco.text.checks import text_warnings
from coco.text.normalise import normalise

COMMAND = Path(sys.executable).with_name("coco-parse")
LONGEST = 2_000_000
AWKWARD = {
    "prose": "On Monday the old ferry took Ann Lee across the bay, and nobody on board said a word about the storm. ",
    "no full stop": "the old ferry took Ann Lee across the bay and nobody on board said a word about the storm ",
    "no spaces": "theoldferrytookAnnLeeacrossthebay,",
    "one name throughout": "Alice, ",
    "look-alikes and zero-width spaces": "\u200b".join("Thе оld fеrrу сrоssеd thе bау. "),
    "unclosed markup": "<a [x](**`<!-- &amp ",
}


def run(path: Path, jobs: int) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run([COMMAND, "--jobs", str(jobs), path], check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, output


def news(data: Path) -> None:
    # Distinct texts, since the tokenizer is faster on words that it has met.
    splits = [gzip.decompress(path.read_bytes()) for path in sorted((data / "news-500").glob("*.jsonl.gz"))]
    lines = b"".join(splits).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        one, distinct, many = (Path(folder, f"{name}.jsonl") for name in ("one", "distinct", "many"))
        one.write_bytes(lines[0])
        distinct.write_bytes(b"".join(lines))
        many.write_bytes(b"".join(lines) * 15)
        loading = min(run(one, 1)[0] for _ in range(2))
        whole, _ = run(distinct, 1)
        (single, expected), (double, output) = run(many, 1), run(many, 2)
    print("| coco-parse on news-500 | |\n|---|---|")
    print(f"| loading | {loading:.1f} s |")
    print(f"| {len(lines):,} texts, one process, loading apart | {len(lines) / (whole - loading):.0f} a second |")
    print(f"| the same, with loading | {len(lines) / whole:.0f} a second |")
    print(f"| 15 times as many, `--jobs 2` against one job, with loading | {single / double:.2f} times |")
    print(f"| the same bytes out | {'yes' if output == expected else 'NO'} |\n")


def parse(parser: Parser, text: str) -> str:
    normalised = normalise(text)
    text_warnings(normalised)
    try:
        return f"{len(parser.graph(parser.documents([normalised])[0])['edges']):,} edges"
    except RecordError:
        return "refused at the edge limit"


def growth(memory: bool) -> None:
    parser = Parser()
    parse(parser, "Load it.")
    print("| text | 200,000 characters | 2 million | outcome |\n|---|---|---|---|")
    for name, unit in AWKWARD.items():
        cells = []
        for length in (LONGEST // 10, LONGEST):
            text = unit * (length // len(unit))
            start = time.process_time()
            outcome = parse(parser, text)
            cells.append(f"{time.process_time() - start:.2f} s")
            if memory:
                tracemalloc.start()
                parse(parser, text)
                cells[-1] += f", {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
                tracemalloc.stop()
        print(f"| {name} | {' | '.join(cells)} | {outcome} |", flush=True)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--only", choices=["news", "growth"])
    options.add_argument("--memory", action="store_true", help="also trace the peak of allocated memory, which is slow")
    arguments = options.parse_args()
    if arguments.only != "growth":
        news(arguments.data)
    if arguments.only != "news":
        growth(arguments.memory)
