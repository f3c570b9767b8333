"""A zip file of XML parts: the container format of OOXML, OpenDocument and EPUB."""

import posixpath
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ..base import ParseError
from ..decompression import SizeBudget, read_zip_entry
from ..xml_tree import Element, declares_entities, parse_xml

MALFORMED_DETAIL = "the document is damaged: its XML is malformed"


class Relationship(NamedTuple):
    id: str
    kind: str
    target: str  # A part name, or for a hyperlink the URL as written.


class Package:
    """All reads consume one budget. Parts that are never read, such as images, do not count."""

    def __init__(self, archive: ZipFile, max_size: int) -> None:
        self._archive = archive
        self._budget = SizeBudget(max_size)
        # Part names ignore case, and some producers write backslashes.
        self._parts = {
            info.filename.replace("\\", "/").lower(): info for info in archive.infolist()
        }
        self._read_parts: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def list_part_names(self) -> list[str]:
        return [info.filename.replace("\\", "/") for info in self._parts.values()]

    def read_part(self, name: str) -> bytes:
        key = name.lower()
        if key not in self._parts:
            raise ParseError("conversion_failed", "the document is damaged: a part is missing")
        if key not in self._read_parts:
            self._read_parts[key] = read_zip_entry(self._archive, self._parts[key], self._budget)
        return self._read_parts[key]

    def parse_part(self, name: str) -> Element:
        return parse_office_xml(self.read_part(name))

    def parse_optional_part(self, name: str) -> Element:
        return self.parse_part(name) if name in self else etree.Element("absent")

    def iter_relationships(self, part_name: str) -> Iterator[Relationship]:
        """Yields the OOXML relationships of a part, or of the package if `part_name` is ""."""
        directory, name = posixpath.split(part_name)
        for element in self.parse_optional_part(posixpath.join(directory, "_rels", f"{name}.rels")):
            kind = element.get("Type", "").rpartition("/")[2]
            target = element.get("Target", "")
            if kind != "hyperlink":
                if element.get("TargetMode") == "External":
                    continue
                target = posixpath.normpath(posixpath.join("/", directory, target)).lstrip("/")
                target = target if target in self else unquote(target)
            yield Relationship(element.get("Id", ""), kind, target)


def parse_office_xml(data: bytes) -> Element:
    try:
        root = parse_xml(data)
    except etree.XMLSyntaxError as error:
        raise ParseError("conversion_failed", MALFORMED_DETAIL) from error
    reject_entities(root)
    return root


def reject_entities(element: Element) -> None:
    """No office suite declares entities, and reading an attribute would expand them."""
    if declares_entities(element):
        raise ParseError("conversion_failed", "the DOCTYPE of the document's XML declares entities")


def write_zip(parts: Mapping[str, bytes]) -> bytes:
    output = BytesIO()
    with ZipFile(output, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return output.getvalue()
