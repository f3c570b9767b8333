"""Splits a list file, as delimited text or as a workbook, into rows and cells."""

import csv
import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

from .list_entries import quote_entry, strip_invisible

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
# A spreadsheet parses an exception such as -example.com/ as a formula, and shows one of these.
CELL_ERROR = re.compile(r"#(?:NAME\?|N/A|REF!|VALUE!|DIV/0!|NULL!|NUM!)|Err:\d+")
# Excludes "#" as the heading of a column of numbers, "#12" as one of them, and cell errors.
_COMMENT = re.compile(r"\s*#(?!\d*\s*[,;\t]|[A-Z/0]+[?!]|N/A)")
# For a first column that is not the list's, in which "#general" may be a value.
_UNAMBIGUOUS_COMMENT = re.compile(r"#+(?: |$)")
# ZIP (.xlsx, .ods), OLE (.xls) and RTF.
_BINARY_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_MAX_CELLS = 20_000_000


class Row(NamedTuple):
    # Starts at 1, as in an editor or a spreadsheet.
    number: int
    cells: list[str]


def decode_lines(data: bytes) -> list[str]:
    from ..common.policy.html_parsing import decode_body

    if data.startswith(_BINARY_SIGNATURES):
        raise ValueError("it is not plain text; save it as text, .csv, .xlsx or .ods")
    # A byte-order mark overrides the charset. Invalid bytes become U+FFFD, which no entry may have.
    _, text = decode_body(data, "text/plain; charset=utf-8")
    # Excel's delimiter hint is redundant, since the header row determines the delimiter.
    text = re.sub(r"\Asep=[,;\t]", "", text)
    return re.split(r"\r\n|[\n\r\x85\u2028\u2029]", text)


def parse_text_rows(
    lines: list[str], delimiter: str, *, starts_with_entry: bool = True
) -> Iterator[Row]:
    """Yields the non-empty rows. A row that spans lines has the number of its first line."""
    comment_regex = _COMMENT if starts_with_entry else _UNAMBIGUOUS_COMMENT
    # The first line of the row that is being parsed, or 0 between rows.
    row_number = 0

    def iter_csv_lines() -> Iterator[str]:
        nonlocal row_number
        for line_number, line in enumerate(lines, start=1):
            # Comments are removed here, because a quote in one would open a cell.
            if row_number or not comment_regex.match(strip_invisible(line)):
                row_number = row_number or line_number
                yield (line if "\t" in line else strip_invisible(line)).rstrip(" ") + "\n"

    reader = csv.reader(iter_csv_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for raw_cells in reader:
            cells = [strip_invisible(cell) for cell in raw_cells]
            if any(cells):
                yield Row(row_number, cells)
            row_number = 0
    except csv.Error as error:
        # csv.Error has no code, so only its text tells that a field exceeds the size limit.
        problem = "has an unclosed quote, or more after a quoted cell"
        if "limit" in str(error):
            problem = "is too long"
        raise ValueError(
            f"line {row_number}: {quote_entry(lines[row_number - 1])} {problem}; "
            "write one entry a line, or name the columns in a header row"
        ) from None


def read_sheet_rows(data: bytes, sheet_name: str) -> list[Row]:
    """Reads the sheet sheet_name or, if that is empty, the only non-empty sheet."""
    sheet = _load_sheet(data, sheet_name)
    if sheet is None:
        return []
    if (sheet.total_height + 1) * (sheet.total_width + 1) > _MAX_CELLS:
        raise ValueError(f"its sheet spans over {_MAX_CELLS:,} cells; delete the stray ones")
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = (
        Row(number, [strip_invisible(str(getattr(cell, "value", cell))) for cell in cells])
        for number, cells in enumerate(grid, start=1)
    )
    return [row for row in rows if any(row.cells)]


def _load_sheet(data: bytes, sheet_name: str) -> Any:
    """Returns a CalamineSheet, or None if the selected sheets are empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with CalamineWorkbook.from_filelike(BytesIO(data)) as workbook:
            names = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.typ == SheetTypeEnum.WorkSheet
            ]
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in names
                if not sheet_name or name.strip().lower() == sheet_name.strip().lower()
            ]
    except BaseException as error:
        # A Rust panic is not an Exception, and its class cannot be imported.
        if isinstance(error, CalamineError | OSError) or type(error).__name__ == "PanicException":
            raise ValueError(f"it cannot be read as a workbook ({error}); save it again") from None
        raise
    non_empty_sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets or len(non_empty_sheets) > 1:
        raise ValueError(
            f"its sheets are {', '.join(map(repr, names))}; "
            "name one with sheet = beside the file's name"
        )
    return non_empty_sheets[0] if non_empty_sheets else None
