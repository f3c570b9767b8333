"""PDF, through PDFium. A page that is only an image is counted, and gets its text from OCR."""

import ctypes
import re
from contextlib import closing
from typing import TYPE_CHECKING

from xxhash import xxh3_128_hexdigest

from ...common.model.timestamps import parse_date
from .base import ArchiveLimits, Content, ParseError, Parser, ParseRequest, PasswordProtectedError
from .content_builder import ContentBuilder
from .decompression import SizeBudget
from .media_types import PDF
from .properties import set_properties
from .scanned_pages import read_scanned_page

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

    from .pdf_layout import Paragraph

_DATE = re.compile(r"(?:D:)?(\d{4}(?:\d\d){0,5})(?:([+-]\d\d)'?(\d\d)?)?")
# What PDFium returns for glyphs whose font has no mapping to Unicode.
_UNMAPPED_GLYPH = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


class PdfParser(Parser):
    media_types = frozenset({PDF})
    extensions = {"pdf": PDF}
    signatures = {rb"(?:\xef\xbb\xbf)?\s*%PDF-": PDF}

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from .pdf_annotations import add_attachments, get_bookmark_levels
        from .pdf_layout import add_paragraphs

        builder = ContentBuilder(limits)
        with closing(_open_document(request.body)) as document:
            document.init_forms()
            budget, body_hash = SizeBudget(limits.max_size), xxh3_128_hexdigest(request.body)
            paragraphs, annotations = _read_pages(builder, document, budget, body_hash)
            bookmark_levels = get_bookmark_levels(document)
            add_paragraphs(builder, paragraphs, bookmark_levels)
            for annotation in annotations:
                builder.add_paragraph(annotation)
            builder.add_missing_lines("\n".join(bookmark_levels))
            add_attachments(builder, document)
            _read_properties(builder.content, document)
        return builder.build_content()


def _read_pages(
    builder: ContentBuilder, document: PdfDocument, budget: SizeBudget, body_hash: str
) -> tuple[list[Paragraph], list[str]]:
    """Returns the paragraphs, and the text of the annotations."""
    from .pdf_annotations import iter_links, read_annotations
    from .pdf_layout import list_paragraphs, split_ocr_text

    content = builder.content
    paragraphs: list[Paragraph] = []
    annotations: list[str] = []
    garbled_page_count = 0
    for page_index, page in enumerate(document):
        with closing(page):
            text_page = page.get_textpage()
            text = text_page.get_text_range()
            page_annotations = read_annotations(builder, document, page)
            budget.consume_bytes(len(text) + sum(map(len, page_annotations)))
            annotations += page_annotations
            if not text.strip():
                if _has_image(page):
                    content.scanned_page_count += 1
                    paragraphs += split_ocr_text(
                        read_scanned_page(page, f"{body_hash} {page_index}")
                    )
            elif _is_garbled(text):
                garbled_page_count += 1
            else:
                paragraphs += list_paragraphs(text_page, text)
            for href in iter_links(document, page):
                budget.consume_bytes(len(href))
                content.hrefs.append(href)
    if garbled_page_count and not paragraphs:
        raise ParseError("conversion_failed", "the PDF's fonts do not map to readable text")
    if garbled_page_count:
        page_share = f"{garbled_page_count} of {len(document)} pages"
        content.warnings.append(f"the fonts of {page_share} do not map to readable text")
    return paragraphs, annotations


def _has_image(page: PdfPage) -> bool:
    from pypdfium2 import raw

    return any(True for _ in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))


def _read_properties(content: Content, document: PdfDocument) -> None:
    content.language = _get_language(document)
    set_properties(
        content,
        title=_get_metadata(document, "Title"),
        author=_get_metadata(document, "Author"),
        subject=_get_metadata(document, "Subject"),
        keywords=_get_metadata(document, "Keywords"),
        created_at=_parse_pdf_date(_get_metadata(document, "CreationDate")),
        modified_at=_parse_pdf_date(_get_metadata(document, "ModDate")),
    )


def _open_document(body: bytes) -> PdfDocument:
    from pypdfium2 import PdfDocument, PdfiumError, raw

    try:
        return PdfDocument(body)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise PasswordProtectedError("PDF") from error
        raise ParseError("conversion_failed", "the PDF is damaged") from error


def _is_garbled(text: str) -> bool:
    return len(_UNMAPPED_GLYPH.findall(text)) * 3 > len(text)


def _get_metadata(document: PdfDocument, key: str) -> str:
    try:
        return str(document.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _get_language(document: PdfDocument) -> str | None:
    from pypdfium2 import raw

    if not hasattr(raw, "FPDFCatalog_GetLanguage"):  # Missing from older builds of PDFium.
        return None
    buffer = (ctypes.c_ushort * 64)()
    raw.FPDFCatalog_GetLanguage(document, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\x00")


def _parse_pdf_date(text: str) -> float | None:
    match = _DATE.match(text)
    if not match:
        return None
    digits = match[1] + "0101000000"[len(match[1]) - 4 :]  # Every field after the year is optional.
    return parse_date(f"{digits[:8]}T{digits[8:]}{match[2] or '+00'}:{match[3] or '00'}")
