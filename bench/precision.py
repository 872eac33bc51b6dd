"""What int8 does to a model's verdicts on a CPU, against fp32.

python bench/precision.py [--model default] [--corpus everyday] [--texts 200] [--words 100]

The limits are a fall of 0.002 in AUROC and 1% of labels changed. --texts and --words make the check quicker.
"""

import random

import numpy as np
from running import arguments, header, read, row
from sklearn.metrics import roc_auc_score

import coco


def main() -> None:
    given = arguments(
        __doc__,
        model="default: default",
        corpus="a file in the data folder, without .jsonl.gz; default: everyday",
        texts="use a sample of this size",
        words="use only texts of at most this length",
    )
    records = read(given.data / f"{given.corpus or 'everyday'}.jsonl.gz")
    records = [each for each in records if not given.words or len(each["text"].split()) <= int(given.words)]
    records = random.Random(0).sample(records, min(len(records), int(given.texts or len(records))))
    truth = [each["label"] == "machine" for each in records]
    header("precision", "texts", "AUROC", "flagged", "labels changed", "log odds moved: mean, deviation, most")
    for precision in ("fp32", "int8"):
        model = coco.load(given.model or "default", device="cpu", precision=precision)
        found = model.predict(each["text"] for each in records)
        labels, scores = (np.array([each[name] for each in found]) for name in ("label", "score"))
        odds = np.log((scores + 1e-15) / (1 - scores + 1e-15))
        if precision == "fp32":
            exact_labels, exact_odds = labels, odds
        moves = odds - exact_odds
        row(
            precision,
            len(records),
            f"{roc_auc_score(truth, scores):.4f}",
            (labels == "machine").sum(),
            (labels != exact_labels).sum(),
            f"{moves.mean():+.3f}, {moves.std():.3f}, {np.abs(moves).max():.3f}",
        )


if __name__ == "__main__":
    main()
