"""Whether OCR is installed, and what a record says about a file's scanned pages."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..common.model.document_metadata import DocumentMetadata

# The scanned pages of one response that OCR reads.
MAX_OCR_PAGES = 500
INSTALL_COMMAND = ".venv/bin/pip install --editable '.[ocr]' && apt-get install tesseract-ocr-eng"
_DEBIAN_LANGUAGE_DIRECTORY = "/usr/share/tesseract-ocr/5/tessdata"
# Tesseract's files for page orientation and for equations.
_NON_LANGUAGES = frozenset({"osd", "equ"})


def get_language_directory() -> Path:
    return Path(os.environ.get("TESSDATA_PREFIX", _DEBIAN_LANGUAGE_DIRECTORY))


def list_ocr_languages() -> list[str]:
    names = {path.stem for path in get_language_directory().glob("*.traineddata")}
    return sorted(names - _NON_LANGUAGES)


@cache
def is_ocr_installed() -> bool:
    """Whether the extra `ocr` and a language file were installed when this process first asked."""
    return find_spec("tesserocr") is not None and bool(list_ocr_languages())


def describe_unread_scan(metadata: DocumentMetadata) -> str:
    """Returns "" unless the file has scanned pages whose text is missing."""
    page_count = metadata.scanned_page_count
    if not page_count:
        return ""
    subject = f"a scan with {page_count} {'page' if page_count == 1 else 'pages'} without text"
    if metadata.ocr_state == "done":
        is_truncated = page_count > MAX_OCR_PAGES
        return f"{subject}, of which OCR read the first {MAX_OCR_PAGES}" if is_truncated else ""
    if metadata.ocr_state == "failed":
        return f"{subject}; {metadata.extraction_warning}"
    if is_ocr_installed():
        return f"{subject}, which waits for OCR"
    return f"{subject}; to read it, install OCR: {INSTALL_COMMAND}"
