"""Encodes the rows of any report as CSV, TSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec

from ...common.model.batching import batch_by_size

# A spreadsheet evaluates a cell that starts with one of these.
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")


def encode_rows(
    rows: Iterable[object], row_type: type | None, export_format: str
) -> Iterator[bytes]:
    """The columns are the fields of a Struct row_type, and otherwise the keys of the first row."""
    if export_format == "jsonl":
        return encode_json_lines(rows)
    return _encode_table(map(msgspec.to_builtins, rows), row_type, export_format)


def encode_json_lines(rows: Iterable[object]) -> Iterator[bytes]:
    """A chunk is limited by its size, because one row can hold a whole document."""
    lines = (json.dumps(msgspec.to_builtins(row)) + "\n" for row in rows)
    for batch in batch_by_size(lines, len):
        yield "".join(batch).encode()


def _encode_table(
    rows: Iterator[dict[str, Any]], row_type: type | None, export_format: str
) -> Iterator[bytes]:
    # Reading a row before the first chunk makes an invalid parameter fail before any output.
    first_row = next(rows, None)
    columns = list(first_row or ())
    if row_type and issubclass(row_type, msgspec.Struct):
        columns = [field.encode_name for field in msgspec.structs.fields(row_type)]
    format_lines = _format_csv_lines if export_format == "csv" else _format_tsv_lines
    # Without the byte-order mark, Excel decodes the file with the local code page.
    byte_order_mark = "\ufeff" if export_format == "csv" else ""
    yield (byte_order_mark + format_lines([[_format_cell(name) for name in columns]])).encode()
    all_rows = chain([first_row] if first_row else [], rows)
    lines = ([_format_cell(row.get(name)) for name in columns] for row in all_rows)
    for batch in batch_by_size(lines, lambda cells: sum(map(len, cells)) + len(cells)):
        yield format_lines(batch).encode()


def _format_csv_lines(lines: Sequence[list[str]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(lines)
    return output.getvalue()


def _format_tsv_lines(lines: Sequence[list[str]]) -> str:
    """A spreadsheet would parse a leading quotation mark as the start of a multi-line cell."""
    escaped_lines = ([f"'{cell}" if cell[:1] == '"' else cell for cell in line] for line in lines)
    return "".join(["\t".join(line) + "\n" for line in escaped_lines])


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value).lower()
    if isinstance(value, str):
        text = value
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        text = "; ".join(value)
    else:
        text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = _CONTROL_CHARACTERS.sub(" ", text)
    return f"'{text}" if _FORMULA_START.match(text) else text
