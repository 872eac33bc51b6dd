"""What coco-split does: choose texts, divide them into parts, check the result and write it."""

import logging
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from coco.errors import UsageError
from coco.evaluation.class_map import ClassMap
from coco.evaluation.corpus import SpooledCorpus, Text
from coco.evaluation.pairs import sample_pairs
from coco.evaluation.sampling import LENGTH_TOLERANCE, match_lengths, sample_training
from coco.evaluation.shortcuts import REMEDIES, find_shortcuts
from coco.evaluation.splits import related_sets, split_indices
from coco.stream.codec import encode
from coco.stream.faults import Tally
from coco.stream.fields import Record
from coco.stream.guards import check_apart
from coco.stream.inputs import PARTIAL_SUFFIX
from coco.stream.notes import hidden_beside
from coco.stream.outputs import open_locked, releasing
from coco.stream.source import Source

PARTS = ("train", "valid", "test")
ERRORS = "errors"
# How far a part's share of the texts may be from what was asked before the user hears of it.
_SHARE_SLACK = 0.05

Parts = dict[str, list[Text]]
Pairs = dict[str, list[tuple[Text, Text]]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SplitSettings:
    shares: tuple[float, float, float] = (7, 1, 2)
    seed: int = 0
    stratify: tuple[str, ...] = ()
    class_map: ClassMap | None = None
    min_words: int | None = None
    max_words: int | None = None
    match_lengths: bool = False
    sample: int | None = None
    human_share: float | None = None
    pairs: bool = False
    different_per_same: int = 1
    pair_count: int | None = None


def split_corpus(
    source: Source, folder: Path, settings: SplitSettings, tally: Tally, overwrite: bool = False
) -> Record:
    """Write the parts into `folder`, and return the report. Bad records go to errors.jsonl there."""
    files = {name: folder / f"{name}.jsonl" for name in (*PARTS, ERRORS)}
    if not overwrite and (present := [file for file in files.values() if file.exists()]):
        raise UsageError(f"{present[0]} exists. Choose another -o, or give --overwrite.")
    check_apart(source, files.values())
    with tempfile.TemporaryFile() as spool:
        needs_label = settings.match_lengths or settings.human_share is not None
        corpus = SpooledCorpus(source.fields, spool, settings.stratify, settings.class_map, needs_label, settings.pairs)
        corpus.read(source, tally)
        left_out: Counter[str] = Counter()
        parts = _divide(corpus.texts, settings, left_out)
        pairs = _pair(parts, settings) if settings.pairs else {}
        contents: dict[str, Iterable[Record]] = {
            name: _pair_records(corpus, pairs[name]) if pairs else _records(corpus, texts, name)
            for name, texts in parts.items()
        }
        if corpus.bad:
            contents[ERRORS] = map(corpus.record, corpus.bad)
        _write(folder, files, contents)
    if corpus.bad:
        log.warning("the bad records are in %s.", files[ERRORS])
    return {
        "read": tally.read,
        "errors": len(corpus.bad),
        "left_out": dict(+left_out),
        "parts": {name: _counts(texts, pairs.get(name)) for name, texts in parts.items()},
        **_inspect(parts),
    }


def _divide(texts: Sequence[Text], settings: SplitSettings, left_out: Counter[str]) -> Parts:
    if not texts:
        raise UsageError("there is no usable text to split.")
    for place, name in enumerate(reversed(settings.stratify), 1):
        if all(text.stratum[-place] is None for text in texts):
            raise UsageError(f"no record has a value for --stratify {name}. Check the field's name; dots go deeper.")
    # Ties are found before any text is left out, since it may be what links two groups.
    sets = related_sets([text.group for text in texts], [text.fingerprint for text in texts])
    set_of = {texts[index].offset: number for number, members in enumerate(sets) for index in members}
    texts = _choose(texts, settings, left_out)
    groups = [set_of[text.offset] for text in texts]
    indices = split_indices(
        groups, [text.fingerprint for text in texts], [text.stratum for text in texts], settings.shares, settings.seed
    )
    parts = {
        name: [texts[i] for i in part]
        for name, part, share in zip(PARTS, indices, settings.shares, strict=True)
        if share
    }
    _check_sizes(parts, settings.shares, Counter(groups))
    if settings.sample is not None or settings.human_share is not None:
        train = parts["train"]
        labels, strata = [text.label for text in train], [text.stratum for text in train]
        chosen = sample_training(labels, strata, settings.sample, settings.human_share, random.Random(settings.seed))
        parts["train"] = [train[i] for i in chosen]
        left_out["not_sampled"] = len(train) - len(chosen)
    return parts


def _choose(texts: Sequence[Text], settings: SplitSettings, left_out: Counter[str]) -> list[Text]:
    lengths = [text.words for text in texts]
    shortest, longest = settings.min_words or 0, settings.max_words or max(lengths)
    chosen = [text for text in texts if shortest <= text.words <= longest]
    if not chosen:
        raise UsageError(
            f"no text is within --min-words and --max-words; they have {min(lengths):,} to {max(lengths):,} words."
        )
    left_out["too_short"] = sum(length < shortest for length in lengths)
    left_out["too_long"] = sum(length > longest for length in lengths)
    if not settings.match_lengths:
        return chosen
    human = [text.label == "human" for text in chosen]
    kept = match_lengths([text.words for text in chosen], human, random.Random(settings.seed))
    if not kept:
        raise UsageError(
            f"--match-lengths found no human and machine text within {LENGTH_TOLERANCE:.0%} of each other's length, "
            f"among {sum(human):,} human and {len(human) - sum(human):,} machine texts."
        )
    left_out["unmatched_length"] = len(chosen) - len(kept)
    return [chosen[i] for i in kept]


def _check_sizes(parts: Parts, shares: Sequence[float], group_sizes: Counter[int]) -> None:
    total = group_sizes.total()
    cause = (
        f"the {total:,} texts form {len(group_sizes):,} groups (by the group field and by duplicates), "
        f"the largest of {max(group_sizes.values()):,}"
    )
    if empty := [name for name, texts in parts.items() if not texts]:
        raise UsageError(
            f"{' and '.join(empty)} would be empty: {cause}. Add texts, check --group-field, or change --shares."
        )
    wanted = {name: share / sum(shares) for name, share in zip(PARTS, shares, strict=True)}
    if any(abs(len(texts) - wanted[name] * total) > _SHARE_SLACK * total + 1 for name, texts in parts.items()):
        log.warning("the parts' sizes are far from --shares: %s.", cause)


def _pair(parts: Parts, settings: SplitSettings) -> Pairs:
    """Within each part, so that no text of the test pairs was seen in training."""
    pairs = {}
    step = 1 + settings.different_per_same
    for name, texts in parts.items():
        # A text and its own copy would be a pair that anything gets right.
        distinct = list({text.fingerprint: text for text in texts}.values())
        count = settings.pair_count or max(len(distinct), step)
        drawn = sample_pairs([text.generator for text in distinct], settings.different_per_same, settings.seed, count)
        if not drawn:
            raise UsageError(
                f"{name} has too few texts for pairs at 1:{settings.different_per_same}: {len(distinct):,} texts of "
                f"{len({text.generator for text in distinct})} generators. It needs two generators, one with two "
                "texts. Add texts, or change --shares."
            )
        if len(drawn) <= count - step:
            log.warning("%s has only %s pairs at this ratio, not %s.", name, f"{len(drawn):,}", f"{count:,}")
        pairs[name] = [(distinct[a], distinct[b]) for a, b in drawn]
    return pairs


def _records(corpus: SpooledCorpus, texts: Sequence[Text], part: str) -> Iterator[Record]:
    renamed = 0
    for text in texts:
        record = corpus.record(text.offset)
        # coco-train refuses a file whose `split` mixes train with test, as an earlier division's would here.
        if record.get("split", part) != part:
            record["split"] = part
            renamed += 1
        yield record
    if renamed:
        log.warning("%s records of %s had another value in their split field; it now says %s.", renamed, part, part)


def _pair_records(corpus: SpooledCorpus, pairs: Sequence[tuple[Text, Text]]) -> Iterator[Record]:
    for a, b in pairs:
        first, second = corpus.record(a.offset), corpus.record(b.offset)
        ids = {"id_a": corpus.fields.get(first, "id"), "id_b": corpus.fields.get(second, "id")}
        yield {
            "text_a": corpus.fields.text(first),
            "text_b": corpus.fields.text(second),
            "same": a.generator == b.generator,
            "generator_a": a.generator,
            "generator_b": b.generator,
            **{name: value for name, value in ids.items() if value is not None},
        }


def _write(folder: Path, files: dict[str, Path], contents: dict[str, Iterable[Record]]) -> None:
    """Parts of two different splits would leak into each other, so the old ones go before any new one appears."""
    folder.mkdir(parents=True, exist_ok=True)
    # The drafts have fixed names, so the next run takes over those of a run that was killed.
    drafts = {name: hidden_beside(file, PARTIAL_SUFFIX) for name, file in files.items()}
    lock = folder / f".split{PARTIAL_SUFFIX}"
    descriptor = open_locked(lock)
    try:
        for name, records in contents.items():
            with drafts[name].open("wb") as file:
                file.writelines(encode(record) + b"\n" for record in records)
        for old in files.values():
            old.unlink(missing_ok=True)
        for name in contents:
            drafts[name].replace(files[name])
    finally:
        with releasing(descriptor):
            for leftover in (*drafts.values(), lock):
                leftover.unlink(missing_ok=True)


def _counts(texts: Sequence[Text], pairs: Sequence[tuple[Text, Text]] | None) -> Record:
    labels = Counter(text.label for text in texts)
    counts = {
        "texts": len(texts),
        "groups": len({text.group for text in texts}),
        "human": labels["human"],
        "machine": labels["machine"],
    }
    if pairs is not None:
        counts |= {"pairs": len(pairs), "same": sum(a.generator == b.generator for a, b in pairs)}
    generators = Counter(text.generator for text in texts if text.generator is not None)
    return {**counts, "generators": dict(sorted(generators.items()))}


def _inspect(parts: Parts) -> Record:
    """Warn of whatever would make a model's figures on these parts misleading."""
    texts = [text for part in parts.values() for text in part]
    if unlabelled := sum(text.label is None and text.generator is None for text in texts):
        log.warning("%s texts have no label and no generator. Check --label-field.", f"{unlabelled:,}")
    labels = {text.label for text in texts if text.label}
    for name, part in parts.items():
        for label in labels - {text.label for text in part}:
            log.warning("%s has no %s text. Add such texts, or change --shares.", name, label)
    distinct = len({text.fingerprint for text in texts})
    if contradictory := len({(text.fingerprint, text.label) for text in texts}) - distinct:
        log.warning("%s texts appear under more than one label.", f"{contradictory:,}")
    shortcuts = find_shortcuts(
        *([text.marks for text in texts if text.label == label] for label in ("machine", "human"))
    )
    for shortcut in shortcuts:
        if shortcut.separates:
            log.warning(
                "shortcut: %s alone separates the classes (AUROC %.2f; higher in %s texts). %s",
                shortcut.name.replace("_", " "),
                shortcut.auroc,
                "machine" if shortcut.auroc > 0.5 else "human",
                REMEDIES[shortcut.name],
            )
    return {"duplicates": len(texts) - distinct, "shortcuts": {found.name: found.auroc for found in shortcuts}}
