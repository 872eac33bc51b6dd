"""Taking HTML and markdown off a text.

Parsers for these drop offsets, and read prose as markup wherever a line happens to break. So marks are recognised here
by their neighbours, with a space and a single line break counting the same wherever that is possible.
Every pattern either has a bound or stops where its next match could start, which keeps the time linear.
"""

import html
import html.entities
import re

from .rewriter import Rewriter

_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")

_BLOCK_TAGS = (
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary table tbody tfoot thead title tr ul"
)
_INLINE_TAGS = (
    "a abbr audio b bdi bdo big button cite code col colgroup del dfn em font i iframe img input ins kbd label link "
    "mark meta nobr noscript o:p picture q s samp small source span strike strong sub sup time tt u var video wbr"
)
_TAG_SPELLINGS = {
    **dict.fromkeys(_BLOCK_TAGS.split(), "\n\n"),
    **dict.fromkeys(_INLINE_TAGS.split(), ""),
    **dict.fromkeys(("td", "th"), " "),
}
# Attributes need an "=" among them, or "a<b and c>d" would hold a tag.
_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9:]*+)(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>")
_LINE_BREAK_TAG = re.compile(r"(?i)</?br(?:\s[^<>]*+|/)?>(?: *+\n)?")
_HIDDEN = re.compile(
    r"(?is)<(?:!--(?:(?!<!--|-->).)*+-->|(?:!doctype|\?xml)[^<>]*+>|(script|style)\b[^<>]*+>(?:(?!</?\1).)*+</\1>)"
)
_AUTOLINK = re.compile(r"<(?=https?://[^\s<>]*+>)|(?P<address>(?<=<)https?://[^\s<>]*+)>")

_TARGET = r"""\]\((?:[^\s()]*+\([^\s()]*+\)){0,2}[^\s()]*+(?:\s"[^"()]*+")?\)"""
_LINK = re.compile(rf"!?\[(?=(?:[^\[\]]*+\[[^\[\]]*+\]){{0,4}}[^\[\]]*+{_TARGET})|{_TARGET}")
_FENCE = re.compile(r"(?<![^ \n])(?:`{3,}+|~{3,}+)[\w+#-]*+(?:\n|\Z)")
_ESCAPE = re.compile(r"\\(?<!\\\\)(?=[-*_`#+.!>\[\]()|~])")
_TEX_OPENING_QUOTE = re.compile(r"``(?<!```)(?=[^`\"']*+(?:'[^`\"']++)*+(?:''|\"))(?![^`]*+``(?![\w ]))")
_DOUBLED_APOSTROPHE = re.compile("''")
_TICK_AS_APOSTROPHE = re.compile(r"`(?<=[a-zA-Z]`)(?=(?:s|t|d|m|re|ve|ll)\b)")
_INLINE_MARKS = re.compile(r"[*_`~]+")

_QUOTE_MARKS = re.compile(r">(?<![^ \n]>)(?![\d=])(?: ?>)*+ ?")
_MARK = r"(?:[-+*>•◦▪‣●■]|\#{1,6}|-{3,}|={3,})(?![^ \n])"
_BLOCK_MARKS = re.compile(rf"(?<![^ \n])(?!>){_MARK}(?: {_MARK})*+(?: \[[ xX]\](?= ))?(?: |\n(?!\n))?")
_BLOCK_CLUE = re.compile(r"[-+*•◦▪‣●■#=](?![^ \n])(?<!\w.)(?<! --)")
_NEVER_PROSE = re.compile(r"[•◦▪‣●■]|##|===|# [A-Z]")

_GAP = re.compile(r"[ \n]{2,}")


def decode_entities(rewriter: Rewriter) -> bool:
    """Decode `&amp;` and its kind, also when escaped twice. Says whether there were any."""
    return rewriter.has("&") and rewriter.sub(_ENTITY, _decoded)


def _decoded(match: re.Match[str]) -> str:
    name = match[1]
    if name[0] == "#":
        return html.unescape(f"&{name}")
    return html.entities.html5.get(name, f"&{name}")


def strip_html(rewriter: Rewriter) -> None:
    if rewriter.has("<"):
        rewriter.sub(_HIDDEN, "")
        rewriter.sub(_LINE_BREAK_TAG, "\n")
        rewriter.sub(_TAG, lambda match: _TAG_SPELLINGS.get(match[1].lower(), match[0]))
        rewriter.sub(_AUTOLINK, lambda match: match["address"] or "")


def strip_markdown(rewriter: Rewriter) -> None:
    """Leaves each gap as one space, one line break or one blank line."""
    _tidy_gaps(rewriter)
    changed = rewriter.has("\\") and rewriter.sub(_ESCAPE, "")
    changed |= rewriter.has("](") and rewriter.sub(_LINK, "")
    changed |= rewriter.has("```", "~~~") and rewriter.sub(_FENCE, "")
    if rewriter.has("`"):
        rewriter.sub(_TEX_OPENING_QUOTE, '"')
        rewriter.sub(_TICK_AS_APOSTROPHE, "'")
    changed |= rewriter.has("*", "_", "`", "~") and rewriter.sub(_INLINE_MARKS, _without_emphasis)
    if rewriter.has("''"):
        rewriter.sub(_DOUBLED_APOSTROPHE, '"')
    if changed:
        _tidy_gaps(rewriter)
    if rewriter.has(">") and rewriter.sub(_QUOTE_MARKS, _LeadingMarks()):
        _tidy_gaps(rewriter)
    if _BLOCK_CLUE.search(rewriter.text) and rewriter.sub(_BLOCK_MARKS, _LeadingMarks()):
        _tidy_gaps(rewriter)


def _tidy_gaps(rewriter: Rewriter) -> None:
    if rewriter.has("  ", " \n", "\n ", "\n\n\n"):
        rewriter.sub(_GAP, lambda match: "\n" * min(match[0].count("\n"), 2) or " ")


def _without_emphasis(match: re.Match[str]) -> str:
    marks, text = match[0], match.string
    before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
    if before.isalnum() and after.isalnum():
        is_power = marks == "**" and after.isdigit()
        if marks == "*" or is_power or not marks.strip("_"):  # a*b, 2**3, snake_case
            return marks
    if marks == "*" and not before.strip() and not after.strip():  # 2 * 3, or a bullet
        return marks
    return "~" * (marks.count("~") % 2)  # two strike out; one means "about"


class _LeadingMarks:
    """Drops the bullets, heading marks and quote marks of one text, and keeps the same signs in running prose.

    The start of a line is not proof, since wrapping can put the dash of "this - and that" there.
    """

    def __init__(self) -> None:
        self._list_end = -1
        self._item_end = -1  # of the last line that lost a mark
        self._items_have_capitals = False

    def __call__(self, match: re.Match[str]) -> str:
        text, start, marks = match.string, match.start(), match[0]
        before = text[max(0, start - 2) : start]
        follows_break = not before.strip() or before[0] in ".!?:"  # of a paragraph or a sentence
        never_prose = _NEVER_PROSE.match(text, start)
        if before and not before.endswith("\n"):
            return "" if follows_break or never_prose else marks
        line_end = _find(text, "\n", start)
        has_capital = text[match.end() : match.end() + 1].isupper()
        if start < self._list_end:
            # Amid an item's wrapped lines, it is one more item only if it starts as the first did.
            is_wrapped = start > self._item_end + 1 and self._items_have_capitals and not has_capital
            if is_wrapped and not (follows_break or never_prose):
                return marks
        elif follows_break or text.startswith((marks[:2], marks[0] + "\n"), line_end + 1):
            self._list_end, self._items_have_capitals = _find(text, "\n\n", start), has_capital
        else:
            is_rule = len(marks) > 2 and match.end() >= line_end
            return "" if is_rule or never_prose else marks
        self._item_end = line_end
        return ""


def _find(text: str, sought: str, start: int) -> int:
    position = text.find(sought, start)
    return position if position >= 0 else len(text)
