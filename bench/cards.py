"""The tables of the bundled models' cards.

python bench/cards.py $DATA [--parts fast]
"""

from collections.abc import Callable
from pathlib import Path

from running import Record, arguments, header, read, row, scored, shell, write

from coco.evaluation.class_map import ClassMap
from coco.scoring.calibration import band_of
from coco.text.checks import count_words

ATTACKED = 40  # texts of each class, each scored once for every attack
DISGUISES = ("lookalike", "zero-width", "whitespace")
MIXED_STEP = 2
BAND_NAMES = ("0 to 49", "50 to 99", "100 to 199", "200 or more")
# `default` scores every so many of the edited texts that are not paraphrased.
EDITED_STEP = 4


def shown(figure: float | None) -> float | str:
    return "" if figure is None else figure


def detection(title: str, results: Path, *fields: str | None) -> None:
    header(title, "texts", "AUROC", "found at 1%", "found", "humans flagged")
    for by in fields:
        for each in shell(f"coco-eval {results} {f'--by {by}' if by else ''}"):
            figures = [each[name] for name in ("auroc", "tpr_at_1pct_fpr", "recall")]
            flagged = None if each.get("borrowed_humans") else each["fpr"]
            if each.get("value") != "human":
                row(f"{by}: {each['value']}" if by else "**all**", each["n"], *map(shown, [*figures, flagged]))


def shares_flagged(title: str, records: list[Record], key: Callable[[Record], str]) -> None:
    groups: dict[str, list[bool]] = {}
    for record in records:
        for name in ("**all**", key(record)):
            groups.setdefault(name, []).append(record["prediction"]["label"] == "machine")
    header(title, "texts", "flagged")
    for name, flags in sorted(groups.items()):
        row(name, len(flags), sum(flags) / len(flags))


def right_side(record: Record) -> float:
    """The share of characters that lie in a span with the true label; `uncertain` counts as not flagged."""
    boundary, right = record["boundary_char"], 0
    for span in record["prediction"]["spans"]:
        before = max(0, min(span["end"], boundary) - span["start"])
        right += span["end"] - span["start"] - before if span["label"] == "machine" else before
    return right / len(record["text"])


def card(name: str, data: Path, runs: Path) -> None:
    def predicted(source: Path, options: str = "") -> Path:
        label = "-".join(source.parts[-2:]).partition(".")[0]
        return scored(f"coco-predict -m {name} {options}", source, runs / f"{name}-{label}.scored.jsonl")

    print(f"\n# {name}")
    test, family_of = data / "general/test-1000.jsonl.gz", ClassMap.load("families").map
    general, unseen = read(predicted(test)), predicted(data / "unseen.jsonl.gz")
    for record in general:
        record["family"] = family_of(record["generator"])
        record["words"] = BAND_NAMES[band_of(count_words(record["text"]))]
    described = write(runs / f"{name}-described.jsonl", general)
    detection("`general/test-1000`", described, None, "domain", "family", "words")
    detection("`unseen`", unseen, None, "domain", "generator")
    shares_flagged("`humans/test`", read(predicted(data / "humans/test.jsonl.gz")), lambda record: record["domain"])

    records = read(data / "edited/test.jsonl.gz")
    step = EDITED_STEP if name == "default" else 1
    edited = [record for n, record in enumerate(records) if record["attack"] == "paraphrase" or n % step == 0]
    shares_flagged(
        "`edited/test`", read(predicted(write(runs / f"edited-{step}.jsonl", edited))), lambda r: r["attack"]
    )

    named = scored(f"coco-attribute -m {name} --closed", test, runs / f"{name}-named.jsonl")
    [figures] = shell(f"coco-eval --class-map families {named}")
    answers = list(figures["confusion"]["human"])
    header(f"macro-F1 {figures['macro_f1']:.3f}", *answers, "F1")
    for truth, counts in figures["confusion"].items():
        row(truth, *counts.values(), figures["classes"][truth]["f1"])

    plain = read(test)
    sample = [each for side in ("human", "machine") for each in [r for r in plain if r["label"] == side][:ATTACKED]]
    source = write(runs / "sample.jsonl", sample)
    attacked = predicted(scored("coco-perturb --op all", source, runs / "attacked.jsonl"))
    detection("edit", attacked, "attack")
    labels: dict[str, list[str]] = {}
    for record in read(attacked):
        labels.setdefault(record["attack"], []).append(record["prediction"]["label"])
    header("disguise", "verdicts unchanged")
    for attack in DISGUISES:
        row(attack, sum(a == b for a, b in zip(labels["none"], labels[attack], strict=True)) / len(sample))

    mixed = read(predicted(write(runs / "mixed.jsonl", read(data / "mixed.jsonl.gz")[::MIXED_STEP]), "--spans"))
    share = sum(right_side(each) * len(each["text"]) for each in mixed) / sum(len(each["text"]) for each in mixed)
    print(f"\n`mixed`, {len(mixed)} texts, characters on the right side: {share:.3f}")


if __name__ == "__main__":
    given = arguments(__doc__, ("default", "fast"))
    for part in given.parts:
        card(part, given.data, given.runs)
