"""Exact-span agreement of an entity recogniser with dslim/bert-base-NER on news. Nothing is timed.

python bench/entities.py [--ner en_core_web_sm] [--split valid]
"""

from pathlib import Path

from running import arguments, header, read, row, scored, shell, write

REFERENCE = "hf:dslim/bert-base-NER"
TEXTS = 200


def mentions(source: Path, ner: str) -> set[tuple[int, int, int]]:
    """Each as its text's number, its start and its end."""
    command = f"coco-parse --ner {ner}"
    # BERT takes minutes, so its spans are kept.
    kept = source.with_suffix(".bert.jsonl")
    records = read(scored(command, source, kept)) if ner == REFERENCE else shell(f"{command} {source}")
    return {(n, node["start"], node["end"]) for n, each in enumerate(records) for node in each["graph"]["nodes"]}


def main() -> None:
    given = arguments(__doc__, ner="the recogniser (default: rules)", split="of news-500 (default: test)")
    ner, split = given.ner or "rules", given.split or "test"
    source = write(given.runs / f"entities-{split}.jsonl", read(given.data / f"news-500/{split}.jsonl.gz")[:TEXTS])
    expected, found = mentions(source, REFERENCE), mentions(source, ner)
    agreed = len(found & expected)
    print(f"{TEXTS} texts of news-500/{split}, {len(expected):,} mentions by BERT")
    header("recogniser", "precision", "recall", "F1")
    row(f"`{ner}`", agreed / len(found), agreed / len(expected), 2 * agreed / (len(found) + len(expected)))


if __name__ == "__main__":
    main()
