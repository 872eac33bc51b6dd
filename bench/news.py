"""CoCo with default settings on news-500: three seeds, and once with only 28 human texts.

python bench/news.py $DATA
"""

import resource
import time

from running import arguments, header, read, row, scored, shell, write

PARTS = ("seed-0", "seed-1", "seed-2", "28-humans", "ngrams")


def main() -> None:
    given = arguments(__doc__, PARTS)
    news = given.data / "news-500"
    header("run", "accuracy", "AUROC", "minutes", "peak GB")
    for part in given.parts:
        train, model = news / "train.jsonl.gz", given.runs / f"news-{part}"
        options = f"--seed {part[-1]}" if part.startswith("seed") else "--method ngrams" if part == "ngrams" else ""
        if part == "28-humans":
            records = read(train)
            humans = [record for record in records if record["label"] == "human"][:28]
            train = write(given.runs / "28-humans.jsonl", humans + [r for r in records if r["label"] != "human"])
        parsed, start = scored("coco-parse", train, model.with_suffix(".train.jsonl")), time.monotonic()
        launch = "accelerate launch --no_python coco-train"
        shell(f"{launch} {parsed} --valid {news}/valid.jsonl.gz -o {model} --resume {options} > {model}.log")
        minutes, peak = (time.monotonic() - start) / 60, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        results = scored(f"coco-predict -m {model}", news / "test.jsonl.gz", model.with_suffix(".jsonl"))
        [figures] = shell(f"coco-eval {results}")
        row(part, figures["accuracy"], figures["auroc"], f"{minutes:.1f}", f"{peak:.1f}")


if __name__ == "__main__":
    main()
