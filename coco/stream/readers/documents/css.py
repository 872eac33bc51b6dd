"""As much of CSS as decides whether text can be seen, and how far it is set in."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import cssselect2
import tinycss2
import tinycss2.color4
from lxml.html import HtmlElement

from coco.errors import RecordError
from coco.stream.readers.documents.draft import Colour, Look
from coco.stream.readers.documents.lengths import points

Declarations = dict[str, str]

_READ = re.compile(
    r"display|visibility|opacity|color|background(-color|-image)?|font(-size)?|margin(-left)?|text-indent|left|top"
    r"|overflow|(max-)?height|width|mso-hide"
)
# Of a rule on an element. Their number is the product of two sizes.
MAX_TRIALS = 2_000_000
_OFF_THE_SCREEN = -700  # points


class StyleSheet:
    """The page's own <style> elements. Nothing is fetched, and rules under @media are not applied."""

    def __init__(self, root: HtmlElement) -> None:
        self._matcher = cssselect2.Matcher()
        rules_for = Counter[str]()  # The matcher tries a rule only where the id, a class or the tag fits.
        for style in root.iter("style"):
            if style.get("media", "all").lower() == "print":
                continue
            for rule in tinycss2.parse_stylesheet(style.text or "", skip_comments=True, skip_whitespace=True):
                if rule.type == "qualified-rule" and (declarations := dict(_declared(rule.content))):
                    with suppress(cssselect2.SelectorError):  # browsers also ignore a rule that they do not know
                        for selector in cssselect2.compile_selector_list(rule.prelude):
                            self._matcher.add_selector(selector, declarations)
                            rules_for[selector.id or selector.class_name or selector.lower_local_name or ""] += 1
        names = (("", each.tag, *f"{each.get('id', '')} {each.get('class', '')}".split()) for each in root.iter())
        if rules_for and sum(rules_for[name] for own in names for name in own) > MAX_TRIALS:
            raise RecordError(f"the page's style rules pass the limit of {MAX_TRIALS:,} trials. Save it as a PDF.")

    def of(self, element: cssselect2.ElementWrapper) -> Declarations:
        own = element.etree_element
        old = {"color": own.get("color") or own.get("text"), "background": own.get("bgcolor") or own.get("background")}
        found = {name: value for name, value in old.items() if value}
        if own.get("hidden") is not None:
            found["display"] = "none"
        for _, _, pseudo_element, declarations in self._matcher.match(element):
            found |= {} if pseudo_element else declarations
        return found | dict(_declared(own.get("style"))) if own.get("style") else found


def _declared(source: object) -> Iterator[tuple[str, str]]:
    for each in tinycss2.parse_blocks_contents(source, skip_comments=True, skip_whitespace=True):
        if each.type == "declaration" and _READ.fullmatch(each.lower_name):
            name = "background" if each.lower_name.startswith("background") else each.lower_name
            yield name, tinycss2.serialize(each.value).strip().lower()


def restyled(look: Look, style: Declarations) -> Look:
    if not style:
        return look
    colour, opacity = _colour(style["color"]) if "color" in style else (look.colour, 1)
    background = look.background
    if style.get("background", "none") not in ("none", "transparent", "inherit", "initial"):
        paint, cover = _colour(style["background"])
        background = paint if cover == 1 else None
    is_shut = style.get("overflow") == "hidden" and any(
        points(style.get(side), 12) < 2 for side in ("height", "max-height", "width")
    )
    concealed = (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("mso-hide") == "all"
        or min(opacity, points(style.get("opacity"), 1)) < 0.1
        or any(points(style.get(side), 0) < _OFF_THE_SCREEN for side in ("left", "top", "text-indent", "margin-left"))
        or is_shut
    )
    size = style.get("font-size") or next(
        iter(re.findall(r"[\d.]++(?:p[xt]|r?em|%)|^0(?=[/ ])", style.get("font", ""))), None
    )
    return Look(colour, background, points(size, look.points), look.concealed or concealed)


def indent_of(style: Declarations) -> float:
    """Of all the lines of a block. A hanging indent, as in a list, counts as none."""
    sides = style.get("margin", "").split()
    left = style.get("margin-left") or (sides[(0, 1, 1, 3)[len(sides) - 1]] if 0 < len(sides) <= 4 else None)
    return 0 if points(style.get("text-indent"), 0) < 0 else points(left, 0)


def _colour(value: str) -> tuple[Colour | None, float]:
    """With its opacity. None where it is no plain colour: a picture, a gradient or a variable."""
    parsed = tinycss2.color4.parse_color(value)
    if not isinstance(parsed, tinycss2.color4.Color) or parsed.space not in ("srgb", "hsl", "hwb"):
        return None, 1
    red, green, blue = (255 * (channel or 0) for channel in parsed.to("srgb").coordinates)
    return (red, green, blue), parsed.alpha
