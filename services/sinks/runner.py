"""The service that runs any sink: it consumes `changes`, and backfills gaps from the store."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import batched

import msgspec

from ..common.bus.interface import get_sink_group
from ..common.bus.routing import EventConsumer
from ..common.bus.topics import Topic
from ..common.errors import UnavailableError
from ..common.model.changes import PURGED, Changes
from ..common.model.record import decode_record
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.runtime.backend import Backend
from ..common.runtime.service_loop import IDLE_SECONDS
from ..common.settings.schema import EMPTY_RULES
from ..common.store.checkpoints import load_checkpoint, save_checkpoint
from ..common.store.interface import PAGE_ROWS, Table
from ..common.store.serialization import compute_blob_key
from ..common.store.shared_rows import load_crawl_state, load_latest_rules, load_store_id
from .backoff import OutageBackoff
from .interface import Destination, PartialWriteError, Sink, SinkOperation, SinkUnavailableError
from .operations import build_operations
from .progress import Backfill, load_backfill, save_backfill
from .rejections import is_truncated, load_rejected_urls, update_rejected_urls

log = logging.getLogger(__name__)

# How soon an idle runner notices that its destination was deleted.
_CHECK_INTERVAL_SECONDS = 5.0
_REJECTION_RETRY_SECONDS = 3600.0
# While writes fail, changes are consumed until this many URLs are pending, so deletions continue.
_MAX_PENDING_URLS = 10_000


class SinkRunner:
    """A change only identifies a URL. What is written is that URL's current record in the store.

    OpenSearch retains a deleted page's version for only a minute, so with versions alone a late or
    replayed change could restore a page that has since been removed or secured.
    """

    def __init__(self, backend: Backend, name: str, create_sink: Callable[[str], Sink]) -> None:
        """`create_sink` receives the store's id."""
        self._bus, self._store = backend
        self._name = name
        self._group = get_sink_group(name)
        self._policy = CrawlPolicy(EMPTY_RULES)
        self._backoff = OutageBackoff(name)
        self._pending_urls: set[str] = set()
        # For each pending URL that may have been purged, the version to delete it with.
        self._deletion_versions: dict[str, int] = {}
        self._unsaved_rejections: set[str] = set()
        self._backfill = Backfill()
        self._backfill_scan: Iterator[dict[str, str]] | None = None
        self._check_due_at = self._retry_due_at = self._checkpoint_due_at = 0.0
        self._has_writes_since_checkpoint = False
        with ExitStack() as resources:
            store_id = load_store_id(self._store).strip('"')
            self._sink = resources.enter_context(closing(create_sink(store_id)))
            # A backfill starts only after the subscription, so no change falls between the two.
            self._request_backfill_after_gap()
            consumer = EventConsumer(self._bus, [Topic.CHANGES], self._group)
            self.consumer = resources.enter_context(closing(consumer))
            self._resources = resources.pop_all()

    def run_step(self) -> None:
        try:
            has_more_work = self._backoff.is_attempt_due() and self._process_batch()
        except SinkUnavailableError as error:
            self._backoff.record_failure(error)
            self._check_due_at = 0.0
            return
        # A sleep instead of a blocking poll, so that changes accumulate into larger requests.
        if not has_more_work:
            time.sleep(IDLE_SECONDS)

    def _process_batch(self) -> bool:
        """Returns whether more work may be available immediately."""
        has_changes = len(self._pending_urls) < _MAX_PENDING_URLS and self._poll_changes()
        if not self.consumer.subscription.partitions:
            self._backfill_scan = None  # Another replica owns the partition, so this one idles.
            return False
        is_retry_due = time.monotonic() >= self._retry_due_at
        retried_urls = self._queue_rejected_urls() if is_retry_due else set()
        if has_changes or self._backfill_scan or time.monotonic() >= self._check_due_at:
            self._check_destination()
        self._write_pending_urls()
        update_rejected_urls(
            self._store, self._group, added=self._unsaved_rejections, removed=retried_urls
        )
        self._unsaved_rejections.clear()
        if is_retry_due:
            self._retry_due_at = time.monotonic() + _REJECTION_RETRY_SECONDS
        self.consumer.commit_offsets()
        if self._backfill_scan:
            self._backfill_next_page(self._backfill_scan)
        if time.monotonic() >= self._checkpoint_due_at:
            self._advance_checkpoint()
        self._backoff.record_success()
        return has_changes or self._backfill_scan is not None

    def _poll_changes(self) -> bool:
        """Queues the changed URLs, and returns whether any event arrived."""
        events = [event for _, event in self.consumer.poll_events(0) if isinstance(event, Changes)]
        if not events:
            return False
        self._request_backfill_after_gap()
        changes = [change for event in events for change in event.records]
        self._pending_urls.update(change.url for change in changes)
        purges = {change.url: change.version for change in changes if change.reason == PURGED}
        self._queue_deletions(purges)
        return True

    def _queue_deletions(self, versions: dict[str, int]) -> None:
        self._pending_urls.update(versions)
        for url, version in versions.items():
            self._deletion_versions[url] = max(version, self._deletion_versions.get(url, 0))

    def _queue_rejected_urls(self) -> set[str]:
        urls = load_rejected_urls(self._store, self._group)
        if is_truncated(urls):
            save_backfill(self._store, self._group, Backfill())
        self._pending_urls.update(urls)
        return urls

    def _request_backfill_after_gap(self) -> None:
        """The request is stored, because the next commit hides the gap."""
        if self._bus.has_missed_messages(Topic.CHANGES, self._group):
            save_backfill(self._store, self._group, Backfill())

    def _check_destination(self) -> None:
        """Starts a backfill if the last one had another target, or is unfinished."""
        destination = self._sink.prepare_destination(load_checkpoint(self._store, self._group))
        rules = load_latest_rules(self._store)
        if rules and rules.version != self._policy.version:
            self._policy = CrawlPolicy(rules)
        target = self._hash_backfill_target(destination)
        stored_backfill = load_backfill(self._store, self._group)
        if stored_backfill.target != target or not (stored_backfill.is_done or self._backfill_scan):
            self._start_backfill(target)
        self._check_due_at = time.monotonic() + _CHECK_INTERVAL_SECONDS

    def _hash_backfill_target(self, destination: Destination) -> str:
        """The hash is stored, so a change of this layout would backfill every sink."""
        options = destination.document_format, self._sink.include_secured, *destination.options
        target = [destination.instance_id, options, self._policy.settings.collections]
        return compute_blob_key(msgspec.json.encode(target))

    def _start_backfill(self, target: str) -> None:
        log.info("Backfilling the sink %s from the store", self._name)
        # A scan of the store cannot show which purged pages the destination still has.
        for purge in load_crawl_state(self._store).purges:
            self._queue_deletions(self._sink.find_versions(purge.prefixes))
        self._backfill = Backfill(target=target)
        self._backfill_scan = self._store.scan_rows(Table.URLS)
        save_backfill(self._store, self._group, self._backfill)

    def _backfill_next_page(self, scan: Iterator[dict[str, str]]) -> None:
        """Called with no URL pending, so when `scan` ends all of its rows have been written."""
        rows = next(scan, None)
        if rows is None:
            self._backfill.is_done = True
            self._backfill_scan = None
            log.info("Backfilled the sink %s", self._name)
        else:
            self._backfill.record_count += len(rows)
            self._pending_urls.update(rows)
            self._write_rows(rows)
        save_backfill(self._store, self._group, self._backfill)

    def _write_pending_urls(self) -> None:
        last_error = None
        for urls in batched(list(self._pending_urls), PAGE_ROWS, strict=False):
            rows = self._store.read_rows(Table.URLS, urls)
            try:
                self._delete_purged_urls([url for url in urls if url not in rows])
                self._write_rows(rows)
            except PartialWriteError as error:
                last_error = error  # Each batch sends its deletions first, so try every batch.
        if last_error:
            raise last_error
        self._deletion_versions.clear()

    def _delete_purged_urls(self, missing_urls: list[str]) -> None:
        """`missing_urls` have no record. One without a version waits for its deletion event."""
        versions = self._deletion_versions
        self._pending_urls.difference_update(url for url in missing_urls if url not in versions)
        deletions = (SinkOperation(url, versions[url]) for url in missing_urls if url in versions)
        self._write_operations(deletions)

    def _write_rows(self, rows: dict[str, str]) -> None:
        records = [decode_record(row) for row in rows.values()]
        operations = build_operations(
            records, self._store, self._policy, include_secured=self._sink.include_secured
        )
        self._write_operations(operations)

    def _write_operations(self, operations: Iterable[SinkOperation]) -> None:
        for result in self._sink.write_operations(operations):
            self._pending_urls.discard(result.url)
            self._has_writes_since_checkpoint = True
            if result.is_rejected:
                self._unsaved_rejections.add(result.url)

    def _advance_checkpoint(self) -> None:
        """Marks the destination as newer than every existing backup of the store."""
        if not self._has_writes_since_checkpoint:
            return
        self._check_destination()  # The increment would hide a restore since the last check.
        checkpoint = load_checkpoint(self._store, self._group) + 1
        save_checkpoint(self._store, self._group, checkpoint)
        self._sink.save_checkpoint(checkpoint)
        self._has_writes_since_checkpoint = False
        self._checkpoint_due_at = time.monotonic() + _CHECK_INTERVAL_SECONDS

    def close(self) -> None:
        with self._resources, suppress(SinkUnavailableError, UnavailableError):
            if not self._backoff.has_outage:
                self._advance_checkpoint()
