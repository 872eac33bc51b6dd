"""A corpus in a fixed amount of memory: each group's moments and histograms, and a sample of its texts to plot."""

import logging
import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.stats.definitions import FIGURES
from coco.stats.entropy import jensen_shannon
from coco.stream.fields import Record
from coco.stream.grouping import ordered_values

MAX_GROUPS = 100
SAMPLE_SIZE = 2000

log = logging.getLogger(__name__)


@dataclass
class GroupSummary:
    """Vectors have one entry for each of FIGURES."""

    n: int = 0
    mean: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(FIGURES)))
    squares: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(FIGURES)))  # about the mean
    degrees: Counter[int] = field(default_factory=Counter)
    cores: Counter[int] = field(default_factory=Counter)
    sample: list[NDArray[np.float64]] = field(default_factory=list)

    def add(self, figures: NDArray[np.float64], rng: random.Random) -> None:
        # Welford's update, and a reservoir in which every text so far is equally likely.
        self.n += 1
        step = figures - self.mean
        self.mean += step / self.n
        self.squares += step * (figures - self.mean)
        if len(self.sample) < SAMPLE_SIZE:
            self.sample.append(figures)
        elif (slot := rng.randrange(self.n)) < SAMPLE_SIZE:
            self.sample[slot] = figures

    def report(self) -> Record:
        spread = np.sqrt(self.squares / (self.n - 1)).tolist() if self.n > 1 else [None] * len(FIGURES)
        return {
            "n": self.n,
            "mean": _named(self.mean.tolist()),
            "sd": _named(spread),
            "degree_counts": _dense(self.degrees),
            "core_counts": _dense(self.cores),
        }


class Summary:
    def __init__(self, by: str | None = None) -> None:
        self.by = by
        self._groups: dict[str | None, GroupSummary] = {}
        self._rng = random.Random(0)
        self._built_by: str | None = None
        self._mixed = False

    def add(
        self, value: str | None, stats: Record, degrees: Sequence[int], cores: Sequence[int], built_by: str = ""
    ) -> None:
        if self._built_by is None:
            self._built_by = built_by
        elif built_by != self._built_by and not self._mixed:
            self._mixed = True
            log.warning(
                "graphs of two kinds are mixed (%s, and %s), which can look like a difference between groups. "
                "Give --ner and --inner to build them all alike.",
                self._built_by,
                built_by,
            )
        if value not in self._groups:
            if len(self._groups) == MAX_GROUPS:
                raise UsageError(
                    f"--by {self.by} has over {MAX_GROUPS} values, and every two are compared. "
                    "Name a field with fewer, such as label or generator."
                )
            self._groups[value] = GroupSummary()
        group = self._groups[value]
        group.add(np.array([stats[name] for name in FIGURES], dtype=float), self._rng)
        group.degrees.update(degrees)
        group.cores.update(cores)

    def groups(self) -> dict[str | None, GroupSummary]:
        if not self._groups:
            raise UsageError("there is no usable text to summarise.")
        return {value: self._groups[value] for value in ordered_values(self._groups, self.by)}

    def report(self, errors: int = 0) -> Record:
        groups = self.groups()
        return {
            "by": self.by,
            "n": sum(group.n for group in groups.values()),
            "errors": errors,
            "groups": [{"value": value, **group.report()} for value, group in groups.items()],
            "comparisons": [
                {
                    "a": a,
                    "b": b,
                    "degree_js_divergence": jensen_shannon(groups[a].degrees, groups[b].degrees),
                    "cohens_d": _named(_cohens_d(groups[a], groups[b])),
                }
                for a, b in combinations(groups, 2)
            ],
        }


def _cohens_d(a: GroupSummary, b: GroupSummary) -> list[float | None]:
    """(a - b) in pooled standard deviations; None where nothing varies within the groups."""
    pooled = (a.squares + b.squares) / max(a.n + b.n - 2, 1)
    return [
        gap / math.sqrt(variance) if variance > 0 else None
        for gap, variance in zip((a.mean - b.mean).tolist(), pooled.tolist(), strict=True)
    ]


def _named(values: Sequence[float | None]) -> Record:
    return dict(zip(FIGURES, values, strict=True))


def _dense(histogram: Counter[int]) -> list[int]:
    return [histogram[value] for value in range(max(histogram, default=-1) + 1)]
