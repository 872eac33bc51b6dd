"""Users' text, made safe for a page."""

from html import escape

from coco.stream.terminal import printable


def shown(text: str) -> str:
    """Markup stays text, and control characters are spelt out."""
    return escape("\t".join(printable(part, lines=True) for part in text.replace("\r", "").split("\t")))
