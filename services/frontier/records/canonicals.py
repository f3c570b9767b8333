"""Verifies rel=canonical: a page leaves the index only for a canonical with the same content.

The page's owner compares the stored documents, so the canonical may be in any partition. It does
so again whenever either text changes, which makes the result independent of the crawl order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, chain

from ...common.model.document_metadata import DocumentMetadata
from ...common.model.record import UrlRecord
from ...common.policy.content_comparison import has_same_content
from ..state.record_table import RecordTable
from ..state.stored_documents import StoredDocuments

_COMPARISONS_PER_READ = 50


@dataclass(slots=True)
class CanonicalVerifier:
    records: RecordTable
    documents: StoredDocuments

    def find_mismatches(self, pages: Sequence[UrlRecord]) -> set[str]:
        """Returns the URLs of the `pages` whose content differs from that of their canonical."""
        mismatches: set[str] = set()
        for batch in batched(pages, _COMPARISONS_PER_READ, strict=False):
            mismatches |= self._compare_batch(batch)
        return mismatches

    def _compare_batch(self, batch: Sequence[UrlRecord]) -> set[str]:
        metadata_by_url = {page.url: page.metadata for page in batch if page.metadata}
        canonical_urls = {metadata.canonical for metadata in metadata_by_url.values()}
        canonicals = self.records.list_in_any_partition(canonical_urls)
        canonical_metadata_by_url = {record.url: record.metadata for record in canonicals}

        mismatches: set[str] = set()
        pairs: dict[str, tuple[DocumentMetadata, DocumentMetadata]] = {}
        for url, metadata in metadata_by_url.items():
            canonical_metadata = canonical_metadata_by_url.get(metadata.canonical)
            if not canonical_metadata:
                mismatches.add(url)
            elif canonical_metadata.fingerprint != metadata.fingerprint:
                pairs[url] = metadata, canonical_metadata

        pages = self.documents.load_compared_pages(chain.from_iterable(pairs.values()))
        for url, (metadata, canonical_metadata) in pairs.items():
            page = pages.get(metadata.document_key)
            original = pages.get(canonical_metadata.document_key)
            if not (page and original and has_same_content(page, original)):
                mismatches.add(url)
        return mismatches
