"""What a language model is asked and what it answers, wherever it runs."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Protocol

from ..errors import CocoError, RecordError

# Told how many more tokens were written. A batch of records takes minutes, so counting those would show no life.
Advance = Callable[[int], object]


def unwatched(tokens: int) -> None:
    pass


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Sampling:
    temperature: float | None = None  # None leaves it, and top_p, to the back end
    top_p: float | None = None
    seed: int = 0
    max_new_tokens: int | None = None  # None lets it follow the length asked for

    def with_temperature(self) -> "Sampling":
        """A local model's is 1. Ids, journals and unfinished runs also know a server's own temperature as 1."""
        return replace(self, temperature=1.0) if self.temperature is None else self

    def as_record(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Request:
    prompt: str
    words: int  # a back end that can watch the reply grow stops it here
    max_tokens: int
    seed: int


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    refused: bool = False
    other_model: str = ""  # the one that wrote it, if not the one that was asked


@dataclass
class Usage:
    replies: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    uncounted: int = 0  # replies for which the server gave no figures
    reused: int = 0  # replies that an earlier run had paid for

    def __str__(self) -> str:
        report = f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        report += f" in {self.replies:,} {'reply' if self.replies == 1 else 'replies'}"
        if self.uncounted:
            report += f", of which the server did not count {self.uncounted:,}"
        if self.reused:
            report += f"; {self.reused:,} more reused from an earlier run"
        return report


class Backend(Protocol):
    name: str
    follows_instructions: bool
    sampling: Sampling
    usage: Usage
    # Why it can answer no more. It is kept rather than raised, so that the replies beside it are not lost.
    failure: CocoError | None

    def complete(self, requests: Sequence[Request]) -> list[Reply | RecordError]:
        """One answer for each request, in order."""
        ...
