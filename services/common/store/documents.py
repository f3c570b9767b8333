"""Joins URL records to their stored documents and feed metadata."""

from collections.abc import Sequence
from typing import NamedTuple

from ..model.document import Document
from ..model.feeds import MetadataFields
from ..model.record import UrlRecord
from ..policy.crawl_policy import CrawlPolicy
from .interface import Store
from .legacy_records import complete_documents
from .serialization import pack_document, unpack_document, unpack_metadata
from .shared_rows import load_crawl_state, load_policy


class StoredContent(NamedTuple):
    """Each mapping is keyed by URL, and omits a record whose blob is missing.

    A missing blob was superseded and garbage-collected, so a newer record follows.
    """

    documents: dict[str, Document]
    # The same documents, as `pack_document` serializes them.
    packed_documents: dict[str, bytes]
    feed_metadata: dict[str, MetadataFields]


def load_stored_content(
    store: Store, records: Sequence[UrlRecord], policy: CrawlPolicy | None = None
) -> StoredContent:
    """Reads the blobs of all `records` in one call. It performs no access check.

    A document that version 0.1 stored gets its serving directives from `policy`, which defaults
    to the crawl's current one.
    """
    document_keys = {
        record.url: record.metadata.document_key for record in records if record.metadata
    }
    metadata_keys = {
        record.url: record.feed_attributes.metadata_key
        for record in records
        if record.feed_attributes
    }
    blobs = store.get_blobs([*document_keys.values(), *filter(None, metadata_keys.values())])
    packed_documents = {url: blobs[key] for url, key in document_keys.items() if key in blobs}
    documents = {url: unpack_document(blob) for url, blob in packed_documents.items()}
    if not all(document.has_serving_directives for document in documents.values()):
        policy = policy or load_policy(store, load_crawl_state(store).rules_version)
        pages = [(record, documents[record.url]) for record in records if record.url in documents]
        for record, document in complete_documents(store, pages, policy):
            packed_documents[record.url] = pack_document(document)
    feed_metadata = {
        url: unpack_metadata(blobs[key]) for url, key in metadata_keys.items() if key in blobs
    }
    return StoredContent(documents, packed_documents, feed_metadata)
