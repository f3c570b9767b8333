"""Turns stored records into sink operations. All text that reaches a sink is checked here."""

from collections.abc import Iterator, Sequence
from itertools import batched

from ..common.model.record import UrlRecord
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.policy.disclosure import may_disclose_text
from ..common.store.documents import load_stored_content
from ..common.store.interface import Store
from ..common.store.legacy_records import withhold_unflagged_records
from .interface import SinkOperation, SinkPage

_DOCUMENTS_PER_READ = 50


def build_operations(
    records: Sequence[UrlRecord], store: Store, policy: CrawlPolicy, *, include_secured: bool
) -> Iterator[SinkOperation]:
    """Yields one operation for each record, starting with those that must be deleted."""
    withhold_unflagged_records(store, records)
    disclosable_records = []
    for record in records:
        is_disclosable = may_disclose_text(record, is_authorized=include_secured)
        if record.indexed and record.metadata and is_disclosable:
            disclosable_records.append(record)
        else:
            yield SinkOperation(record.url, record.version)
    for batch in batched(disclosable_records, _DOCUMENTS_PER_READ, strict=False):
        content = load_stored_content(store, batch, policy)
        for record in batch:
            # A missing document has been superseded, and that change is still to come.
            page = None
            document = content.documents.get(record.url)
            if document and record.metadata:
                metadata_fields = content.feed_metadata.get(record.url, {}) | document.metadata
                collections = policy.list_collections(record.url)
                page = SinkPage(record, record.metadata, document, metadata_fields, collections)
            yield SinkOperation(record.url, record.version, page)
