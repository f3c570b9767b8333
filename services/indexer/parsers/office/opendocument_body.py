"""The blocks of an OpenDocument body. The XML parser's nesting limit bounds the recursion."""

from collections.abc import Iterable, Iterator

from lxml import etree

from ..content_builder import ContentBuilder, TableRow
from ..xml_tree import Element, get_attribute, get_local_name

_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# "title" and "desc" describe an image.
_PARAGRAPHS = frozenset({"p", "h", "footer-decl", "header-decl", "title", "desc"})
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
# Deleted text, embedded data, comment authors and dates, and marks that would join a word.
_SKIPPED_NAMES = ["tracked-changes", "binary-data", "creator", "creator-initials", "date"]
_SKIPPED_NAMES += ["note-citation", "ruby-text", "page-number", "page-count", "sheet-name"]
_SKIPPED_TAGS = [f"{{*}}{name}" for name in _SKIPPED_NAMES]
# These can interrupt a sentence or a word, so their text goes after the block that holds them.
_ASIDES = frozenset({"note", "annotation", "frame"})
_MAX_CELL_REPEATS = 20
_MAX_ANCHOR_WORDS = 5


class BodyReader:
    def __init__(self, builder: ContentBuilder, style_roots: Iterable[Element]) -> None:
        self._builder = builder
        self._asides: list[Element] = []
        # The style name and the depth of each numbered list level.
        self._numbered_levels = {
            (get_attribute(style, "name"), int(get_attribute(level, "level") or 1) - 1)
            for root in style_roots
            for style in root.iterfind("*/{*}list-style")
            for level in style.iterfind("{*}list-level-style-number")
        }

    def add_body(self, body: Element) -> None:
        """Modifies `body`."""
        self._prepare_section(body)
        self._add_blocks(body)

    def add_repeated_areas(self, areas: Iterable[Element]) -> None:
        texts = []
        for area in areas:
            self._prepare_section(area)
            texts.append(self._extract_text(area))
        while self._asides:
            texts.append(self._extract_text(self._asides.pop()))
        self._builder.add_missing_lines("\n".join(texts))

    def _prepare_section(self, section: Element) -> None:
        etree.strip_elements(section, *_SKIPPED_TAGS, with_tail=False)
        # Relative links start inside the package, as though the document were a directory.
        hrefs = (get_attribute(link, "href").removeprefix("../") for link in section.iter("{*}a"))
        self._builder.content.hrefs += hrefs

    def _add_blocks(self, parent: Element) -> None:
        for element in parent:
            name = get_local_name(element)
            if name == "h":
                level = int(get_attribute(element, "outline-level") or 1)
                self._builder.add_heading(self._extract_text(element), level)
            elif name in _PARAGRAPHS:
                self._builder.add_paragraph(self._extract_text(element))
            elif name == "list":
                self._add_list(element, 0, get_attribute(element, "style-name"))
            elif name == "table":
                self._add_table(element, is_sheet=get_local_name(parent) == "spreadsheet")
            elif name == "frame" and get_attribute(element, "class") == "title":
                self._builder.add_heading(self._extract_text(element), 2)
            else:
                self._add_blocks(element)
            asides, self._asides = self._asides, []
            for aside in asides:
                self._add_aside(aside)

    def _add_aside(self, aside: Element) -> None:
        """A comment starts with the words that it is anchored to, which say what it is about."""
        previous = aside.getprevious()
        parent = aside.getparent()
        if get_local_name(aside) != "annotation" or parent is None:
            self._add_blocks(aside)
            return
        anchor_text = (parent.text if previous is None else previous.tail) or ""
        anchor_words = " ".join(anchor_text.split()[-_MAX_ANCHOR_WORDS:])
        comment = self._extract_text(aside).strip()
        self._builder.add_paragraph(f"{anchor_words}: {comment}" if anchor_words else comment)

    def _add_list(self, element: Element, depth: int, style_name: str) -> None:
        is_numbered = (style_name, depth) in self._numbered_levels
        for number, item in enumerate(element, 1):
            for child in item:
                name = get_local_name(child)
                if name == "list":
                    self._add_list(child, depth + 1, style_name)
                elif name == "h":
                    level = int(get_attribute(child, "outline-level") or 1)
                    self._builder.add_heading(self._extract_text(child), level)
                else:
                    text = self._extract_text(child)
                    self._builder.add_list_item(text, depth, number if is_numbered else None)

    def _add_table(self, table: Element, is_sheet: bool) -> None:
        """Reads a repeated row once, so a repeat count of a million costs nothing."""
        if is_sheet:
            self._builder.add_heading(get_attribute(table, "name"), 2)
        self._builder.add_table([self._read_row(row) for row in _iter_rows(table)])
        self._asides += table.iterfind("{*}shapes")

    def _read_row(self, row: Element) -> TableRow:
        cells = {}
        column = 0
        for cell in row:
            repeat_count = int(cell.get(f"{_TABLE_NAMESPACE}number-columns-repeated", "1"))
            text = self._extract_text(cell).strip() if len(cell) else ""
            if text:
                for offset in range(min(repeat_count, _MAX_CELL_REPEATS)):
                    cells[column + offset] = text
            column += repeat_count
        return cells

    def _extract_text(self, element: Element) -> str:
        text_parts: list[str] = []
        self._collect_text(element, text_parts, in_paragraph=False)
        return "".join(text_parts)

    def _collect_text(self, element: Element, text_parts: list[str], in_paragraph: bool) -> None:
        name = get_local_name(element)
        is_block = name in _PARAGRAPHS
        in_paragraph = in_paragraph or is_block
        text_parts.append("\n" if is_block else _CHARACTERS.get(name, ""))
        if in_paragraph and element.text:
            text_parts.append(element.text)
        for child in element:
            if get_local_name(child) in _ASIDES:
                self._asides.append(child)
            else:
                self._collect_text(child, text_parts, in_paragraph)
            if in_paragraph and child.tail:
                text_parts.append(child.tail)
        if is_block:
            text_parts.append("\n")


def _iter_rows(parent: Element) -> Iterator[Element]:
    for child in parent:
        name = get_local_name(child)
        if name == "table-row":
            yield child
        elif name in ("table-header-rows", "table-rows", "table-row-group"):
            yield from _iter_rows(child)
