"""Exact-span agreement of entity recognisers with dslim/bert-base-NER on news.

    python bench/entities.py $DATA [--split test] [--texts 200] [--ner rules] [--cache FILE]

BERT reads each text as it came, in windows of 512 tokens, and takes a few minutes; --cache keeps its spans.
"""

import argparse
import json
from itertools import islice
from pathlib import Path

from xopen import xopen

from coco.graph.parser import GraphSettings, Parser
from coco.text.normalise import normalise


def reference_spans(texts: list[str], cache: Path | None) -> list[list[list[int]]]:
    if cache and cache.exists():
        return json.loads(cache.read_text())
    from transformers import pipeline

    bert = pipeline("token-classification", model="dslim/bert-base-NER", aggregation_strategy="first", stride=64)
    spans = [[[int(name["start"]), int(name["end"])] for name in bert(text)] for text in texts]
    if cache:
        cache.write_text(json.dumps(spans))
    return spans


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--split", default="test")
    options.add_argument("--texts", type=int, default=200)
    options.add_argument("--ner", nargs="+", default=["rules"])
    options.add_argument("--cache", type=Path)
    arguments = options.parse_args()

    with xopen(arguments.data / "news-500" / f"{arguments.split}.jsonl.gz", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, arguments.texts)]
    by_text = zip(range(len(texts)), reference_spans(texts, arguments.cache), strict=True)
    expected = {(number, start, end) for number, spans in by_text for start, end in spans}

    print(f"{len(texts)} texts of news-500/{arguments.split}, {len(expected):,} mentions by BERT\n")
    print("| recogniser | precision | recall | F1 |\n|---|---|---|---|")
    for ner in arguments.ner:
        parser = Parser(GraphSettings(ner=ner))
        graphs = map(parser.graph, parser.documents([normalise(text) for text in texts]))
        found = {(number, node["start"], node["end"]) for number, graph in enumerate(graphs) for node in graph["nodes"]}
        agreed = len(found & expected)
        f1 = 2 * agreed / (len(found) + len(expected))
        print(f"| `{ner}` | {agreed / len(found):.3f} | {agreed / len(expected):.3f} | {f1:.3f} |")


if __name__ == "__main__":
    main()
