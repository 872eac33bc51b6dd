"""Texts a second of the bundled models against OpenAI's RoBERTa detector, loading apart, and their peak memory.

python bench/speed.py $DATA

The baseline is the transformers pipeline in fp32, cut at 512 tokens. Each has all the cores that it can use.
"""

import time
from collections.abc import Callable, Sequence

from running import arguments, header, measured, read, row

import coco

BASELINE = "openai-community/roberta-base-openai-detector"
# Of the 1,000 texts, each model gets every so many: the slow ones need only a sample.
STEPS = {"baseline": 16, "default": 4, "fast": 1}
WARM_UP = 8


def rate(score: Callable[[Sequence[str]], object], texts: Sequence[str], step: int) -> float:
    """Scaled by length, so that samples of different sizes can be compared."""
    score(texts[1 : 1 + WARM_UP])
    sample, start = texts[::step], time.perf_counter()
    score(sample)
    return len(texts) * sum(map(len, sample)) / sum(map(len, texts)) / (time.perf_counter() - start)


def main() -> None:
    given = arguments(__doc__, ("default", "fast"))
    source = given.data / "general" / "test-1000.jsonl.gz"
    # Before torch is loaded here: a child's peak counts the memory of the process that started it.
    peaks = {name: measured(f"coco-predict -m {name} {source} > /dev/null").megabytes for name in given.parts}

    from transformers import pipeline

    texts = [record["text"] for record in read(source)]
    detector = pipeline("text-classification", BASELINE, dtype="float32", device="cpu")
    baseline = rate(lambda some: detector(list(some), truncation=True, max_length=512), texts, STEPS["baseline"])
    header("model", "texts a second", "against the baseline", "peak memory")
    row("baseline", f"{baseline:.1f}", "", "")
    for name in given.parts:
        own = rate(coco.load(name, device="cpu").predict, texts, STEPS[name])
        row(f"`{name}`", f"{own:,.1f}", f"{own / baseline:,.1f} times", f"{peaks[name]:,.0f} MB")


if __name__ == "__main__":
    main()
