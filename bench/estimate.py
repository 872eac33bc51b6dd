"""How close coco-estimate comes, and how often its interval holds the truth, on mixtures of 1,000 scored texts.

python bench/estimate.py row SCORED [OPTION...]   the docs' row for labelled, scored records, with these options
python bench/estimate.py sources                  the trial that the estimator's constants come from
python bench/estimate.py writers [MODEL]          the p-value of pooled posts
"""

import random
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import NormalDist, fmean, pvariance, stdev

from running import Record, corpora, header, read, row, scored, shell, write

from coco.evaluation.mixture import KnownScores, log_odds
from coco.evaluation.shares import GroupCounts, Reference, Verdict
from coco.store.folder import ModelFolder
from coco.stream.fields import Fields
from coco.text.checks import count_words
from coco.text.sentences import split_sentences

SHARES = (0, 0.05, 0.1, 0.3, 0.6)
LABELS = ("human", "machine")
TEXTS, MIXTURES, FOLDS = 1000, 20, 3
RUNS = Path("runs")


def mixture(records: Sequence[Record], share: float, chance: random.Random) -> list[Record]:
    """Drawn with replacement, since a corpus may have fewer texts than a mixture."""
    human, machine = ([record for record in records if record["label"] == label] for label in LABELS)
    return chance.choices(human, k=TEXTS - round(share * TEXTS)) + chance.choices(machine, k=round(share * TEXTS))


def summary(trials: Sequence[tuple[float, Record]]) -> list[str]:
    return [
        f"{100 * fmean(abs(found['share'] - share) for share, found in trials):.1f}",
        f"{fmean(found['low'] <= share <= found['high'] for share, found in trials):.0%}",
        f"{100 * fmean(found['high'] - found['low'] for _, found in trials):.0f}",
    ]


def docs_row(path: str, *options: str) -> None:
    chance = random.Random(0)
    records = [record for record in read(path) if "prediction" in record]
    mixtures = [(share, mixture(records, share, chance)) for share in SHARES for _ in range(MIXTURES)]
    parts = ("label", "score", "p_value", "warnings", "model")
    lean = (
        {"mixture": number, "prediction": {part: record["prediction"][part] for part in parts}}
        for number, (_, own) in enumerate(mixtures)
        for record in own
    )
    with tempfile.TemporaryDirectory() as folder:
        found = shell(f"coco-estimate --by mixture {shlex.join(options)} {write(Path(folder, 'in.jsonl'), lean)}")
    trials = [(share, report) for (share, _), report in zip(mixtures, found, strict=True)]
    cells = []
    for share in SHARES:
        own = [report for truth, report in trials if truth == share]
        cells.append(f"{fmean(each['share'] for each in own):.0%} ({fmean(e['flagged'] for e in own) / TEXTS:.0%})")
    header("Model", *(f"{share:.0%}" for share in SHARES), "Mean error, points", "Covered", "Width, points")
    row(f"`{records[0]['prediction']['model'].rpartition('-')[0]}`", *cells, *summary(trials))
    print(f"\nfits-neither: {fmean('fits-neither' in report['warnings'] for report in found):.0%}")


def by_source(records: Iterable[Record]) -> dict[tuple[str, str], list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["label"], record["source"]].append(record)
    return dict(sorted(groups.items()))


def sample(data: Path, names: Sequence[str], human: int, machine: int) -> list[Record]:
    """At most so many texts of each source."""
    chance, most = random.Random(0), {"human": human, "machine": machine}
    groups = by_source(record for name in names for record in read(data / f"{name}.jsonl.gz"))
    return [
        record
        for (label, _), own in groups.items()
        if label in most
        for record in chance.sample(own, min(len(own), most[label]))
    ]


def folds(data: Path) -> Iterator[list[list[Record]]]:
    """For each third of the sources, a small model without them: its scores of its validation texts, and of theirs."""
    train = sample(data, ["recent/train", "general/train", "humans/train"], 70, 130)
    valid = sample(data, ["recent/valid", "general/valid", "humans/test"], 25, 45)
    names = sorted({record["source"] for record in train})
    random.Random(0).shuffle(names)
    for fold in range(FOLDS):
        out, model = set(names[fold::FOLDS]), RUNS / f"estimate-{fold}"
        fitted, familiar, strangers = (
            write(Path(f"{model}-{name}.jsonl"), [each for each in records if (each["source"] in out) == is_out])
            for name, records, is_out in [("train", train, 0), ("valid", valid, 0), ("strangers", train + valid, 1)]
        )
        shell(f"coco-train -q --method ngrams {fitted} --valid {familiar} -o {model} --resume")
        results = (
            scored(f"coco-predict -m {model}", path, path.with_suffix(".scored")) for path in (familiar, strangers)
        )
        yield [read(path) for path in results]


