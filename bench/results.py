"""Run the trials behind docs/results.md, and rewrite its tables.

python bench/results.py [--parts ablations]

A finished trial is a line of bench/results.jsonl and is not run again unless its settings change. Several copies of
this command share the work; give each one core, with taskset.
"""

import fcntl
import hashlib
import json
import multiprocessing
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean, stdev

from running import Record, arguments, table
from trials import ATTACKS, Trial

FIGURES = Path(__file__).with_suffix(".jsonl")
PAGE = Path(__file__).parents[1] / "docs" / "results.md"

SEEDS = (0, 1, 2)
ENCODER = "--layers 2 --frozen-layers 1 --max-tokens 512 --valid-size 40"
OPENAI = "hf:openai-community/roberta-base-openai-detector"
# Accuracy in CoCo's table 2, in its table 1 with 500 texts (GROVER, GPT-2), and in its table 3.
ABLATIONS = {
    "plain": 0.770,
    "coco-sentence-nodes": 0.773,
    "coco-coherence": 0.778,
    "coco-lstm": 0.779,
    "coco-scl": 0.783,
    "coco": 0.784,
}
TABLE_1 = {
    "coco": "0.699, 0.853",
    "plain": "0.662, 0.822",
    "plain, GPT-2": "0.575, 0.538",
    "plain, XLNet": "0.566, 0.655",
    "ce-scl": "0.687, 0.836",
    "dualcl": "0.584, 0.604",
    "gltr": "0.337, 0.776",
    "detectgpt": "0.591, 0.794",
}
TABLE_3 = {"plain": (0.664, 0.574, 0.632, 0.633, 0.555), "coco": (0.699, 0.636, 0.673, 0.629, 0.637)}
# F1 in the attribution paper: P3 (table 7), P1 at 1:1 and 1:8 (table 4), and P2 at 1:1 (table 6).
UCHENDU = {
    "bayes": "0.689",
    "tree": "0.844",
    "svm": "0.888",
    "forest": "0.904",
    "word-svm": "0.833",
    "char-svm": "0.831",
    "lda": "0.38",
    "embedding": "0.776; 0.884, 0.612; 0.490",
    "gru": "0.846; 0.981, 0.669; 0.761",
    "stacked-cnn": "0.816; 0.963, 0.748; 0.759",
    "parallel-cnn": "0.845; 0.970, 0.697; 0.912",
    "cnn-gru": "0.859; 0.966, 0.787; 0.731",
    "pos-cnn-lstm": "0.707",
    "pos-lstm-lstm": "0.627",
    "OpenAI's detector": "P2 0.652",
}
QUICK = ("ngrams", "word-svm", "char-svm", "forest", "svm", "tree", "bayes", "lda")
WORDS = ("embedding", "gru", "stacked-cnn", "parallel-cnn", "cnn-gru")
ONE_PASS = ("gltr", "fast-detectgpt", "binoculars")
TAGS = ("pos-cnn-lstm", "pos-lstm-lstm")


