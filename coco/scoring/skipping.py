"""How the parts that were set aside show in a result."""

from collections.abc import Sequence
from typing import Any

from coco.labels import UNCERTAIN
from coco.text.aside import Skipped
from coco.text.normalise import Normalised

Field = dict[str, Any]


def with_skipped(result: Field, text: Normalised) -> Field:
    if not text.skipped:
        return result
    result = result | {"skipped": [part._asdict() for part in text.skipped]}
    return result | {"spans": _cut(result["spans"], text.original, text.skipped)} if "spans" in result else result


def _cut(spans: Sequence[Field], text: str, skipped: Sequence[Skipped]) -> list[Field]:
    """`spans`, which tile `text`, cut around what was set aside. That has no score, and they tile it still."""
    gaps: list[list[int]] = []
    for start, end, _ in skipped:
        done = gaps[-1][1] if gaps else 0
        gaps.append([start if text[done:start].strip() else done, end])  # white space alone is no passage
    if gaps and not text[gaps[-1][1] :].strip():
        gaps[-1][1] = len(text)
    tiles: list[Field] = []
    remaining, done = list(reversed(spans)), 0
    for start, end in [*gaps, [len(text), len(text)]]:
        while done < start:
            while remaining[-1]["end"] <= done:
                remaining.pop()
            stop = min(start, remaining[-1]["end"])
            if tiles and not text[done:stop].strip():
                tiles[-1]["end"] = stop
            else:
                tiles.append(remaining[-1] | {"start": done, "end": stop})
            done = stop
        if start < end:
            tiles.append({"start": start, "end": end, "score": None, "label": UNCERTAIN})
        done = end
    return tiles
