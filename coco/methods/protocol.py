"""What every method offers, and what it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from coco.graph.parser import GraphSettings
from coco.stream.job import Worker
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from coco.training.data import Corpus
    from coco.training.settings import Settings

GRADIENTS, EXACT = "integrated-gradients", "exact"


class Outputs(NamedTuple):
    logits: NDArray[Any]  # [windows, classes]
    vectors: NDArray[Any]  # [windows, width]: what --pairs compares; a method without an embedding repeats its logits


class Contributions(NamedTuple):
    values: NDArray[Any]  # [tokens]
    error: float = 0.0  # by how much their sum exceeds what it should be


@dataclass(frozen=True)
class Runtime:
    """Where a method scores."""

    device: str = "auto"
    precision: str = "auto"
    worker: Worker = field(default_factory=Worker)


@dataclass
class Task:
    """What a method is asked to learn."""

    corpus: "Corpus"
    settings: "Settings"  # `fit` puts here what it really used, for the model folder
    checkpoint: Path  # a folder for the state of an unfinished run
    resume: bool
    report: Callable[[dict[str, Any]], None]  # takes the figures of each epoch
    progress: bool


class Cutting(Protocol):
    """How a method wants a text prepared."""

    @property
    def graph(self) -> GraphSettings | None:
        """None if it reads no graph."""

    @property
    def window_tokens(self) -> int | None:
        """The longest window, or None for whole texts."""

    def tokenise(self, text: str) -> Tokens: ...


class Method(Cutting, Protocol):
    @classmethod
    def fit(cls, task: Task) -> Self: ...

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights into `folder`, and return what `load` needs in `coco.json`."""

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self: ...

    def logits(self, windows: Iterable[Window]) -> Outputs:
        """At least one window comes, and none is empty."""


@runtime_checkable
class Explaining(Protocol):
    """A method that can tell what each token adds."""

    explains: str  # GRADIENTS or EXACT

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        """For window n, the tokens' parts in `weights[n] @ logits`. Each row of `weights` sums to 0."""
