"""A run is one model and its answers, in a folder that is named after all that decides them."""

import hashlib
import json
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from coco import __version__
from coco.comparing.answering import answers_of
from coco.comparing.corpus import Corpus
from coco.fitting.train import MAY_BE_PATHS, train
from coco.labels import HUB_PREFIX
from coco.reading.protocol import Placement
from coco.scoring.model import Model
from coco.store.cache import file_digest
from coco.store.folder import BUNDLED, DESCRIPTION, Destination, ModelFolder
from coco.training.data import TrainingData
from coco.training.settings import Settings

TRAINING, EPOCHS, MODEL = "training.json", "epochs.jsonl", "model"
_WITHOUT_BEARING = ("device", "log_with", "checkpoint_seconds")


@dataclass(frozen=True)
class Entrant:
    """A method to train with `settings`, or else a model that is `ready`."""

    name: str
    settings: Settings
    ready: ModelFolder | None = None


@dataclass(frozen=True)
class Edit:
    op: str
    rate: float


@dataclass(frozen=True)
class Run:
    settings: Settings
    source: TrainingData | ModelFolder
    corpus: Corpus
    edits: Sequence[Edit]
    runs: Path

    @cached_property
    def folder(self) -> Path:
        if isinstance(ready := self.source, ModelFolder):
            return self.runs / f"ready-{_digest(ready.identity(), self.settings.precision, __version__)}"
        options = {name: value for name, value in asdict(self.settings).items() if name not in _WITHOUT_BEARING}
        changed = {name: value for name, value in options.items() if value != getattr(Settings, name)}
        files = {name: _content(changed[name]) for name in MAY_BE_PATHS if name in changed}
        # Mining holds out sources or groups, which the data's own digest leaves out.
        origins = [(example.source, example.group) for example in ready.train] if self.settings.mine else None
        key = _digest(ready.digest(), origins, changed | files, __version__)
        return self.runs / f"{self.settings.method}-{key}"

    def answers_file(self, edit: Edit) -> Path:
        return self.folder / f"answers-{edit.op}-{_digest(self.corpus.test_digest, edit.rate)}.json"

    @property
    def is_done(self) -> bool:
        return all(self.answers_file(edit).exists() for edit in self.edits)

    def carry_out(self, progress: bool) -> None:
        """Do what is not yet done."""
        folder = self.source if isinstance(self.source, ModelFolder) else self._trained(self.source, progress)
        model = Model(folder, Placement(self.settings.device, self.settings.precision))
        for edit in self.edits:
            if not self.answers_file(edit).exists():
                with _observed() as seen:
                    answers = answers_of(model, self.corpus.test, edit.op, edit.rate, progress)
                _write(self.answers_file(edit), seen | {"answers": answers})

    def _trained(self, data: TrainingData, progress: bool) -> ModelFolder:
        destination = Destination(self.folder / MODEL)
        if not (destination.path / DESCRIPTION).exists():
            is_resumed = destination.workshop.exists()
            with _observed() as seen, (self.folder / EPOCHS).open("a", encoding="utf-8") as epochs:

                def report(figures: dict[str, Any]) -> None:
                    print(json.dumps(figures), file=epochs, flush=True)

                train(data, self.settings, destination, resume=True, overwrite=True, report=report, progress=progress)
            _write(self.folder / TRAINING, {"warnings": seen["warnings"]} if is_resumed else seen)
        return ModelFolder.open(destination.path)

    def training(self) -> dict[str, Any]:
        """Its warnings and, unless it was interrupted, its times."""
        return read(self.folder / TRAINING) if (self.folder / TRAINING).exists() else {}


def run_of(
    entrant: Entrant, data: TrainingData | None, seed: int, corpus: Corpus, edits: Sequence[Edit], runs: Path
) -> Run:
    if entrant.ready:
        return Run(entrant.settings, entrant.ready, replace(corpus, training=None), edits, runs)
    assert data
    data = replace(data, valid=data.valid_sample(entrant.settings.valid_size or 0))
    return Run(replace(entrant.settings, seed=seed), data, replace(corpus, training=None), edits, runs)


def read(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes())


def _write(file: Path, content: dict[str, Any]) -> None:
    file.with_suffix(".partial").write_text(json.dumps(content), encoding="utf-8")
    file.with_suffix(".partial").replace(file)


@contextmanager
def _observed() -> Iterator[dict[str, Any]]:
    """The warnings of the block and the time that it took, which a table repeats when it reuses the result."""
    seen: dict[str, Any] = {"warnings": []}

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            seen["warnings"].append(record.getMessage())

    library, keeper = logging.getLogger("coco"), Keeper(logging.WARNING)
    library.addHandler(keeper)
    clock, processor = time.monotonic(), time.process_time()
    try:
        yield seen
    finally:
        library.removeHandler(keeper)
    seen |= {"seconds": time.monotonic() - clock, "cpu_seconds": time.process_time() - processor}


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _content(name: str | tuple[str, ...]) -> object:
    """What tells a model or file from another that has since taken its name."""
    if isinstance(name, tuple):
        return [*map(_content, name)]
    if name in BUNDLED:
        return ModelFolder.open(name).identity()
    path = Path(name.removeprefix(HUB_PREFIX))
    return [file_digest(file) for file in (path, *sorted(path.rglob("*"))) if file.is_file()] or name
