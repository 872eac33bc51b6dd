"""The speed and peak memory of coco-stats on parsed news, in one process. Times include starting up.

python bench/stats.py
"""

from running import arguments, header, measured, row, scored

MODES = {"records": "", "`--summary --by label`": "--summary --by label"}
REPEATS = (1, 6)


def main() -> None:
    given = arguments(__doc__)
    parsed = scored("coco-parse", given.data / "news-500", given.runs / "news-parsed.jsonl")
    header("output", "texts", "texts a second", "peak memory, MB")
    for name, options in MODES.items():
        for repeats in REPEATS:
            texts = parsed.read_bytes().count(b"\n") * repeats
            spent = measured(f"coco-stats {options} {f'{parsed} ' * repeats} > /dev/null")
            row(name, f"{texts:,}", f"{texts / spent.seconds:.0f}", f"{spent.megabytes:.0f}")


if __name__ == "__main__":
    main()
