"""Reads the body of a Word, PowerPoint, RTF or EPUB file through anydoc.

It uses only `to_document`, which has no option for anydoc's hosted OCR.
"""

from collections.abc import Iterable, Iterator

import anydoc

from ....extraction.markdown_text import escape_inline, format_link, normalize_lines
from ..base import ParseError, PasswordProtectedError
from ..content_builder import ContentBuilder

# In a .ppt file, a lone asterisk stands for a slide number or a date.
FIELD_PLACEHOLDER = "*"
# anydoc generates this alternative text, followed by the name of a program.
_OBJECT_PLACEHOLDER = "Embedded object"


def add_converted_body(builder: ContentBuilder, body: bytes, file_format: anydoc.Format) -> None:
    document = convert_document(body, file_format)
    writer = _BlockWriter(builder, document)
    writer.add_blocks(document.blocks)
    writer.add_notes(document.notes)


def convert_document(body: bytes, file_format: anydoc.Format) -> anydoc.Document:
    """anydoc's messages can quote the file, so none is passed on."""
    try:
        return anydoc.to_document(body, file_format)
    except anydoc.EncryptedError as error:
        raise PasswordProtectedError("document") from error
    except anydoc.ResourceLimitError as error:
        detail = f"the document exceeds the converter's limit {error.limit}"
        raise ParseError("too_large", detail) from error
    except BaseException as error:
        # A Rust panic does not subclass Exception, and its class cannot be imported.
        if isinstance(error, anydoc.ConvertError) or type(error).__name__ == "PanicException":
            raise ParseError("conversion_failed", "the document is damaged") from error
        raise


class _BlockWriter:
    def __init__(self, builder: ContentBuilder, document: anydoc.Document) -> None:
        self._builder = builder
        self._note_numbers = {note.id: number for number, note in enumerate(document.notes, 1)}

    def add_blocks(self, blocks: Iterable[anydoc.Block]) -> None:
        for block in blocks:
            kind = block.kind
            if kind == "paragraph":
                text, markdown = self._format_inlines(block.content or [])
                if text != FIELD_PLACEHOLDER:
                    self._builder.add_paragraph(text, markdown)
            elif kind == "heading":
                text, _ = self._format_inlines(block.content or [])
                self._builder.add_heading(text, block.level or 1)
            elif block.list:
                self._add_list(block.list, 0)
            elif block.table:
                self._add_table(block.table)
            elif block.blocks:
                self.add_blocks(block.blocks)
            else:
                self._builder.add_paragraph(block.text or "")

    def add_notes(self, notes: Iterable[anydoc.Note]) -> None:
        for note in notes:
            text = normalize_lines(self._extract_text(note.blocks)).replace("\n", " ")
            self._builder.add_block(
                text, f"[^{self._note_numbers[note.id]}]: {escape_inline(text)}"
            )

    def _add_list(self, source_list: anydoc.List, depth: int) -> None:
        is_numbered = source_list.marker != "bullet"
        for ordinal, item in enumerate(source_list.items, source_list.start):
            label = f"{item.marker_label} " if is_numbered and item.marker_label else ""
            # A label such as "2.1" has no Markdown marker, so it stays part of the item's text.
            has_marker = is_numbered and label.rstrip(".) ") in ("", str(ordinal))
            number = ordinal if has_marker else None
            for index, block in enumerate(item.blocks):
                if block.list:
                    self._add_list(block.list, depth + 1)
                elif index == 0 and block.kind == "paragraph":
                    text, markdown = self._format_inlines(block.content or [])
                    markdown = markdown if has_marker else escape_inline(label) + markdown
                    self._builder.add_list_item(text, depth, number, markdown, label)
                else:
                    self.add_blocks([block])

    def _add_table(self, table: anydoc.Table) -> None:
        rows = []
        for slots in table.grid:
            cells = {column: slot.cell for column, slot in enumerate(slots)}
            rows.append({column: cell.blocks for column, cell in cells.items() if cell})
        if table.kind == "layout":
            self.add_blocks(block for row in rows for blocks in row.values() for block in blocks)
            return
        text_rows = []
        for row in rows:
            texts = {column: self._extract_text(blocks).strip() for column, blocks in row.items()}
            text_rows.append({column: text for column, text in texts.items() if text})
        self._builder.add_table(text_rows)

    def _extract_text(self, blocks: Iterable[anydoc.Block]) -> str:
        return "\n".join(
            block.text or self._format_inlines(block.content or [])[0]
            for block in _iter_leaf_blocks(blocks)
        )

    def _format_inlines(self, inlines: Iterable[anydoc.Inline]) -> tuple[str, str]:
        """Returns the plain text and the Markdown, and records the links."""
        texts: list[str] = []
        markdown_parts: list[str] = []
        for inline in inlines:
            kind = inline.kind
            if kind == "link" and inline.target:
                text, markdown = self._format_inlines(inline.content or [])
                if inline.target.kind != "anchor":
                    self._builder.content.hrefs.append(inline.target.value)
                markdown = format_link(markdown.replace("\n", " "), inline.target.value)
                if markdown_parts and markdown_parts[-1].endswith("!"):  # "![" starts an image.
                    markdown_parts[-1] = markdown_parts[-1][:-1] + "\\!"
            elif kind == "note_ref" and inline.note_id in self._note_numbers:
                # The space keeps a "(" or ":" after the reference from becoming part of it.
                text, markdown = "", f"[^{self._note_numbers[inline.note_id]}] "
            else:
                text = _get_inline_text(inline)
                markdown = escape_inline(text)
            if markdown:
                texts.append(text)
                markdown_parts.append(markdown)
        return "".join(texts), "".join(markdown_parts)


def extract_plain_text(document: anydoc.Document) -> str:
    """Returns the text outside links and notes, with a line for each paragraph."""
    return "\n".join(
        "".join(map(_get_inline_text, block.content or []))
        for block in _iter_leaf_blocks(document.blocks)
    )


def _get_inline_text(inline: anydoc.Inline) -> str:
    kind = inline.kind
    if kind == "line_break":
        return "\n"
    if kind == "image" and inline.alt and not inline.alt.startswith(_OBJECT_PLACEHOLDER):
        return f" {inline.alt} "
    return inline.text or ""


def _iter_leaf_blocks(blocks: Iterable[anydoc.Block]) -> Iterator[anydoc.Block]:
    for block in blocks:
        if block.list:
            for item in block.list.items:
                yield from _iter_leaf_blocks(item.blocks)
        elif block.table:
            cells = (slot.cell for slots in block.table.grid for slot in slots)
            for cell in filter(None, cells):
                yield from _iter_leaf_blocks(cell.blocks)
        elif block.blocks:
            yield from _iter_leaf_blocks(block.blocks)
        else:
            yield block
