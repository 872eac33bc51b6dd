"""A coherence graph as SVG, after figure 7 of the CoCo paper: a band for each sentence, with its mentions in a row."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from coco.graph.document import Document
from coco.graph.edges import edges
from coco.page.markup import shown

# More would be a tangle, and taller than a sheet of paper.
MOST_NODES, MOST_ROWS = 60, 18
WIDTH, LEFT, ROW, GAP, NODE_HEIGHT = 800, 44, 50, 22, 20
CELL = 7.3  # the width of a character
MOST_CELLS = 26


class Box(NamedTuple):
    x: float  # of its middle
    y: float
    width: float
    name: str


def graph_figure(document: Document, inner: str) -> str:
    if not document.mentions:
        return '<p class="note">No names were found in the text, so its graph is empty.</p>'
    boxes, bands = _lay_out(document)
    drawn = list(edges(document.mentions[: len(boxes)], inner))
    lines = (f'<path class="{relation}" d="{_curve(boxes[a], boxes[b])}"/>' for a, b, relation in drawn)
    nodes = (
        f'<rect class="node" x="{x - width / 2:.0f}" y="{y - NODE_HEIGHT / 2:.0f}" width="{width:.0f}" '
        f'height="{NODE_HEIGHT}" rx="10"/><text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="middle">{shown(name)}</text>'
        for x, y, width, name in boxes
    )
    total = len(document.mentions)
    part = f" These are the first {len(boxes)} of {total:,} mentions." if len(boxes) < total else ""
    return (
        f'<figure><svg viewBox="0 0 {WIDTH} {boxes[-1].y + 18:.0f}" role="img" '
        f'aria-label="{len(boxes)} mentions and {len(drawn)} edges">{"".join([*bands, *lines, *nodes])}</svg>'
        "<figcaption>Each band is a sentence, with its number and the names in it. Solid lines join different names "
        f"in one sentence (inner edges). Dashed lines follow one name across sentences (inter edges).{part}"
        "</figcaption></figure>"
    )


def _lay_out(document: Document) -> tuple[list[Box], Sequence[str]]:
    boxes: list[Box] = []
    bands, row = [], 0
    for sentence, mentions in groupby(document.mentions[:MOST_NODES], lambda mention: mention.sentence):
        if row >= MOST_ROWS:
            break
        # Every second row is set in, or the edges down the first column would all lie on one line.
        top, left = row * ROW, float(LEFT + row % 2 * 2 * GAP)
        for mention in mentions:
            name = document.normalised.text[mention.start : mention.end]
            if cell_len(name) > MOST_CELLS:
                name = set_cell_size(name, MOST_CELLS - 1) + "…"
            width = cell_len(name) * CELL + 16
            if left + width > WIDTH:
                row, left = row + 1, LEFT
            boxes.append(Box(left + width / 2, row * ROW + 31, width, name))
            left += width + GAP
        row += 1
        bands.append(
            f'<rect class="sentence" y="{top}" width="{WIDTH}" height="{row * ROW - top - 3}" rx="4"/>'
            f'<text class="number" x="6" y="{top + 35}">{sentence + 1}</text>'
        )
    return boxes, bands


def _curve(a: Box, b: Box) -> str:
    """An arch within a row. Between rows a bow, wider the further it goes, so that it misses the rows between."""
    half = NODE_HEIGHT / 2
    if a.y == b.y:
        rise = min(38, 12 + abs(b.x - a.x) / 14)
        return f"M{a.x:.0f} {a.y - half:.0f}Q{(a.x + b.x) / 2:.0f} {a.y - half - rise:.0f} {b.x:.0f} {b.y - half:.0f}"
    bend = min(WIDTH, (a.x + b.x) / 2 + (b.y - a.y - ROW) * 0.6)
    return f"M{a.x:.0f} {a.y + half:.0f}Q{bend:.0f} {(a.y + b.y) / 2:.0f} {b.x:.0f} {b.y - half:.0f}"
