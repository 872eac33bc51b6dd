"""Every method under every setting: carry out the runs that are missing, and make a row of each one's seeds."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from coco.comparing.answering import abilities
from coco.comparing.apart import apart
from coco.comparing.corpus import Corpus
from coco.comparing.figures import estimates
from coco.comparing.runs import Edit, Entrant, Run, read, run_of
from coco.errors import CocoError
from coco.evaluation.intervals import Estimate
from coco.methods import METHODS
from coco.stream.fields import Record
from coco.stream.items import with_error
from coco.text.perturb import UNEDITED
from coco.training.data import check_human_class

COMMAND = "coco-bench"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """None among the sizes or shares is the training part as it is."""

    entrants: Sequence[Entrant]
    train_sizes: Sequence[int | None]
    human_shares: Sequence[float | None]
    edits: Sequence[Edit]
    seeds: int


class Cell(NamedTuple):
    entrant: Entrant
    setting: Record
    runs: list[Run]  # one for each seed


def compare(corpus: Corpus, plan: Plan, folder: Path, progress: bool) -> list[Record]:
    """Whatever can be refused is refused before the first run."""
    for entrant in plan.entrants:
        if entrant.ready:
            abilities(entrant.ready, corpus.test)
        elif corpus.training:
            check_human_class(corpus.training.classes, entrant.settings)
    tables = [_cells(corpus, plan, size, share, folder) for size, share in product(plan.train_sizes, plan.human_shares)]
    failures = _carry_out([cell for cells in tables for cell in cells], progress)
    return [row for cells in tables for edit in plan.edits for row in _rows(corpus, cells, edit, failures)]


def _cells(corpus: Corpus, plan: Plan, size: int | None, share: float | None, folder: Path) -> list[Cell]:
    samples = [corpus.sample(size, share, seed) if corpus.training else None for seed in range(plan.seeds)]
    setting = {"train_size": len(samples[0].train) if samples[0] else 0, "human_share": share}
    cells = []
    for entrant in plan.entrants:
        own = samples[:1] if entrant.ready else samples
        runs = [run_of(entrant, data, seed, corpus, plan.edits, folder) for seed, data in enumerate(own)]
        cells.append(Cell(entrant, setting, runs))
    return cells


def _carry_out(cells: Sequence[Cell], progress: bool) -> dict[Path, str]:
    """Why each failed run failed. One that another coco-bench is at is left until last, so the two share the work."""
    methods = [METHODS[cell.entrant.settings.method] for cell in cells if not cell.entrant.ready]
    libraries = [Run.__module__, *(["coco.training.encoders", "peft"] if any(each.in_loop for each in methods) else [])]
    failures: dict[Path, str] = {}
    every_run = [(cell, run) for cell in cells for run in cell.runs]
    for timeout in (0, -1):
        for cell, run in every_run:
            if run.is_done or any(each.folder in failures for each in cell.runs):
                continue
            run.folder.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(run.folder / "lock", timeout=timeout):
                    if not run.is_done:
                        log.info("%s: %s", _described(cell, run), run.folder)
                        apart(partial(run.carry_out, progress), libraries)
            except Timeout:
                continue
            except CocoError as error:
                failures[run.folder] = str(error)
                log.warning("%s failed: %s", _described(cell, run), error)
    return failures


def _described(cell: Cell, run: Run) -> str:
    trained = f" on {cell.setting['train_size']:,} texts, seed {run.settings.seed}"
    return cell.entrant.name + ("" if cell.entrant.ready else trained)


def _rows(corpus: Corpus, cells: Sequence[Cell], edit: Edit, failures: dict[Path, str]) -> Iterator[Record]:
    first: dict[str, Estimate] = {}
    for cell in cells:
        entrant, runs = cell.entrant, cell.runs
        row = {"method": entrant.name, **cell.setting, "attack": edit.op}
        row |= {} if edit.op == UNEDITED else {"rate": edit.rate}
        row |= {"seeds": len(runs), "trained": not entrant.ready, "test_size": len(corpus.test)}
        if not all(run.answers_file(edit).exists() for run in runs):
            # The mean of the seeds that got through would flatter a method that fails at times.
            yield with_error(row, COMMAND, next(failures[run.folder] for run in runs if run.folder in failures))
            continue
        tests, trainings = [read(run.answers_file(edit)) for run in runs], [run.training() for run in runs]
        own = estimates(corpus.test, [each["answers"] for each in tests])
        row |= {name: _figure(estimate, first.get(name)) for name, estimate in own.items()}
        first = own if cell is cells[0] else first
        for stage, notes in (("train", trainings), ("test", tests)):
            for clock in ("seconds", "cpu_seconds"):
                times = [each[clock] for each in notes if clock in each]
                row[f"{stage}_{clock}"] = round(fmean(times), 2) if times else None
        warnings = dict.fromkeys(text for each in (*trainings, *tests) for text in each.get("warnings", ()))
        yield row | {"warnings": [*warnings], "runs": [run.folder.name for run in runs]}


def _figure(estimate: Estimate, first: Estimate | None) -> dict[str, Any]:
    low, high = estimate.interval()
    figure = {"mean": estimate.mean, "low": low, "high": high, "by_seed": estimate.whole.tolist()}
    return figure | dict(zip(("difference", "p_value"), estimate.against(first), strict=True)) if first else figure
