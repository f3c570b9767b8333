"""Excel 95 to 2003 ([MS-XLS]): cells as displayed, charts, notes, text boxes, headers and links."""

import struct
from collections import defaultdict

from ..base import ParseError, PasswordProtectedError
from ..content_builder import ContentBuilder
from .biff_records import StringReader, iter_records
from .cells import BOOLEANS, add_sheet, decode_rk_number, strip_header_footer_codes
from .code_pages import get_codec
from .number_formats import WorkbookFormats, format_general

_BEGIN, _END, _PASSWORD, _CODE_PAGE, _DATE_SYSTEM = 0x809, 0x0A, 0x2F, 0x42, 0x22
_SHEET, _SHARED_STRINGS, _FORMAT, _STYLE = 0x85, 0xFC, 0x41E, 0xE0
_FORMULA, _RK_NUMBERS, _RICH_LABEL, _SHARED_LABEL = 0x06, 0xBD, 0xD6, 0xFD
_NUMBER, _LABEL, _BOOLEAN, _FORMULA_STRING, _RK_NUMBER = 0x203, 0x204, 0x205, 0x207, 0x27E
_CELL_RECORDS = frozenset(
    {_FORMULA, _RK_NUMBERS, _RICH_LABEL, _SHARED_LABEL, _NUMBER, _LABEL, _BOOLEAN, _RK_NUMBER}
)
_HEADER, _FOOTER, _TEXT_OBJECT, _HYPERLINK, _CHART_TEXT = 0x14, 0x15, 0x1B6, 0x1B8, 0x100D
_BIFF8 = b"\x00\x06"
_NOT_A_NUMBER = b"\xff\xff"  # Ends the result of a formula that gives a string or a Boolean.
_URL_MONIKER = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")


def add_xls_sheets(builder: ContentBuilder, workbook: bytes) -> None:
    reader = _WorkbookReader(builder, is_biff8=workbook[4:6] == _BIFF8)
    for offset, record_type, fragments in iter_records(workbook):
        reader.read_record(offset, record_type, fragments)
    if reader.depth or not reader.sheet_names:
        raise ParseError("conversion_failed", "the workbook is damaged")
    builder.add_search_terms(reader.formats.list_iso_dates())
    builder.add_missing_lines("\n".join(reader.extra_texts))


