"""Tables, drawn with bars, tabs or spaces, or reduced to rows of figures."""

import re
from collections.abc import Iterator

from .lines import Line, Span, elements, runs_of

# A cell that holds more is prose that was laid out in a table, as on an answer sheet.
MOST_CELL_WORDS = 40
_LEAST_ROWS = 3

_RULE = re.compile(r"[-+=|: ]{5,}+|\s*+[─-╿][ ─-╿]*+")
_BAR = re.compile("[|│]")
_GAP = re.compile(r"(?<=\S) {2,}+(?=\S)")
_FIGURE = re.compile(r"[-−+±<>(\[$€£]*+\d[\d.,]*+[%)\]*]*+")
_ENDS_IN_A_FIGURE = re.compile(r"\n(?:(?<=[\d%]\n)|(?<=[\d%][ )*]\n)|(?<=\d[)*] \n))")
_CELL_TAG = re.compile(r"(?i)</?t[dhr]\b[^<>]*+>")
_MARK = re.compile(r"\W{1,2}|\(?\w{1,3}[.)]|\[\d++\]")
_LONGEST_ROW = 160


def tables(text: str) -> Iterator[Span]:
    for start, end in elements(text, lambda name, _: name == "table"):
        if _are_short(_CELL_TAG.split(text[start:end])):
            yield start, end
    runs: list[list[Line]] = []
    if "|" in text or "│" in text:
        runs += filter(_is_barred_table, runs_of(text, _is_barred))
    if "\t" in text:
        runs += (run for run in runs_of(text, _is_tabbed) if len(run) >= _LEAST_ROWS)
    if "   " in text:
        runs += filter(_is_aligned, runs_of(text, lambda line: _is_spaced(line) or _RULE.fullmatch(line)))
    if len(_ENDS_IN_A_FIGURE.findall(text)) >= _LEAST_ROWS:
        runs += (run for run in runs_of(text, _is_figures) if len(run) >= _LEAST_ROWS)
    yield from ((run[0].start, run[-1].end) for run in runs)


def _are_short(cells: list[str]) -> bool:
    return all(len(cell.split(None, MOST_CELL_WORDS)) <= MOST_CELL_WORDS for cell in cells)


def _is_barred(line: str) -> bool:
    return bool(_RULE.fullmatch(line)) or (len(cells := _BAR.split(line)) > 1 and _are_short(cells))


def _is_barred_table(run: list[Line]) -> bool:
    rows = [line.text.strip() for line in run if _BAR.search(line.text)]
    return len(rows) >= _LEAST_ROWS or (bool(rows) and all(row[0] == row[-1] == "|" for row in rows))


def _is_tabbed(line: str) -> bool:
    """Word puts a tab after the number or bullet of a list's item too."""
    cells = [cell for cell in line.split("\t") if cell.strip()]
    return len(cells) > 1 and (len(cells) > 2 or not _MARK.fullmatch(cells[0].strip())) and _are_short(cells)


def _is_spaced(line: str) -> bool:
    return len(line) <= _LONGEST_ROW and "   " in line.strip()


def _is_aligned(run: list[Line]) -> bool:
    """Whether two columns start or end at the same place in every row. One could be a list's hanging indent."""
    gaps = [[gap.span() for gap in _GAP.finditer(line.text)] for line in run if not _RULE.fullmatch(line.text)]
    if len(gaps) < _LEAST_ROWS:
        return False
    shared = set.intersection(*({place for start, end in row for place in range(start, end)} for row in gaps))
    return sum(place - 1 not in shared for place in shared) >= 2


def _is_figures(line: str) -> bool:
    if len(line) > _LONGEST_ROW:
        return False
    tokens = line.split()
    figures = sum(1 for token in tokens if _FIGURE.fullmatch(token))
    return figures >= 2 and 2 * figures >= len(tokens)
