"""Word's .docx: the body as it reads with tracked changes accepted, with its tables and text boxes."""

import posixpath
from dataclasses import replace

from coco.stream.readers.documents.draft import WHITE, Colour, Draft, Kind, Look, colour_of, kind_of_style
from coco.stream.readers.documents.lengths import points
from coco.stream.readers.documents.package import Element, Package, attributes, name_of

# A property's name, such as "color", and its attributes.
Properties = dict[str, dict[str, str]]

# Word stores a text box twice, the second time as a fallback for old versions.
_LEFT_OUT = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HIGHLIGHTS = {"white": WHITE, "black": (0, 0, 0), "yellow": (255, 255, 0), "red": (255, 0, 0), "blue": (0, 0, 255)}
_LONGEST_STYLE_CHAIN = 20


def word_text(content: bytes, limit: int, max_chars: int) -> str:
    package = Package(content, limit)
    main = _related(package, "", "officeDocument") or "word/document.xml"
    document = package.part(main)
    reader = _Reader(package.optional_part(_related(package, main, "styles")), max_chars)
    page = attributes(document.find("{*}background"))
    reader.read(document.find("{*}body"), {}, colour_of(page.get("color")) or WHITE)
    return reader.draft.text()


def _related(package: Package, part: str, kind: str) -> str:
    folder, name = posixpath.split(part)
    for relation in package.optional_part(posixpath.join(folder, "_rels", f"{name}.rels")):
        if relation.get("Type", "").endswith(f"/{kind}"):
            return posixpath.normpath(posixpath.join(folder, relation.get("Target", ""))).lstrip("/")
    return ""


def _properties(element: Element | None) -> Properties:
    return {} if element is None else {name_of(child): attributes(child) for child in element}


def _value(properties: Properties, name: str) -> str | None:
    return properties.get(name, {}).get("val")


def _shaded(properties: Properties, behind: Colour | None) -> Colour | None:
    shading = properties.get("shd", {})
    return colour_of(shading.get("color" if shading.get("val") == "solid" else "fill")) or behind


class _Reader:
    def __init__(self, styles: Element, max_chars: int) -> None:
        self.draft = Draft(max_chars)
        self._styles = {attributes(style).get("styleId"): style for style in styles.iterfind("{*}style")}
        self._defaults = _properties(styles.find("{*}docDefaults/{*}rPrDefault/{*}rPr"))
        self._resolved: dict[tuple[str | None, str], Properties] = {}
        self._usual_style = None
        for name, style in self._styles.items():
            if attributes(style).get("type") == "paragraph" and attributes(style).get("default") in ("1", "true"):
                self._usual_style = name

    def read(self, parent: Element, font: Properties, background: Colour | None) -> None:
        """`font` has the properties of runs that the paragraph's style gives."""
        for element in parent:
            match name := name_of(element):
                case "p":
                    self._paragraph(element, background)
                case "r":
                    self._run(element, font, background)
                case "tbl":
                    # A table's style may shade any cell, by rules that are not followed here.
                    style = self._styles.get(_value(_properties(element.find("{*}tblPr")), "tblStyle") or "")
                    is_shaded = style is not None and style.find(".//{*}shd") is not None
                    self.read(element, font, None if is_shaded else background)
                case "tr":
                    self._row(element, background)
                case "txbxContent":
                    with self.draft.apart():
                        self.read(element, {}, background)
                case "oMathPara":
                    self.draft.end_paragraph()
                    self.read(element, font, background)
                    self.draft.end_paragraph("formula")
                case _ if name not in _LEFT_OUT:
                    self.read(element, font, background)

    def _of_style(self, name: str | None, part: str) -> Properties:
        """The properties in `part` of a style and of those that it is based on."""
        if (name, part) not in self._resolved:
            found: Properties = {}
            link = name
            for _ in range(_LONGEST_STYLE_CHAIN):
                if link is None or (style := self._styles.get(link)) is None:
                    break
                found = _properties(style.find(f"{{*}}{part}") if part else style) | found
                link = _value(_properties(style), "basedOn")
            self._resolved[name, part] = found
        return self._resolved[name, part]

    def _paragraph(self, paragraph: Element, background: Colour | None) -> None:
        own = _properties(paragraph.find("{*}pPr"))
        style = _value(own, "pStyle") or self._usual_style
        layout = self._of_style(style, "pPr") | own
        self.read(paragraph, self._defaults | self._of_style(style, "rPr"), _shaded(layout, background))
        if paragraph.find("{*}pPr/{*}rPr/{*}del") is None:  # or its end was deleted, and the next one carries on
            kind: Kind = kind_of_style(_value(self._of_style(style, ""), "name") or "")
            indents = layout.get("ind", {})
            if kind == "prose" and ("numPr" in layout or "hanging" in indents):
                kind = "item"
            self.draft.end_paragraph(kind, points(indents.get("left") or indents.get("start"), 0, bare=1 / 20))

    def _run(self, run: Element, font: Properties, background: Colour | None) -> None:
        own = _properties(run.find("{*}rPr"))
        font = font | self._of_style(_value(own, "rStyle"), "rPr") | own
        width = points(_value(font, "w"), 100) / 100
        look = Look(
            colour_of(_value(font, "color")),
            _shaded(font, background),
            points(_value(font, "sz"), 10, bare=1 / 2) * min(1, 2 * width),
            concealed="vanish" in font and _value(font, "vanish") not in ("0", "false", "off"),
        )
        if (highlight := _value(font, "highlight")) not in (None, "none"):
            look = replace(look, background=_HIGHLIGHTS.get(highlight))
        for element in run:
            name = name_of(element)
            if name == "t" or name in _SIGNS:
                self.draft.write(_SIGNS.get(name, element.text), look.is_unseen)
            elif name not in _LEFT_OUT:
                self.read(element, font, None if _is_filled(element) else background)

    def _row(self, row: Element, background: Colour | None) -> None:
        if row.find("{*}trPr/{*}del") is None:
            starts = []
            for cell in [*row.iterfind("{*}tc"), *row.iterfind("{*}sdt/{*}sdtContent/{*}tc")]:
                starts.append(self.draft.place)
                self.read(cell, {}, _shaded(_properties(cell.find("{*}tcPr")), background))
            self.draft.end_row(starts)


def _is_filled(drawing: Element) -> bool:
    """Whether the shapes that hold or lie behind a text box may have a colour."""
    return next(drawing.iter("{*}solidFill", "{*}gradFill", "{*}blipFill", "{*}fillRef", "{*}fill"), None) is not None
