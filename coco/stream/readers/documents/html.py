"""A web page's main content, without its menus, and with what it hides marked as hidden."""

import re
from collections import Counter

import cssselect2
import lxml.html
from lxml import etree
from lxml.html import HtmlElement

from coco.stream.readers.documents.css import StyleSheet, indent_of, restyled
from coco.stream.readers.documents.draft import Draft, Kind, Look, too_deep

_NEVER_TEXT = ("script", "style", "title", "svg", "select", "button", "textarea", "noscript", "iframe", "annotation")
_FURNITURE_TAGS = {"nav", "header", "footer", "aside", "dialog", "menu"}
_FURNITURE_NAMES = re.compile(
    r"(?i)(?<![a-z])(?:nav(?:bar|igation)?|menu|sidebar|footer|breadcrumbs?|cookies?|banner|masthead|toc|comments"
    r"|share|related|contentinfo|complementary|sr-only|visually-?hidden|screen-reader-text|katex-html)(?![a-z])"
)
_BLOCKS = {
    *("p", "div", "section", "article", "main", "body", "center", "address", "details", "summary", "form", "hr"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "pre"),
    *("figure", "figcaption", "table", "caption", "td", "th", "fieldset", *_FURNITURE_TAGS),
}
_KINDS: dict[str, Kind] = {"blockquote": "quotation", "pre": "code", "li": "item", "dd": "item"}
_SPACE = re.compile(r"[ \t\r\n\f]++")
_LEAST_LINKS_IN_A_MENU = 3


def html_text(source: str, max_chars: int, *, whole: bool = False) -> str:
    """`whole` is for a mail, which has no menus."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    # libxml2 drops what follows these end tags, but a browser shows it.
    source = re.sub(r"(?i)</(?:body|html)\s*+>", "", source)
    root = etree.fromstring(source.encode(errors="replace"), parser) if source.strip() else None
    if any("depth" in entry.message for entry in parser.error_log):
        raise too_deep()
    if root is None:
        return ""
    sheet = StyleSheet(root)
    # Under a style sheet that is not at hand, white text may well stand on a dark ground.
    look = Look(background=None) if root.find(".//link[@rel='stylesheet']") is not None else Look()
    etree.strip_elements(root, *_NEVER_TEXT, with_tail=False)
    reader = _Reader(Draft(max_chars), sheet, *((set(), [root]) if whole else _divide(root)))
    reader.read(cssselect2.ElementWrapper.from_html_root(root), look, "prose", is_main=False)
    return reader.draft.text()


def _divide(root: HtmlElement) -> tuple[set[HtmlElement], list[HtmlElement]]:
    """The furniture and the main content. Whatever its name, what holds most of the prose is never left out."""
    prose, linked, links = Counter[HtmlElement](), Counter[HtmlElement](), Counter[HtmlElement]()
    elements = list(root.iter())
    for element in reversed(elements):  # children before their parents
        prose[element] += len((element.text or "").strip()) + sum(len((child.tail or "").strip()) for child in element)
        if element.tag == "a" and element.get("href"):
            linked[element], prose[element], links[element] = linked[element] + prose[element], 0, 1
        for counts in (prose, linked, links):
            counts[element.getparent()] += counts[element]

    def is_furniture(element: HtmlElement) -> bool:
        names = " ".join(element.get(name, "") for name in ("role", "class", "id"))
        is_menu = links[element] >= _LEAST_LINKS_IN_A_MENU and linked[element] > 4 * prose[element]
        is_named = element.tag in _FURNITURE_TAGS or _FURNITURE_NAMES.search(names)
        return bool(is_named or (is_menu and element.tag in _BLOCKS)) and 2 * prose[element] < prose[root]

    furniture = set(filter(is_furniture, elements))
    for path in ("//main|//*[@role='main']", "//article[not(ancestor::article)]"):
        found = root.xpath(path)
        if 2 * sum(prose[element] for element in found) >= prose[root] - _held(root, furniture, prose) and found:
            return furniture, found
    return furniture, [root]


def _held(element: HtmlElement, furniture: set[HtmlElement], prose: Counter[HtmlElement]) -> int:
    """The prose in the furniture within `element`."""
    return prose[element] if element in furniture else sum([_held(child, furniture, prose) for child in element])


class _Reader:
    def __init__(self, draft: Draft, sheet: StyleSheet, furniture: set[HtmlElement], main: list[HtmlElement]) -> None:
        self.draft = draft
        self._sheet, self._furniture, self._main = sheet, furniture, set(main)
        self._after_space = True

    def read(
        self, wrapper: cssselect2.ElementWrapper, look: Look, kind: Kind, is_main: bool, indent: float = 0
    ) -> None:
        element = wrapper.etree_element
        if element in self._furniture:
            return
        tag, style = element.tag, self._sheet.of(wrapper)
        look = restyled(look, {"display": "none"} if tag == "template" else style)
        is_main = is_main or element in self._main
        is_formula = tag == "math" and element.get("display") == "block"
        if is_block := tag in _BLOCKS or is_formula:
            self._end_paragraph(kind, indent)
            indent += indent_of(style)
            if kind != "quotation":
                kind = "formula" if is_formula else _KINDS.get(tag, kind)
        if tag == "br":
            self.draft.write("\n", look.is_unseen)
            self._after_space = True
        self._write(element.text, look, kind, is_main)
        starts = []
        for child in wrapper.iter_children():
            starts.append(self.draft.place)
            self.read(child, look, kind, is_main, indent)
            self._write(child.etree_element.tail, look, kind, is_main)
        if is_block:
            self._end_paragraph(kind, indent)
        elif tag == "tr":
            self.draft.end_row(starts)

    def _write(self, text: str | None, look: Look, kind: Kind, is_main: bool) -> None:
        # Unseen text is reported wherever it stands.
        if not text or not (is_main or look.is_unseen):
            return
        if kind != "code":
            text = _SPACE.sub(" ", text).removeprefix(" " * self._after_space)
        if text:
            self.draft.write(text, look.is_unseen)
            self._after_space = text.endswith(" ") and not look.is_unseen

    def _end_paragraph(self, kind: Kind, indent: float) -> None:
        self.draft.end_paragraph(kind, indent)
        self._after_space = True
