"""Whether removing the tokens that coco-explain ranks highest moves the score further than removing random ones.

python bench/faithfulness.py [--parts fast]
"""

from random import Random
from statistics import fmean, median

from running import Record, arguments, header, read, row, scored, write
from trials import score

import coco

TEXTS = {"default": 12, "fast": 200}
# Gradients take seconds for each window, so the texts are of one or two.
LONGEST = 1200
SHARE = 0.1
DRAWS = 3


def without(record: Record, tokens: list[Record]) -> str:
    gone = {place for token in tokens for place in range(token["start"], token["end"])}
    return "".join(character for place, character in enumerate(record["text"]) if place not in gone)


def main() -> None:
    given, chance = arguments(__doc__, list(TEXTS)), Random(0)
    texts = [each for each in read(given.data / "general/test-1000.jsonl.gz") if 400 < len(each["text"]) <= LONGEST]
    header("model", "texts", "top tenth", "random tenth", "texts where top is further", "median convergence error")
    for name in given.parts:
        sample = write(given.runs / f"faithful-{name}.jsonl", Random(0).sample(texts, TEXTS[name]))
        explained = read(scored(f"coco-explain -m {name}", sample, sample.with_suffix(".explained.jsonl")))
        model, tops, randoms = coco.load(name), [], []
        for record in explained:
            before, tokens = record["explanation"]["log_odds"], record["explanation"]["tokens"]
            side, count = 1 if before > 0 else -1, round(SHARE * len(tokens))
            top = sorted(tokens, key=lambda token: -side * token["attribution"])[:count]
            edited = [without(record, each) for each in (top, *(chance.sample(tokens, count) for _ in range(DRAWS)))]
            after = [model.scaling.log_odds(each.reading.margin, each.words) for each in score(model, edited)]
            tops.append(side * (before - after[0]))
            randoms.append(fmean(abs(before - each) for each in after[1:]))
        wins = sum(top > random for top, random in zip(tops, randoms, strict=True))
        error = median(abs(record["explanation"]["convergence_error"]) for record in explained)
        row(f"`{name}`", len(explained), f"{fmean(tops):.2f}", f"{fmean(randoms):.2f}", wins, f"{error:.2f}")


if __name__ == "__main__":
    main()
