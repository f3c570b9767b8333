"""What was extracted from a page, and what was left out."""

from msgspec import Struct

from ...common.model.document_metadata import DocumentMetadata
from ...common.model.record import UrlRecord
from ...common.policy.disclosure import may_disclose_text, may_serve_copy
from ..projection.extraction_summary import decode_summary
from ..projection.snapshot import ProjectionSnapshot

_METHOD_DESCRIPTIONS = {
    "selector": "by the content_selector of an [[extraction]] rule",
    "landmark": "by the page's landmarks, such as <main>",
    "classifier": "by the page's structure",
    "whole_page": "the whole page, because nothing could be separated",
    "": "the whole file",
}


class ExtractedContent(Struct, kw_only=True):
    """Lengths are in characters. `document` has the full values of what is truncated here."""

    # How the main content of an HTML page was chosen. None for another format.
    method: str | None
    method_description: str
    text_length: int
    boilerplate_length: int
    heading_count: int
    text_excerpt: str | None = None
    boilerplate_excerpt: str | None = None
    description: str | None = None
    metadata: dict[str, list[str]] = {}
    # Why some or all of the four fields above are empty.
    restriction: str | None = None
    # The parts of a file that are missing from its text.
    unread_parts: list[str]


def describe_extraction(snapshot: ProjectionSnapshot, record: UrlRecord) -> ExtractedContent | None:
    """Returns None for a page that is secured or withheld, or that has no stored document."""
    if not record.metadata or record.exclusion or not may_disclose_text(record):
        return None
    select = "SELECT summary FROM extractions JOIN urls ON urls.id = page WHERE url = ?"
    row = snapshot.execute_query(select, [record.url]).fetchone()
    summary = decode_summary(row[0]) if row else None
    if not summary or summary.document_key != record.metadata.document_key:
        return None
    result = ExtractedContent(
        method=summary.content_method or None,
        method_description=_METHOD_DESCRIPTIONS[summary.content_method],
        text_length=summary.text_length,
        boilerplate_length=summary.boilerplate_length,
        heading_count=summary.heading_count,
        unread_parts=_list_unread_parts(record.metadata),
    )
    if not may_serve_copy(record):
        result.restriction = "Nothing is quoted, because the page must not be indexed."
        return result
    result.text_excerpt = summary.text_excerpt or None
    result.boilerplate_excerpt = summary.boilerplate_excerpt or None
    result.description = summary.description or None
    result.metadata = summary.page_metadata
    if summary.is_snippet_restricted:
        result.restriction = "The page restricts snippets, so only what it allows is quoted."
    return result


def _list_unread_parts(metadata: DocumentMetadata) -> list[str]:
    parts = [metadata.extraction_warning] if metadata.extraction_warning else []
    if metadata.scanned_page_count and metadata.ocr_state != "done":
        parts.append(f"scanned pages without a text layer: {metadata.scanned_page_count:,}")
    return parts