def fine_tuned(method: str, seed: int = 0, texts: int = 500) -> Trial:
    attacked = method in TABLE_3 and (seed, texts) == (0, 500)
    options = f"--method {method} {ENCODER} --epochs {1 if texts == 500 else 4}"
    return Trial("news", options, seed, train=texts // 2, valid=50, test=150, attacked=attacked)


def unbalanced(method: str, percent: int) -> Trial:
    """The 250 machine texts, and as many human ones as make up that share."""
    whole = fine_tuned(method)
    return whole if percent == 50 else replace(whole, humans=round(250 * percent / (100 - percent)), attacked=False)


DETECTION = {
    **{method: fine_tuned(method) for method in (*reversed(ABLATIONS), "ce-scl", "dualcl")},
    "plain, GPT-2": fine_tuned("plain --encoder gpt2"),
    "plain, XLNet": None,
    **{name: Trial("news", f"--method {name}", train=15, valid=10, test=60) for name in ONE_PASS},
    "detectgpt": Trial("news", "--method detectgpt --perturbations 4", train=6, valid=4, test=20),
    "OpenAI's detector": Trial("news", OPENAI, test=60),
    "GROVER's detector": None,
    **{name: Trial("news", f"--method {name}") for name in QUICK},
    **{name: Trial("news", f"--method {name} --epochs 4") for name in (*WORDS, *TAGS)},
}
ATTRIBUTION = {
    "coco": Trial("uchendu", "--method coco --epochs 1 --valid-size 20 --centre", valid=40),
    **{name: Trial("uchendu", f"--method {name}") for name in QUICK},
    **{
        name: Trial("uchendu", f"--method {name} --epochs 1 --epoch-size 12000 --valid-size 20", valid=40)
        for name in WORDS
    },
    **{
        name: Trial("uchendu", f"--method {name} --epochs 2 --valid-size 45", train=80, valid=10, test=30)
        for name in TAGS
    },
    "OpenAI's detector": Trial("uchendu", OPENAI, test=15),
}
GECSCORE = {name: Trial("gecscore", f"--method {name}") for name in ("ngrams", "word-svm", "char-svm", "forest")}
SHARES = (10, 30, 50)
PARTS = {
    "detection": [*DETECTION.values()],
    "ablations": [fine_tuned(name, seed, texts) for seed in SEEDS for texts in (100, 500) for name in ABLATIONS],
    "imbalance": [unbalanced(name, percent) for percent in SHARES for name in TABLE_3],
    "uchendu": [*ATTRIBUTION.values()],
    "gecscore": [*GECSCORE.values()],
}


def finished() -> dict[Trial, Record]:
    lines = map(json.loads, FIGURES.read_text().splitlines())
    return {Trial(**line["trial"]): line["figures"] for line in lines}


def run(trial: Trial, data: Path, runs: Path) -> None:
    place = runs / f"trial-{hashlib.sha256(repr(trial).encode()).hexdigest()[:12]}"
    with place.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if trial not in finished():
            line = json.dumps({"trial": asdict(trial), "figures": trial.run(data, place)})
            with FIGURES.open("a") as file:
                file.write(line + "\n")


def tables(done: dict[Trial, Record]) -> Iterator[tuple[str, str]]:
    def cells(trial: Trial | None, *names: str) -> list[object]:
        if trial not in done:
            return ["not run", *[""] * (len(names) - 1)]
        figures = done[trial]
        shown = figures | {"texts": f"{figures.get('train_texts', 0):,} / {figures['test_texts']:,}"}
        shown["texts_a_second"] = f"{float(format(figures['texts_a_second'], '.2g')):,g}"
        shown["train_seconds"] = f"{figures['train_seconds']:,.0f}" if "train_seconds" in figures else ""
        if trial.corpus == "news" and 0 < trial.valid < 25:  # a threshold from so few texts is luck
            shown["accuracy"] = ""
        return [shown.get(name, "") for name in names]

    def spread(name: str, texts: int) -> str:
        found = [done[trial]["accuracy"] for seed in SEEDS if (trial := fine_tuned(name, seed, texts)) in done]
        if len(found) < len(SEEDS):
            return ", ".join(f"{each:.3f}" for each in found) or "not run"
        return f"{fmean(found):.3f} ± {stdev(found):.3f}"

    names = ("accuracy", "auroc", "texts", "train_seconds", "texts_a_second")
    rows = [[name, *cells(trial, *names), TABLE_1.get(name, "")] for name, trial in DETECTION.items()]
    headings = ["method", "accuracy", "AUROC", "texts: train / test", "training, s", "texts a second", "paper"]
    yield "detection", table(headings, rows)
    rows = [[name, spread(name, 500), spread(name, 100), paper] for name, paper in ABLATIONS.items()]
    yield "ablations", table(["method", "500 training texts", "100 training texts", "paper"], rows)
    rows = [[name, *cells(fine_tuned(name), "unedited", *ATTACKS)] for name in TABLE_3]
    rows += [[f"{name}, paper", *paper] for name, paper in TABLE_3.items()]
    yield "attacks", table(["method", "unedited", *ATTACKS], rows)
    rows = [[name, *(cells(unbalanced(name, percent), "accuracy")[0] for percent in SHARES)] for name in TABLE_3]
    yield "imbalance", table(["method", *(f"{percent}% human" for percent in SHARES)], rows)
    names = ("macro_f1", "machines_f1", "pairs_1", "pairs_8", "accuracy", "texts")
    headings = ["method", "P3", "P3, machines", "P1, 1:1", "P1, 1:8", "P2", "texts: train / test"]
    rows = [[name, *cells(trial, *names), UCHENDU.get(name, "")] for name, trial in ATTRIBUTION.items()]
    yield "uchendu", table([*headings, "paper: P3; P1; P2"], rows)
    yield "gecscore", table(headings, [[name, *cells(trial, *names)] for name, trial in GECSCORE.items()])


def main() -> None:
    given = arguments(__doc__, list(PARTS), only="run only the trials whose settings match this regular expression")
    trials = [trial for part in given.parts for trial in PARTS[part] if trial and re.search(given.only, repr(trial))]
    if trials:
        # Loaded once, here, so that no trial's time includes it.
        import accelerate, peft, sklearn.ensemble, spacy  # noqa: E401, F401, I001

    for trial in trials:
        if trial not in finished():
            # A process of its own, since Accelerate's settings last as long as the process does.
            process = multiprocessing.get_context("fork").Process(target=run, args=(trial, given.data, given.runs))
            process.start()
            process.join()
            if process.exitcode:
                raise SystemExit(f"failed: {trial}")
    page = PAGE.read_text()
    for name, text in tables(finished()):
        page = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)+", lambda match, text=text: f"{match[1]}{text}\n", page)
    PAGE.write_text(page)


if __name__ == "__main__":
    main()
