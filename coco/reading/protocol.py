"""What a loaded method offers. It only scores: fitting is the business of `training` and `fitting`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.stream.job import Worker
from coco.text.windows import Tokens, Window

GRADIENTS, EXACT = "integrated-gradients", "exact"
PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")


class Outputs(NamedTuple):
    logits: NDArray[Any]  # [windows, classes]
    vectors: NDArray[Any]  # [windows, width]: what --pairs compares; a method without an embedding repeats its logits
    token_logits: Sequence[NDArray[Any]] = ()  # of machine against human, [tokens] for each window, if they come free


def joined(parts: Iterable[Outputs]) -> Outputs:
    logits, vectors, token_logits = zip(*parts, strict=True)
    return Outputs(np.concatenate(logits), np.concatenate(vectors), [row for rows in token_logits for row in rows])


class Contributions(NamedTuple):
    values: NDArray[Any]  # [tokens]
    error: float = 0.0  # by how much their sum exceeds what it should be


@dataclass(frozen=True)
class Placement:
    """Where a method scores, and in what arithmetic."""

    device: str = "auto"
    precision: str = "auto"
    worker: Worker = field(default_factory=Worker)

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise UsageError(f"{self.precision!r} is not a precision. Use {', '.join(PRECISIONS)}.")


class TextNeeds(Protocol):
    """How a method wants a text prepared."""

    @property
    def graph(self) -> GraphSettings | None:
        """None if it reads no graph."""

    @property
    def window_tokens(self) -> int | None:
        """The longest window, or None for whole texts."""

    def tokenise(self, text: str) -> Tokens: ...


class Method(TextNeeds, Protocol):
    def logits(self, windows: Iterable[Window]) -> Outputs:
        """At least one window comes, and none is empty."""


@runtime_checkable
class ScoringTokens(Method, Protocol):
    """A method whose logits for each token take extra work."""

    def token_logits(self, window: Window) -> NDArray[Any]: ...


class Explaining(Method, Protocol):
    """A method that can tell what each token adds."""

    explains: str  # GRADIENTS or EXACT

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        """For window n, the tokens' parts in `weights[n] @ logits`. Each row of `weights` sums to 0."""
