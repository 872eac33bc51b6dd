"""The three problems of Uchendu et al. on their corpus, and attribution on gecscore-news, for each method.

python bench/attribution.py $DATA [--parts uchendu-forest]
"""

from pathlib import Path
from statistics import fmean

from running import Record, arguments, header, read, row, shell, write

import coco
from coco.evaluation.pairs import sample_pairs
from coco.scoring.verdicts import Rule
from coco.text.normalise import normalise

PARTS = [f"{corpus}-{method}" for corpus in ("uchendu", "gecscore") for method in ("coco", "ngrams", "forest")]
PAIRS = 9000
# CoCo gets one short epoch, with the n-gram model of the same corpus mixed in as far as `valid` approves.
CROPS = {"uchendu": 6000, "gecscore": 3000}


def evaluated(folder: Path, test: list[Record]) -> list[Record]:
    """The figures of P3, P1 at 1:1 and 1:8, and P2. Each text is read once for all four."""
    model = coco.load(folder)
    texts = model.score([normalise(record["text"]) for record in test])
    generators, rule = [record["generator"] for record in test], Rule(model.folder)
    both = list(zip(test, texts, strict=True))
    tasks = [[{"generator": r["generator"], "attribution": model.attribution(text, True, None)} for r, text in both]]
    for ratio in (1, 8):
        pairs = sample_pairs(generators, ratio, 0, PAIRS)
        answers = ((generators[a] == generators[b], model.comparison(texts[a], texts[b])) for a, b in pairs)
        tasks.append([{"same": same, "attribution": answer} for same, answer in answers])
    tasks.append([{"label": r["label"], "prediction": model.prediction(text, rule)} for r, text in both])
    return [shell(f"coco-eval {write(folder.with_suffix(f'.{n}.jsonl'), task)}")[0] for n, task in enumerate(tasks)]


def main() -> None:
    given = arguments(__doc__, PARTS)
    header("corpus and method", "P3 macro-F1", "machine classes", "P1 F1, 1:1", "1:8", "P2 balanced accuracy")
    for part in sorted(given.parts, key=lambda part: part.endswith("coco")):
        corpus, method = part.split("-")
        files = {}
        for split in ("train", "valid", "test"):
            records = read(given.data / ("uchendu" if corpus == "uchendu" else "general") / f"{split}.jsonl.gz")
            own = [record for record in records if corpus == "uchendu" or record["source"] == "gecscore-news"]
            files[split] = write(given.runs / f"{corpus}-{split}.jsonl", own)
        model = given.runs / part
        options = f"--target generator --method {method} --valid {files['valid']}"
        if method == "coco":
            options += f" --epochs 1 --epoch-size {CROPS[corpus]} --valid-size 20 --blend {given.runs}/{corpus}-ngrams"
        shell(f"coco-train {files['train']} {options} -o {model} --resume > {model}.log")
        p3, even, uneven, p2 = evaluated(model, read(files["test"]))
        machines = fmean(figures["f1"] for name, figures in p3["classes"].items() if name != "human")
        row(part, p3["macro_f1"], machines, even["f1"], uneven["f1"], p2["balanced_accuracy"])


if __name__ == "__main__":
    main()
