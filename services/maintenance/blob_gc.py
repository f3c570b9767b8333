"""Mark-and-sweep collection of the documents, bodies and previews that no record references.

A blob is stored before a record references it. A pass therefore first waits until the events that
are on the bus have been applied, and deletes only blobs last put well before it started.
"""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec
from xxhash import xxh3_64_intdigest

from ..common.bus.topics import GROUP_TOPICS
from ..common.model.clock import is_in_future
from ..common.model.document_metadata import DocumentMetadata, Removal
from ..common.model.host import Host
from ..common.model.source_attributes import FeedAttributes
from ..common.policy.preview_formats import list_preview_keys
from ..common.runtime.backend import Backend
from ..common.store.interface import Store, Table
from ..common.store.shared_rows import load_crawl_state

log = logging.getLogger(__name__)

GC_INTERVAL_SECONDS = 6 * 3600.0
# Covers clock skew between machines, and a worker that stalls between its put and its publish.
GRACE_PERIOD_SECONDS = 3600.0
_DUE_CHECK_INTERVAL_SECONDS = 60.0
_BITMAP_BITS = 1 << 28
# The row of Table.SINKS that holds the time of the last pass.
_LAST_PASS_KEY = "reclaimed"


class _BlobReferences(msgspec.Struct):
    """The fields of a stored `UrlRecord` that reference blobs."""

    metadata: DocumentMetadata | None = msgspec.field(default=None, name="facts")
    feed_attributes: FeedAttributes | None = msgspec.field(default=None, name="fed")
    removal_state: str = msgspec.field(default="", name="removal")


def list_blob_keys(metadata: DocumentMetadata | None) -> list[str]:
    if not metadata:
        return []
    ocr_keys = [metadata.ocr_key] if metadata.ocr_key else []
    return [metadata.document_key, metadata.body_key, *ocr_keys, *list_preview_keys(metadata)]


class _MarkBitmap:
    """Has a fixed size. A key that collides with a marked key survives until a later pass."""

    def __init__(self) -> None:
        self._bitmap = bytearray(_BITMAP_BITS // 8)
        self._hash_seed = int.from_bytes(os.urandom(4))

    def add_keys(self, keys: Iterable[str]) -> None:
        for key in keys:
            byte_index, bit_index = self._locate_bit(key)
            self._bitmap[byte_index] |= 1 << bit_index

    def is_marked(self, key: str) -> bool:
        byte_index, bit_index = self._locate_bit(key)
        return bool(self._bitmap[byte_index] & (1 << bit_index))

    def _locate_bit(self, key: str) -> tuple[int, int]:
        return divmod(xxh3_64_intdigest(key.encode(), self._hash_seed) % _BITMAP_BITS, 8)


class BlobGarbageCollector:
    """Any number of collectors may run concurrently, and a pass may be abandoned at any point."""

    def __init__(self, backend: Backend, clock: Callable[[], float] = time.time) -> None:
        self._backend = backend
        self._store = backend.store
        self._clock = clock
        self._due_checked_at = -math.inf
        self._current_pass: Iterator[bool] | None = None

    def collect_garbage(self, time_budget: float) -> None:
        """Continues a pass, or starts one that is due, for about `time_budget` seconds."""
        if not self._current_pass and self._is_pass_due():
            self._current_pass = self._run_pass()
        deadline = time.monotonic() + time_budget
        while self._current_pass and time.monotonic() < deadline:
            can_continue = next(self._current_pass, None)
            if can_continue is None:
                self._current_pass = None
            elif not can_continue:
                return

    def _is_pass_due(self) -> bool:
        now = self._clock()
        if self._due_checked_at <= now < self._due_checked_at + _DUE_CHECK_INTERVAL_SECONDS:
            return False
        self._due_checked_at = now
        row = self._store.read_rows(Table.SINKS, [_LAST_PASS_KEY]).get(_LAST_PASS_KEY)
        if row is None or is_in_future(float(row), now):
            # For a new store or a corrected clock, the interval starts now.
            self._save_pass_time()
            return False
        return now >= float(row) + GC_INTERVAL_SECONDS

    def _save_pass_time(self) -> None:
        self._store.put_rows(Table.SINKS, {_LAST_PASS_KEY: str(self._clock())})

    def _run_pass(self) -> Iterator[bool]:
        """Yields True after each unit of work, and False while it waits."""
        put_before = self._clock() - GRACE_PERIOD_SECONDS
        marks = _MarkBitmap()
        yield from drain_pipeline(self._backend)
        yield from mark_referenced_blobs(self._store, marks.add_keys)
        unreferenced_count = 0
        for keys in self._store.scan_blobs():
            unreferenced_keys = [key for key in keys if not marks.is_marked(key)]
            self._store.delete_blobs(unreferenced_keys, put_before)
            unreferenced_count += len(unreferenced_keys)
            yield True
        self._save_pass_time()
        log.info("Reclaimed up to %d superseded documents and copies", unreferenced_count)


def drain_pipeline(backend: Backend) -> Iterator[bool]:
    """Yields False until the currently pending events and feeds are applied to the records."""
    bus, store = backend
    for group in "indexer", "frontier":
        initial_lag = bus.get_consumer_lag(GROUP_TOPICS[group], group)
        while not bus.get_consumer_lag(GROUP_TOPICS[group], group).has_caught_up_with(initial_lag):
            yield False
    last_received_feed = load_crawl_state(store).last_received_feed
    while load_crawl_state(store).last_finished_feed < last_received_feed:
        yield False


def mark_referenced_blobs(store: Store, add_keys: Callable[[list[str]], None]) -> Iterator[bool]:
    """Passes every key that a row references to `add_keys`. Yields False while it waits."""
    for rows in store.scan_rows(Table.HOSTS):
        hosts = [msgspec.json.decode(row, type=Host) for row in rows.values()]
        add_keys([key for host in hosts for key in (host.error_page_key, host.error_page_body_key)])
    for rows in store.scan_rows(Table.URLS):
        while rows := _mark_rows(store, rows, add_keys):
            yield False
        yield True


def _mark_rows(
    store: Store, rows: dict[str, str], add_keys: Callable[[list[str]], None]
) -> dict[str, str]:
    """Returns the current rows of the records that were read during a partly written step."""
    records = {url: msgspec.json.decode(row, type=_BlobReferences) for url, row in rows.items()}
    keys = []
    for record in records.values():
        keys += list_blob_keys(record.metadata)
        if record.feed_attributes:
            keys.append(record.feed_attributes.metadata_key)
    removal_urls = [url for url, record in records.items() if record.removal_state]
    removal_rows = store.read_rows(Table.REMOVALS, removal_urls)
    for row in removal_rows.values():
        removal = msgspec.json.decode(row, type=Removal)
        keys += list_blob_keys(removal.last_good_metadata) + list_blob_keys(removal.new_metadata)
    add_keys(keys)
    return store.read_rows(Table.URLS, [url for url in removal_urls if url not in removal_rows])
