"""Finds the header row of a list file, and the delimiter of a text file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from .list_entries import is_entry_like, quote_entry
from .list_rows import CELL_ERROR, Row, parse_text_rows

QUOTING_HINT = "put it in double quotes"
COLUMN_HINT = (
    "head the list's column URL or Pattern, "
    "or name its heading with column = beside the file's name"
)
_MAX_TITLE_ROWS = 20
_DEFAULT_HEADING = re.compile(
    r"(?:(?:start|seed|web|page|url) ?)?(?:url|uri|address|link|pattern|seed|site)(?:e?s)?"
)


class Header(NamedTuple):
    row: Row
    # The indexes of the columns that may contain the entries.
    column_indexes: list[int]


def is_comment(cell: str) -> bool:
    return cell.startswith("#") and not cell[1:].isdecimal() and not CELL_ERROR.fullmatch(cell)


def count_filled_cells(cells: list[str]) -> int:
    return sum(map(bool, cells))


def parse_text_table(
    lines: list[str], setting: str, column: str, *, is_csv: bool
) -> tuple[Header | None, list[Row]]:
    """The header row determines the delimiter. With a single heading, that is a tab."""
    headers: dict[str, Header] = {}
    for delimiter in "\t,;":
        first_rows: list[Row] = []
        # Quotes that are invalid with one delimiter may be valid with the next.
        with suppress(ValueError):
            for row in islice(parse_text_rows(lines, delimiter), _MAX_TITLE_ROWS + 1):
                first_rows.append(row)
        header = find_header(first_rows, setting, column)
        if header:
            headers[delimiter] = header
    if headers:
        delimiter, header = max(headers.items(), key=lambda item: len(item[1].row.cells))
        starts_with_entry = 0 in header.column_indexes
        return header, list(parse_text_rows(lines, delimiter, starts_with_entry=starts_with_entry))
    if is_csv and not column:
        return None, _parse_headerless_csv(lines)
    return None, list(parse_text_rows(lines, "\t"))


def _parse_headerless_csv(lines: list[str]) -> list[Row]:
    """A comma or semicolon counts as a delimiter only if it pads every row with empty cells."""
    for delimiter in ",;":
        with suppress(ValueError):
            rows = list(parse_text_rows(lines, delimiter))
            widths = {len(row.cells) for row in rows}
            is_padded = len(widths) == 1 and widths != {1}
            if is_padded and all(count_filled_cells(row.cells) == 1 for row in rows):
                return rows
    rows = [row for row in parse_text_rows(lines, "\t") if "".join(row.cells).strip(",;")]
    for number, cells in rows:
        line = lines[number - 1].strip()
        if re.search("[,;]", line) and line[0] not in '"#' and len(cells) == 1:
            raise ValueError(
                f"line {number}: {quote_entry(line)} may be one entry or several columns. "
                f"If it is one, {QUOTING_HINT}. If not, {COLUMN_HINT}"
            )
    return rows


def find_header(rows: Iterable[Row], setting: str, column: str) -> Header | None:
    """Returns the last row above the entries with a matching heading. Earlier rows are titles."""
    expected_heading = _normalize_heading(column or setting)
    header = None
    for row in islice(rows, _MAX_TITLE_ROWS + 1):
        headings = [_normalize_heading(cell) for cell in row.cells]
        indexes = [index for index, heading in enumerate(headings) if heading == expected_heading]
        if column and indexes:
            return Header(row, indexes)
        if row.cells[0] != "#" and is_comment(row.cells[0]):
            continue
        if any(is_entry_like(cell, setting) for cell in row.cells if cell):
            break
        if not (column or indexes):
            indexes = [
                index
                for index, heading in enumerate(headings)
                if _DEFAULT_HEADING.fullmatch(heading)
            ]
        # Below a header of several columns, a row with only a note such as "link" is no header.
        min_heading_count = count_filled_cells(header.row.cells) if header else 0
        if indexes and count_filled_cells(headings) >= min_heading_count:
            header = Header(row, indexes)
    return header


def _normalize_heading(heading: str) -> str:
    return " ".join(re.sub(r"[_-]|:$", " ", heading).casefold().split())
