"""Local generation in batches against one text at a time.

python bench/generate.py [--llm distilgpt2]
"""

import time

from running import Record, arguments, header, read, row

from coco.generation.generate import GenerateJob
from coco.generation.models import Models
from coco.stream.job import Worker

WORDS = 150


def measure(llm: str, batch_size: int, humans: list[Record]) -> tuple[float, int]:
    """Seconds and tokens for all that coco-generate does to these records, once the model is loaded."""
    models = Models((llm,), batch_size=batch_size)
    GenerateJob(models, kind="continue", words=5).start(Worker())(humans[:1])
    usage = models.backends[0].usage
    warm_up = usage.completion_tokens
    start = time.perf_counter()
    GenerateJob(models, kind="continue", words=WORDS).start(Worker())(humans)
    return time.perf_counter() - start, usage.completion_tokens - warm_up


def main() -> None:
    given = arguments(__doc__, llm="the language model (default: gpt2)")
    records = read(given.data / "news-500/train.jsonl.gz")
    humans = [record for record in records if record["label"] == "human"][: Models.batch_size]
    header("`--batch-size`", "texts", "seconds", "tokens a second", "speed-up")
    alone = None
    for batch_size, count in ((1, 2), (Models.batch_size, len(humans))):
        seconds, tokens = measure(given.llm or "gpt2", batch_size, humans[:count])
        alone = alone or tokens / seconds
        row(batch_size, count, f"{seconds:.1f}", f"{tokens / seconds:.0f}", f"{tokens / seconds / alone:.1f}")


if __name__ == "__main__":
    main()
