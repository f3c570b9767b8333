"""A fetcher's metrics. Lease threads only queue samples; the service loop aggregates them."""

from collections import Counter, deque

from zstandard import frame_content_size

from ..common.model.attempt import Attempt
from ..common.model.events import FetchResponse
from ..common.model.reasons import REASONS
from ..common.runtime.metrics import (
    MetricsCollector,
    create_counter,
    create_gauge,
    create_histogram,
)
from .service import Fetcher

_fetches = create_counter(
    "crawlsight_fetches_total", "Fetches, including robots.txt and probes.", "outcome"
)
_fetched_bytes = create_counter(
    "crawlsight_fetched_bytes_total", "Size of the bodies that were read."
)
_fetch_duration = create_histogram(
    "crawlsight_fetch_duration_seconds",
    "Duration of one fetch, excluding the politeness delay.",
    buckets=(0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)
_max_threads = create_gauge("crawlsight_fetcher_threads", "Maximum number of concurrent leases.")
_busy_threads = create_gauge(
    "crawlsight_fetcher_busy_threads", "Threads that are processing a lease."
)
_waiting_leases = create_gauge(
    "crawlsight_fetcher_waiting_leases", "Leases that wait because of address_load."
)

_ERROR_REASONS = [reason for reason, definition in REASONS.items() if definition.status == "error"]


class FetcherMetrics(MetricsCollector[Fetcher]):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._samples: deque[tuple[Attempt, int]] = deque()
        for outcome in ("ok", "not_modified", "redirect", "throttled", *_ERROR_REASONS):
            _fetches.labels(outcome)

    def record_start(self, service: Fetcher) -> None:
        service.environment.on_fetch = self._record_fetch

    def _record_fetch(self, response: FetchResponse) -> None:
        size = frame_content_size(response.body) if response.body else 0
        self._samples.append((response.attempt, max(size, 0)))

    def collect_fast_metrics(self, service: Fetcher) -> None:
        samples = [self._samples.popleft() for _ in range(len(self._samples))]
        for outcome, count in Counter(_get_outcome(attempt) for attempt, _ in samples).items():
            _fetches.labels(outcome).inc(count)
        for attempt, _ in samples:
            _fetch_duration.observe(attempt.download_ms / 1000)
        _fetched_bytes.inc(sum(size for _, size in samples))
        _max_threads.set(service.max_thread_count)
        _busy_threads.set(service.busy_thread_count)
        _waiting_leases.set(service.suspended_lease_count)

    def reset_gauges(self) -> None:
        _max_threads.set(0)
        _busy_threads.set(0)
        _waiting_leases.set(0)


def _get_outcome(attempt: Attempt) -> str:
    if attempt.is_throttled:
        return "throttled"
    return attempt.reason or ("not_modified" if attempt.http_status == 304 else "ok")
