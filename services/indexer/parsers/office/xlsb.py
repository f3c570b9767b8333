"""The cells of an .xlsb workbook ([MS-XLSB]), as displayed."""

import struct
from collections.abc import Iterator

from ..content_builder import ContentBuilder, TableRow
from .cells import BOOLEANS, add_sheet, decode_rk_number, strip_header_footer_codes
from .number_formats import NumberFormatter, WorkbookFormats, format_general
from .package import Package

_ROW, _RK_NUMBER, _SHARED_STRING_CELL, _SHARED_STRING = 0, 2, 7, 19
# A constant, and the result of a formula.
_BOOLEAN_CELLS, _NUMBER_CELLS, _STRING_CELLS = (4, 10), (5, 9), (6, 8)
_FORMAT, _STYLE, _WORKBOOK_PROPERTIES, _SHEET, _BEGIN_CELL_STYLES = 44, 47, 153, 156, 617
_HEADERS_AND_FOOTERS, _COMMENT_TEXT = 479, 637
_NULL_STRING_LENGTH = 0xFFFFFFFF


def add_xlsb_sheets(builder: ContentBuilder, package: Package, workbook_name: str) -> None:
    relationships = list(package.iter_relationships(workbook_name))
    targets_by_kind = {relationship.kind: relationship.target for relationship in relationships}
    sheet_targets = {item.id: item.target for item in relationships if item.kind == "worksheet"}
    workbook = list(_iter_records(package, workbook_name))
    is_1904 = any(kind == _WORKBOOK_PROPERTIES and payload[0] & 1 for kind, payload in workbook)
    formats = _read_styles(package, targets_by_kind.get("styles"), is_1904)
    string_records = _iter_records(package, targets_by_kind.get("sharedStrings"))
    strings = [_read_string(data, 1)[0] for kind, data in string_records if kind == _SHARED_STRING]
    headers_and_footers: list[str] = []
    for record_type, payload in workbook:
        if record_type == _SHEET:
            relationship_id, name_offset = _read_string(payload, 8)
            records = _iter_records(package, sheet_targets.pop(relationship_id, None))
            name, _ = _read_string(payload, name_offset)
            add_sheet(
                builder, name, _iter_rows(records, strings, formats.formatters, headers_and_footers)
            )
    builder.add_search_terms(formats.list_iso_dates())
    builder.add_missing_lines("\n".join(headers_and_footers))


def extract_comments(package: Package, name: str) -> str:
    records = _iter_records(package, name)
    return "\n".join(_read_string(data, 1)[0] for kind, data in records if kind == _COMMENT_TEXT)


def _read_styles(package: Package, name: str | None, is_1904: bool) -> WorkbookFormats:
    custom_codes: dict[int, str] = {}
    format_ids: list[int] = []
    for record_type, payload in _iter_records(package, name):
        if record_type == _FORMAT:
            custom_codes[int.from_bytes(payload[:2], "little")] = _read_string(payload, 2)[0]
        elif record_type == _BEGIN_CELL_STYLES:  # The styles before it are not those of cells.
            format_ids.clear()
        elif record_type == _STYLE:
            format_ids.append(int.from_bytes(payload[2:4], "little"))
    return WorkbookFormats(format_ids, custom_codes, is_1904)


def _iter_rows(
    records: Iterator[tuple[int, bytes]],
    strings: list[str],
    formatters: dict[int, NumberFormatter],
    headers_and_footers: list[str],
) -> Iterator[TableRow]:
    """Also appends to `headers_and_footers`."""
    cells: dict[int, str] = {}
    for record_type, payload in records:
        if record_type == _ROW:
            yield cells
            cells = {}
        elif record_type == _HEADERS_AND_FOOTERS:
            offset = 2
            while offset < len(payload):
                code, offset = _read_string(payload, offset)
                headers_and_footers.append(strip_header_footer_codes(code))
        elif _RK_NUMBER <= record_type <= max(_BOOLEAN_CELLS):
            column, style = struct.unpack_from("<IH", payload)
            text = _format_cell(
                record_type, payload, strings, formatters.get(style, format_general)
            )
            if text:
                cells[column] = text
    yield cells


def _format_cell(
    record_type: int, payload: bytes, strings: list[str], format_number: NumberFormatter
) -> str:
    if record_type == _RK_NUMBER:
        return format_number(decode_rk_number(struct.unpack_from("<i", payload, 8)[0]))
    if record_type in _NUMBER_CELLS:
        return format_number(struct.unpack_from("<d", payload, 8)[0])
    if record_type == _SHARED_STRING_CELL:
        return strings[int.from_bytes(payload[8:12], "little")]
    if record_type in _STRING_CELLS:
        return _read_string(payload, 8)[0]
    return BOOLEANS[bool(payload[8])] if record_type in _BOOLEAN_CELLS else ""


def _read_string(payload: bytes, offset: int) -> tuple[str, int]:
    """Returns the string at `offset`, and the offset after it."""
    (length,) = struct.unpack_from("<I", payload, offset)
    end = offset + 4 + (0 if length == _NULL_STRING_LENGTH else 2 * length)
    return payload[offset + 4 : end].decode("utf-16-le", "ignore").strip(), end


def _iter_records(package: Package, name: str | None) -> Iterator[tuple[int, bytes]]:
    data = package.read_part(name) if name else b""
    offset = 0
    while offset < len(data):
        record_type, offset = _read_varint(data, offset)
        size, offset = _read_varint(data, offset)
        offset += size
        yield record_type, data[offset - size : offset]


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for shift in (0, 7, 14, 21):
        byte = data[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, offset
