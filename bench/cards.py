"""The tables of the bundled models' cards.

python bench/cards.py [--parts fast]
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from running import Record, arguments, header, read, row, scored, shell, write

from coco.evaluation.class_map import ClassMap
from coco.evaluation.metrics import auroc
from coco.text.checks import count_words
from coco.training.data import REWRITTEN, TOUCHED_UP

ATTACKED = 20  # texts of each class, each scored once for every edit
EDITS = ("delete", "insert", "replace", "misspell")
FEWEST = 10  # texts of a group that gets a row

Key = Callable[[Record], object]
family_of = ClassMap.load("families").map


def is_flagged(record: Record) -> bool:
    return record["prediction"]["label"] == "machine"


def share(records: Sequence[Record], holds: Callable[[Record], bool] = is_flagged) -> float | str:
    return float(np.mean([holds(record) for record in records])) if records else ""


def grouped(records: Sequence[Record], key: Key) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        if name := key(record):
            groups[str(name)].append(record)
    return {name: own for name, own in sorted(groups.items()) if len(own) >= FEWEST}


def detection(name: str, records: Sequence[Record], *keys: Key) -> None:
    """A row for all the records, and one for each group."""
    for title, own in {name: records, **{k: v for key in keys for k, v in grouped(records, key).items()}}.items():
        humans, machines = ([each for each in own if each["label"] == side] for side in ("human", "machine"))
        scores = [each["prediction"]["score"] for each in machines + humans]
        area = auroc([True] * len(machines) + [False] * len(humans), scores) if humans and machines else ""
        with_passage = share(humans, lambda record: record["prediction"]["machine_share"] > 0)
        row(title, f"{len(machines)} / {len(humans)}", share(machines), share(humans), with_passage, area)


def length(record: Record) -> str:
    words = count_words(record["text"])
    return "under 100 words" if words < 100 else "100 to 199 words" if words < 200 else "200 words or more"


def characters(name: str, records: Sequence[Record]) -> None:
    """`uncertain` counts as not flagged."""
    truths, flags = [], []
    for record in records:
        truth, flagged = np.full(len(record["text"]), record["label"] == "machine"), np.zeros(len(record["text"]), bool)
        if "boundary_char" in record:
            truth = np.arange(len(truth)) >= record["boundary_char"]
        for start, end in record.get("machine_spans", ()):
            truth[start:end] = True
        for span in record["prediction"]["spans"]:
            flagged[span["start"] : span["end"]] = span["label"] == "machine"
        truths.append(truth)
        flags.append(flagged)
    truth, flagged = np.concatenate(truths), np.concatenate(flags)
    figures = flagged[truth].mean(), 1 - flagged[~truth].mean(), (flagged == truth).mean(), 1 - truth.mean()
    row(name, len(records), *map(float, figures))


def editing(record: Record) -> str:
    if (change := record.get("word_change")) is None:
        return "the originals"
    return "touched up" if change <= TOUCHED_UP else "rewritten" if change >= REWRITTEN else "in between"


def card(model: str, data: Path, runs: Path) -> None:
    def results(source: str | Path, command: str = "coco-predict --spans") -> list[Record]:
        path = data / f"{source}.jsonl.gz" if isinstance(source, str) else source
        name = f"{model}-{command.split()[0]}-{'-'.join(path.parts[-2:]).partition('.')[0]}.jsonl"
        return read(scored(f"{command} -m {model}", path, runs / name))

    def thinned(name: str) -> Path:
        step = 1 if model == "fast" else 2
        return write(runs / f"{name.replace('/', '-')}-{step}.jsonl", read(data / f"{name}.jsonl.gz")[::step])

    print(f"\n# {model}")
    header("", "machine / human texts", "found", "humans flagged", "with a flagged passage", "AUROC")
    everyday = results("everyday")
    detection("**`everyday`**", everyday, length, lambda r: r.get("year") and f"models of {r['year']}")
    if model == "cascade":
        print(f"\nhumans cleared by fast: {share([r for r in everyday if r['label'] == 'human'], is_cleared)}")
        return
    detection("**`unseen`**", results(thinned("unseen")))
    detection(
        "**`recent/test-1000`**", results("recent/test-1000"), lambda r: r.get("attack") and "rewritten or humanised"
    )
    detection("**`general/test-1000`**", results(thinned("general/test-1000")), is_open)
    learners = [record for record in read(data / "humans/test.jsonl.gz") if record["domain"] == "learner"]
    detection("learners of English in `humans/test`", results(write(runs / "learners.jsonl", learners)))

    header("source that was not in training", "label", "texts", "flagged")
    for name, own in grouped(everyday + results(thinned("unseen")), lambda r: f"{r['label']} {r['source']}").items():
        row(*reversed(name.split()), len(own), share(own))
    header("`polished/test`", "texts", "flagged")
    polished = [record for record in read(data / "polished/test.jsonl.gz") if editing(record) != "in between"]
    for name, own in grouped(results(write(runs / "polished.jsonl", polished)), editing).items():
        row(name, len(own), share(own))
    header("", "texts", "machine characters right", "human characters right", "all right", "if nothing is flagged")
    for name, own in {
        "`coauthored/test`": (shared := results("coauthored/test")),
        **grouped(shared, lambda r: r["source"]),
    }.items():
        characters(name, own)
    characters("`mixed`", results(thinned("mixed")))

    named = results("recent/test-1000", "coco-attribute --closed")
    header("family", "texts", "named rightly")
    machines = [record for record in named if record["label"] == "machine"]
    families = grouped(named, lambda record: family_of(record["generator"]))
    for name, own in {"**all**": named, "**machine texts**": machines, **families}.items():
        row(name, len(own), share(own, lambda r: r["attribution"]["generator"] == family_of(r["generator"])))

    plain = read(data / "recent/test-1000.jsonl.gz")
    sample = [each for side in ("human", "machine") for each in [r for r in plain if r["label"] == side][:ATTACKED]]
    source = write(runs / "none.jsonl", sample)
    header("edit", "machine / human texts", "found", "humans flagged", "with a flagged passage", "AUROC")
    for path in (source, *(write(runs / f"{op}.jsonl", shell(f"coco-perturb --op {op} {source}")) for op in EDITS)):
        detection(path.stem, results(path))


def is_cleared(record: Record) -> bool:
    return record["prediction"]["stage"] == "fast"


def is_open(record: Record) -> str:
    return "older and base models" if family_of(record["generator"]) == "open" else ""


if __name__ == "__main__":
    given = arguments(__doc__, ("default", "fast", "cascade"))
    for part in given.parts:
        card(part, given.data, given.runs)
