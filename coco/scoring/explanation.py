"""What each token adds to a text's log odds.

A window's margin is not linear in its logits where several classes stand against one, but it equals a weighted sum of
them, plus a term that belongs to no token. Methods explain that sum, so the parts of a blend simply add up.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from coco.labels import HUMAN, MACHINE
from coco.reading.protocol import EXACT, GRADIENTS, Contributions, Explaining
from coco.reading.texts import carried_over, log_softmax, machine_margin, margin_weights
from coco.scoring.model import Field
from coco.scoring.scorer import Scored, Scorer, blend
from coco.text.normalise import Normalised
from coco.text.windows import Window

TOKEN_LOGITS = "token-logits"
STEPS, WINDOWS = 32, 8
STRONGEST, LONGEST_WORD = 5, 40
_WORD = re.compile(r"\w+(?:['’]\w+)?|\S")


class Explainer:
    """A model that has a logit for each token explains by those, unless `steps` or `windows` ask for gradients.

    Integrated gradients take `steps` passes over a window, so only a text's weightiest `windows` get them.
    """

    def __init__(self, model: Scorer, steps: int | None = None, windows: int | None = None) -> None:
        self._model, self._name, self._by_token = model, model.folder.identity(), steps is None and windows is None
        self._steps, self._most_windows = steps or STEPS, WINDOWS if windows is None else windows

    @cached_property
    def _unrounded(self) -> Scorer:
        """8-bit layers suit real texts only: on the path from a blank one, their gradients do not add up."""
        quantised = any(getattr(method, "is_quantised", False) for method in self._model.methods)
        return self._model.in_fp32 if quantised else self._model

    def __call__(self, scored: Scored) -> Field:
        model, reading, classes = scored.by, scored.reading, scored.by.folder.classes
        if classes[0] == HUMAN:
            target, against = MACHINE, 0
            shift, unit = model.scaling.log_odds(np.array([0.0, 1.0]), scored.words)
            slope = unit - shift
        else:
            against = int(reading.logits.argmax())
            target, shift, slope = classes[against], 0.0, -1.0
        margins = reading.shares * machine_margin(reading.window_logits, against) * slope  # [windows]
        kinds = {getattr(method, "explains", None) for method in model.methods}
        kind = "none" if None in kinds else GRADIENTS if GRADIENTS in kinds else EXACT
        if kind != EXACT and self._by_token and reading.token_logits is not None:
            kind = TOKEN_LOGITS
        field: Field = {"method": kind, "target": target, "log_odds": float(margins.sum() + shift)}
        if kind == "none":
            reason = f"{model.folder.name} has a method that does not tell what each token adds."
            return field | {"reason": reason, "tokens": [], "model": self._name}

        chosen = np.arange(len(margins))
        if kind == GRADIENTS and self._most_windows:
            chosen = np.sort(np.argsort(-np.abs(margins), kind="stable")[: self._most_windows])
        if kind == TOKEN_LOGITS:
            windows, values, error = [reading.whole], [slope * scored.token_logits / len(reading.whole)], 0.0
        else:
            every = reading.whole.split(model.method.window_tokens)
            windows = [every[index] for index in chosen]
            weights = margin_weights(reading.window_logits[chosen], against) * (reading.shares[chosen] * slope)[:, None]
            values, error = self._contributions(self._unrounded if kind == GRADIENTS else model, windows, weights)
        unexplained = float(np.delete(margins, chosen).sum())
        return field | {
            "baseline": field["log_odds"] - float(sum(map(np.sum, values))) + error - unexplained,
            "unexplained": unexplained,
            "convergence_error": error,
            "tokens": _tokens(scored.text, windows, values),
            "model": self._name,
        }

    def _contributions(
        self, model: Scorer, windows: Sequence[Window], weights: NDArray[Any]
    ) -> tuple[list[NDArray[Any]], float]:
        found = cast(Explaining, model.method).explain(windows, weights, self._steps)
        if model.partner and (share := model.folder.blend_share):
            pairs = zip(found, map(partial(self._of_partner, model.partner), windows, weights), strict=True)
            found = [Contributions(blend(a.values, b.values, share), blend(a.error, b.error, share)) for a, b in pairs]
        return [each.values for each in found], float(sum(each.error for each in found))

    def _of_partner(self, partner: Scorer, window: Window, weights: NDArray[Any]) -> Contributions:
        [reading] = partner.reread([window])
        if reading is None:
            return Contributions(np.zeros(len(window)))
        # Its last classes may count as one.
        pooled = np.append(weights[:-1], weights[-1] * np.exp(log_softmax(reading.logits[len(weights) - 1 :])))
        parts = reading.whole.split(partner.method.window_tokens)
        found = cast(Explaining, partner.method).explain(parts, np.outer(reading.shares, pooled), self._steps)
        values = carried_over(np.concatenate([each.values for each in found]), reading.whole, window)
        return Contributions(values, sum(each.error for each in found))


def strongest_words(text: str, tokens: Sequence[Field], side: int) -> list[str]:
    """The words whose tokens most favour that side (1 or -1), with a word's repeats counted together."""
    words = list(_WORD.finditer(text))
    ends = [word.end() for word in words]
    totals = Counter[str]()
    spellings: dict[str, str] = {}
    for token in tokens:
        place = bisect_right(ends, token["start"])
        if place < len(words) and words[place].start() < token["end"]:
            spellings.setdefault(word := words[place][0].casefold(), words[place][0])
            totals[word] += side * token["attribution"]
    return [spellings[word][:LONGEST_WORD] for word, total in totals.most_common(STRONGEST) if total > 0]


def _tokens(text: Normalised, windows: Sequence[Window], values: Sequence[NDArray[Any]]) -> list[Field]:
    """Tokens that share a character of the text as it came, or that have none, are joined."""
    tokens: list[Field] = []
    for window, own in zip(windows, values, strict=True):
        starts, ends = (offsets[window.first : window.last].tolist() for offsets in window.tokens[1:])
        waiting = 0.0
        for start, end, value in zip(starts, ends, own.tolist(), strict=True):
            start = end - len(text.text[start:end].lstrip())
            start, end = text.to_original(start, end)
            waiting += value
            if start == end:
                continue
            if tokens and start < tokens[-1]["end"]:
                tokens[-1] |= {"end": max(end, tokens[-1]["end"]), "attribution": tokens[-1]["attribution"] + waiting}
            else:
                tokens.append({"start": start, "end": end, "attribution": waiting})
            waiting = 0.0
        if tokens:
            tokens[-1]["attribution"] += waiting
    return tokens
