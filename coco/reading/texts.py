"""The way of a text up to its logits: graph, windows, method. Training and scoring both go this way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.graph.parser import Parser
from coco.reading.protocol import Outputs, TextNeeds
from coco.text.normalise import Normalised
from coco.text.sentences import split_sentences
from coco.text.windows import Window


class Preparer:
    """Makes the window that covers a whole text."""

    def __init__(self, needs: TextNeeds) -> None:
        self._tokenise = needs.tokenise
        self._parser = Parser(needs.graph) if needs.graph else None

    def __call__(self, normalised: Normalised, stored_graph: Any = None) -> Window:
        text = normalised.text
        if self._parser is None:
            return Window.whole(text, self._tokenise(text), split_sentences(text))
        [document] = self._parser.documents([normalised], [stored_graph])
        return Window.whole(text, self._tokenise(text), document.sentences, document.mentions)


@dataclass(frozen=True)
class Reading:
    """What a method made of one text, window by window."""

    whole: Window
    shares: NDArray[np.float64]  # [windows] of the text's tokens
    window_logits: NDArray[Any]  # [windows, classes]
    vector: NDArray[Any]
    token_logits: NDArray[Any] | None = None  # [tokens]

    @property
    def logits(self) -> NDArray[Any]:
        return self.shares @ self.window_logits

    @property
    def is_finite(self) -> bool:
        return all(each is None or np.isfinite(each).all() for each in (self.window_logits, self.token_logits))

    @property
    def margin(self) -> float:
        """Machine against human, for a model whose first class is `human`."""
        return float(self.shares @ machine_margin(self.window_logits, 0))


def read(
    wholes: Iterable[Window], size: int | None, logits_of: Callable[[Iterable[Window]], Outputs]
) -> list[Reading | None]:
    """A reading of each text, or None where the method finds no token in it."""
    texts: list[tuple[Window, list[int]]] = []

    def windows() -> Iterator[Window]:
        for whole in wholes:
            parts = whole.split(size) if len(whole) else []
            texts.append((whole, [len(part) for part in parts]))
            yield from parts

    lazy = windows()
    if (first := next(lazy, None)) is None:
        return [None] * len(texts)
    outputs = logits_of(window for group in ([first], lazy) for window in group)
    readings: list[Reading | None] = []
    start = 0
    for whole, sizes in texts:
        own, shares = slice(start, start + len(sizes)), np.array(sizes) / max(1, len(whole))
        by_token = np.concatenate(rows) if (rows := outputs.token_logits[own]) else None
        vector = shares @ outputs.vectors[own]
        readings.append(Reading(whole, shares, outputs.logits[own], vector, by_token) if sizes else None)
        start = own.stop
    return readings


def log_softmax(logits: NDArray[Any]) -> NDArray[Any]:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def machine_margin(logits: NDArray[Any], human: int) -> NDArray[Any]:
    """The log odds of any other class against `human`. [..., classes] -> [...]"""
    others = [index for index in range(logits.shape[-1]) if index != human]
    return np.logaddexp.reduce(logits[..., others], axis=-1) - logits[..., human]


def margin_weights(logits: NDArray[Any], against: int) -> NDArray[Any]:
    """The slopes of `machine_margin`. [windows, classes] -> the same"""
    weights = np.exp(log_softmax(np.where(np.arange(logits.shape[1]) == against, -np.inf, logits)))
    weights[:, against] = -1
    return weights


def carried_over(values: NDArray[Any], source: Window, window: Window) -> NDArray[Any]:
    """Deals the values of `source`'s tokens out to `window`'s, by characters. `source` is all of `window.text`."""
    totals = np.concatenate([[0], np.cumsum(values)])  # before each token
    _, starts, ends = source.tokens
    places, heights = np.column_stack([starts, ends]).ravel(), np.column_stack([totals[:-1], totals[1:]]).ravel()
    cuts = window.tokens.ends[window.first : window.last - 1] - window.span[0]
    return np.diff([0, *np.interp(cuts, np.maximum.accumulate(places), heights), totals[-1]])
