"""Decides which previews must be rendered, and records that in the `previews` table."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import batched
from typing import NamedTuple

from ...common.model.record import UrlRecord
from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.disclosure import may_serve_copy
from ...common.policy.preview_formats import get_preview_format
from ...common.settings.schema import CrawlerSettings
from ...common.system.database import select_by_keys
from ..projection.tables import ProjectionTables


class PreviewState(StrEnum):
    NOT_STARTED = "not_started"
    # Not started because LibreOffice is unavailable. Only a PreviewWorker changes this state.
    BLOCKED = "blocked"
    PENDING = "pending"
    CONVERTING = "converting"
    READY = "ready"
    FAILED = "failed"
    CANCELLED = "cancelled"


IS_UNFINISHED_SQL = f"state IN ('{PreviewState.PENDING}', '{PreviewState.CONVERTING}')"


class PreviewEntry(NamedTuple):
    """A row of the `previews` table."""

    url: str
    state: str
    detail: str
    file_format: str = ""
    body_key: str = ""
    # When a fetch last found the file new or changed. A recrawl counts as new, so it is a retry.
    changed_at: float = 0.0
    timeout: float = 0.0
    memory_limit: int = 0


class PreviewQueue:
    """Updates are idempotent, because they use the projection's records and not the given ones."""

    def __init__(self, tables: ProjectionTables) -> None:
        self._tables = tables
        with tables.database.borrow_connection() as db:
            self._is_empty = not db.execute("SELECT 1 FROM previews LIMIT 1").fetchone()

    def update_entries(self, records: Sequence[UrlRecord], policy: CrawlPolicy) -> None:
        """Call it after `records` are written, and before their offsets are committed."""
        urls = {record.url for record in records if get_preview_format(record.metadata)}
        if not self._is_empty:
            all_urls = [record.url for record in records]
            with self._tables.database.borrow_connection() as db:
                rows = select_by_keys(db, "SELECT url FROM previews WHERE url", all_urls)
                urls.update(url for (url,) in rows)
        if urls:
            self._write_entries(sorted(urls), policy)

    def apply_policy_change(self, old_policy: CrawlPolicy, new_policy: CrawlPolicy) -> None:
        if self._is_empty or _get_preview_settings(old_policy) == _get_preview_settings(new_policy):
            return
        with self._tables.database.borrow_connection() as db:
            urls = [url for (url,) in db.execute("SELECT url FROM previews")]
        for batch in batched(urls, 1000, strict=False):
            self._write_entries(batch, new_policy)

    def _write_entries(self, urls: Sequence[str], policy: CrawlPolicy) -> None:
        self._is_empty = False
        records = self._tables.get_records(urls)
        # Synced, because the bus may delete these changes as soon as their offsets are committed.
        with self._tables.database.begin_transaction(synced=True) as db:
            rows = select_by_keys(db, "SELECT * FROM previews WHERE url", urls)
            old_entries = {row[0]: PreviewEntry(*row) for row in rows}
            for record in records:
                old_entry = old_entries.get(record.url)
                new_entry = compute_next_entry(old_entry, record, policy)
                if not new_entry:
                    db.execute("DELETE FROM previews WHERE url = ?", [record.url])
                elif new_entry != old_entry:
                    db.execute("REPLACE INTO previews VALUES (?, ?, ?, ?, ?, ?, ?, ?)", new_entry)


def compute_next_entry(
    old_entry: PreviewEntry | None, record: UrlRecord, policy: CrawlPolicy
) -> PreviewEntry | None:
    """Returns None if the table should have no row for `record`."""
    metadata, file_format = record.metadata, get_preview_format(record.metadata)
    if metadata and not file_format:
        return None
    settings = policy.get_crawler(record.crawler).settings
    skip_reason = _find_skip_reason(record, settings)
    if metadata and not skip_reason:
        changes = [attempt for attempt in record.attempts if attempt.change in ("new", "changed")]
        pending_entry = PreviewEntry(
            url=record.url,
            state=PreviewState.PENDING,
            detail="",
            file_format=file_format,
            body_key=metadata.body_key,
            changed_at=changes[-1].at if changes else 0.0,
            timeout=settings.preview_timeout,
            memory_limit=settings.conversion_memory,
        )
        return old_entry if old_entry and _is_current(old_entry, pending_entry) else pending_entry
    cancellable_states = PreviewState.PENDING, PreviewState.CONVERTING, PreviewState.CANCELLED
    if old_entry and old_entry.state in cancellable_states:
        return PreviewEntry(record.url, PreviewState.CANCELLED, skip_reason)
    return PreviewEntry(record.url, PreviewState.NOT_STARTED, skip_reason) if metadata else None


def _find_skip_reason(record: UrlRecord, settings: CrawlerSettings) -> str:
    if not record.metadata or record.is_inactive:
        return "the file is no longer in the crawl"
    if record.secured:
        return "the file is secured, so nobody could be shown its preview"
    if not may_serve_copy(record):
        return "the file is withheld, excluded or marked noindex"
    return "" if settings.previews else "its crawler has previews = false"


def _is_current(old: PreviewEntry, new: PreviewEntry) -> bool:
    """Changed limits retry a conversion, unless it has already succeeded."""
    is_same_file = old.body_key == new.body_key and new.changed_at in (0.0, old.changed_at)
    has_same_limits = (old.timeout, old.memory_limit) == (new.timeout, new.memory_limit)
    return is_same_file and (has_same_limits or old.state == PreviewState.READY)


def _get_preview_settings(policy: CrawlPolicy) -> dict[str, tuple[bool, float, int]]:
    settings_by_crawler = ((name, crawler.settings) for name, crawler in policy.crawlers.items())
    return {
        name: (settings.previews, settings.preview_timeout, settings.conversion_memory)
        for name, settings in settings_by_crawler
    }
