"""How often the text warnings fire on the test corpora. Nothing is timed.

python bench/checks.py $DATA
"""

import argparse
import gzip
import json
from collections import Counter
from pathlib import Path

from coco.text.checks import text_warnings
from coco.text.normalise import normalise

WARNINGS = ("not-english", "not-prose", "obfuscated")
LEARNERS = ("ellipse", "cefr-asag")


def read(path: Path) -> list[dict]:
    with gzip.open(path) as lines:
        return list(map(json.loads, lines))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds general and humans")
    data = options.parse_args().data
    humans = read(data / "humans/test.jsonl.gz")
    corpora = {
        "`general/test`": read(data / "general/test.jsonl.gz"),
        "`humans/test`": humans,
        "its learners of English": [record for record in humans if record["source"] in LEARNERS],
    }
    print(f"| | texts | {' | '.join(f'`{warning}`' for warning in WARNINGS)} |\n|---|---|---|---|---|")
    for name, records in corpora.items():
        counts = Counter(warning for record in records for warning in text_warnings(normalise(record["text"])))
        print(f"| {name} | {len(records):,} | {' | '.join(str(counts[warning]) for warning in WARNINGS)} |")


if __name__ == "__main__":
    main()
