"""Word, Excel and PowerPoint since 2007 (ECMA-376)."""

import posixpath
from functools import partial
from zipfile import ZipFile

from ....common.model.timestamps import parse_date
from ..base import ArchiveLimits, Content, ParseError
from ..content_builder import ContentBuilder
from ..media_types import DOCX, PPTX, XLSX
from ..properties import set_properties
from ..xml_tree import Element, get_attribute, get_local_name
from .ooxml_text import extract_field_links, extract_part_text
from .package import Package, Relationship, write_zip
from .xlsb import add_xlsb_sheets, extract_comments
from .xlsx import add_xlsx_sheets

_TYPE_BY_ROOT = {"document": DOCX, "presentation": PPTX, "workbook": XLSX}
# The kinds of relationship whose targets have text that the readers of the body can omit.
_TEXT_KINDS = frozenset(
    {"header", "footer", "comments", "threadedComment", "diagramData", "drawing", "chart"}
    | {"chartEx", "chartUserShapes", "slide", "slideLayout", "slideMaster", "notesSlide"}
)
# The kinds whose text is in the body, but whose targets refer to links and further parts.
_BODY_KINDS = frozenset({"worksheet", "chartsheet", "footnotes", "endnotes"})
_ATTACHMENT_KINDS = frozenset({"package", "oleObject", "aFChunk"})


def parse_ooxml(archive: ZipFile, limits: ArchiveLimits) -> Content:
    package = Package(archive, limits.max_size)
    if "_rels/.rels" not in package:
        raise ParseError("conversion_failed", "the document is damaged: a part is missing")
    root_targets = {item.kind: item.target for item in package.iter_relationships("")}
    main_part_name = root_targets.get("officeDocument", "")
    builder = _read_body(package, main_part_name, limits)
    _PartReader(builder, package).read_related_parts(main_part_name)
    content = builder.build_content()
    properties_name = root_targets.get("core-properties", "docProps/core.xml")
    _read_properties(content, package.parse_optional_part(properties_name))
    if content.media_type == DOCX and not content.language:
        content.language = _get_default_language(package)
    return content


def _read_body(package: Package, main_part_name: str, limits: ArchiveLimits) -> ContentBuilder:
    if main_part_name.endswith(".bin"):
        builder = ContentBuilder(limits, XLSX)
        add_xlsb_sheets(builder, package, main_part_name)
        return builder
    root = package.parse_part(main_part_name) if main_part_name else None
    if root is None or get_local_name(root) not in _TYPE_BY_ROOT:
        raise ParseError("unsupported_type", "the package is not a Word, Excel or PowerPoint file")
    media_type = _TYPE_BY_ROOT[get_local_name(root)]
    builder = ContentBuilder(limits, media_type)
    if media_type == XLSX:
        add_xlsx_sheets(builder, package, main_part_name)
        return builder
    from .converter import add_converted_body

    builder.content.hrefs += extract_field_links(root)
    # The converter gets a copy of the XML parts, which the budget has counted, without images.
    names = [name for name in package.list_part_names() if name.lower().endswith((".xml", ".rels"))]
    copy = write_zip({name: package.read_part(name) for name in names})
    add_converted_body(builder, copy, "docx" if media_type == DOCX else "pptx")
    return builder


class _PartReader:
    """Adds the text, links and embedded files of all parts that the main part refers to."""

    def __init__(self, builder: ContentBuilder, package: Package) -> None:
        self._builder = builder
        self._package = package
        self._visited_names: set[str] = set()
        self._texts: list[str] = []
        self._attachment_names: list[str] = []

    def read_related_parts(self, main_part_name: str) -> None:
        self._read_relationships(main_part_name, "officeDocument")
        self._builder.add_missing_lines("\n".join(self._texts))
        for name in self._attachment_names:
            read_body = partial(self._package.read_part, name)
            self._builder.add_attachment(posixpath.splitext(name)[1], read_body)

    def _read_relationships(self, part_name: str, part_kind: str) -> None:
        for relationship in self._package.iter_relationships(part_name):
            kind, target = relationship.kind, relationship.target
            # A master lists all of its layouts, but only those of the slides are displayed.
            is_unused_layout = kind == "slideLayout" and part_kind == "slideMaster"
            if kind == "hyperlink":
                self._builder.content.hrefs.append(target)
            elif target not in self._visited_names and not is_unused_layout:
                self._visited_names.add(target)
                if kind in _TEXT_KINDS or kind in _BODY_KINDS:
                    self._read_part(relationship)
                elif kind in _ATTACHMENT_KINDS and part_kind not in ("chart", "chartEx"):
                    self._attachment_names.append(target)  # A chart has a copy of its data.

    def _read_part(self, relationship: Relationship) -> None:
        _, kind, name = relationship
        # Editing tools leave dangling relationships, so only a missing slide counts as corruption.
        if name not in self._package and kind != "slide":
            return
        try:
            if kind == "comments" and name.endswith(".bin"):
                self._texts.append(extract_comments(self._package, name))
            elif kind in _TEXT_KINDS:
                root = self._package.parse_part(name)
                self._builder.content.hrefs += extract_field_links(root)
                self._texts.append(extract_part_text(root))
            self._read_relationships(name, kind)
        except ParseError as error:
            if error.reason == "too_large":
                raise
            self._builder.content.warnings.append(f"a {kind} part was not read: {error.detail}")


def _read_properties(content: Content, properties: Element) -> None:
    content.language = properties.findtext("{*}language")
    set_properties(
        content,
        title=properties.findtext("{*}title"),
        description=properties.findtext("{*}description"),
        author=properties.findtext("{*}creator"),
        subject=properties.findtext("{*}subject"),
        keywords=properties.findtext("{*}keywords"),
        created_at=parse_date(properties.findtext("{*}created")),
        modified_at=parse_date(properties.findtext("{*}modified")),
    )


def _get_default_language(package: Package) -> str | None:
    element = package.parse_optional_part("word/styles.xml").find("{*}docDefaults//{*}lang")
    return None if element is None else get_attribute(element, "val")
