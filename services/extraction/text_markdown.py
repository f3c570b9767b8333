"""Renders text that has no stored Markdown: plain text, a Markdown file, CSV and TSV."""

import csv
import io
import re
from contextlib import suppress

from ..common.model.document import normalize_whitespace
from ..common.model.urls import get_path
from .markdown_text import escape_inline, escape_line_starts, normalize_lines, remove_invisible

# Servers often send a Markdown file as text/plain.
_MARKDOWN_EXTENSIONS = (".md", ".markdown")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_CSV_DELIMITERS = ",;\t"
_MAX_HEADER_LENGTH = 10_000


def render_text_markdown(text: str, media_type: str, url: str) -> str:
    has_markdown_name = get_path(url).lower().endswith(_MARKDOWN_EXTENSIONS)
    if media_type == "text/markdown" or (media_type == "text/plain" and has_markdown_name):
        return remove_invisible(text)
    if media_type in ("text/csv", "text/tab-separated-values"):
        with suppress(csv.Error):
            return _render_table(remove_invisible(text), media_type)
    paragraphs = map(normalize_lines, _PARAGRAPH_BREAK.split(remove_invisible(text)))
    return escape_line_starts(escape_inline("\n\n".join(filter(None, paragraphs))))


def _render_table(text: str, media_type: str) -> str:
    """The first row is the header. Raises csv.Error."""
    header = text[:_MAX_HEADER_LENGTH].partition("\n")[0]
    if media_type == "text/csv":
        rows = csv.reader(io.StringIO(text), delimiter=max(_CSV_DELIMITERS, key=header.count))
    else:
        rows = csv.reader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    lines, header_width, column_count = [], 0, 0
    for row in filter(None, rows):
        header_width = header_width or len(row)
        column_count = max(column_count, len(row))
        cells = (escape_inline(normalize_whitespace(cell)) for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    if lines:
        # A Markdown table drops the cells that its header has no column for.
        lines[0] += " |" * (column_count - header_width)
        lines.insert(1, "|" + " --- |" * column_count)
    return "\n".join(lines)
