"""Extracts the entries from the rows of a list file, and rejects any ambiguous layout."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from .list_entries import has_ambiguous_delimiter, is_entry_like, parse_entry, quote_entry
from .list_header import (
    COLUMN_HINT,
    QUOTING_HINT,
    Header,
    count_filled_cells,
    find_header,
    is_comment,
    parse_text_table,
)
from .list_rows import CELL_ERROR, WORKBOOK_SUFFIXES, Row, decode_lines, read_sheet_rows

_MAX_MESSAGE_LENGTH = 500
_MAX_QUOTED_CELLS = 8


def read_list(
    data: bytes, suffix: str, setting: str, column: str = "", sheet: str = ""
) -> list[str]:
    """Returns the entries of a file whose name ends in `suffix`. A ValueError names the line."""
    suffix = suffix.lower()
    lines: list[str] = []
    if suffix in WORKBOOK_SUFFIXES:
        row_label = "row"
        rows = read_sheet_rows(data, sheet)
        header = find_header(rows, setting, column)
    elif sheet:
        raise ValueError(f"sheet = {sheet!r}: only a workbook has sheets; leave sheet out")
    else:
        row_label = "line"
        lines = decode_lines(data)
        header, rows = parse_text_table(lines, setting, column, is_csv=suffix == ".csv")
    if column and not header:
        message = f"no header row above the entries has the column {column!r}"
        if rows:
            message += f"; {row_label} {rows[0].number} is {_quote_cells(rows[0].cells)}"
        raise ValueError(message)
    entries = []
    for number, cell in _iter_entry_cells(rows, header, row_label, setting):
        try:
            entry = parse_entry(cell, setting)
            is_unquoted_text = bool(lines) and '"' not in lines[number - 1]
            if is_unquoted_text and has_ambiguous_delimiter(entry):
                raise ValueError(
                    f"{quote_entry(entry)} may not be one entry; if it is, {QUOTING_HINT}"
                )
        except ValueError as error:
            raise ValueError(f"{row_label} {number}: {error}"[:_MAX_MESSAGE_LENGTH]) from None
        entries.append(entry)
    return entries


def _iter_entry_cells(
    rows: list[Row], header: Header | None, row_label: str, setting: str
) -> Iterator[tuple[int, str]]:
    """Yields each row's number and the cell that contains its entry."""
    if header:
        if len(header.column_indexes) > 1:
            headings = _quote_cells(header.row.cells[index] for index in header.column_indexes)
            raise ValueError(
                f"{row_label} {header.row.number}: each of {headings} may be the list; "
                "name the one with column = beside the file's name, and give no other its heading"
            )
        rows = [row for row in rows if row.number > header.row.number]
        if len(header.row.cells) > 1:
            _reject_skipped_entries(rows, header, row_label, setting)
    for number, cells in rows:
        # The header is repeated where two lists were concatenated.
        if is_comment(cells[0]) or (header and cells == header.row.cells):
            continue
        try:
            cell = _get_entry_cell(header, cells) if header else _get_only_cell(cells)
            if CELL_ERROR.fullmatch(cell):
                raise ValueError(
                    f"{cell} is what is left of an entry that the spreadsheet took for a formula; "
                    "format the column as text, and type it again"
                )
        except ValueError as error:
            raise ValueError(f"{row_label} {number}: {error}") from None
        if cell and not cell.startswith("#"):
            yield number, cell


def _reject_skipped_entries(rows: list[Row], header: Header, row_label: str, setting: str) -> None:
    """Raises ValueError for a row that would be skipped, but may be intended as an entry."""
    header_width = len(header.row.cells)
    [entry_index] = header.column_indexes

    @cache
    def is_other_list(column_index: int) -> bool:
        entry_rows = (row for row in rows if _get_cell(row.cells, entry_index))
        cells = (_get_cell(row.cells, column_index) for row in entry_rows)
        return any(is_entry_like(cell, setting) for cell in cells if cell)

    for number, cells in rows:
        if _get_cell(cells, entry_index):
            is_hash_value = re.match(r"#+[^\s#]", cells[0]) and not CELL_ERROR.fullmatch(cells[0])
            if entry_index and is_hash_value:
                raise ValueError(
                    f"{row_label} {number}: {quote_entry(cells[0])} may be a value or start a "
                    "comment; remove the # or add a space"
                )
        elif not is_comment(cells[0]):
            for index, cell in enumerate(cells):
                is_shifted = index > entry_index and len(cells) != header_width and "://" in cell
                is_only_cell = cell and count_filled_cells(cells) == 1
                is_misplaced = is_only_cell and is_entry_like(cell, setting)
                if is_shifted or (is_misplaced and not is_other_list(index)):
                    raise ValueError(
                        f"{row_label} {number}: {quote_entry(cell)} is not under "
                        f"{header.row.cells[entry_index]!r}; move it there, or start the row with #"
                    )


def _get_entry_cell(header: Header, cells: list[str]) -> str:
    header_width = len(header.row.cells)
    [entry_index] = header.column_indexes
    if header_width == 1:
        return _get_only_cell(cells)
    # An entry that was split at its own comma shifts the following cells to the right.
    if len(cells) > header_width and any(cells[entry_index + 1 :]):
        raise ValueError(
            f"{_quote_cells(cells)} are more cells than the header's {header_width}; "
            f"if one contains a comma or semicolon, {QUOTING_HINT}"
        )
    return _get_cell(cells, entry_index)


def _get_cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _get_only_cell(cells: list[str]) -> str:
    first_cell, *other_cells = filter(None, cells)
    if other_cells and not (is_comment(first_cell) or is_comment(other_cells[0])):
        raise ValueError(f"any of {_quote_cells(cells)} may be the entry; {COLUMN_HINT}")
    return first_cell


def _quote_cells(cells: Iterable[str]) -> str:
    return ", ".join(map(quote_entry, islice(filter(None, cells), _MAX_QUOTED_CELLS)))
