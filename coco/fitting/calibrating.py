"""Fitting a model's thresholds to a sample of human texts."""

import logging
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

from tqdm import tqdm

from coco.errors import UsageError
from coco.evaluation.splits import fingerprint
from coco.fitting.seen import seen_by, unseen
from coco.reading.protocol import Placement
from coco.scoring.calibration import BANDS, DEFAULT_FPR, Calibration, band_of, lowest_rate, texts_needed
from coco.scoring.passages import peak_of
from coco.scoring.scorer import OUT_OF_SCOPE, TEXTS_AT_ONCE, Scored, Scorer, warnings_of
from coco.scoring.verdicts import Judge
from coco.store.folder import Destination, ModelFolder
from coco.text.checks import MOSTLY_SET_ASIDE, count_words
from coco.text.normalise import Normalised, normalise
from coco.text.sentences import split_sentences

# A band with fewer texts of its own is filled up to this with crops of longer ones.
FULL_BAND = 1200
FEWEST_TEXTS = 20

log = logging.getLogger(__name__)


def crop(text: Normalised, band: int, chance: random.Random) -> Normalised:
    """Part of a longer text with a length in `band`: whole sentences where they allow it."""
    wanted = chance.randrange(BANDS[band], BANDS[band + 1])
    sentences = [text.text[start:end].split() for start, end in split_sentences(text.text)]
    left, last_start = 0, len(sentences)
    while last_start and left < wanted:
        last_start -= 1
        left += len(sentences[last_start])
    words: list[str] = []
    for sentence in sentences[chance.randint(0, last_start) :]:
        if len(words) >= BANDS[band] and len(words) + len(sentence) / 2 > wanted:
            break
        words += sentence
    part = " ".join(words[: BANDS[band + 1] - 1])
    return Normalised(part, part)


def thinned(texts: Sequence[Normalised], most: int) -> list[Normalised]:
    """At most `most` texts of each band of length, drawn at random, or all of them if that is 0."""
    taken, kept = Counter[int](), []
    for index in random.Random(0).sample(range(len(texts)), len(texts)):
        taken[band := band_of(count_words(texts[index].text))] += 1
        if not most or taken[band] <= most:
            kept.append(index)
    return [texts[index] for index in sorted(kept)]


def fill_bands(texts: Sequence[Normalised], full: int) -> list[tuple[int, Normalised]]:
    """The texts, and crops of them for the bands that have fewer than `full`, each with its text's index.

    A text appears once in a band, so that a band's scores are independent.
    """
    chance, bands = random.Random(0), [band_of(count_words(text.text)) for text in texts]
    filled = list(enumerate(texts))
    for band in range(len(BANDS) - 1):
        longer = [index for index, own in enumerate(bands) if own > band]
        chosen = chance.sample(longer, min(len(longer), max(0, full - bands.count(band))))
        crops = ((index, crop(texts[index], band, chance)) for index in chosen)
        filled += [(index, part) for index, part in crops if band_of(count_words(part.text)) == band]
    return filled


def score_all(
    model: Scorer, texts: Sequence[Normalised], what: str, progress: bool, graphs: Sequence[Any] = ()
) -> Iterator[Scored | None]:
    """`graphs` are the stored ones of the first texts."""
    graphs = [*graphs, *[None] * (len(texts) - len(graphs))]
    with tqdm(total=len(texts), desc=what, unit=" texts", disable=not progress, leave=False) as bar:
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = slice(start, start + TEXTS_AT_ONCE)
            for scored in model.score(texts[part], graphs[part]):
                bar.update()
                yield scored if isinstance(scored, Scored) else None


class Sample:
    """The human texts that can be calibrated on. Making one refuses a rate that they cannot support."""

    def __init__(self, texts: Sequence[Normalised], uncertain_when: Sequence[str], fpr: float | None) -> None:
        distinct = list({fingerprint(text.text): text for text in texts}.values())
        warnings = [warnings_of(text, count_words(text.text)) for text in distinct]
        # What is rare in the sample is outside what it can vouch for. A sample of German may calibrate German.
        rare = [name for name in OUT_OF_SCOPE if 2 * sum(name in own for own in warnings) <= len(distinct)]
        self.uncertain_when = [name for name in OUT_OF_SCOPE if name in rare or name in uncertain_when]
        unjudged = {*self.uncertain_when, MOSTLY_SET_ASIDE}
        self.texts = [text for text, own in zip(distinct, warnings, strict=True) if unjudged.isdisjoint(own)]
        left_out, count = len(texts) - len(self.texts), len(self.texts)
        needed = max(FEWEST_TEXTS, texts_needed(fpr) if fpr else 0)
        if count < needed:
            promise = f", which can promise {lowest_rate(count):g}" if count >= FEWEST_TEXTS else ""
            unusable = f" {left_out:,} were duplicates, short, not English or not prose." if left_out else ""
            raise UsageError(
                f"{f'--fpr {fpr:g}' if fpr else 'calibration'} takes {needed:,} human texts, "
                f"and there are {count:,}{promise}.{unusable} Gather more, ask for a higher --fpr, or use a bundled "
                "model as it is: coco-predict --fpr goes down to 0.005 with those."
            )
        self.asked = fpr


