"""Surface marks that can tell the classes of a corpus apart, so that a model need not learn the writing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

_CLEAN = "coco normalises most of this away, but other tools will learn it, and the classes were collected differently."
REMEDIES = {
    "length": "Use --match-lengths.",
    "newlines": "coco joins wrapped lines but sees paragraph breaks: give both classes the same layout.",
    "markdown": _CLEAN,
    "quote_style": _CLEAN,
}
_MARKDOWN = re.compile(r"^[ \t]{0,8}(?:#{1,6}|[-*+>]|\d{1,3}[.)])[ \t]|\*\*|__|`|\]\(|(?<!\S)\*(?=\w)", re.MULTILINE)
# A shortcut is reported when it is both this far from chance and unlikely to be luck.
_MARGIN = 0.1
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Shortcut:
    name: str
    auroc: float  # with machine as the positive class, so under 0.5 the human texts have more of it
    separates: bool


def surface_marks(text: str, words: int) -> tuple[float, ...]:
    """One number for each of REMEDIES. Counts are divided by the length, so that it does not show up four times."""
    curly = sum(map(text.count, "‘’“”"))
    quotes = curly + sum(map(text.count, "'\""))
    divisor = max(words, 1)
    return words, text.count("\n") / divisor, len(_MARKDOWN.findall(text)) / divisor, curly / max(quotes, 1)


def find_shortcuts(machine: Sequence[tuple[float, ...]], human: Sequence[tuple[float, ...]]) -> list[Shortcut]:
    """How well each surface mark alone separates the classes; nothing if a class is absent."""
    if not machine or not human:
        return []
    test = mannwhitneyu(np.array(machine), np.array(human), method="asymptotic")
    aurocs = test.statistic / (len(machine) * len(human))
    return [
        Shortcut(name, float(auroc), bool(abs(auroc - 0.5) > _MARGIN and p < _SIGNIFICANCE))
        for name, auroc, p in zip(REMEDIES, aurocs, test.pvalue, strict=True)
    ]
