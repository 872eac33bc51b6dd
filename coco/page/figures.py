"""What the page folds away: the scores, and each token's part in them."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.page.markup import shown
from coco.page.text import prose
from coco.reading.protocol import GRADIENTS
from coco.scoring.explanation import TOKEN_LOGITS
from coco.scoring.wording import Field, excerpt

# The shades start at these multiples of the text's strong tokens, those at the 95th percentile.
SHADES = (0.2, 0.5, 1.0)
# The convergence error, as a share of all that the tokens add and take away.
ROUGH_ABOVE = 0.1
_PASSAGE_VERDICTS = {MACHINE: "flagged", HUMAN: "not flagged", UNCERTAIN: "no verdict"}


def figures(text: str, explanation: Field, spans: Sequence[Field], *, has_verdict: bool) -> str:
    score = _score(explanation) if has_verdict else ""
    judged = [span for span in spans if span["score"] is not None]
    return (
        f"<p>{score}Model: {shown(explanation['model'])}.</p>{_passages(text, judged, explanation.get('label'))}"
        f"<h3>The words that weighed most</h3>{_words(text, explanation)}"
    )


def _score(explanation: Field) -> str:
    score, threshold = _figure(explanation["score"]), _figure(explanation["threshold"])
    if score == threshold:
        side = "under" if explanation["label"] == HUMAN else "not under"
        return f"The whole text's score is {score}, {side} the threshold. "
    return f"The whole text's score is {score}, and the threshold for its length is {threshold}. "


def _figure(score: float) -> str:
    """Never 0 or 1, which would claim certainty."""
    return "over 0.999" if score > 0.999 else "under 0.001" if score < 0.001 else f"{score:.3f}"


def _passages(text: str, spans: Sequence[Field], label: str | None) -> str:
    if all(span["label"] == label for span in spans):
        return ""
    rows = "".join(
        f"<tr><td><bdi>{shown(excerpt(text[span['start'] : span['end']]))}</bdi>"
        f"<td>{_figure(span['score'])}<td>{_PASSAGE_VERDICTS[span['label']]}"
        for span in spans
    )
    return (
        f"<h3>Its passages</h3><table><tr><th>Passage<th>Score<th>Verdict{rows}</table>"
        '<p class="note">Like scores can have opposite verdicts. A passage is flagged only past a threshold, so one '
        "that is not flagged may have come close. The threshold depends on length, since a long text has more chances "
        "of a false alarm. It is higher where the text as a whole is not flagged.</p>"
    )


def _words(text: str, explanation: Field) -> str:
    if explanation["method"] == "none":
        return f'<p class="note">No words are shaded: {shown(explanation["reason"])}</p>'
    tokens = explanation["tokens"]
    strong = np.quantile([abs(token["attribution"]) for token in tokens], 0.95) if tokens else 0
    pieces = [(each["start"], each["end"], " […] ") for each in explanation.get("skipped", [])]
    for token in tokens:
        start, end, value = token["start"], token["end"], token["attribution"]
        if strong and (shade := bisect_right(SHADES, abs(value) / strong)):
            opening = f'<span class="{"for" if value > 0 else "against"} s{shade}" title="{value:+.3g}">'
            pieces.append((start, end, f"{opening}{prose(text[start:end])}</span>"))
    parts, done = [], 0
    for start, end, piece in sorted(pieces):
        if start >= done:
            parts += [prose(text[done:start]), piece]
            done = end
    content = "".join([*parts, prose(text[done:])]).strip()
    return f'{_legend(explanation)}<div class="words">{content}</div>{_method(explanation)}'


def _legend(explanation: Field) -> str:
    target = shown(explanation["target"])
    other = HUMAN if explanation["target"] == MACHINE else "another class"
    part = " All of the text was scored, but only its weightiest parts are shaded." * bool(explanation["unexplained"])
    return (
        f'<p class="note"><span class="for s3">Orange with a solid line</span> points to {target}; '
        f'<span class="against s3">blue with a dotted line</span> points to {other}. Darker is stronger, within this '
        f"text. Every text has some of both, and a shaded word is not a fault.{part}</p>"
    )


def _method(explanation: Field) -> str:
    said = "The shading is each word's exact part in the score."
    if explanation["method"] == TOKEN_LOGITS:
        said = "The shading is the model's own judgement of each word, in its context. The score is their average."
    elif explanation["method"] == GRADIENTS:
        error = abs(explanation["convergence_error"])
        said = f"The shading is an estimate (integrated gradients), whose sum is off by {error:.2f} in log odds."
        if error > ROUGH_ABOVE * sum(abs(token["attribution"]) for token in explanation["tokens"]):
            said += " <b>That is too much to rely on the shading.</b> The verdict does not depend on it."
    return f'<p class="note">{said}</p>'
