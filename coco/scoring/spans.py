"""A text's passages with their verdicts, and the fields that follow from them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.scoring.passages import PIECE_TOKENS, join_pieces
from coco.scoring.scorer import Scored
from coco.scoring.verdicts import Judge
from coco.text.checks import count_words
from coco.text.normalise import Normalised
from coco.text.windows import Window

Field = dict[str, Any]

CLEARLY_HUMAN_BELOW = 0.3


class Judged(NamedTuple):
    window: Window
    score: float
    label: str


def judge_passages(scored: Scored, verdict: Field, judge: Judge) -> list[Judged]:
    """`verdict` is the whole text's. A flagged text shows all its suspect passages; others, those that stand out."""
    undivided = [Judged(scored.reading.whole, verdict["score"], verdict["label"])]
    if not (judge.has_passages and scored.passages):
        return _judge_as_texts(scored, judge) or undivided
    if len(scored.passages) == 1 or verdict["label"] == UNCERTAIN:
        return undivided
    least = 0 if verdict["label"] == MACHINE else judge.passage_threshold(scored.words)
    return [
        Judged(window, score, MACHINE if is_suspect and score >= least else HUMAN)
        for window, score, is_suspect in scored.passages
    ]


def _judge_as_texts(scored: Scored, judge: Judge) -> list[Judged]:
    """Without a logit for each token, short pieces find where the text changes hands, if it does."""
    scorer, whole = scored.by, scored.reading.whole
    pieces = whole.split(PIECE_TOKENS)
    readings = filter(None, scorer.read(pieces))
    log_odds = [scorer.scaling.log_odds(each.margin, count_words(each.whole.text)) for each in readings]
    runs, judged = join_pieces(whole, pieces, log_odds), []
    for reading in filter(None, scorer.read(runs if len(runs) > 1 else ())):
        text = Normalised(reading.whole.text, reading.whole.text)
        part = Scored(text, reading, text, scorer)
        judged.append(Judged(reading.whole, part.score, judge(part.score, part.words, part.warnings)["label"]))
    return judged


def has_both_sides(parts: Sequence[Judged], label: str) -> bool:
    """Where the text as a whole is not flagged, what outweighs its flagged passage counts as clearly human."""
    bound = CLEARLY_HUMAN_BELOW if label == MACHINE else 0.5
    is_flagged = any(part.label == MACHINE for part in parts)
    return is_flagged and any(part.label == HUMAN and part.score < bound for part in parts)


def machine_share(parts: Sequence[Judged]) -> float:
    edges = [0, *(part.window.span[0] for part in parts[1:]), len(parts[0].window.whole_text)]
    lengths = (end - start for part, (start, end) in zip(parts, pairwise(edges), strict=True) if part.label == MACHINE)
    return sum(lengths) / edges[-1]


def as_spans(text: Normalised, parts: Sequence[Judged]) -> list[Field]:
    """They tile the text as it came."""
    cuts = [0, *(text.to_original(*part.window.span)[0] for part in parts[1:]), len(text.original)]
    return [
        {"start": start, "end": end, "score": part.score, "label": part.label}
        for (start, end), part in zip(pairwise(cuts), parts, strict=True)
    ]
