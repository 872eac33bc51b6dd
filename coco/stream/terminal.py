"""Making users' text safe to show."""

import re

# Control characters, line separators, the marks that reorder a line, and surrogates from undecodable file names.
_LIVE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_LIVE_IN_LINES = re.compile(f"[{_LIVE}]")
_LIVE_IN_A_LINE = re.compile(f"[\n{_LIVE}]")


def printable(text: str, *, lines: bool = False) -> str:
    """Spell out what a terminal would act on. The spelling is JSON's, so JSON keeps its meaning."""
    return (_LIVE_IN_LINES if lines else _LIVE_IN_A_LINE).sub(lambda match: f"\\u{ord(match[0]):04x}", text)
