"""Lengths as CSS, OpenDocument and strict OOXML spell them."""

import re

_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d*+)?|\.\d++))([a-z%]*+)")
_POINTS_IN = {"pt": 1, "px": 0.75, "pc": 12, "in": 72, "cm": 28.35, "mm": 2.835, "rem": 12}


def points(length: str | None, default: float, *, bare: float = 1) -> float:
    """`default` stands for a length that is missing or unknown, and for 100%. `bare` is the unit of a mere number."""
    match = _LENGTH.fullmatch((length or "").strip().lower())
    units = {**_POINTS_IN, "": bare, "em": default, "%": default / 100}
    return float(match[1]) * units[match[2]] if match and match[2] in units else default
