"""One text's part of the page: the verdict in plain words, the shaded text and the graph."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.page.markup import shown
from coco.scoring.scorer import OUT_OF_SCOPE

Field = dict[str, Any]

HEADLINES = {MACHINE: "Flagged as machine-written", HUMAN: "Not flagged", UNCERTAIN: "No verdict"}
WARNINGS = {
    "short": "The text has under 25 words, too few to judge.",
    "not-english": "The text does not seem to be English.",
    "not-prose": "The text seems to be code, a table or a log, and not prose.",
    "obfuscated": "The text holds look-alike letters or invisible characters, which can be meant to fool a detector.",
    "mixed": "Parts of the text disagree strongly, so it may have more than one author.",
}
# The shades start at these multiples of the text's strong tokens, those at the 95th percentile.
SHADES = (0.2, 0.5, 1.0)
# The convergence error, as a share of all that the tokens add and take away.
ROUGH_ABOVE = 0.1


def headline(explanation: Field) -> str:
    return HEADLINES[label] if (label := _label(explanation)) else f"Most like {explanation['target']}"


def _label(explanation: Field) -> str:
    """A model that was never calibrated labels any text, even one word. The page does not repeat such a verdict."""
    label = explanation.get("label", "")
    unvouched = label and explanation["p_value"] is None and set(OUT_OF_SCOPE) & set(explanation["warnings"])
    return UNCERTAIN if unvouched else label


def article(text: str, explanation: Field, spans: Sequence[Field], fpr: float | None, graph: str) -> str:
    """`fpr` is the false-positive rate that the verdict promises, and `graph` is ready HTML."""
    warnings = "".join(f"<p><b>Warning:</b> {WARNINGS[name]}</p>" for name in explanation["warnings"])
    if _label(explanation) == UNCERTAIN:
        spans = [{"start": 0, "end": len(text), "label": UNCERTAIN}]
    return (
        f'<div class="verdict {_label(explanation)}"><p><strong>{shown(headline(explanation))}</strong></p>'
        f"<p>{_meaning(explanation, fpr)}</p>{warnings}</div>"
        f"<h3>The text</h3>{_legend(explanation)}{''.join(_passages(text, explanation['tokens'], spans))}"
        f"{_method(explanation)}<h3>Its coherence graph</h3>{graph}"
    )


def _meaning(explanation: Field, fpr: float | None) -> str:
    label = _label(explanation)
    if not label:
        return "That is the nearest of the classes that this model knows. The true author may be none of them."
    if label == UNCERTAIN:
        return "This text is unlike those that the model was checked on, so its score should not be relied on."
    score, threshold = _figure(explanation["score"]), _figure(explanation["threshold"])
    said = f"The score is {score}, and the threshold is {threshold}. "
    if score == threshold:
        said = f"The score is {score}, {'under' if label == HUMAN else 'not under'} the threshold. "
    if fpr:
        said += f"This flags up to {_one_in(fpr)} human texts by mistake, and maybe more in an unfamiliar genre. "
    else:
        said += "No error rate has been promised for that threshold. "
    if chance := explanation["p_value"]:
        many = "Nearly all" if chance > 0.98 else f"About {_one_in(chance)}"
        said += f"{many} human texts of this length in the model's sample score as high. "
    return said + ("Many machine texts pass too." if label == HUMAN else "It is no proof of who wrote it.")


def _one_in(share: float) -> str:
    return f"{share * 100:.0f} in 100" if share >= 0.02 else f"1 in {float(f'{1 / share:.2g}'):,.0f}"


def _figure(score: float) -> str:
    """Never 0 or 1, which would claim certainty."""
    return "over 0.999" if score > 0.999 else "under 0.001" if score < 0.001 else f"{score:.3f}"


def _legend(explanation: Field) -> str:
    if explanation["method"] == "none":
        return f'<p class="note">No words are shaded: {shown(explanation["reason"])}</p>'
    target = shown(explanation["target"])
    other = HUMAN if explanation["target"] == MACHINE else "another class"
    part = " All of the text was scored, but only its weightiest parts are shaded." * bool(explanation["unexplained"])
    return (
        f'<p class="note"><span class="for s3">Orange with a solid line</span> points to {target}; '
        f'<span class="against s3">blue with a dotted line</span> points to {other}. Darker is stronger, within this '
        f"text. Every text has some of both, and a shaded word is not a fault.{part}</p>"
    )


def _passages(text: str, tokens: Sequence[Field], spans: Sequence[Field]) -> Iterator[str]:
    strong = np.quantile([abs(token["attribution"]) for token in tokens], 0.95) if tokens else 0
    remaining = list(reversed(tokens))
    if len(spans) > 1:
        yield (
            '<p class="note">Each passage is judged by the threshold for its own length. No error rate is promised '
            "for passages: a human's text can have a flagged one by chance, the more so the longer it is.</p>"
        )
    for number, span in enumerate(spans, 1):
        at, end, parts = span["start"], span["end"], []
        while remaining and remaining[-1]["start"] < end:
            token = remaining.pop()
            value, start, stop = token["attribution"], max(at, token["start"]), min(end, token["end"])
            if strong and (shade := bisect_right(SHADES, abs(value) / strong)):
                opening = f'<span class="{"for" if value > 0 else "against"} s{shade}" title="{value:+.3g}">'
                parts += [shown(text[at:start]), opening, shown(text[start:stop]), "</span>"]
                at = stop
        where = ""
        if len(spans) > 1:
            verdict = f"{HEADLINES[span['label']].lower()}, score {_figure(span['score'])}"
            where = f'<p class="where">Passage {number} of {len(spans)}: {verdict}</p>'
        content = "".join([*parts, shown(text[at:end])]).strip()
        yield f'<section class="passage {span.get("label", "")}">{where}<div class="text">{content}</div></section>'


def _method(explanation: Field) -> str:
    said = ""
    if explanation["method"] == "exact":
        said = "The shading is each word's exact part in the score. "
    elif explanation["method"] != "none":
        error = abs(explanation["convergence_error"])
        said = f"The shading is an estimate (integrated gradients), whose sum is off by {error:.2f} in log odds. "
        if error > ROUGH_ABOVE * sum(abs(token["attribution"]) for token in explanation["tokens"]):
            said += "<b>That is too much to rely on the shading.</b> The verdict does not depend on it. "
    return f'<p class="note">{said}Model: {shown(explanation["model"])}.</p>'
