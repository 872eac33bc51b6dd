"""How often ordinary texts have something set aside, and what looking costs: python bench/aside.py"""

import gzip
import json
import random
import time
from collections import Counter
from pathlib import Path

from running import corpora

import coco
from coco.text.aside import find_skipped, is_mostly_skipped

SAMPLE = {"recent/valid": 1200, "general/valid": 600, "humans/train": 1200}


def main(data: Path) -> None:
    chance = random.Random(0)
    records = []
    for name, count in SAMPLE.items():
        with gzip.open(data / f"{name}.jsonl.gz") as file:
            records += map(json.loads, chance.sample(file.readlines(), count))
    model = coco.load("fast")
    model.predict([records[0]["text"]])
    counts = {"human": Counter[str](), "machine": Counter[str]()}
    looking = scoring = 0.0
    for start in range(0, len(records), 100):  # by turns, so that a busy machine slows both alike
        some = records[start : start + 100]
        began = time.process_time()
        found = [find_skipped(record["text"]) for record in some]
        looked = time.process_time()
        model.predict([record["text"] for record in some])
        looking, scoring = looking + looked - began, scoring + time.process_time() - looked
        for record, skipped in zip(some, found, strict=True):
            mostly = is_mostly_skipped(record["text"], skipped)
            counts[record["label"]].update(["texts", *{part.why for part in skipped}])
            counts[record["label"]].update({"anything": int(bool(skipped)), "mostly": int(mostly)})
    print(json.dumps({**counts, "share_of_fast": looking / scoring}))


if __name__ == "__main__":
    main(corpora())
