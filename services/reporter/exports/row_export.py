"""Exports the rows of a report as one streamed file."""

from collections.abc import Iterable
from typing import Any

from ..reports.definition import BaseReport
from .files import DOCUMENT_FILE_NAMES, ExportFile, build_report_file_name
from .markdown_files import generate_markdown_archive
from .row_encoding import encode_json_lines, encode_rows


def export_rows(
    rows: Iterable[Any], report_name: str, report: BaseReport[Any, Any], export_format: str
) -> ExportFile:
    """The formats in DOCUMENT_FILE_NAMES need the rows of the report `documents`."""
    if export_format in DOCUMENT_FILE_NAMES:
        encode = generate_markdown_archive if export_format == "markdown" else encode_json_lines
        return ExportFile(DOCUMENT_FILE_NAMES[export_format], encode(rows))
    content = encode_rows(rows, None if report.rows_field else report.row_type, export_format)
    return ExportFile(build_report_file_name(report_name, export_format), content)