def sources() -> None:
    chance, trials, places = random.Random(0), defaultdict(list), defaultdict(list)
    for familiar, strangers in folds(corpora()):
        known = [
            KnownScores(
                *key, [each["prediction"]["score"] for each in own], [count_words(each["text"]) for each in own]
            )
            for key, own in by_source(familiar).items()
        ]
        reference = Reference.of_model([group._asdict() for group in known], None, "")
        centre = {label: mean_odds(each for each in familiar if each["label"] == label) for label in LABELS}
        groups = by_source(strangers)
        for (label, _), own in groups.items():
            places[label].append((mean_odds(own) - centre[label]) / (centre["machine"] - centre["human"]))
        for counts in [(1, 1), (3, 2), (6, 4)] * MIXTURES:
            chosen = [
                record
                for label, count in zip(LABELS, counts, strict=True)
                for key in chance.sample([key for key in groups if key[0] == label], count)
                for record in groups[key]
            ]
            for share in SHARES:
                trials[counts].append(
                    (share, counted(mixture(chosen, share, chance), reference).report(reference.mixture))
                )
    header("Class", "Sources", "Drift, gaps", "Spread, gaps")
    for label, own in places.items():
        row(label, len(own), f"{fmean(own):.2f}", f"{stdev(own):.2f}")
    header("Human and machine sources in the dump", "Mean error, points", "Covered", "Width, points", "fits-neither")
    for (human, machine), own in trials.items():
        row(
            f"{human} and {machine}",
            *summary(own),
            f"{fmean('fits-neither' in each['warnings'] for _, each in own):.0%}",
        )


def mean_odds(records: Iterable[Record]) -> float:
    return fmean(log_odds(record["prediction"]["score"]) for record in records)


def counted(records: Iterable[Record], reference: Reference) -> GroupCounts:
    counts = GroupCounts()
    for record in records:
        if "verdict" not in record:
            record["verdict"] = Verdict.of(Fields(), record, "prediction")
        counts.read += 1
        counts.add(record["verdict"], reference)
    return counts


def writers(model: str = "fast") -> None:
    """Each long text stands for a writer, and its sentences for posts: as alike as one writer's posts can be."""
    posts, texts = [], read(corpora() / "recent/test-1000.jsonl.gz")
    for number, record in enumerate(texts):
        text = " ".join(record["text"].split())
        own = [part for start, end in split_sentences(text) if 8 <= count_words(part := text[start:end]) < 25]
        posts += [{"writer": number, "label": record["label"], "text": post} for post in own[:10] if len(own) >= 10]
    path = write(RUNS / "estimate-posts.jsonl", posts)
    groups = defaultdict(list)
    for post in shell(f"coco-predict -m {model} {path}"):
        groups[post["label"], post["writer"]].append(post)
    folder = ModelFolder.open(model)
    reference = Reference.of_model(folder.reference, folder.calibration, "")
    header("Writers of ten posts", "How many", "p under 0.05", "p under 0.01", "Mean normal score", "Correlation")
    for label in LABELS:
        own = [posts for (truth, _), posts in groups.items() if truth == label]
        p_values = [counted(posts, reference).p_value() or 1 for posts in own]
        alone = [
            [-NormalDist().inv_cdf(counted([post], reference).p_value() or 0.5) for post in posts] for posts in own
        ]
        every = [score for scores in alone for score in scores]
        correlation = 1 - fmean(stdev(scores) ** 2 for scores in alone) / pvariance(every)
        rates = (f"{fmean(p_value < level for p_value in p_values):.1%}" for level in (0.05, 0.01))
        row(label, len(own), *rates, f"{fmean(every):.2f}", f"{correlation:.2f}")


if __name__ == "__main__":
    part = {"row": docs_row, "sources": sources, "writers": writers}.get(sys.argv[1] if len(sys.argv) > 1 else "")
    if part is None:
        sys.exit(__doc__)
    RUNS.mkdir(exist_ok=True)
    part(*sys.argv[2:])