class _Mark(NamedTuple):
    score: float
    peak: float | None
    words: int


def calibrate(model: Scorer, sample: Sample, headroom: float, progress: bool) -> Calibration:
    texts = [text for _, text in fill_bands(sample.texts, FULL_BAND)]
    bands: list[list[_Mark]] = [[] for _ in BANDS]
    own: list[list[_Mark]] = [[] for _ in BANDS]  # without the crops
    for index, scored in enumerate(score_all(model, texts, "calibrating", progress)):
        if scored:
            mark = _Mark(scored.score, peak_of(scored.passages) if scored.passages else None, scored.words)
            bands[band_of(mark.words)].append(mark)
            if index < len(sample.texts):
                own[band_of(mark.words)].append(mark)
    fpr = sample.asked or max(DEFAULT_FPR, lowest_rate(len(sample.texts)))
    # Where long texts are too few for a threshold of their own, the top band starts at a shorter length. It holds whole
    # texts only: with its crops too, one text would count twice.
    top = len(BANDS) - 1
    while top and min(sum(map(len, own[top:])), *map(len, bands[:top])) < texts_needed(fpr):
        top -= 1
    kept = [sorted(band) for band in (*bands[:top], [mark for band in own[top:] for mark in band])]
    if not sample.asked and fpr > DEFAULT_FPR:
        log.warning(
            "%d texts can promise a false-positive rate of %g, and that is now the model's; %g takes %d.",
            *(len(sample.texts), fpr, DEFAULT_FPR, texts_needed(DEFAULT_FPR)),
        )
    scores = [[mark.score for mark in band] for band in kept]
    if any(band.count(max(band)) > max(1, fpr * len(band)) for band in scores):
        log.warning("many human texts tie for the highest score, so at this rate the model may never flag a text.")
    words = [[mark.words for mark in band] for band in kept]
    peaks = [[mark.peak or 0 for mark in band] for band in kept] if kept[0][0].peak is not None else []
    return Calibration(fpr, headroom, list(BANDS[: top + 1]), scores, words, peaks)


def recalibrate(
    original: ModelFolder,
    read_texts: Callable[[], Sequence[Normalised]],
    output: Path,
    *,
    fpr: float | None,
    whole: bool,
    overwrite: bool,
    placement: Placement,
    progress: bool,
) -> dict[str, Any]:
    """Write a copy of `original` that is calibrated on the texts, and return what it can promise."""
    destination = Destination(output)
    Judge(original)  # refuses a model without a human class
    destination.check(overwrite)
    texts = read_texts()
    fresh = unseen(
        [normalise(text.original, original.normalising or 1, whole=True) for text in texts], seen_by(original.path)
    )
    sample = Sample([original.normalise(text.original, whole) for text in fresh], original.uncertain_when, fpr)
    # These are the user's own genres, so no room is left for unseen ones.
    calibration = calibrate(Scorer(original, placement), sample, 1.0, progress)
    folder = original.copy_to(destination.draft())
    folder.calibration, folder.uncertain_when = asdict(calibration), sample.uncertain_when
    destination.publish(folder, overwrite)
    thresholds = map(calibration.for_texts(calibration.fpr), map(median_high, calibration.words))
    bands = zip(calibration.edges, calibration.scores, thresholds, strict=True)
    return {
        "model": folder.identity(),
        "texts": len(sample.texts),
        "left_out": len(texts) - len(sample.texts),
        "fpr": calibration.fpr,
        "lowest_fpr": lowest_rate(min(map(len, calibration.scores))),
        "bands": [{"min_words": edge, "texts": len(scores), "threshold": cut} for edge, scores, cut in bands],
    }
