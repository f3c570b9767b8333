"""Tells whether a stored document is what this version would extract under the current rules."""

import msgspec
from xxhash import xxh32_hexdigest

from ..common.settings.schema import CrawlerSettings
from .ocr_support import is_ocr_installed
from .rules import EXTRACTOR_VERSION, compute_extraction_digest

# Not a hexadecimal digit, so no digest of a single file starts with it.
_ARCHIVE_PREFIX = "z"


def compute_document_digest(settings: CrawlerSettings, url: str, *, is_archive: bool) -> str:
    """An archive's digest covers every rule, because any of them may match one of its members."""
    if not is_archive:
        return compute_extraction_digest(settings, url)
    encoded_inputs = msgspec.json.encode((EXTRACTOR_VERSION, settings.extraction), order="sorted")
    return _ARCHIVE_PREFIX + xxh32_hexdigest(encoded_inputs)


def is_digest_current(digest: str, settings: CrawlerSettings, url: str) -> bool:
    """False for the empty `digest` of a document from version 0.1."""
    is_archive = digest.startswith(_ARCHIVE_PREFIX)
    return digest == compute_document_digest(settings, url, is_archive=is_archive)


def get_extractor_signature() -> str:
    """Changes with an upgrade of the parsers, and when the extra `ocr` is installed or removed."""
    return f"{EXTRACTOR_VERSION}+ocr" if is_ocr_installed() else str(EXTRACTOR_VERSION)
