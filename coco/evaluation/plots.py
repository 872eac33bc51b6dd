"""The picture of an evaluation: the confusion matrix beside the ROC curves."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coco.evaluation.metrics import Ranking
from coco.evaluation.outcomes import BINARY_CLASSES, Outcomes
from coco.evaluation.report import confusion, counted, groups, one_against_rest
from coco.stream.canvas import COLOURS, caption, picture, series_style
from coco.stream.grouping import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CURVES = 2 * len(COLOURS)
_MAX_NUMBERED_CLASSES = 25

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
