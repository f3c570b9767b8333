"""Writes what is derived from a page's document: its links, metadata, summary and search entry."""

import math
import sqlite3
import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import batched

from ...common.model.document import LinkKind
from ...common.model.urls import hash_url
from ...common.model.value import encode_json
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.disclosure import may_disclose_text
from ...common.store.documents import load_stored_content
from ...common.store.interface import Store
from .extraction_summary import encode_summary
from .record_writer import PendingContent
from .search_index import SearchWriter
from .tables import ProjectionTables

# The search index is committed this long after its first uncommitted write. While no changes
# arrive, it is committed at once, but at most once in _IDLE_COMMIT_INTERVAL_SECONDS.
_COMMIT_DELAY_SECONDS, _IDLE_COMMIT_INTERVAL_SECONDS = 10.0, 1.0
_DOCUMENTS_PER_READ = 100
_MAX_CACHED_LINK_HASHES = 150_000
# The columns of the links table. The crawl graph requires a redirect to be last in its column.
_LINK_COLUMNS: tuple[tuple[LinkKind, ...], ...] = (
    ("link", "redirect"),
    ("nofollow",),
    ("listed", "sitemap", "canonical", "entry"),
)


class _LinkEncoder:
    """Documents store links as they were written, and the graph needs them rewritten and hashed."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self.policy = policy
        self._hash_link: Callable[[str], int] = lru_cache(_MAX_CACHED_LINK_HASHES)(
            lambda url: hash_url(policy.rewrite_url(url))
        )

    def encode_links(self, links: dict[LinkKind, list[str]]) -> list[bytes]:
        """Returns the packed hashes for each of _LINK_COLUMNS."""
        columns = []
        for kinds in _LINK_COLUMNS:
            hashes = array("Q")
            for kind in kinds:
                hashes.extend(map(self._hash_link, links.get(kind, ())))
            columns.append(hashes.tobytes())
        return columns


class _ContentRows:
    """The table rows of one call to write_content, which are saved in one transaction."""

    def __init__(self) -> None:
        self.links: list[tuple[bytes | str, ...]] = []
        self.replaced_urls: list[tuple[str]] = []
        self.metadata: list[tuple[str, str]] = []
        self.no_archive_urls: list[tuple[str]] = []
        self.summaries: list[tuple[bytes, str]] = []

    def save_rows(self, db: sqlite3.Connection) -> None:
        insert_links = "INSERT OR REPLACE INTO links SELECT id, ?, ?, ? FROM urls WHERE url = ?"
        db.executemany(insert_links, self.links)
        db.executemany("DELETE FROM metadata WHERE url = ?", self.replaced_urls)
        db.executemany("INSERT OR REPLACE INTO metadata VALUES (?, ?)", self.metadata)
        db.executemany("DELETE FROM no_archive WHERE url = ?", self.replaced_urls)
        db.executemany("INSERT OR IGNORE INTO no_archive VALUES (?)", self.no_archive_urls)
        delete_summary = "DELETE FROM extractions WHERE page = (SELECT id FROM urls WHERE url = ?)"
        db.executemany(delete_summary, self.replaced_urls)
        insert_summary = "INSERT OR REPLACE INTO extractions SELECT id, ? FROM urls WHERE url = ?"
        db.executemany(insert_summary, self.summaries)
        # This counter is part of compute_graph_version, so it invalidates a saved graph.
        db.execute(
            """INSERT INTO notes VALUES ('link_writes', 1)
               ON CONFLICT DO UPDATE SET value = value + 1"""
        )


class ContentWriter:
    """Its writes are idempotent. The `lagging` table lists those to repeat after a crash."""

    def __init__(self, tables: ProjectionTables, store: Store) -> None:
        self._tables, self._store = tables, store
        self._search = SearchWriter(tables.directory)
        self._link_encoder: _LinkEncoder | None = None
        # None if there is nothing to commit.
        self._commit_due_at: float | None = None
        self._idle_commit_at = -math.inf
        # Stays false after a failure, because a commit would delete unwritten URLs from `lagging`.
        self._is_consistent = True

    def write_pending_content(self, policy: CrawlPolicy) -> None:
        with self._tables.database.borrow_connection() as db:
            urls = [url for (url,) in db.execute("SELECT url FROM lagging")]
        for batch in batched(urls, 1000, strict=False):
            records = self._tables.get_records(batch)
            self.write_content([PendingContent(record) for record in records], policy)

    def write_content(self, pending: Sequence[PendingContent], policy: CrawlPolicy) -> None:
        was_consistent, self._is_consistent = self._is_consistent, False
        if not self._link_encoder or self._link_encoder.policy is not policy:
            self._link_encoder = _LinkEncoder(policy)
        rows = _ContentRows()
        for batch in batched(pending, _DOCUMENTS_PER_READ, strict=False):
            self._index_batch(batch, self._link_encoder, rows)
        if rows.links:
            self._commit_due_at = self._commit_due_at or time.monotonic() + _COMMIT_DELAY_SECONDS
            with self._tables.database.begin_transaction() as db:
                rows.save_rows(db)
        self._is_consistent = was_consistent

    def _index_batch(
        self, batch: Sequence[PendingContent], link_encoder: _LinkEncoder, rows: _ContentRows
    ) -> None:
        """Updates the search index, and adds the table rows of `batch` to `rows`."""
        records = [record for record, _ in batch if record.metadata and not record.exclusion]
        stored = load_stored_content(self._store, records, link_encoder.policy)
        for record, had_content in batch:
            url = record.url
            document, metadata = stored.documents.get(url), stored.feed_metadata.get(url, {})
            if record.connector and document:
                metadata = metadata | document.metadata
            if had_content:
                self._search.remove_document(url)
                rows.replaced_urls.append((url,))
            if metadata and may_disclose_text(record):
                rows.metadata.append((url, encode_json(metadata)))
            if document and record.metadata and may_disclose_text(record):
                rows.summaries.append((encode_summary(record.metadata.document_key, document), url))
            if document and document.no_archive:
                rows.no_archive_urls.append((url,))
            if document and record.indexed and may_disclose_text(record, is_authorized=True):
                self._search.add_document(record, document, stored.packed_documents[url], metadata)
            links = document.links if document else {}
            if record.redirect_target and not record.exclusion:
                links["redirect"] = [record.redirect_target]
            rows.links.append((*link_encoder.encode_links(links), url))

    def remove_entries(self, urls: Iterable[str]) -> None:
        """Commits at once, because no row in `lagging` will remain to repeat the removal."""
        for url in urls:
            self._search.remove_document(url)
        self._commit_due_at = time.monotonic()
        self.commit_index()

    def delete_obsolete_segments(self) -> None:
        self.commit_index()
        self._search.delete_obsolete_segments()

    def commit_empty_index(self) -> None:
        """Records an opstamp, so that a lost index is detected even if no page is ever indexed."""
        self._tables.set_properties(search_opstamps=self._search.commit_indexes())

    def commit_if_due(self, *, is_idle: bool = False) -> None:
        """`is_idle` says that no changes are arriving."""
        now = time.monotonic()
        if is_idle and now >= self._idle_commit_at + _IDLE_COMMIT_INTERVAL_SECONDS:
            self._idle_commit_at = now
            self.commit_index()
        elif self._commit_due_at and now >= self._commit_due_at:
            self.commit_index()

    def commit_index(self) -> None:
        if not self._commit_due_at or not self._is_consistent:
            return
        # Tantivy may drop the writes of a failed commit, so a retry must not count as success.
        self._is_consistent = False
        opstamps = self._search.commit_indexes()
        self._is_consistent = True
        self._tables.set_properties(synced=False, search_opstamps=opstamps)
        with self._tables.database.begin_transaction() as db:
            db.execute("DELETE FROM lagging")
        self._commit_due_at = None

    def close(self) -> None:
        self._search.close()
