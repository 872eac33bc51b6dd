"""The whole page. Articles wait on disk until their order, and the list that comes first, are known."""

import tempfile
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, Self

from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.page.article import PARTLY, one_in
from coco.page.markup import shown

# By this, a page is told from a file of the user's that must not be replaced.
PAGE_MARK = b"<title>Did a machine write this?</title>"
MOST_FAULTS_SHOWN = 100
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Did a machine write this?</title><style>
{style}</style>
<h1>Did a machine write this?</h1>
<p>A verdict is evidence, not proof. Never act against a person on this page alone.</p>
"""
_COUNTED = {MACHINE: "flagged", PARTLY: "partly flagged", HUMAN: "not flagged", UNCERTAIN: "without a verdict"}


class _Entry(NamedTuple):
    rank: list[float]
    start: int  # of its article, on disk
    size: int
    verdict: str
    row: str


class Page:
    """`chance` is how often a human text is flagged, if that is known."""

    def __init__(self, path: Path, chance: float | None = None) -> None:
        self._path, self._chance = path, chance
        self._entries: list[_Entry] = []
        self._faults: list[str] = []

    def __enter__(self) -> Self:
        self._articles = tempfile.TemporaryFile()
        return self

    def __exit__(self, *_: Any) -> None:
        self._articles.close()

    def add(self, name: str, verdict: str, headline: str, notes: str, rank: list[float], article: str) -> None:
        number = len(self._entries) + 1
        title = f"<bdi>{shown(name)}</bdi>"
        row = f'<tr class="{verdict}"><td><a href="#text-{number}">{title}</a><td>{shown(headline)}<td>{notes}'
        start = self._articles.tell()
        size = self._articles.write(f'<article id="text-{number}"><h2>{title}</h2>{article}</article>\n'.encode())
        self._entries.append(_Entry(rank, start, size, verdict, row))

    def leave_out(self, fault: str) -> None:
        if len(self._faults) < MOST_FAULTS_SHOWN:
            self._faults.append(f"<li>{shown(fault)}")

    def write(self, bad_records: int) -> None:
        self._entries.sort()
        front = _HEAD.format(style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
        if len(self._entries) > 1:
            rows = "".join(entry.row for entry in self._entries)
            front += (
                f"<nav>{self._summary()}<table><thead><tr><th>Text<th>Verdict<th>Notes<tbody>{rows}</table></nav>\n"
            )
        if bad_records:
            front += f"<p><b>Left out, since they could not be scored: {bad_records:,}.</b></p>\n"
            front += f'<ul class="note">{"".join(self._faults)}{"<li>…" * (bad_records > len(self._faults))}</ul>\n'
        elif not self._entries:
            front += "<p>There were no texts.</p>\n"
        with self._path.open("wb") as file:
            file.write(front.encode())
            for entry in self._entries:
                self._articles.seek(entry.start)
                file.write(self._articles.read(entry.size))

    def _summary(self) -> str:
        counts = Counter(entry.verdict for entry in self._entries)
        counted = ", ".join(f"{counts[verdict]:,} {words}" for verdict, words in _COUNTED.items() if counts[verdict])
        if not counted:  # the model has no human class
            return ""
        said = f"{len(self._entries):,} texts, the most suspect first: {counted}."
        if self._chance and (judged := counts.total() - counts[UNCERTAIN]):
            some = 1 - (1 - self._chance) ** judged
            often = "nearly every time" if some > 0.98 else f"up to {one_in(some)} times"
            said += f" Among this many human texts, at least one is flagged by mistake {often}."
        return f"<p>{said}</p>"
