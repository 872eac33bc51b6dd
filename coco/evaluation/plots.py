"""Pictures: of an evaluation, the confusion matrix beside the ROC curves; and of estimated shares."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coco.evaluation.breakdown import PERIODS, field_and_unit
from coco.evaluation.metrics import Ranking
from coco.evaluation.outcomes import BINARY_CLASSES, Outcomes
from coco.evaluation.report import confusion, counted, groups, one_against_rest
from coco.stream.canvas import COLOURS, caption, picture, series_style
from coco.stream.fields import Record
from coco.stream.grouping import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Shares = Sequence[tuple[Sequence[str | None], Record]]  # the values of each group, and its report

_MAX_CURVES = 2 * len(COLOURS)
_MAX_NUMBERED_CLASSES = 25
_MAX_BARS = 60

log = logging.getLogger(__name__)


def plot_evaluation(outcomes: Outcomes, path: Path) -> None:
    """The matrix is of all the records. There is a curve for each `by` value, or for each class of an attribution."""
    matrix = confusion(counted(outcomes), BINARY_CLASSES.get(outcomes.task or "attribution", ()))
    rankings = _rankings(outcomes)
    if not rankings:
        log.warning("the plot has no ROC curve, which needs texts of two classes and their full scores.")
    if len(rankings) > _MAX_CURVES:
        log.warning("the plot has the first %d of %d ROC curves.", _MAX_CURVES, len(rankings))
    side = min(max(4.5, 2 + 0.45 * len(matrix)), 14)
    with picture(path, side * (2.2 if rankings else 1.1), side) as figure:
        panels = figure.subplots(1, 2 if rankings else 1, squeeze=False)[0]
        _draw_confusion(panels[0], matrix)
        if rankings:
            _draw_curves(panels[1], rankings[:_MAX_CURVES])


def _rankings(outcomes: Outcomes) -> list[tuple[str, Ranking]]:
    if outcomes.task not in BINARY_CLASSES:
        everything, names = list(outcomes), confusion(counted(outcomes))
        return [(name, ranking) for name in names if (ranking := one_against_rest(everything, name))]
    positive = BINARY_CLASSES[outcomes.task][1]
    return [(shown(each.value) if outcomes.by else positive, each.ranking) for each in groups(outcomes) if each.ranking]


def _draw_confusion(axes: "Axes", matrix: dict[str, dict[str, int]]) -> None:
    answers = list(next(iter(matrix.values())))
    counts = np.array([list(row.values()) for row in matrix.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(answers)), map(caption, answers), rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(matrix)), map(caption, matrix))
    axes.set(title="Confusion matrix, shaded by share of the row", xlabel="answer", ylabel="truth")
    if len(answers) <= _MAX_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black" if count else "silver"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)


def _draw_curves(axes: "Axes", rankings: list[tuple[str, Ranking]]) -> None:
    lines, names = [], []
    for number, (name, ranking) in enumerate(rankings):
        fpr, tpr = ranking.curve()
        lines += axes.plot(*_bendable(fpr, tpr), **series_style(number))
        names.append(f"{caption(name)}: {ranking.auroc():.3f}")
    axes.plot(*_bendable(np.array([0, 1]), np.array([0, 1])), color="silver", linewidth=1, zorder=0)
    # The false positive rates that anyone can accept would be a sliver of a linear axis.
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    axes.set_xticks([0, 0.01, 0.05, 0.2, 1], ["0", "1%", "5%", "20%", "100%"])
    axes.set(title="ROC curve; grey is chance", xlabel="false positive rate", ylabel="true positive rate")
    axes.set(xlim=(-0.0005, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.25)
    axes.legend(lines, names, title="AUROC", loc="upper left", bbox_to_anchor=(1, 1))


def _bendable(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """More points along the line, so that the slope which tied scores make bends with the axis."""
    along = x + y
    points = np.union1d(along, np.linspace(0, 2, 2001))
    return np.interp(points, along, x), np.interp(points, along, y)


def plot_shares(shares: Shares, by: Sequence[str], path: Path) -> None:
    """Over time if a field of `by` is a period, with a line for each value of the others. Else a bar for each group."""
    shares = [(values, report) for values, report in shares if report["share"] is not None]
    time = next((place for place, name in enumerate(by) if field_and_unit(name)[1] in PERIODS), None)
    height = 4.5 if time is not None else 1.2 + 0.25 * min(len(shares), _MAX_BARS)
    with picture(path, 8, height) as figure:
        axes = figure.subplots()
        if time is None:
            _draw_bars(axes, shares)
        else:
            _draw_periods(axes, shares, time)
        (axes.xaxis if time is None else axes.yaxis).set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.set_title("Estimated share of machine text, with its 95% interval")
        axes.grid(alpha=0.25)


def _largest(sizes: Counter[tuple[str | None, ...]], most: int) -> list[tuple[str | None, ...]]:
    if len(sizes) > most:
        log.warning("the plot has the largest %d of %d groups.", most, len(sizes))
    chosen = dict(sizes.most_common(most))
    return [values for values in sizes if values in chosen]


def _named(values: Sequence[str | None]) -> str:
    return ", ".join(caption(shown(value)) for value in values) or "all"


def _draw_bars(axes: "Axes", shares: Shares) -> None:
    reports = {tuple(values): report for values, report in shares}
    groups = _largest(Counter({values: report["n"] for values, report in reports.items()}), _MAX_BARS)
    share, low, high = ([reports[values][name] for values in groups] for name in ("share", "low", "high"))
    axes.hlines(range(len(groups)), low, high, color=COLOURS[0], linewidth=5, alpha=0.35)
    axes.plot(share, range(len(groups)), "o", color=COLOURS[0], clip_on=False)
    axes.set_yticks(range(len(groups)), map(_named, groups))
    axes.set(xlim=(0, None), ylim=(len(groups), -1))


def _draw_periods(axes: "Axes", shares: Shares, time: int) -> None:
    from matplotlib.dates import ConciseDateFormatter

    series: dict[tuple[str | None, ...], dict[str, Record]] = {}
    for values, report in shares:
        if period := values[time]:
            series.setdefault((*values[:time], *values[time + 1 :]), {})[period] = report
    sizes = Counter({values: sum(report["n"] for report in own.values()) for values, own in series.items()})
    lines, groups = [], _largest(sizes, len(COLOURS))
    for values, colour in zip(groups, COLOURS, strict=False):
        days = np.array(list(series[values]), "datetime64[D]")
        share, low, high = ([report[name] for report in series[values].values()] for name in ("share", "low", "high"))
        lines += axes.plot(days, share, "o-", color=colour, markersize=3, clip_on=False)
        axes.fill_between(days, low, high, color=colour, alpha=0.15)
    axes.set_ylim(0, None)
    if groups:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    if any(groups):
        axes.legend(lines, list(map(_named, groups)), loc="upper left", bbox_to_anchor=(1, 1))
