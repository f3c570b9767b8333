"""Completes what version 0.1 stored, so that the access check needs no new fetch for it."""

from collections.abc import Sequence

import msgspec

from ..model.batching import batch_by_size
from ..model.document import Document
from ..model.document_metadata import DocumentMetadata, Removal
from ..model.record import UrlRecord, decode_record
from ..policy.crawl_policy import CrawlPolicy
from ..policy.disclosure import has_denial
from ..policy.login_prompts import has_login_prompt, has_return_address
from ..policy.robots_directives import apply_serving_directives, parse_directives
from .interface import Store, Table
from .serialization import decompress_blob, unpack_document


def withhold_unflagged_records(store: Store, records: Sequence[UrlRecord]) -> None:
    """Sets `withheld` where the denial shows only in another row, and the frontier set no flag."""
    unflagged = [record for record in records if record.metadata and not record.metadata.is_denied]
    archives = _load_archives(store, unflagged)
    denied_archive_urls = {archive.url for archive in archives if has_denial(archive)}
    for record in unflagged:
        is_behind_login = record.removal_state == "held" and _is_behind_login(store, record)
        if is_behind_login or record.container in denied_archive_urls:
            record.withheld = True


def _is_behind_login(store: Store, record: UrlRecord) -> bool:
    """Whether a login prompt has replaced the page whose removal is held."""
    if record.redirect_target:
        if has_return_address(record.redirect_target, record.url):
            return True
        return any(
            has_denial(target)
            # Set once the target is extracted again.
            or (target.metadata and target.metadata.has_login_prompt)
            or _is_old_login_prompt(store, target.metadata)
            for target in _load_records(store, [record.redirect_target])
        )
    for row in store.read_rows(Table.REMOVALS, [record.url]).values():
        removal = msgspec.json.decode(row, type=Removal)
        new_metadata = removal.new_metadata
        if new_metadata and new_metadata.fingerprint != removal.last_good_metadata.fingerprint:
            return _is_old_login_prompt(store, new_metadata)
    return False


def _is_old_login_prompt(store: Store, metadata: DocumentMetadata | None) -> bool:
    """False for a document of this version, which the frontier has already classified."""
    if not metadata or "html" not in metadata.content_type:
        return False
    blobs = store.get_blobs([metadata.document_key, metadata.body_key])
    if metadata.document_key not in blobs or metadata.body_key not in blobs:
        return False
    document = unpack_document(blobs[metadata.document_key])
    if document.has_serving_directives:
        return False
    return has_login_prompt(document, decompress_blob(blobs[metadata.body_key]))


def complete_documents(
    store: Store, pages: Sequence[tuple[UrlRecord, Document]], policy: CrawlPolicy
) -> list[tuple[UrlRecord, Document]]:
    """Reads missing serving directives from the stored responses, and returns those pages."""
    incomplete_pages = [page for page in pages if not page[1].has_serving_directives]
    archive_headers = _load_archive_headers(store, [record for record, _ in incomplete_pages])
    for batch in batch_by_size(incomplete_pages, lambda page: _get_html_size(page[0])):
        body_keys = [document.body_key for record, document in batch if _get_html_size(record)]
        bodies = store.get_blobs([key for key in body_keys if key])
        for record, document in batch:
            token = policy.get_crawler(record.crawler).settings.robots_token
            headers = archive_headers.get(record.container, document.headers)
            meta_contents = _parse_stored_html(document, bodies.get(document.body_key), token)
            directives = parse_directives(headers.get("x-robots-tag", ""), meta_contents, token)
            apply_serving_directives(document, directives)
    return incomplete_pages


def _get_html_size(record: UrlRecord) -> int:
    """Returns 0 for any other format."""
    return record.metadata.size if record.metadata and "html" in record.metadata.content_type else 0


def _parse_stored_html(document: Document, packed_body: bytes | None, token: str) -> list[str]:
    """Applies data-nosnippet to `document`, and returns the contents of its robots meta tags."""
    if not packed_body:
        return []
    # Imported here, because only old documents need a parser and every command loads this module.
    from ..policy.html_parsing import decode_body
    from ..policy.snippets import exclude_from_snippets, extract_directive_markup

    content_type = document.headers.get("content-type")
    _, source = decode_body(decompress_blob(packed_body), content_type)
    meta_contents, hidden_texts = extract_directive_markup(source, token)
    exclude_from_snippets(document, hidden_texts)
    return meta_contents


def _load_archives(store: Store, records: Sequence[UrlRecord]) -> list[UrlRecord]:
    urls = list({record.container for record in records if record.container})
    return _load_records(store, urls) if urls else []


def _load_records(store: Store, urls: Sequence[str]) -> list[UrlRecord]:
    return [decode_record(row) for row in store.read_rows(Table.URLS, urls).values()]


def _load_archive_headers(store: Store, records: Sequence[UrlRecord]) -> dict[str, dict[str, str]]:
    """Maps the URL of each record's archive to its response headers."""
    keys = [
        archive.metadata.document_key
        for archive in _load_archives(store, records)
        if archive.metadata
    ]
    documents = map(unpack_document, store.get_blobs(keys).values()) if keys else ()
    return {document.url: document.headers for document in documents}
