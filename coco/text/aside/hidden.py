"""Text that a reader of the document does not see."""

import re
from collections.abc import Iterator

from .lines import Span, elements

# How the readers of documents mark it. They leave no "<" in between.
OPENING, CLOSING = "<span hidden>", "</span>"

_MARKED = re.compile(f"{OPENING}[^<]++{CLOSING}")
_HIDING = re.compile(
    r"""(?ix) display\s*+:\s*+none | visibility\s*+:\s*+(?:hidden|collapse) | (?<![\w-])color\s*+:\s*+transparent
    | opacity\s*+:\s*+(?:0?\.0\d*+|0)(?![.\d]) | font-size\s*+:\s*+(?:0(?![.\d])|[0-2]?(?:\.\d++)?p[xt])
    | (?:left|top|text-indent)\s*+:\s*+-\d{4}"""
)
_WHITE = re.compile(r"""(?i)(?<![\w-])color\s*+[:=]["'\s]*+(?:white|#fff(?:fff)?\b|rgb\(255, ?255, ?255\))""")
_VALUE = re.compile(r""""[^"]*+"|'[^']*+'""")
_COMMENT = re.compile(r"<!--((?:(?!<!--|-->).)*+)-->", re.DOTALL)
# Shorter comments are directions to a program, such as <!-- more -->.
_LEAST_COMMENT_WORDS = 5
# Unicode's tag characters spell ASCII without showing it. The flags of Scotland and Wales take six.
_TAG_CHARACTERS = re.compile("[\U000e0020-\U000e007f]{8,}")
_ANY_TAG = re.compile(r"<[^<>]*+>")


def marked(text: str) -> Iterator[Span]:
    if "<" in text:
        yield from (match.span() for match in _MARKED.finditer(text))


def unseen(text: str) -> Iterator[Span]:
    if "<" in text:
        on_white = "background" not in text and "bgcolor" not in text
        for start, end in elements(text, lambda _, attributes: _hides(attributes, on_white)):
            if _ANY_TAG.sub("", text[start:end]).strip():
                yield start, end
        yield from (match.span() for match in _COMMENT.finditer(text) if len(match[1].split()) >= _LEAST_COMMENT_WORDS)
    if "\U000e0020" in text:  # the space among them
        yield from (match.span() for match in _TAG_CHARACTERS.finditer(text))


def _hides(attributes: str, on_white: bool) -> bool:
    names = _VALUE.sub("", attributes).lower().replace("=", " ").split()
    return "hidden" in names or bool(_HIDING.search(attributes) or (on_white and _WHITE.search(attributes)))
