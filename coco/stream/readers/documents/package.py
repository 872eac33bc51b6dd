"""Word and OpenDocument files, which are both XML in a zip archive."""

import io
import zipfile
from typing import TypeAlias

from lxml import etree

from coco.errors import RecordError
from coco.stream.readers.documents.draft import too_deep
from coco.stream.readers.lines import too_long

Element: TypeAlias = etree._Element


class Package:
    """`limit` bounds the parts that are read, unpacked. Pictures are not read, so they do not count."""

    def __init__(self, content: bytes, limit: int) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._limit = self._left = limit

    def part(self, name: str) -> Element:
        self._left -= self._archive.getinfo(name).file_size
        if self._left < 0:
            raise too_long("unpacked document", self._limit)
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(self._archive.read(name), parser)
        except etree.XMLSyntaxError as error:
            raise too_deep() if "depth" in str(error) else RecordError(f"the file is damaged in {name}.") from None

    def optional_part(self, name: str) -> Element:
        return self.part(name) if name in self._archive.namelist() else etree.Element("missing")


def name_of(element: Element) -> str:
    """Without the namespace, which is all that strict OOXML changes in what is read here."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attributes(element: Element | None) -> dict[str, str]:
    return {} if element is None else {name.rpartition("}")[2]: value for name, value in element.items()}
