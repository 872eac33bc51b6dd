"""CoCo with default settings on news-500: three seeds, and once with only 28 human texts.

python bench/news.py $DATA
"""

from running import arguments, header, measured, read, row, scored, shell, write

PARTS = ("seed-0", "seed-1", "seed-2", "28-humans")


def main() -> None:
    given = arguments(__doc__, PARTS)
    news = given.data / "news-500"
    header("run", "accuracy", "AUROC", "minutes", "peak GB")
    for part in given.parts:
        train, model = news / "train.jsonl.gz", given.runs / f"news-{part}"
        options = f"--seed {part[-1]}" if part.startswith("seed") else ""
        if part == "28-humans":
            records = read(train)
            humans = [record for record in records if record["label"] == "human"][:28]
            train = write(given.runs / "28-humans.jsonl", humans + [r for r in records if r["label"] != "human"])
        parsed = scored("coco-parse", train, model.with_suffix(".train.jsonl"))
        launch = "accelerate launch --no_python coco-train"
        spent = measured(f"{launch} {parsed} --valid {news}/valid.jsonl.gz -o {model} --resume {options} > {model}.log")
        results = scored(f"coco-predict -m {model}", news / "test.jsonl.gz", model.with_suffix(".jsonl"))
        [figures] = shell(f"coco-eval {results}")
        row(part, figures["accuracy"], figures["auroc"], f"{spent.seconds / 60:.1f}", f"{spent.megabytes / 1024:.1f}")


if __name__ == "__main__":
    main()
