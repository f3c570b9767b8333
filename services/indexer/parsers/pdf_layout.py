"""Recovers the paragraphs, headings and lists of a PDF from the size and position of its lines."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pypdfium2 import PdfTextPage, raw

from .content_builder import ContentBuilder
from .hyphenation import LINE_END_HYPHEN, Dehyphenator

_LINE = re.compile(rf"\S[^\r\n{LINE_END_HYPHEN}]*{LINE_END_HYPHEN}?")
_FOOTNOTE_MARK = re.compile(r"\d(?<=[a-zà-ÿа-я]{3}\d)")
_ASTRAL_CHARACTER = re.compile(r"[\U00010000-\U0010ffff]")
# U+F0A7 and U+F0B7 are the bullets of the Wingdings and Symbol fonts.
_BULLET = re.compile(r"[•◦▪■●‣\uf0a7\uf0b7]\s*")
_ITEM_NUMBER = re.compile(r"(\d{1,3})[.)]\s+")
# These three are multiples of a font size.
_MIN_HEADING_SIZE = 1.15
_MAX_SUPERSCRIPT_SIZE = 0.85
_MAX_LINE_DISTANCE = 1.6
_MAX_HEADING_LENGTH = 150


class Paragraph(NamedTuple):
    text: str
    font_size: float


def list_paragraphs(text_page: PdfTextPage, text: str) -> list[Paragraph]:
    """`text` is the whole text of `text_page`."""
    groups: list[tuple[list[str], float]] = []
    previous_line, previous_y, previous_size = "", 0.0, 0.0
    for line, y, font_size in _iter_lines(text_page, text):
        is_adjacent = abs(previous_y - y) <= _MAX_LINE_DISTANCE * font_size
        starts_item = _BULLET.match(line) or _ITEM_NUMBER.match(line)
        if previous_line.endswith(LINE_END_HYPHEN):
            groups[-1][0].append(line)
        elif groups and is_adjacent and font_size == previous_size and not starts_item:
            groups[-1][0].append(f"\n{line}")
        else:
            groups.append(([line], font_size))
        previous_line, previous_y, previous_size = line, y, font_size
    return [Paragraph("".join(lines), font_size) for lines, font_size in groups]


def split_ocr_text(text: str) -> list[Paragraph]:
    """OCR puts a blank line between paragraphs. It gives no font size, so that is 0."""
    return [Paragraph(part.strip(), 0.0) for part in text.split("\n\n") if part.strip()]


def _iter_lines(text_page: PdfTextPage, text: str) -> Iterator[tuple[str, float, float]]:
    """Yields each line's text, baseline and font size."""
    x, y = ctypes.c_double(), ctypes.c_double()
    extra_units = 0  # PDFium counts UTF-16 code units.
    for match in _LINE.finditer(text):
        line = match[0].rstrip()
        start = match.start() + extra_units
        index = raw.FPDFText_GetCharIndexFromTextIndex(text_page, start)
        raw.FPDFText_GetCharOrigin(text_page, index, x, y)
        font_size = _get_font_size(text_page, index)
        if not line.isascii():
            extra_units += len(_ASTRAL_CHARACTER.findall(line))
        for mark in reversed(list(_FOOTNOTE_MARK.finditer(line))):
            mark_index = raw.FPDFText_GetCharIndexFromTextIndex(text_page, start + mark.start())
            if _get_font_size(text_page, mark_index) < _MAX_SUPERSCRIPT_SIZE * font_size:
                line = f"{line[: mark.start()]} {line[mark.start() :]}"
        yield line, y.value, font_size


def _get_font_size(text_page: PdfTextPage, index: int) -> float:
    """Many producers select a size of 1, and scale the text by its matrix."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    font_size: float = raw.FPDFText_GetFontSize(text_page, index)
    return round(font_size * math.hypot(matrix.c, matrix.d), 1)


def add_paragraphs(
    builder: ContentBuilder, paragraphs: list[Paragraph], bookmark_levels: Mapping[str, int]
) -> None:
    """A heading is a short paragraph that has a bookmark, or a larger font than the body text."""
    dehyphenator = Dehyphenator("\n".join(paragraph.text for paragraph in paragraphs))
    size_levels = _rank_heading_sizes(paragraphs)
    for paragraph in paragraphs:
        text = dehyphenator.join_broken_words(paragraph.text)
        level = bookmark_levels.get(text.replace("\n", " ")) or size_levels.get(paragraph.font_size)
        bullet = _BULLET.match(text)
        number = _ITEM_NUMBER.match(text)
        if bullet:
            builder.add_list_item(text[bullet.end() :], 0)
        elif level and 1 < len(text) <= _MAX_HEADING_LENGTH:
            builder.add_heading(text, level)
        elif number:
            builder.add_list_item(text[number.end() :], 0, int(number[1]), label=number[0])
        else:
            builder.add_paragraph(text)


def _rank_heading_sizes(paragraphs: list[Paragraph]) -> dict[float, int]:
    """Maps each font size above that of the body text to a heading level."""
    character_counts: Counter[float] = Counter()
    for paragraph in paragraphs:
        if paragraph.font_size:
            character_counts[paragraph.font_size] += len(paragraph.text)
    body_size = max(character_counts, key=character_counts.__getitem__, default=0.0)
    sizes = [size for size in character_counts if size > _MIN_HEADING_SIZE * body_size]
    return {size: level for level, size in enumerate(sorted(sizes, reverse=True), 1)}
