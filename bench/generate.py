"""Local generation in batches against one text at a time: python bench/generate.py DATA"""

import argparse
import time
from itertools import islice
from pathlib import Path

from coco.generation.generate import GenerateJob
from coco.generation.models import Models
from coco.stream.job import Worker
from coco.stream.source import Source


def measure(llm: str, batch_size: int, humans: list[dict], words: int) -> tuple[float, int]:
    """Seconds and tokens for all that coco-generate does to these records, once the model is loaded."""
    models = Models((llm,), batch_size=batch_size)
    GenerateJob(models, kind="continue", words=5).start(Worker())(humans[:1])
    usage = models.backends[0].usage
    warm_up = usage.completion_tokens
    start = time.perf_counter()
    GenerateJob(models, kind="continue", words=words).start(Worker())(humans)
    return time.perf_counter() - start, usage.completion_tokens - warm_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds news-500")
    parser.add_argument("--llm", default="gpt2")
    parser.add_argument("--words", type=int, default=150)
    options = parser.parse_args()
    entries = Source((str(options.data / "news-500/train.jsonl.gz"),)).read("bench")
    humans = list(islice((entry.record for entry in entries if entry.record["label"] == "human"), Models.batch_size))

    print("| `--batch-size` | texts | seconds | tokens a second | speed-up |\n|---|---|---|---|---|")
    alone = None
    for batch_size, count in ((1, 2), (Models.batch_size, len(humans))):
        seconds, tokens = measure(options.llm, batch_size, humans[:count], options.words)
        alone = alone or tokens / seconds
        print(f"| {batch_size} | {count} | {seconds:.1f} | {tokens / seconds:.0f} | {tokens / seconds / alone:.1f} |")


if __name__ == "__main__":
    main()
