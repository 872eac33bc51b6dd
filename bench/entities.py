"""Exact-span agreement of entity recognisers with dslim/bert-base-NER on news. Nothing is timed.

    python bench/entities.py $DATA [--split test] [--texts 200] [--ner rules] [--cache FILE]

BERT takes minutes for 200 texts; --cache keeps its spans.
"""

import argparse
import gzip
import json
from itertools import islice
from pathlib import Path

from coco.graph.parser import GraphSettings, Parser
from coco.text.normalise import normalise

REFERENCE = "hf:dslim/bert-base-NER"


def mentions(texts: list[str], ner: str) -> set[tuple[int, int, int]]:
    """Each as its text's number, its start and its end."""
    parser = Parser(GraphSettings(ner=ner))
    graphs = map(parser.graph, parser.documents([normalise(text) for text in texts]))
    return {(number, node["start"], node["end"]) for number, graph in enumerate(graphs) for node in graph["nodes"]}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds news-500")
    options.add_argument("--split", default="test")
    options.add_argument("--texts", type=int, default=200)
    options.add_argument("--ner", nargs="+", default=["rules"])
    options.add_argument("--cache", type=Path)
    arguments = options.parse_args()

    with gzip.open(arguments.data / "news-500" / f"{arguments.split}.jsonl.gz") as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, arguments.texts)]
    if arguments.cache and arguments.cache.exists():
        cached = json.loads(arguments.cache.read_text())
        if cached["texts"] != texts:
            options.error(f"{arguments.cache} is for other texts. Name another file.")
        expected = set(map(tuple, cached["mentions"]))
    else:
        expected = mentions(texts, REFERENCE)
        if arguments.cache:
            arguments.cache.write_text(json.dumps({"texts": texts, "mentions": sorted(expected)}))

    print(f"{len(texts)} texts of news-500/{arguments.split}, {len(expected):,} mentions by BERT\n")
    print("| recogniser | precision | recall | F1 |\n|---|---|---|---|")
    for ner in arguments.ner:
        found = mentions(texts, ner)
        agreed = len(found & expected)
        f1 = 2 * agreed / (len(found) + len(expected))
        print(f"| `{ner}` | {agreed / len(found):.3f} | {agreed / len(expected):.3f} | {f1:.3f} |")


if __name__ == "__main__":
    main()
