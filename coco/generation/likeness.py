"""Giving a machine text the length and typography of its human source, so that only the writing tells them apart."""

import re
import textwrap
from collections import Counter

from ..text.markup import strip_markdown
from ..text.normalise import normalise
from ..text.rewriter import Rewriter
from ..text.sentences import split_sentences
from .cleaning import ends_sentence

_STRAIGHT = str.maketrans("“”„‘’", '"""\'\'')
_OPENING_QUOTE = re.compile(r"""(?<![^\s(\[—–])["'](?=\S)""")
_TYPEWRITTEN = str.maketrans({"…": "...", "–": "-", "—": "--", "‑": "-", "\u00ad": "", "\u200b": ""})
_DASH = re.compile(r"(?<=[^\s-])(?: ?— ?| -- |--| [-–] )(?=[^\s-])")
_LINE_BREAK = re.compile(r"\n+")
_BREAK_INSIDE_SENTENCE = re.compile(r"[a-z,]\n[a-z]")
WRAPPING_WIDTHS = range(50, 121)


def cut_to_length(text: str, words: int | None, whole_sentences: bool) -> str:
    """End at the sentence's end that is nearest to `words`, or at the last one if `words` is None.

    Without `whole_sentences`, as for a source that does not end in a full stop itself, any word can be the last.
    """
    if not whole_sentences:
        ends = [word.end() for word in re.finditer(r"\S+", text)][:words]
        return text[: ends[-1]] if ends else ""
    normalised = normalise(text, whole=True)
    best, best_gap, done, count = 0, float("inf"), 0, 0
    for start, end in split_sentences(normalised.text):
        if not ends_sentence(normalised.text[start:end]):
            continue
        stop = normalised.to_original(start, end)[1]
        while text[stop : stop + 1] in ("*", "_"):  # emphasis that closes after the full stop
            stop += 1
        count += len(text[done:stop].split())
        done = stop
        if words is None or abs(count - words) <= best_gap:
            best, best_gap = stop, abs(count - (words or 0))
    return text[:best]


def in_style_of(source: str, text: str) -> str:
    """Match markdown, quotation marks, lower case, line breaks and wrapping. No word changes."""
    plain = _tidy(source)
    text = _tidy(text if "\ufffd" in source else text.replace("\ufffd", ""))
    if _without_markdown(plain).split() == plain.split():
        text = _tidy(_without_markdown(text))
    text = _with_quotes_of(plain, text)
    if plain.islower():
        text = text.lower()
    text = _with_lines_of(plain, text)
    return text.replace("\n", "\r\n") if "\r\n" in source else text


def with_dashes_of(source: str, text: str) -> str:
    """Spell dashes and ellipses as the source does. How often they are used is left to the writer."""
    usual = Counter(_DASH.findall(source)).most_common(1)
    if usual or source.isascii():
        text = _DASH.sub(usual[0][0] if usual else " -- ", text)
    if source.isascii():
        return text.translate(_TYPEWRITTEN)
    return text.replace("...", "…") if "…" in source else text


def with_margins_of(source: str, text: str) -> str:
    """A final newline that only one class has would give the label away."""
    return source[: len(source) - len(source.lstrip())] + text.strip() + source[len(source.rstrip()) :]


def _tidy(text: str) -> str:
    lines = "\n".join(" ".join(line.split()) for line in text.strip().splitlines())
    return _LINE_BREAK.sub(lambda breaks: breaks[0][:2], lines)


def _without_markdown(text: str) -> str:
    rewriter = Rewriter(text)
    strip_markdown(rewriter)
    return rewriter.text


def _with_quotes_of(source: str, text: str) -> str:
    text = text.translate(_STRAIGHT)
    for straight, opening, closing in ('"“”', "'‘’"):
        # A source without this mark is judged by the other one.
        marks = (straight, opening + closing) if {straight, opening, closing} & set(source) else ("\"'", "“”‘’")
        straights, curls = (sum(map(source.count, kind)) for kind in marks)
        if curls > straights:
            starts = {match.start() for match in _OPENING_QUOTE.finditer(text)}
            text = "".join(
                character if character != straight else opening if index in starts else closing
                for index, character in enumerate(text)
            )
    return text


def _with_lines_of(source: str, text: str) -> str:
    breaks = set(_LINE_BREAK.findall(source))
    if len(breaks) < 2:
        text = _LINE_BREAK.sub(breaks.pop() if breaks else " ", text)
    width = max(map(len, source.split("\n")))
    if width in WRAPPING_WIDTHS and len(_BREAK_INSIDE_SENTENCE.findall(source)) >= 2:
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        text = "\n".join(wrapper.fill(line) for line in text.split("\n"))
    return text
