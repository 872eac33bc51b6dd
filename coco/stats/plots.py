"""A corpus in one picture: figures 8 to 13 of the CoCo paper, and figure 1 of Uchendu et al."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from coco.stats.definitions import FIGURES, STYLE
from coco.stats.summary import Summary
from coco.stream.canvas import COLOURS, caption, picture, series_style
from coco.stream.grouping import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Array = NDArray[np.float64]

_BY_TEXT = {
    "nodes": "Nodes",
    "edges": "Edges",
    "mean_degree": "Mean degree",
    "largest_component_share": "Share of the largest component",
    "clustering": "Clustering coefficient",
    "entropy": "Structure entropy (nats)",
}
_BINS = 16
# A few outliers would squeeze everything else into one bin, so the last bin takes them in.
_SHOWN = 0.99

log = logging.getLogger(__name__)


def plot_summary(summary: Summary, path: Path) -> None:
    groups = summary.groups()
    if len(groups) > len(COLOURS):
        log.warning("the plot has the %d largest of %d groups.", len(COLOURS), len(groups))
        largest = sorted(groups, key=lambda value: -groups[value].n)[: len(COLOURS)]
        groups = {value: group for value, group in groups.items() if value in largest}
    samples = [np.array(group.sample) for group in groups.values()]
    with picture(path, 10, 8) as figure:
        panels = list(figure.subplots(3, 3).flat)
        for axes, (name, title) in zip(panels, _BY_TEXT.items(), strict=False):
            _draw_by_text(axes, [sample[:, FIGURES.index(name)] for sample in samples], title)
        _draw_by_node(panels[6], [group.degrees for group in groups.values()], "Degree")
        _draw_by_node(panels[7], [group.cores for group in groups.values()], "Core number")
        _draw_components(panels[8], samples)
        names = [
            f"{caption(shown(value)) if summary.by else 'all texts'} ({group.n:,})" for value, group in groups.items()
        ]
        figure.legend(panels[0].lines, names, loc="outside upper center", ncols=min(len(names), 5))


def _draw_by_text(axes: "Axes", columns: Sequence[Array], title: str) -> None:
    pooled = np.concatenate(columns)
    low, high = pooled.min(), np.quantile(pooled, _SHOWN, method="higher")
    if np.array_equal(pooled, pooled.round()):
        # Bins that held now two whole numbers and now three would draw a saw.
        width = max(1, np.ceil((high - low) / _BINS))
        edges = np.arange(low, high + width + 1, width) - 0.5
    else:
        edges = np.histogram_bin_edges([low, high], _BINS)
    for number, column in enumerate(columns):
        counts, _ = np.histogram(np.minimum(column, high), edges)
        _draw_shares(axes, (edges[:-1] + edges[1:]) / 2, counts / len(column), number, len(columns))
    axes.set(title=title, ylabel="share of texts", ylim=(0, None))


def _draw_by_node(axes: "Axes", histograms: Sequence[Counter[int]], title: str) -> None:
    values = np.arange(max(max(histogram, default=0) for histogram in histograms) + 1)
    counts = np.array([[histogram[value] for value in values.tolist()] for histogram in histograms])
    last = int(np.searchsorted(counts.sum(axis=0).cumsum(), _SHOWN * counts.sum()))
    for number, row in enumerate(counts):
        shares = np.append(row[:last], row[last:].sum()) / max(row.sum(), 1)
        _draw_shares(axes, values[: last + 1], shares, number, len(counts))
    axes.set(title=title, ylabel="share of nodes", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)


def _draw_shares(axes: "Axes", x: NDArray, shares: Array, number: int, series: int) -> None:
    axes.plot(x, shares, marker=".", markersize=4, **series_style(number))
    if series <= 3:
        axes.fill_between(x, shares, color=COLOURS[number], alpha=0.12, linewidth=0)


def principal_components(features: Array) -> tuple[Array, Array] | None:
    """Each row's first two components after standardising, and their shares of the variance. None if too few vary."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    varying = features[:, np.ptp(features, axis=0) > 1e-9]
    if len(varying) < 3 or varying.shape[1] < 2:
        return None
    analysis = PCA(n_components=2, svd_solver="covariance_eigh")
    return analysis.fit_transform(scale(varying)), analysis.explained_variance_ratio_


def _draw_components(axes: "Axes", samples: Sequence[Array]) -> None:
    axes.set_title("Style, principal components")
    found = principal_components(np.concatenate(samples)[:, [FIGURES.index(name) for name in STYLE]])
    if found is None:
        axes.text(0.5, 0.5, "too few different texts", ha="center", transform=axes.transAxes)
        return
    points, explained = found
    colours = np.repeat(COLOURS[: len(samples)], [len(sample) for sample in samples])
    # In order, the last group would be painted over the others.
    order = np.random.default_rng(0).permutation(len(points))
    axes.scatter(points[order, 0], points[order, 1], c=colours[order], s=7, alpha=0.6, linewidths=0, rasterized=True)
    low, high = np.quantile(points, [1 - _SHOWN, _SHOWN], axis=0)
    margin = 0.2 * (high - low) + 0.5
    (left, bottom), (right, top) = low - margin, high + margin
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set(xlabel=f"first, {explained[0]:.0%} of the variance", ylabel=f"second, {explained[1]:.0%}")
