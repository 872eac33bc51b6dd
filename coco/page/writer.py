"""The whole page. Articles wait on disk until the index, which comes first, is known."""

import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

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
<p>A score is evidence, not proof. Never act against a person on this page alone.</p>
"""


class Page:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: list[str] = []
        self._faults: list[str] = []

    def __enter__(self) -> Self:
        self._articles = tempfile.TemporaryFile()
        return self

    def __exit__(self, *_: Any) -> None:
        self._articles.close()

    def add(self, name: str, headline: str, warnings: list[str], article: str) -> None:
        number = len(self._index) + 1
        title = f"<bdi>{shown(name)}</bdi>"
        cells = (f'<a href="#text-{number}">{title}</a>', shown(headline), ", ".join(warnings))
        self._index.append(f"<tr><td>{'<td>'.join(cells)}")
        self._articles.write(f'<article id="text-{number}"><h2>{title}</h2>{article}</article>\n'.encode())

    def leave_out(self, fault: str) -> None:
        if len(self._faults) < MOST_FAULTS_SHOWN:
            self._faults.append(f"<li>{shown(fault)}")

    def write(self, bad_records: int) -> None:
        front = _HEAD.format(style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
        if bad_records:
            front += f"<p><b>Left out, since they could not be scored: {bad_records:,}.</b></p>\n"
            front += f'<ul class="note">{"".join(self._faults)}{"<li>…" * (bad_records > len(self._faults))}</ul>\n'
        elif not self._index:
            front += "<p>There were no texts.</p>\n"
        if len(self._index) > 1:
            front += f"<nav><table><tr><th>Text<th>Verdict<th>Warnings{''.join(self._index)}</table></nav>\n"
        self._articles.seek(0)
        with self._path.open("wb") as file:
            file.write(front.encode())
            shutil.copyfileobj(self._articles, file)
