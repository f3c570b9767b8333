"""Completes a parsed document's metadata with the fields that depend on its response."""

from ..common.model import causes
from ..common.model.attempt import Rejection
from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.events import FetchResponse
from ..common.model.fingerprints import fingerprint_page
from ..common.policy import error_pages
from ..extraction.relative_times import remove_ages
from .parse_result import ParseResult
from .template_fingerprints import compute_template_fingerprints

# A longer validator is not worth storing, and an unprintable one cannot be sent in a header.
_MAX_VALIDATOR_LENGTH = 200


def complete_metadata(
    result: ParseResult, document_key: str, response: FetchResponse, error_page_sample: str
) -> DocumentMetadata:
    """Updates and returns `result.metadata`."""
    document, metadata = result.document, result.metadata
    is_archive_member = document.url != response.url
    metadata.document_key, metadata.body_key = document_key, document.body_key
    metadata.secured = response.secured
    metadata.title = "" if response.secured else document.title
    metadata.outlink_count = sum(map(len, document.links.values()))
    if not metadata.fingerprint:
        _add_fingerprints(metadata, document, is_archive_member)
    rejection = _check_indexable(result, "" if is_archive_member else error_page_sample, response)
    if rejection:
        metadata.set_noindex(rejection)
    # A page with a refresh gets no validators, because a 304 would not give the refresh's target.
    if not is_archive_member and not result.redirect_to:
        metadata.etag = _get_validator(response, "etag")
        metadata.last_modified_header = _get_validator(response, "last-modified")
    return metadata


def _add_fingerprints(
    metadata: DocumentMetadata, document: Document, is_archive_member: bool
) -> None:
    if not is_archive_member:
        metadata.template_fingerprint = compute_template_fingerprints(
            error_pages.join_distinctive_text(document),
            document.url,
            document.links.get("link", []),
        )
    text = error_pages.join_title_and_text(document)
    metadata.fingerprint = text_fingerprint = fingerprint_page(text)
    if not document.content_method:
        return
    # Indexing only one of two pages that differ in these would lose their words.
    other_text = (
        f"{document.description}\n{document.boilerplate_text[: document.peripheral_length]}"
    )
    if not other_text.isspace():
        metadata.fingerprint = fingerprint_page(f"{text_fingerprint}\n{other_text}")
    if " ago" in text:
        text_fingerprint = fingerprint_page(remove_ages(text))
    if text_fingerprint != metadata.fingerprint:
        metadata.content_fingerprint = text_fingerprint


def _check_indexable(
    result: ParseResult, error_page_sample: str, response: FetchResponse
) -> Rejection | None:
    document = result.document
    if result.redirect_to:
        return Rejection(reason="redirect", detail="meta refresh")
    if result.rejection:
        return result.rejection
    if not document.text:
        return Rejection(reason="no_text", detail="the page has no text")
    if error_pages.matches_sample(document, response.depth, error_page_sample):
        return error_pages.SAMPLE_MATCH
    if result.error_headline:
        quotation = "" if response.secured else f": {result.error_headline}"
        detail = causes.REDACTED_DETAILS[causes.ERROR_HEADLINE] + quotation
        return Rejection(reason="soft_404", detail=detail, cause=causes.ERROR_HEADLINE)
    return None


def _get_validator(response: FetchResponse, header_name: str) -> str:
    value = response.headers.get(header_name, "")
    return value if len(value) <= _MAX_VALIDATOR_LENGTH and value.isprintable() else ""
