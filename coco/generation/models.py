"""The language models of one run, and what happens to paid replies when it ends."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from ..errors import CocoError, RecordError, UsageError
from ..stream.fields import Record
from ..stream.job import Transform
from .backend import Advance, Backend, Sampling, unwatched
from .endpoint import Endpoint
from .journal import Journal
from .server import ServerModel
from .writing import Commission, Written, write

# Calls in a batch for each one in flight. The last calls of a batch leave the other slots idle.
CALLS_A_SLOT = 8
# Local batches that are sorted by length together.
BATCHES_A_ROUND = 4


@dataclass
class Models:
    names: tuple[str, ...]
    sampling: Sampling = field(default_factory=Sampling)
    endpoint: Endpoint | None = None
    journal: Journal | None = None
    batch_size: int = 32
    device: str = "auto"
    advance: Advance = unwatched
    texts_written: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise UsageError("--llm names one model twice. For more texts from it, use --per-prompt.")

    @cached_property
    def backends(self) -> list[Backend]:
        if self.endpoint:
            return [ServerModel(name, self.sampling, self.endpoint, self.journal, self.advance) for name in self.names]
        from .local import LocalModel

        return [LocalModel(name, self.sampling, self.batch_size, self.advance, self.device) for name in self.names]

    @property
    def texts_a_round(self) -> int:
        return self.endpoint.concurrency * CALLS_A_SLOT if self.endpoint else self.batch_size * BATCHES_A_ROUND

    @property
    def failure(self) -> CocoError | None:
        return next((backend.failure for backend in self.backends if backend.failure), None)

    def signature(self) -> dict[str, Any]:
        sampling = asdict(self.sampling.with_temperature())
        return {"llm": self.names, "base_url": self.endpoint and self.endpoint.base_url, **sampling}

    def require_instructions(self, purpose: str, remedy: str) -> None:
        for backend in self.backends:
            if not backend.follows_instructions:
                raise UsageError(f"{purpose} needs a chat model, and {backend.name} has no chat template. {remedy}")

    def write(self, backend: Backend, commissions: Sequence[Commission]) -> list[Written | RecordError]:
        if self.failure:
            return [RecordError(f"the run stopped before this was asked: {self.failure}")] * len(commissions)
        results = write(backend, commissions)
        self.texts_written += sum(isinstance(result, str) for result in results)
        return results

    def guarded(self, transform: Transform) -> Transform:
        """End the run at a back end's failure, but lose no paid reply by it.

        With a journal, the batch is given up, and a later run makes it again for nothing. Without one, the batch is
        written first, with error records for what is missing.
        """

        def run(records: Sequence[Record]) -> Sequence[list[Record] | RecordError]:
            self.raise_failure()
            before = self.texts_written
            results = transform(records)
            if self.journal or self.texts_written == before:
                self.raise_failure()
            return results

        return run

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def usage(self) -> list[str]:
        """A line for each model, if any was started."""
        return [f"{backend.name}: {backend.usage}." for backend in self.__dict__.get("backends", ())]
