"""Raises a runaway alarm for a prefix whose queue keeps growing while its pages add no content.

Growth is measured per fetch and not per second, so the speed of the crawl does not matter.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ...common.model.record import UrlRecord
from ...common.store.interface import Store
from ..projection.keys import get_containing_prefix, get_parent_prefix
from ..projection.tables import ProjectionTables
from ..reports.runaway import (
    ALARMS_PROPERTY,
    MIN_QUEUED_URLS,
    RunawayAlarm,
    count_queued_urls,
    is_alarm_active,
)
from .novelty import FETCHED_REASONS, PAGE_REASONS, find_redundant_pages, list_latest_records

# The interval between checks is at least this, and at least 100 times a check's CPU time.
_MIN_INTERVAL_SECONDS, _INTERVAL_FACTOR = 0.5, 100
# Fetches under a directory: between two measurements of its queue, and of growth before a sample.
_FETCHES_PER_MEASUREMENT, _MIN_GROWTH_FETCHES = 20, 60
# The share of the sampled pages that must be redundant to raise an alarm, and to keep it.
_SAMPLE_SIZE, _RAISE_SHARE, _KEEP_SHARE = 24, 0.75, 0.25
_MAX_DIRECTORIES, _MAX_SAMPLES_PER_CHECK = 1000, 4
# One list or sitemap can add many URLs. In a trap, several of its own pages keep adding them.
_QUEUED_SAMPLE_SIZE, _MIN_REFERRER_COUNT = 200, 2


@dataclass
class _QueueTrend:
    # The last measurement.
    fetch_count: int = 0
    queued_count: int = 0
    # Values of fetch_count: when the queue last failed to grow, and when to sample again.
    growth_start: int = 0
    next_sample: int = 0
    peak_queued_count: int = 0

    def record_measurement(self, queued_count: int, fetch_count: int) -> None:
        if 0 <= fetch_count - self.fetch_count < _FETCHES_PER_MEASUREMENT:
            return
        if queued_count <= self.queued_count or fetch_count < self.fetch_count:
            self.growth_start = fetch_count
        self.fetch_count, self.queued_count = fetch_count, queued_count
        self.peak_queued_count = max(self.peak_queued_count, queued_count)

    @property
    def is_sample_due(self) -> bool:
        return self.fetch_count >= max(self.growth_start + _MIN_GROWTH_FETCHES, self.next_sample)


class RunawayMonitor:
    def __init__(self, tables: ProjectionTables, store: Store) -> None:
        self._tables, self._store = tables, store
        self._trends: dict[str, _QueueTrend] = {}
        self._checked_at = self._next_check_at = 0.0
        self._saved_alarms = tables.get_property(ALARMS_PROPERTY, list[RunawayAlarm]) or []
        # Keyed by the sampled directory, which after a restart is derived from the prefix.
        self._alarms = {get_containing_prefix(alarm.prefix): alarm for alarm in self._saved_alarms}

    @property
    def prefixes(self) -> list[str]:
        return [alarm.prefix for alarm in self._saved_alarms]

    def update_alarms(self, now: float, *, force: bool = False) -> None:
        """`now` is wall-clock time. `force` ignores the interval, for the end of a short run."""
        if self._checked_at <= now < self._next_check_at and not force:
            return
        cpu_started_at = time.thread_time()
        trends, due_directories = {}, []
        for directory, queued_count, fetch_count in self._find_long_queues():
            trend = trends[directory] = self._trends.get(directory) or _QueueTrend()
            trend.record_measurement(queued_count, fetch_count)
            if queued_count < trend.peak_queued_count / 2:
                self._alarms.pop(directory, None)
                trend.peak_queued_count, trend.next_sample = queued_count, 0
            elif trend.is_sample_due:
                due_directories.append(directory)
        self._trends = trends
        for directory in sorted(due_directories, key=len, reverse=True)[:_MAX_SAMPLES_PER_CHECK]:
            self._sample_directory(directory, now)
        self._save_alarms()
        cpu_seconds = time.thread_time() - cpu_started_at
        self._checked_at = now
        self._next_check_at = now + max(_MIN_INTERVAL_SECONDS, _INTERVAL_FACTOR * cpu_seconds)

    def _find_long_queues(self) -> Iterator[tuple[str, int, int]]:
        """Yields each directory with MIN_QUEUED_URLS below it, and its queued and fetch counts."""
        placeholders = ",".join("?" * len(FETCHED_REASONS))
        select = f"""SELECT folder, total(urls) FILTER (WHERE reason = 'waiting') AS queued,
                            total(urls) FILTER (WHERE reason IN ({placeholders}))
                     FROM folders JOIN classes ON id = class WHERE parent = ?
                     GROUP BY folder HAVING queued >= ? ORDER BY queued DESC LIMIT ?"""
        parents = [""]
        for parent in parents:
            limit = _MAX_DIRECTORIES + 1 - len(parents)
            with self._tables.database.borrow_connection() as db:
                values = [*FETCHED_REASONS, parent, MIN_QUEUED_URLS, limit]
                rows = db.execute(select, values).fetchall()
            for directory, queued_count, fetch_count in rows:
                parents.append(directory)
                yield directory, int(queued_count), int(fetch_count)

    def _sample_directory(self, directory: str, now: float) -> None:
        trend, old_alarm = self._trends[directory], self._alarms.get(directory)
        sample_interval = max(2 * _FETCHES_PER_MEASUREMENT, trend.fetch_count // 4)
        trend.next_sample = trend.fetch_count + sample_interval
        pages = list_latest_records(self._tables, directory, PAGE_REASONS, _SAMPLE_SIZE)
        min_count = _SAMPLE_SIZE * (_KEEP_SHARE if old_alarm else _RAISE_SHARE)
        redundant_pages = find_redundant_pages(self._tables, self._store, pages, min_count)
        if not redundant_pages:
            self._alarms.pop(directory, None)
        if len(redundant_pages) < _RAISE_SHARE * _SAMPLE_SIZE:
            return
        for prefix in _list_dominant_prefixes(redundant_pages, directory):
            if self._generates_own_urls(prefix, redundant_pages):
                example = next(page for page in redundant_pages if page.url.startswith(prefix))
                self._alarms[directory] = RunawayAlarm(
                    prefix=prefix,
                    crawler=example.crawler,
                    since=old_alarm.since if old_alarm else now,
                    sampled=len(pages),
                    stale=len(redundant_pages),
                    example=example.url,
                )
                return

    def _generates_own_urls(self, prefix: str, redundant_pages: list[UrlRecord]) -> bool:
        """Whether `prefix` has a long queue whose latest URLs came from pages under `prefix`."""
        with self._tables.database.borrow_connection() as db:
            if count_queued_urls(db, prefix, MIN_QUEUED_URLS) < MIN_QUEUED_URLS:
                return False
        queued = list_latest_records(self._tables, prefix, ["waiting"], _QUEUED_SAMPLE_SIZE)
        urls = {record.referrer for record in queued if record.referrer.startswith(prefix)}
        referrers = [page for page in self._tables.get_records(list(urls)) if not page.is_sitemap]
        has_redundant_referrer = any(page in redundant_pages for page in referrers)
        return len(referrers) >= _MIN_REFERRER_COUNT or has_redundant_referrer

    def _save_alarms(self) -> None:
        with self._tables.database.borrow_connection() as db:
            self._alarms = {
                directory: alarm
                for directory, alarm in self._alarms.items()
                if is_alarm_active(db, alarm)
            }
        by_prefix = {alarm.prefix: alarm for alarm in self._alarms.values()}
        # Of nested prefixes, only the innermost is reported.
        alarms = [
            alarm
            for prefix, alarm in sorted(by_prefix.items())
            if not any(other != prefix and other.startswith(prefix) for other in by_prefix)
        ]
        if alarms != self._saved_alarms:
            self._tables.set_properties(synced=True, **{ALARMS_PROPERTY: alarms})
            self._saved_alarms = alarms


def _list_dominant_prefixes(pages: list[UrlRecord], directory: str) -> list[str]:
    """Returns the prefixes within `directory` that have most of `pages`, longest first."""
    page_counts: Counter[str] = Counter()
    for page in pages:
        base_url, separator, _ = page.url.partition("?")
        page_counts[base_url + separator] += bool(separator)
        prefix = get_containing_prefix(page.url)
        while len(prefix) >= len(directory):
            page_counts[prefix] += 1
            prefix = get_parent_prefix(prefix)
    min_count = _RAISE_SHARE * len(pages)
    prefixes = [prefix for prefix, count in page_counts.items() if count >= min_count]
    return sorted(prefixes, key=len, reverse=True)
