"""The speed of coco-parse on news, and how parsing grows with the length of awkward texts.

python bench/parse.py $DATA
"""

import argparse
import gzip
import subprocess
import sys
import time
from pathlib import Path

from coco.errors import RecordError
from coco.graph.parser import Parser
from coco.text.checks import text_warnings
from coco.text.normalise import normalise

COMMAND = Path(sys.executable).with_name("coco-parse")
LONGEST = 2_000_000
AWKWARD = {
    "no spaces": "theoldferrytookAnnLeeacrossthebay,",
    "look-alikes and zero-width spaces": "\u200b".join("Thе оld fеrrу сrоssеd thе bау. "),
    "unclosed markup": "<a [x](**`<!-- &amp ",
}


def seconds_for(lines: list[bytes]) -> float:
    start = time.perf_counter()
    subprocess.run([COMMAND], input=b"".join(lines), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def news(data: Path) -> None:
    # Distinct texts, since the tokenizer is faster on words that it has met.
    splits = [gzip.decompress(path.read_bytes()) for path in sorted((data / "news-500").glob("*.jsonl.gz"))]
    lines = b"".join(splits).splitlines(keepends=True)
    loading = min(seconds_for(lines[:1]) for _ in range(2))
    whole = seconds_for(lines)
    print(f"| `coco-parse`, {len(lines):,} news texts, one process | |\n|---|---|")
    print(f"| loading | {loading:.1f} s |")
    print(f"| texts a second, with loading | {len(lines) / whole:.0f} |")
    print(f"| the same, loading apart | {len(lines) / (whole - loading):.0f} |\n")


def parse(parser: Parser, text: str) -> str:
    normalised = normalise(text)
    text_warnings(normalised)
    try:
        return f"{len(parser.graph(parser.documents([normalised])[0])['edges']):,} edges"
    except RecordError:
        return "refused at the edge limit"


def growth() -> None:
    parser = Parser()
    parse(parser, "Load it.")
    print("| text | 200,000 characters | 2 million | outcome |\n|---|---|---|---|")
    for name, unit in AWKWARD.items():
        cells = []
        for length in (LONGEST // 10, LONGEST):
            start = time.process_time()
            outcome = parse(parser, unit * (length // len(unit)))
            cells.append(f"{time.process_time() - start:.2f} s")
        print(f"| {name} | {' | '.join(cells)} | {outcome} |", flush=True)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds news-500")
    news(options.parse_args().data)
    growth()
