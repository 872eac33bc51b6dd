"""Fill the tables of docs/results.md, each with what one coco-bench command prints.

python bench/results.py [--parts ablations]

Finished runs are not repeated. Several copies of this command share the work; give each one core, with taskset.
"""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from running import Record, arguments, read, shell, write

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
NER = "hf:dslim/bert-base-NER"

# From the folder of the corpora, a part's name and a folder for work in progress, that part's records.
Deriver = Callable[[Path, str, Path], list[Record]]


def news(data: Path, part: str, each_class: int) -> list[Record]:
    records = read(data / "news-500" / f"{part}.jsonl.gz")
    Random(0).shuffle(records)
    by_class = ([record for record in records if record["label"] == label] for label in ("human", "machine"))
    return [record for own in by_class for record in own[:each_class]]


def entities(data: Path, part: str, work: Path) -> list[Record]:
    source = write(work / f"{part}.jsonl", news(data, part, {"train": 150, "valid": 10, "test": 100}[part]))
    shell(f"coco-parse -q --ner {NER} {source} -o {work}/{part}-parsed.jsonl --resume")
    return read(work / f"{part}-parsed.jsonl")


def openings(data: Path, part: str, work: Path) -> list[Record]:
    records = news(data, part, {"train": 10, "valid": 3, "test": 40}[part])
    return [record | {"text": re.match(r"\s*(\S+\s*){1,100}", record["text"])[0].strip()} for record in records]


def own_samples(data: Path, part: str, work: Path) -> list[Record]:
    """DetectGPT's setting: the scoring model goes on from 30 tokens, always with one of its 50 likeliest."""
    from transformers import pipeline, set_seed

    if not (written := work / f"{part}-top-50.jsonl").exists():
        set_seed(0)
        gpt2, records = pipeline("text-generation", "gpt2", device="cpu"), []
        humans = [each for each in openings(data, part, work) if each["label"] == "human"]
        prompts = [gpt2.tokenizer.decode(gpt2.tokenizer(each["text"]).input_ids[:30]) for each in humans]
        sampling = {"do_sample": True, "temperature": 1.0, "top_k": 50, "min_new_tokens": 110, "max_new_tokens": 110}
        gpt2.tokenizer.pad_token = gpt2.tokenizer.eos_token
        gpt2.tokenizer.padding_side = "left"
        for human, [sample] in zip(humans, gpt2(prompts, batch_size=20, **sampling), strict=True):
            pair = {"human": human["text"].split(), "machine": sample["generated_text"].split()}
            length = min(map(len, pair.values()))
            records += [
                {"text": " ".join(pair[side][:length]), "label": side, "group": human["group"]} for side in pair
            ]
        write(written, records)
    return read(written)


def gecscore(data: Path, part: str, work: Path) -> list[Record]:
    return [record for record in read(data / "general" / f"{part}.jsonl.gz") if record["source"] == "gecscore-news"]


@dataclass(frozen=True)
class Table:
    corpus: str | Deriver
    methods: tuple[str, ...]
    options: str
    paper: dict[str, str] = field(default_factory=dict)  # by a row's name


QUICK = ("ngrams", "word-svm", "char-svm", "forest", "svm", "tree", "bayes", "lda")
# `paper` starts the classifier at zero. The others fit it to the text vector first, which leaves a graph no work.
SMALL = (
    "--preset paper --layers 2 --frozen-layers 1 --lora-rank 16 --pooling mean --no-dropout --batch-size 4 --epochs 2 "
    "--learning-rate 1e-3 --head-learning-rate 2e-3 --schedule linear --keys-per-step 2 --bank-size 256 "
    f"--momentum 0.93 --ner {NER}"
)
# Accuracy in CoCo's table 2, and in its table 1 with 500 texts (GROVER, GPT-2).
ABLATIONS = {
    "plain": "0.770",
    "coco-sentence-nodes": "0.773",
    "coco-coherence": "0.778",
    "coco-lstm": "0.779",
    "coco-scl": "0.783",
    "coco": "0.784",
}
LIKELIHOOD = {"gltr": "0.337, 0.776", "detectgpt": "0.591, 0.794"}
# F1 in the attribution paper: P3 (table 7), then P1 at 1:1 and 1:8 (table 4).
CLASSICAL = {
    "word-svm": "0.833",
    "char-svm": "0.831",
    "forest": "0.904",
    "svm": "0.888",
    "tree": "0.844",
    "bayes": "0.689",
    "lda": "0.38",
}
WORDS = {
    "embedding": "0.776; 0.884, 0.612",
    "gru": "0.846; 0.981, 0.669",
    "stacked-cnn": "0.816; 0.963, 0.748",
    "parallel-cnn": "0.845; 0.970, 0.697",
    "cnn-gru --epochs 8": "0.859; 0.966, 0.787",
}
TAGS = {"pos-cnn-lstm --epochs 10": "0.707", "pos-lstm-lstm --epochs 10": "0.627"}
NAMING = "--target generator --seeds 1"

TABLES = {
    "detection": Table("news-500", ("coco", *QUICK), "--seeds 3"),
    "imbalance": Table("news-500", ("coco", "ngrams"), "--human-share 0.1 --seeds 1"),
    "edits": Table(
        "news-500",
        ("coco", "coco --augment 0.5"),
        "--op delete --op repeat --op insert --op replace --test-size 200 --seeds 1",
    ),
    "likelihood": Table(openings, ("fast-detectgpt", "binoculars", "gltr", "detectgpt"), "--seeds 1", LIKELIHOOD),
    "own-samples": Table(own_samples, ("fast-detectgpt", "detectgpt"), "--seeds 1 --train-size 8 --test-size 60"),
    "ablations": Table(entities, (*ABLATIONS, "coco-graph"), f"{SMALL} --seeds 3", ABLATIONS),
    "classical": Table("uchendu", QUICK, NAMING, CLASSICAL),
    "words": Table("uchendu", (*WORDS,), f"{NAMING} --valid-size 300", WORDS),
    "tags": Table("uchendu", (*TAGS,), f"{NAMING} --train-size 1080 --valid-size 180 --test-size 540", TAGS),
    "gecscore": Table(gecscore, QUICK[:4], NAMING),
}


def folder_of(corpus: str | Deriver, data: Path, runs: Path) -> Path:
    if isinstance(corpus, str):
        return data / corpus
    folder = runs / "corpora" / corpus.__name__
    (folder / "work").mkdir(parents=True, exist_ok=True)
    for part in ("train", "valid", "test"):
        write(folder / f"{part}.jsonl", corpus(data, part, folder / "work"))
    return folder


def beside_paper(markdown: str, paper: dict[str, str]) -> str:
    table, caption = markdown.split("\n\n")
    header, rule, *rows = table.splitlines()
    rows = [f"{row} {paper.get(row.split('|')[1].strip(), '')} |" for row in rows]
    return "\n".join([f"{header} paper |", f"{rule} --- |", *rows, "", caption])


def main() -> None:
    given = arguments(__doc__, list(TABLES))
    for name in given.parts:
        table = TABLES[name]
        command = ["coco-bench", folder_of(table.corpus, given.data, given.runs), "-o", given.runs]
        command += [*(f"--method={method}" for method in table.methods), *table.options.split(), "--format=markdown"]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
        shown = beside_paper(printed, table.paper) if table.paper else printed
        before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition("<!-- end -->")
        if not closing:
            raise SystemExit(f"{PAGE} has no place for the table {name}:\n{shown}")
        PAGE.write_text(f"{before}{opening}\n{shown}\n{closing}{after}")


if __name__ == "__main__":
    main()
