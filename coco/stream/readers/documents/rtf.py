"""Rich Text Format. striprtf decodes the text but knows nothing of its look, so marks for that are put in first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from striprtf.striprtf import rtf_to_text

from coco.errors import RecordError
from coco.stream.readers.documents.draft import MAX_DEPTH, WHITE, Colour, Draft, Look, too_deep

# Noncharacters, which no text holds. The first three say how the text after them shows.
_SEEN, _UNSEEN, _DELETED, _PARAGRAPH, _IN_CELL, _CELL, _ROW, _END = map(chr, range(0xFDD0, 0xFDD8))
_MARK = re.compile(f"([{_SEEN}{_UNSEEN}{_DELETED}{_IN_CELL}{_CELL}{_ROW}]|{_PARAGRAPH}-?\\d+{_END})")
_TOKEN = re.compile(r"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\.|[{}]|[^\\{}]++", re.DOTALL)
_COLOUR_TABLE = re.compile(r"\{\\colortbl([^{}]*+)")
_CHANNELS = re.compile(r"\\red(\d{1,3})\s*\\green(\d{1,3})\s*\\blue(\d{1,3})")
# striprtf is slow to skip pictures, and adds each link's address to its text.
_LEFT_OUT = {"pict", "fldinst", "footnote", "objdata", "themedata", "datastore", "stylesheet", "listtable"}
_BACKGROUNDS = {"highlight", "cb", "chcbpat"}


@dataclass(frozen=True)
class _State:
    look: Look = Look()  # noqa: RUF009 (it is frozen)
    paper: Colour | None = WHITE  # behind the paragraph; None in a table
    indent: int = 0  # twentieths of a point
    is_hanging: bool = False
    is_deleted: bool = False
    is_left_out: bool = False

    @property
    def mark(self) -> str:
        return _DELETED if self.is_deleted else _UNSEEN if self.look.is_unseen else _SEEN


def rtf_text(content: bytes, max_chars: int) -> str:
    source = content.removeprefix(b"\xef\xbb\xbf").lstrip().decode("latin-1")
    if not source.startswith("{\\rtf"):
        raise RecordError("not an RTF file. Save it again as RTF or .docx.")
    # Bytes over 127 are in the document's code page, as the escaped ones are.
    marked = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", "".join(_marked(source)))
    draft, showing, cells, cell_start = Draft(max_chars), _SEEN, list[int](), 0
    for piece in _MARK.split(rtf_to_text(marked, errors="replace")):
        if piece in (_SEEN, _UNSEEN, _DELETED):
            showing = piece
        elif showing == _DELETED:
            continue
        elif piece.startswith(_PARAGRAPH):
            indent = int(piece[1:-1])
            draft.end_paragraph("item" if indent < 0 else "prose", indent / 20)
            cell_start = cell_start if cells else draft.place
        elif piece == _IN_CELL:
            draft.end_paragraph()
        elif piece == _CELL:
            draft.end_paragraph()
            cells.append(cell_start)
            cell_start = draft.place
        elif piece == _ROW:
            draft.end_row(cells)
            cells, cell_start = [], draft.place
        else:
            draft.write(piece, showing == _UNSEEN)
    return draft.text()


def _marked(source: str) -> Iterator[str]:
    table = _COLOUR_TABLE.search(source)
    colours: dict[int, Colour] = {
        number: (int(found[1]), int(found[2]), int(found[3]))
        for number, entry in enumerate(table[1].split(";") if table else [])
        if (found := _CHANNELS.search(entry))
    }
    state, outer, position = _State(), list[_State](), 0
    while token := _TOKEN.match(source, position):
        position, word, before = token.end(), token[1], state
        spelt = token[0]
        if spelt == "{":
            outer.append(state)
            if len(outer) > MAX_DEPTH:
                raise too_deep()
        elif spelt == "}":
            state = outer.pop()
        elif word == "bin":
            position, spelt = position + max(0, int(token[2] or 0)), ""
        elif word in ("par", "sect") or spelt in ("\\\n", "\\\r"):
            spelt = f"{_PARAGRAPH}{-1 if state.is_hanging else state.indent}{_END}"
            spelt = _IN_CELL if state.paper is None else spelt
        elif word in ("cell", "row"):
            spelt = _CELL if word == "cell" else _ROW
        elif word:
            state = _changed(state, word, int(token[2] or 1), colours)
        if spelt in "{}" or not before.is_left_out:
            # The space ends a control word, which could otherwise run into what follows a part that was left out.
            yield f"{spelt.rstrip()} " if word and spelt.startswith("\\") else spelt
        if not outer:
            return
        if state is not before and state.mark != before.mark:
            yield state.mark
    raise RecordError("the RTF file is cut short. Fetch it again.")


def _changed(state: _State, word: str, number: int, colours: dict[int, Colour]) -> _State:
    match word:
        case "plain":
            return replace(state, look=Look(background=state.paper), is_deleted=False)
        case "pard":
            return replace(state, indent=0, is_hanging=False, paper=WHITE, look=replace(state.look, background=WHITE))
        case "li":
            return replace(state, indent=number)
        case "fi":
            return replace(state, is_hanging=number < 0)
        case "deleted":
            return replace(state, is_deleted=bool(number))
        case "v":
            return replace(state, look=replace(state.look, concealed=bool(number)))
        case "fs":
            return replace(state, look=replace(state.look, points=number / 2))
        case "cf":
            return replace(state, look=replace(state.look, colour=colours.get(number)))
        case "intbl" | "cbpat":  # a cell may be shaded, by rules that are not followed here
            paper = None if word == "intbl" or state.paper is None else colours.get(number, WHITE)
            return replace(state, paper=paper, look=replace(state.look, background=paper))
        case _ if word in _BACKGROUNDS:
            return replace(state, look=replace(state.look, background=colours.get(number, state.paper)))
    return replace(state, is_left_out=True) if word in _LEFT_OUT else state
