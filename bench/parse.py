"""The speed of coco-parse on news, and how parsing grows with the length of awkward texts.

python bench/parse.py
"""

import time
from pathlib import Path

from running import arguments, header, measured, read, row

from coco.errors import RecordError
from coco.graph.parser import Parser
from coco.text.checks import text_warnings
from coco.text.normalise import normalise

LONGEST = 2_000_000
AWKWARD = {
    "no spaces": "theoldferrytookAnnLeeacrossthebay,",
    "look-alikes and zero-width spaces": "\u200b".join("Thе оld fеrrу сrоssеd thе bау. "),
    "unclosed markup": "<a [x](**`<!-- &amp ",
}


def news(data: Path) -> None:
    # Distinct texts, since the tokenizer is faster on words that it has met.
    folder = data / "news-500"
    count = sum(len(read(path)) for path in folder.glob("*.jsonl.gz"))
    loading = min(measured("echo Load it. | coco-parse --input-format text > /dev/null").seconds for _ in range(2))
    whole = measured(f"coco-parse {folder} > /dev/null").seconds
    header(f"`coco-parse`, {count:,} news texts, one process", "")
    row("loading", f"{loading:.1f} s")
    row("texts a second, with loading", f"{count / whole:.0f}")
    row("the same, loading apart", f"{count / (whole - loading):.0f}")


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
    header("text", "200,000 characters", "2 million", "outcome")
    for name, unit in AWKWARD.items():
        cells = []
        for length in (LONGEST // 10, LONGEST):
            start = time.process_time()
            outcome = parse(parser, unit * (length // len(unit)))
            cells.append(f"{time.process_time() - start:.2f} s")
        row(name, *cells, outcome)


if __name__ == "__main__":
    news(arguments(__doc__).data)
    growth()
