"""One text's part of the page: the verdict in plain words, the marked text, and the figures folded away."""

from collections.abc import Sequence
from typing import NamedTuple

from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.page.figures import figures
from coco.page.markup import shown
from coco.page.text import marked_text
from coco.scoring.scorer import OUT_OF_SCOPE
from coco.scoring.wording import Field, is_partly_machine, much_set_aside, percent

PARTLY = "partly"
# A few words for the list of texts, and a sentence for the text's own page.
WARNINGS = {
    "short": ("too short", "The text has under 25 words of its author's prose, too few to judge."),
    "not-english": ("not English", "The text does not seem to be English."),
    "not-prose": ("not prose", "The text seems to be code, a table or a log, and not prose."),
    "mostly-set-aside": ("mostly set aside", "Over three quarters of the text are not its author's running prose."),
    "hidden-text": (
        "hidden text",
        "The document holds text that a reader cannot see. It is shown below. It can be meant to "
        "fool a detector, or be left over from a template.",
    ),
    "obfuscated": (
        "odd characters",
        "The text holds look-alike letters or invisible characters, which can be meant to fool a detector.",
    ),
    "mixed": ("parts disagree", "Parts of the text disagree strongly, so it may have more than one author."),
}
_MOST_SUSPECT_FIRST = (MACHINE, PARTLY, UNCERTAIN, HUMAN, "")


class Promise(NamedTuple):
    """The most that the model flags of human texts as a whole, and by a passage. None where it promises nothing."""

    whole: float | None = None
    passage: float | None = None


def verdict_of(explanation: Field) -> str:
    """A model that was never calibrated labels any text, even one word. The page does not repeat such a verdict."""
    label = explanation.get("label", "")
    if label and explanation["p_value"] is None and set(OUT_OF_SCOPE) & set(explanation["warnings"]):
        return UNCERTAIN
    return PARTLY if label and is_partly_machine(explanation) else label


def headline(explanation: Field) -> str:
    verdict = verdict_of(explanation)
    if verdict == PARTLY:
        return f"Partly flagged as machine-written: {percent(explanation['machine_share'])}"
    said = {MACHINE: "Flagged as machine-written", HUMAN: "Not flagged", UNCERTAIN: "No verdict"}
    return said.get(verdict) or f"Most like {explanation['target']}"


def listing(text: str, explanation: Field) -> Field:
    """What the first page needs. A lower `rank` is more suspect."""
    verdict, warnings = verdict_of(explanation), explanation["warnings"]
    is_tampered = "hidden-text" in warnings or "obfuscated" in warnings
    strength = explanation["machine_share"] if verdict == PARTLY else explanation.get("score", 0)
    order = _MOST_SUSPECT_FIRST.index(verdict)
    rank = [order, verdict in (UNCERTAIN, HUMAN) and not is_tampered, -strength * (verdict != UNCERTAIN)]
    notes = ", ".join([*(WARNINGS[name][0] for name in warnings), *much_set_aside(explanation, text)])
    return {"verdict": verdict, "headline": headline(explanation), "notes": notes, "rank": rank}


def article(text: str, explanation: Field, spans: Sequence[Field], promise: Promise, graph: str) -> str:
    """`graph` is ready HTML."""
    verdict = verdict_of(explanation)
    spans = [] if verdict == UNCERTAIN else spans
    flagged = [(span["start"], span["end"]) for span in spans if span["label"] == MACHINE]
    said = "".join(f"<p>{paragraph}</p>" for paragraph in _meaning(explanation, promise, bool(flagged)))
    warnings = "".join(f"<p><b>Warning:</b> {WARNINGS[name][1]}</p>" for name in explanation["warnings"])
    return (
        f'<div class="verdict {verdict}"><p><strong>{shown(headline(explanation))}</strong></p>{said}{warnings}</div>'
        f"{marked_text(text, flagged, explanation.get('skipped', []))}"
        "<details><summary>The numbers, the words that weighed most, and the graph</summary>"
        f"{figures(text, explanation, spans, has_verdict=verdict not in ('', UNCERTAIN))}"
        f"<h3>Its coherence graph</h3>{graph}</details>"
    )


def _meaning(explanation: Field, promise: Promise, has_flagged_passage: bool) -> list[str]:
    verdict = verdict_of(explanation)
    if not verdict:
        return ["That is the nearest of the classes that this model knows. The true author may be none of them."]
    if verdict == UNCERTAIN:
        return ["This text is unlike those that the model was checked on, so nothing can be said of who wrote it."]
    chance = explanation["p_value"]
    many = chance and ("Nearly all" if chance > 0.98 else f"About {one_in(chance)}")
    how_often = f"{many} human texts of this length look at least as machine-like to the model. " if many else ""
    if verdict == HUMAN:
        return [f"{how_often}That does not prove that a person wrote it: many machine texts pass too."]
    if explanation["label"] == MACHINE:
        said = how_often + _promised(promise.whole, "are flagged by mistake")
        if not has_flagged_passage:
            said += " The verdict rests on the text as a whole: no passage stands out enough to be marked."
    else:
        said = "The text as a whole is not flagged, but the marked passages are. "
        said += _promised(promise.passage, "of this length have a passage flagged by mistake")
    return [said, "<b>It is no proof of who wrote it.</b> Ask the author about drafts, notes and sources."]


def _promised(rate: float | None, what: str) -> str:
    if rate is None:
        return f"It is not known how many human texts {what}."
    return f"In all, up to {one_in(rate)} human texts {what}, and maybe more in an unfamiliar kind of writing."


def one_in(share: float) -> str:
    return f"{share * 100:.0f} in 100" if share >= 0.02 else f"1 in {float(f'{1 / share:.2g}'):,.0f}"
