"""Gives the PDF parser the text of scanned pages, also inside an archive or an attachment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

# The text of each page, by the hash of its PDF and its index.
type OcrTexts = dict[str, str]


@dataclass
class ScannedPages:
    """The scanned pages of one response."""

    texts: OcrTexts = field(default_factory=dict)
    # Called for a page that is not in `texts`. It returns None for a page that it does not read.
    recognize_page: Callable[[PdfPage], str | None] | None = None
    page_count: int = 0


_current_pages: ContextVar[ScannedPages | None] = ContextVar("scanned_pages", default=None)


@contextmanager
def collect_scanned_pages(pages: ScannedPages) -> Iterator[None]:
    token = _current_pages.set(pages)
    try:
        yield
    finally:
        _current_pages.reset(token)


def read_scanned_page(page: PdfPage, page_key: str) -> str:
    """Returns "" unless OCR has read the page, or is reading this response."""
    pages = _current_pages.get()
    if pages is None:
        return ""
    pages.page_count += 1
    if pages.recognize_page and page_key not in pages.texts:
        text = pages.recognize_page(page)
        if text is not None:
            pages.texts[page_key] = text
    return pages.texts.get(page_key, "")
