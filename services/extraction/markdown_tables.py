"""Renders data tables as pipe tables, and turns layout tables into plain blocks."""

import re

from turbohtml import Element, Text

_SECTION_TAGS = ("thead", "tbody", "tfoot")
_CELL_TAGS = ("td", "th")
# Without header cells, a table that holds one of these, or a long cell, arranges the page.
_STRUCTURAL_TAGS = (
    *("table", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("hr", "form", "pre", "ul", "ol", "dl", "blockquote"),
)
_MAX_DATA_CELL_LENGTH = 500
_CELL_BLOCKS = "h1, h2, h3, h4, h5, h6, hr, pre, blockquote"
# A span fills the cells that it covers with empty ones, so this bounds the size of the output.
_MAX_PADDED_COLUMNS = 50
_SPAN = re.compile(r"\s*([0-9]{1,9})")

type Rows = list[list[Element]]


def convert_layout_tables(content: Element) -> None:
    """Afterwards no table is within another."""
    for row in content.select(":not(thead, tbody, tfoot) > tr"):
        # A selector chose this row without its table.
        row.wrap(Element("tbody"))
    for section in content.select(":not(table) > :is(thead, tbody, tfoot)"):
        section.wrap(Element("table"))
    # In document order, so that an outer table is judged while its inner tables are still tables.
    for table in list(content.iter_elements("table")):
        rows = _list_rows(table)
        if _is_layout_table(table, rows):
            _convert_to_blocks(table, rows)
        else:
            _prepare_data_table(table)


def _prepare_data_table(table: Element) -> None:
    for caption in _list_children(table, ("caption",)):
        caption.tag = "p"
        table.insert_before(caption)
    # A pipe table's cell holds one line.
    for block in table.select(_CELL_BLOCKS):
        block.tag = "div"
    for line_break in table.select("br"):
        line_break.replace_with(Text(" "))


def render_table(table: Element, _children_markdown: str) -> str:
    """The first row is the header. turbohtml would write an irregular table as HTML."""
    grid = _build_grid(_list_rows(table))
    column_count = max(map(len, grid))
    header = grid[0] + [""] * (column_count - len(grid[0]))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * column_count, *grid[1:])]
    return "\n".join(lines)


def _build_grid(rows: Rows) -> list[list[str]]:
    grid: list[list[str]] = []
    # Maps a column index to the index of the first row after a cell that spans rows.
    span_ends: dict[int, int] = {}
    for row_index, cells in enumerate(rows):
        texts: list[str] = []
        for cell in cells:
            while len(texts) < _MAX_PADDED_COLUMNS and span_ends.get(len(texts), 0) > row_index:
                texts.append("")
            span_end = row_index + _get_span(cell, "rowspan")
            padding = min(_get_span(cell, "colspan") - 1, _MAX_PADDED_COLUMNS - len(texts))
            for text in [_render_cell(cell)] + [""] * padding:
                span_ends[len(texts)] = span_end
                texts.append(text)
        grid.append(texts)
    return [texts for texts in grid if any(texts)] or [[""]]


def _get_span(cell: Element, attribute: str) -> int:
    digits = _SPAN.match(cell.attr(attribute) or "")
    return int(digits[1]) if digits else 1


def _render_cell(cell: Element) -> str:
    return " ".join(cell.to_markdown().split()).replace("|", "\\|")


def _list_children(element: Element, tags: tuple[str, ...]) -> list[Element]:
    return [child for child in element if isinstance(child, Element) and child.tag in tags]


def _list_rows(table: Element) -> Rows:
    """Returns the cells of each row, without those of nested tables."""
    sections = _list_children(table, _SECTION_TAGS)
    rows = [row for section in sections for row in _list_children(section, ("tr",))]
    return [_list_children(row, _CELL_TAGS) for row in rows]


def _is_layout_table(table: Element, rows: Rows) -> bool:
    if table.attr("role") in ("presentation", "none") or all(len(row) < 2 for row in rows):
        return True
    cells = [cell for row in rows for cell in row]
    if any(cell.tag == "th" for cell in cells):
        return table.find("table") is not None
    if len(rows) == 1 or any(table.iter_elements(_STRUCTURAL_TAGS)):
        return True
    return any(len(cell.text.strip()) > _MAX_DATA_CELL_LENGTH for cell in cells)


def _convert_to_blocks(table: Element, rows: Rows) -> None:
    for row in rows:
        if len(row) == 2 and _is_line_number_column(row[0]) and row[1].find("pre"):
            row[0].clear()
    parts = [table]
    while parts:
        part = parts.pop()
        if part.tag not in (*_CELL_TAGS, "caption"):
            parts += _list_children(part, (*_SECTION_TAGS, *_CELL_TAGS, "caption", "tr"))
        part.tag = "div"


def _is_line_number_column(cell: Element) -> bool:
    numbers = cell.text.split()
    return cell.find("pre") is not None and all(map(str.isdecimal, numbers))
