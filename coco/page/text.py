"""The text as its author knows it, with the flagged passages shaded and what was set aside greyed."""

import re
from collections.abc import Sequence

from coco.page.markup import shown
from coco.scoring.wording import Field
from coco.text.aside import HIDDEN, hidden

REASONS = {
    "references": "references",
    "quotation": "quotation",
    "code": "code",
    "table": "table",
    "formula": "formula",
    "hidden": "hidden text",
    "furniture": "page header or number",
    "repeated": "repeated",
}
# A PDF's lines end where its page did. Showing those breaks in another width would leave every second line short.
_WRAP = re.compile(r"(?<=[^\n]{45})\r?\n(?=[^\W\d_])")
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}


def marked_text(text: str, flagged: Sequence[tuple[int, int]], skipped: Sequence[Field]) -> str:
    """The labels are drawn by the style sheet, so that what is copied from the page is the text alone."""
    marks = [(start, end, "") for start, end in flagged] + [
        (each["start"], each["end"], each["why"]) for each in skipped
    ]
    parts, done = [], 0
    for start, end, why in sorted(marks):
        piece = text[start:end]
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
        if start < end:
            parts += [
                prose(text[done:start]),
                _set_aside(piece, why) if why else f"<mark>{prose(piece.strip())}</mark>",
            ]
            done = end
    content = "".join([*parts, prose(text[done:])]).strip()
    return f'{_legend(bool(flagged), skipped)}<div class="text">{content}</div>'


def prose(text: str) -> str:
    return shown(_WRAP.sub(" ", text.replace("\f", "\n")))


def _set_aside(text: str, why: str) -> str:
    if why == HIDDEN:
        text = text.translate(_TAG_CHARACTERS)
        if text.startswith(hidden.OPENING):
            text = text.replace(hidden.OPENING, "").replace(hidden.CLOSING, "").replace("&lt;", "<")
    content = shown(text.replace("\f", "\n"))
    return f'<span class="aside {why}" data-why="{REASONS[why]}">{content}</span>'


def _legend(has_flagged: bool, skipped: Sequence[Field]) -> str:
    said = '<span class="sample">Shaded and underlined</span> passages are flagged. ' * has_flagged
    if skipped:
        reasons = "; ".join(dict.fromkeys(REASONS[each["why"]] for each in skipped))
        said += f'<span class="aside">Grey</span> parts were set aside and not judged: {reasons}.'
    return f'<p class="note">{said}</p>' if said else ""
