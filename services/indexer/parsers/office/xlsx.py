"""The cells of an .xlsx workbook, as displayed. Hidden rows and sheets are included."""

import re
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO

from lxml import etree

from ..base import ParseError
from ..content_builder import ContentBuilder, TableRow
from ..xml_tree import Element, get_attribute
from .cells import BOOLEANS, add_sheet, strip_header_footer_codes
from .number_formats import WorkbookFormats, format_general
from .package import MALFORMED_DETAIL, Package, reject_entities

_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]{1,2048})"[,)]')
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")


def add_xlsx_sheets(builder: ContentBuilder, package: Package, workbook_name: str) -> None:
    workbook = package.parse_part(workbook_name)
    relationships = list(package.iter_relationships(workbook_name))
    targets_by_kind = {relationship.kind: relationship.target for relationship in relationships}
    sheet_targets = {item.id: item.target for item in relationships if item.kind == "worksheet"}
    properties = workbook.find("{*}workbookPr")
    is_1904 = properties is not None and properties.get("date1904") in ("1", "true")
    strings_name = targets_by_kind.get("sharedStrings", "xl/sharedStrings.xml")
    styles = package.parse_optional_part(targets_by_kind.get("styles", "xl/styles.xml"))
    formats = _read_styles(styles, is_1904)
    reader = _SheetReader(_read_strings(package, strings_name), formats)
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        # Popped, so that a part is read once however many sheets name it.
        target = sheet_targets.pop(get_attribute(sheet, "id"), None)
        rows = reader.iter_rows(package.read_part(target)) if target else ()
        add_sheet(builder, sheet.get("name", ""), rows)
    builder.add_search_terms(formats.list_iso_dates())
    builder.content.hrefs += reader.hrefs
    builder.add_missing_lines("\n".join(reader.headers_and_footers))


def _read_strings(package: Package, name: str) -> list[str]:
    if name not in package:
        return []
    return [_extract_string(item) for item in _iter_elements(package.read_part(name), "{*}si")]


def _extract_string(item: Element) -> str:
    if len(item) == 1 and not len(item[0]):
        text = item[0].text or ""
    else:  # Formatted runs. A pronunciation guide is in neither of these paths.
        text = "".join(
            part.text or "" for path in ("{*}t", "{*}r/{*}t") for part in item.iterfind(path)
        )
    if "_x" in text:
        text = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return text.strip()


def _read_styles(styles: Element, is_1904: bool) -> WorkbookFormats:
    custom_codes = {
        int(element.get("numFmtId", "0")): element.get("formatCode", "")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    format_ids = [int(style.get("numFmtId", "0")) for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return WorkbookFormats(format_ids, custom_codes, is_1904)


def _iter_elements(part: bytes, *tags: str) -> Iterator[Element]:
    """Clears each element after its use, so that a large part never becomes a whole tree."""
    events = etree.iterparse(BytesIO(part), tag=tags, resolve_entities=False, remove_comments=True)
    try:
        for index, (_, element) in enumerate(events):
            if not index:
                reject_entities(element)
            yield element
            element.clear()
    except etree.XMLSyntaxError as error:
        raise ParseError("conversion_failed", MALFORMED_DETAIL) from error


class _SheetReader:
    def __init__(self, strings: list[str], formats: WorkbookFormats) -> None:
        self._strings = strings
        self._formatters = {str(index): function for index, function in formats.formatters.items()}
        self.hrefs: list[str] = []
        self.headers_and_footers: list[str] = []

    def iter_rows(self, part: bytes) -> Iterator[TableRow]:
        has_link_formulas = b"HYPERLINK(" in part
        for element in _iter_elements(part, "{*}row", "{*}headerFooter"):
            if element.tag.endswith("headerFooter"):
                codes = (child.text or "" for child in element)
                self.headers_and_footers += map(strip_header_footer_codes, codes)
                continue
            yield self._read_row(element)
            if has_link_formulas:
                for formula in element.iter("{*}f"):
                    self.hrefs += _LINK_FORMULA.findall(formula.text or "")

    def _read_row(self, row: Element) -> TableRow:
        cells = {}
        column = 0
        for cell in row:
            address = cell.get("r")
            column = _parse_column(address.rstrip("0123456789")) if address else column + 1
            text = self._format_cell(cell) if len(cell) else ""
            if text:
                cells[column] = text
        return cells

    def _format_cell(self, cell: Element) -> str:
        cell_type = cell.get("t", "n")
        value_element = cell[-1]  # A formula comes before its value.
        if cell_type == "inlineStr":
            return _extract_string(value_element)
        value = value_element.text
        if not value or value_element.tag[-1] != "v":
            return ""
        if cell_type == "n":
            return self._formatters.get(cell.get("s", "0"), format_general)(float(value))
        if cell_type == "s":
            return self._strings[int(value)]
        return BOOLEANS[value in ("1", "true")] if cell_type == "b" else value.strip()


@lru_cache(maxsize=16384)
def _parse_column(letters: str) -> int:
    """Returns 1 for "A" and 27 for "AA"."""
    column = 0
    for letter in letters[:3].upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return column
