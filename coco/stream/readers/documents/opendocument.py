"""OpenDocument text (.odt): the body as it reads with tracked changes accepted."""

from dataclasses import replace

from coco.errors import RecordError
from coco.stream.readers.documents.draft import WHITE, Draft, Kind, Look, colour_of, kind_of_style
from coco.stream.readers.documents.lengths import points
from coco.stream.readers.documents.package import Element, Package, attributes, name_of

_LEFT_OUT = {"tracked-changes", "deletion", "annotation", "note", "title", "desc", "binary-data", "ruby-text"}
_INDEXES = {"table-of-content", "alphabetical-index", "illustration-index", "table-index"}
_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}
_FAMILY_OF = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "table-cell": "table-cell"}
_LONGEST_STYLE_CHAIN = 20
_LINE_ENDS_AS_SPACES = str.maketrans("\n\r\t", "   ")


def opendocument_text(content: bytes, limit: int, max_chars: int) -> str:
    package = Package(content, limit)
    if package.optional_part("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise RecordError("the document has a password. Save a copy without.")
    document, styles = package.part("content.xml"), package.optional_part("styles.xml")
    page = attributes(styles.find(".//{*}page-layout-properties"))
    named, automatic = styles.iterfind("{*}styles/{*}style"), document.iterfind("{*}automatic-styles/{*}style")
    reader = _Reader([*named, *automatic], max_chars)
    look = Look(background=colour_of(page.get("background-color")) or WHITE)
    reader.read(document.find("{*}body/{*}text"), look, "prose")
    return reader.draft.text()


class _Reader:
    def __init__(self, styles: list[Element], max_chars: int) -> None:
        self.draft = Draft(max_chars)
        self._styles = {(attributes(style).get("family"), attributes(style).get("name")): style for style in styles}

    def read(self, element: Element, look: Look, kind: Kind) -> None:
        name = name_of(element)
        style = self._style_of(element)
        look = _restyled(look, style, element)
        if name in ("p", "h"):
            self._children(element, look, kind, has_text=True)
            styled, is_hanging = kind_of_style(style["names"]), style.get("text-indent", "").startswith("-")
            kind = styled if styled != "prose" else "item" if is_hanging else kind
            self.draft.end_paragraph(kind, points(style.get("margin-left"), 0))
        elif name in _SIGNS:
            self.draft.write(_SIGNS[name], look.is_unseen)
        elif name == "hidden-text":
            self.draft.write(attributes(element).get("string-value") or element.text, unseen=True)
        elif name == "table-row":
            starts = []
            for cell in element.iterfind("{*}table-cell"):
                starts.append(self.draft.place)
                self.read(cell, look, kind)
            self.draft.end_row(starts)
        elif name in ("frame", "custom-shape"):
            with self.draft.apart():
                self._children(element, replace(look, background=None), "prose")
        elif name not in _LEFT_OUT | _INDEXES:
            # White space between blocks is only the layout of the XML.
            is_inline = next(element.iterancestors("{*}p", "{*}h"), None) is not None and name != "text-box"
            self._children(element, look, "item" if name == "list" else kind, has_text=is_inline)

    def _children(self, parent: Element, look: Look, kind: Kind, has_text: bool = False) -> None:
        def write(text: str | None) -> None:
            if has_text and text:
                self.draft.write(text.translate(_LINE_ENDS_AS_SPACES), look.is_unseen)

        write(parent.text)
        for child in parent:
            self.read(child, look, kind)
            write(child.tail)

    def _style_of(self, element: Element) -> dict[str, str]:
        """The properties of an element's style and of its parents, with all their `names`."""
        found: dict[str, str] = {}
        names: list[str] = []
        family, name = _FAMILY_OF.get(name_of(element)), attributes(element).get("style-name")
        while name and len(names) < _LONGEST_STYLE_CHAIN:
            names.append(name.replace("_20_", " "))
            style = self._styles.get((family, name))
            for properties in () if style is None else style:
                own = attributes(properties)
                if own.get("background-color") == "transparent":
                    del own["background-color"]
                found = own | found
            name = attributes(style).get("parent-style-name")
        return found | {"names": " ".join(names)}


def _restyled(look: Look, style: dict[str, str], element: Element) -> Look:
    is_automatic = style.get("use-window-font-color") == "true"
    return Look(
        None if is_automatic else colour_of(style.get("color")) or look.colour,
        colour_of(style.get("background-color") or style.get("fill-color")) or look.background,
        points(style.get("font-size"), look.points),
        look.concealed or "none" in (style.get("display"), attributes(element).get("display")),
    )