class _WorkbookReader:
    def __init__(self, builder: ContentBuilder, is_biff8: bool) -> None:
        self._builder = builder
        self._is_biff8 = is_biff8
        self._codec = "cp1252"  # Only Excel 95 has strings in a code page.
        self._is_1904 = False
        self._strings: list[str] = []
        self._custom_codes: dict[int, str] = {}
        self._format_ids: list[int] = []
        self.formats = WorkbookFormats([], {}, is_1904=False)
        self._sheet_offset = 0
        self._rows: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self._formula_position = (0, 0)
        # The number of open substreams. A chart's substream is nested in that of its sheet.
        self.depth = 0
        self.sheet_names: dict[int, str] = {}  # By the offset of the substream.
        self.extra_texts: list[str] = []

    def read_record(self, offset: int, record_type: int, fragments: list[bytes]) -> None:
        if record_type in _CELL_RECORDS and self.depth == 1:
            self._read_cell(record_type, fragments)
        elif record_type == _BEGIN:
            self._sheet_offset = self._sheet_offset if self.depth else offset
            self.depth += 1
        elif record_type == _END and self.depth:
            self.depth -= 1
            if not self.depth:
                self._end_substream()
        elif self.depth and self._sheet_offset:
            self._read_sheet_text(record_type, fragments)
        elif self.depth:
            self._read_global(record_type, fragments)

    def _end_substream(self) -> None:
        if not self._sheet_offset:
            self.formats = WorkbookFormats(self._format_ids, self._custom_codes, self._is_1904)
        rows = (self._rows[index] for index in sorted(self._rows))
        add_sheet(self._builder, self.sheet_names.get(self._sheet_offset, ""), rows)
        self._rows.clear()

    def _read_global(self, record_type: int, fragments: list[bytes]) -> None:
        payload = fragments[0]
        first_word = int.from_bytes(payload[:2], "little")
        if record_type == _PASSWORD:
            raise PasswordProtectedError("workbook")
        if record_type == _CODE_PAGE:
            self._codec = get_codec(first_word)
        elif record_type == _DATE_SYSTEM:
            self._is_1904 = bool(first_word)
        elif record_type == _SHEET:
            sheet_offset = int.from_bytes(payload[:4], "little")
            self.sheet_names[sheet_offset] = self._read_string(fragments, 6, 1)
        elif record_type == _FORMAT:
            self._custom_codes[first_word] = self._read_string(fragments, 2, 1 + self._is_biff8)
        elif record_type == _STYLE:
            self._format_ids.append(int.from_bytes(payload[2:4], "little"))
        elif record_type == _SHARED_STRINGS:
            reader = StringReader(fragments, 8)
            while reader.has_data():
                self._strings.append(reader.read_string().strip())

    def _read_cell(self, record_type: int, fragments: list[bytes]) -> None:
        payload = fragments[0]
        row, column, style = struct.unpack_from("<HHH", payload)
        if record_type == _SHARED_LABEL:
            self._set_cell(row, column, self._strings[int.from_bytes(payload[6:10], "little")])
        elif record_type in (_RK_NUMBER, _RK_NUMBERS):
            numbers = payload[4:10] if record_type == _RK_NUMBER else payload[4:-2]
            for index, (style, bits) in enumerate(struct.iter_unpack("<Hi", numbers)):
                format_number = self.formats.formatters.get(style, format_general)
                self._set_cell(row, column + index, format_number(decode_rk_number(bits)))
        elif record_type in (_LABEL, _RICH_LABEL):
            self._set_cell(row, column, self._read_string(fragments, 6, 2).strip())
        elif record_type == _BOOLEAN:
            is_error = payload[7]
            self._set_cell(row, column, "" if is_error else BOOLEANS[bool(payload[6])])
        elif record_type == _FORMULA and payload[12:14] == _NOT_A_NUMBER:
            self._formula_position = (row, column)
            is_boolean = payload[6] == 1
            self._set_cell(row, column, BOOLEANS[bool(payload[8])] if is_boolean else "")
        else:
            (value,) = struct.unpack_from("<d", payload, 6)
            self._set_cell(row, column, self.formats.formatters.get(style, format_general)(value))

    def _set_cell(self, row: int, column: int, text: str) -> None:
        if text:
            self._rows[row][column] = text

    def _read_sheet_text(self, record_type: int, fragments: list[bytes]) -> None:
        payload = fragments[0]
        if record_type == _FORMULA_STRING:
            self._set_cell(*self._formula_position, self._read_string(fragments, 0, 2).strip())
        elif record_type in (_HEADER, _FOOTER) and payload:
            code = self._read_string(fragments, 0, 1 + self._is_biff8)
            self.extra_texts.append(strip_header_footer_codes(code))
        elif record_type == _CHART_TEXT:
            self.extra_texts.append(self._read_string(fragments, 2, 1))
        elif record_type == _LABEL:  # A chart's copy of a category name.
            self.extra_texts.append(self._read_string(fragments, 6, 2))
        elif record_type == _TEXT_OBJECT and len(fragments) > 1:
            length = int.from_bytes(payload[10:12], "little")
            self.extra_texts.append(StringReader(fragments[1:]).read_characters(length))
        elif record_type == _HYPERLINK and _URL_MONIKER in payload:
            target = payload.partition(_URL_MONIKER)[2][4:].decode("utf-16-le", "ignore")
            self._builder.content.hrefs.append(target.partition("\x00")[0])

    def _read_string(self, fragments: list[bytes], offset: int, length_size: int) -> str:
        if self._is_biff8:
            return StringReader(fragments, offset).read_string(length_size)
        start = offset + length_size
        length = int.from_bytes(fragments[0][offset:start], "little")
        return fragments[0][start : start + length].decode(self._codec, "replace")
