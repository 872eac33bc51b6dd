"""Results in words, for a table, a spreadsheet or a page."""

from typing import Any

from coco.labels import MACHINE, UNCERTAIN
from coco.stream.fields import Fields, Record
from coco.stream.formats import PASSAGES
from coco.text.checks import MOSTLY_SET_ASIDE

Field = dict[str, Any]

# Why there is no verdict, the most telling reason first.
_UNCERTAIN_FOR = {
    "not-prose": "not prose",
    MOSTLY_SET_ASIDE: "mostly set aside",
    "short": "too short",
    "not-english": "not English",
}
_MUCH = 1 / 3
_MOST_PASSAGES = 10
_OPENING_WORDS, _CLOSING_WORDS = 8, 4


def is_partly_machine(prediction: Field) -> bool:
    """Whether a passage is flagged, and the text as a whole is not or has another that is clearly human."""
    if prediction["label"] == UNCERTAIN or not prediction.get("machine_share"):
        return False
    return prediction["label"] != MACHINE or "mixed" in prediction["warnings"]


def percent(share: float) -> str:
    """A part is never rounded to nothing or to all."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def verdict_in_words(prediction: Field) -> str:
    if prediction["label"] == UNCERTAIN:
        return next((words for name, words in _UNCERTAIN_FOR.items() if name in prediction["warnings"]), UNCERTAIN)
    if is_partly_machine(prediction):
        return f"partly machine, {percent(prediction['machine_share'])}"
    return MACHINE if prediction["label"] == MACHINE else "not flagged"


def much_set_aside(result: Field, text: str) -> list[str]:
    """A note, if a verdict was given on so little of the text that its reader should know."""
    share = sum(part["end"] - part["start"] for part in result.get("skipped", ())) / len(text)
    return [f"{percent(share)} set aside"] * (share >= _MUCH and MOSTLY_SET_ASIDE not in result["warnings"])


def prediction_row(into: str, fields: Fields, record: Record) -> Record:
    prediction = record[into]
    text = fields.text(record)
    warnings = [*prediction["warnings"], *much_set_aside(prediction, text)]
    row = {"verdict": verdict_in_words(prediction), "score": prediction["score"], "warnings": warnings}
    if "spans" in prediction:
        flagged = [span for span in prediction["spans"] if span["label"] == MACHINE]
        row[PASSAGES] = [excerpt(text[span["start"] : span["end"]]) for span in flagged[:_MOST_PASSAGES]]
        if len(flagged) > _MOST_PASSAGES:
            row[PASSAGES].append(f"and {len(flagged) - _MOST_PASSAGES:,} more")
    return row


def excerpt(passage: str) -> str:
    """Enough of both ends to find it in the document."""
    words = [word[:40] for word in passage.split()]
    is_long = len(words) > _OPENING_WORDS + _CLOSING_WORDS
    shown = [*words[:_OPENING_WORDS], "…", *words[-_CLOSING_WORDS:]] if is_long else words
    return f"“{' '.join(shown)}” ({len(words):,} words)"


def attribution_row(into: str, record: Record) -> Record:
    """With every score that the record has."""
    attribution = record[into]
    scores = ", ".join(f"{name} {score:.2f}" for name, score in attribution["scores"].items())
    return {"generator": attribution["generator"], "scores": scores, "warnings": attribution["warnings"]}


def explanation_row(into: str, record: Record) -> Record:
    explanation = record[into]
    row = {"verdict": verdict_in_words(explanation), "score": explanation["score"]} if "label" in explanation else {}
    return row | {name: explanation[name] for name in ("leaning", "strongest", "warnings")}
