"""The choices that shape a graph. Light enough for a command's `--help` to import."""

from dataclasses import dataclass

from coco.errors import UsageError
from coco.labels import HUB_PREFIX, RULES

INNER_CHOICES = ("all", "chain")
MAX_EDGES = 1_000_000


@dataclass(frozen=True)
class GraphSettings:
    ner: str = RULES
    inner: str = "all"

    def __post_init__(self) -> None:
        if self.inner not in INNER_CHOICES:
            raise UsageError(f"inner is {self.inner!r}; use {' or '.join(INNER_CHOICES)}.")
        if not self.ner.removeprefix(HUB_PREFIX):
            raise UsageError("--ner names no recogniser. Give rules, a spaCy pipeline, or hf:NAME.")
