"""How often the text warnings fire on the test corpora. Nothing is timed.

python bench/checks.py
"""

from collections import Counter

from running import arguments, header, read, row

from coco.text.checks import text_warnings
from coco.text.normalise import normalise

WARNINGS = ("not-english", "not-prose", "obfuscated")
LEARNERS = ("ellipse", "cefr-asag")


def main() -> None:
    data = arguments(__doc__).data
    humans = read(data / "humans/test.jsonl.gz")
    corpora = {
        "`general/test`": read(data / "general/test.jsonl.gz"),
        "`humans/test`": humans,
        "its learners of English": [record for record in humans if record["source"] in LEARNERS],
    }
    header("", "texts", *(f"`{warning}`" for warning in WARNINGS))
    for name, records in corpora.items():
        counts = Counter(warning for record in records for warning in text_warnings(normalise(record["text"])))
        row(name, f"{len(records):,}", *(counts[warning] for warning in WARNINGS))


if __name__ == "__main__":
    main()
