"""Builds a document's plain text and its Markdown from one sequence of blocks."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...common.model.document import normalize_whitespace
from ...extraction.markdown_text import (
    escape_inline,
    escape_line_starts,
    format_paragraphs,
    normalize_lines,
    remove_invisible,
)
from .base import ArchiveLimits, ArchiveMember, Content, ParseError
from .decompression import SizeBudget

# Maps column indexes to the text of the cells that are not empty, in column order.
type TableRow = Mapping[int, str]

_CELL_SEPARATOR = re.compile(r"[\t\n]")
# A table with more positions than this for each cell with text is written without its gaps.
_MAX_POSITIONS_PER_CELL = 20
_MAX_HEADING_LEVEL = 6
_MAX_SEARCH_COST = 50_000_000


class ContentBuilder:
    """Raises ParseError once the text exceeds `limits.max_size`."""

    def __init__(self, limits: ArchiveLimits, media_type: str = "", robots_token: str = "") -> None:
        """`robots_token` selects the robots meta tags of a message's HTML parts."""
        self.content = Content(media_type=media_type)
        self.robots_token = robots_token or "robots"
        self._max_attachment_count = limits.max_members
        self._text_budget = SizeBudget(limits.max_size)
        self.attachment_budget = SizeBudget(limits.max_size)
        self._texts: list[str] = []
        self._markdown_parts: list[str] = []
        self._list_depth = -1  # The depth of the last block, if that was a list item.

    @property
    def has_blocks(self) -> bool:
        return bool(self._texts)

    def add_heading(self, text: str, level: int) -> None:
        text = normalize_whitespace(remove_invisible(text))
        if text:
            self.content.headings.append(text)
            marker = "#" * min(max(level, 1), _MAX_HEADING_LEVEL)
            # Trailing number signs would close the heading.
            markdown = escape_inline(text).replace("#", "\\#")
            self.add_block(text, f"{marker} {markdown}")

    def add_paragraph(self, text: str, inline_markdown: str | None = None) -> None:
        """`inline_markdown` is `text` with its links, already escaped."""
        self.add_block(normalize_lines(text), _format_paragraph(text, inline_markdown))

    def add_paragraphs(self, text: str) -> None:
        """Adds each line as a paragraph."""
        self.add_block(normalize_lines(text), format_paragraphs(text))

    def add_list_item(
        self,
        text: str,
        depth: int,
        number: int | None = None,
        inline_markdown: str | None = None,
        label: str = "",
    ) -> None:
        """`depth` starts at 0. `label` is the spelling of `number` in the plain text."""
        markdown = _format_paragraph(text, inline_markdown).replace("\n", " ")
        if not markdown:
            return
        # A line that is indented further than one level below its parent would be a code block.
        depth = min(depth, self._list_depth + 1)
        marker = "-" if number is None else f"{number}."
        separator = "\n" if self._list_depth >= 0 else "\n\n"
        indent = "    " * depth
        self.add_block(normalize_lines(label + text), f"{indent}{marker} {markdown}", separator)
        self._list_depth = depth

    def add_table(self, rows: Sequence[TableRow]) -> None:
        """The first row is the header. Rows and columns without text are left out."""
        rows = [row for row in rows if row]
        # Counted before joining, because one shared string can fill any number of cells.
        self._text_budget.check_size(sum(sum(map(len, row.values())) for row in rows))
        if not rows:
            return
        aligned_rows = _align_cells(rows)
        column_count = max(map(len, aligned_rows))
        aligned_rows[0] += [""] * (column_count - len(aligned_rows[0]))
        table = "\n".join(map(_join_cells, aligned_rows))
        markdown_rows = escape_inline(table).replace("\t", " | ").split("\n")
        markdown_rows.insert(1, " | ".join(["---"] * column_count))
        markdown = "| " + " |\n| ".join(markdown_rows) + " |"
        self.add_block(normalize_lines(re.sub(r"\t\t+", "\t", table)), markdown)

    def add_block(self, text: str, markdown: str, separator: str = "\n\n") -> None:
        if not markdown:
            return
        self._text_budget.consume_bytes(len(text))
        self._texts.append(text)
        self._markdown_parts += (separator, markdown)
        self._list_depth = -1

    def add_search_terms(self, terms: Iterable[str]) -> None:
        """Adds a line to the text only, with other spellings of what the document displays."""
        self._texts.append(" ".join(terms))

    def add_missing_lines(self, text: str) -> None:
        """Adds each line of `text` that the document does not have yet."""
        lines = list(dict.fromkeys(map(normalize_whitespace, normalize_lines(text).splitlines())))
        if not lines:
            return
        document_text = "\n".join(self._texts)
        known_lines = set(map(str.strip, _CELL_SEPARATOR.split(document_text)))
        lines = [line for line in lines if line not in known_lines]
        # A line may be part of a table cell or a list item. This search is quadratic.
        if len(lines) * len(document_text) <= _MAX_SEARCH_COST:
            document_words = f" {normalize_whitespace(document_text)} "
            lines = [line for line in lines if f" {line} " not in document_words]
        self.add_paragraphs("\n".join(lines))

    def add_attachment(self, name: str, read_body: Callable[[], bytes]) -> None:
        """An attachment that is damaged or over a limit becomes a warning.

        For an embedded object, `name` is empty or only an extension.
        """
        try:
            if len(self.content.attachments) >= self._max_attachment_count:
                raise ParseError("too_large", "there are more files than max_archive_members")
            body = read_body()
            self.attachment_budget.consume_bytes(len(body))
        except ParseError as error:
            self.content.warnings.append(f"an attachment was not read: {error.detail}")
        except MemoryError:
            raise
        except Exception:  # Libraries raise almost any exception for corrupt input.
            self.content.warnings.append("an attachment was not read: it is damaged")
        else:
            self.content.attachments.append(ArchiveMember(name, body))

    def build_content(self) -> Content:
        self.content.text = "\n".join(filter(None, self._texts))
        self.content.markdown = "".join(self._markdown_parts[1:])
        return self.content


def _format_paragraph(text: str, inline_markdown: str | None) -> str:
    markdown = escape_inline(text) if inline_markdown is None else inline_markdown
    return escape_line_starts(normalize_lines(markdown))


def _align_cells(rows: Sequence[TableRow]) -> list[list[str]]:
    """Returns each row's cells up to its last one with text."""
    columns = sorted({column for row in rows for column in row})
    if len(rows) * len(columns) > _MAX_POSITIONS_PER_CELL * sum(map(len, rows)):
        return [list(row.values()) for row in rows]
    positions = {column: position for position, column in enumerate(columns)}
    aligned_rows = []
    for row in rows:
        if len(row) == len(columns):
            aligned_rows.append(list(row.values()))
        else:
            used_columns = columns[: positions[max(row)] + 1]
            aligned_rows.append([row.get(column, "") for column in used_columns])
    return aligned_rows


def _join_cells(cells: list[str]) -> str:
    if "".join(cells).isprintable():
        return "\t".join(cells)
    return "\t".join(normalize_whitespace(remove_invisible(cell)) for cell in cells)
