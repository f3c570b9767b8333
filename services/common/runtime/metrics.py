"""Prometheus metrics that every service has. A foreground crawl never imports this module."""

import math
import time
from collections.abc import Iterator
from inspect import isgenerator
from typing import Any, Literal, cast

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from ..bus.topics import Topic
from ..errors import UnavailableError
from ..store.interface import Store, Table
from ..store.shared_rows import CRAWL_STATE_KEY
from .backend import Backend
from .service_loop import Service

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()

CONNECTED_METRIC = "crawlsight_connected"
HEARTBEAT_METRIC = "crawlsight_heartbeat_timestamp_seconds"

_FAST_INTERVAL_SECONDS = 1.0
_MIN_SLOW_INTERVAL_SECONDS = 5.0
_MAX_SLOW_INTERVAL_SECONDS = 60.0
# The interval of `collect_slow_metrics` grows so that it uses about this fraction of a core.
_SLOW_CPU_FRACTION = 0.01
# The released value of the label `operation`, where it differs from the store method's name.
_RELEASED_OPERATION_LABELS = {
    "read_rows": "read",
    "scan_rows": "scan",
    "insert_row": "insert",
    "put_rows": "put",
    "claim_partition": "claim",
    "save_step": "save",
    "delete_blobs": "drop_blobs",
}


def create_counter(name: str, description: str, *labels: str) -> Counter:
    return Counter(name, description, labels, registry=REGISTRY)


def create_gauge(
    name: str,
    description: str,
    *labels: str,
    multiprocess_mode: Literal["livesum", "livemin"] = "livesum",
) -> Gauge:
    """`multiprocess_mode` aggregates the values of the live worker processes of `serve`."""
    return Gauge(name, description, labels, registry=REGISTRY, multiprocess_mode=multiprocess_mode)


def create_histogram(
    name: str, description: str, *labels: str, buckets: tuple[float, ...]
) -> Histogram:
    return Histogram(name, description, labels, registry=REGISTRY, buckets=buckets)


_connected = create_gauge(
    CONNECTED_METRIC, "1 while the back end responds.", "service", multiprocess_mode="livemin"
)
_heartbeat = create_gauge(
    HEARTBEAT_METRIC, "When the loop last made progress.", "service", multiprocess_mode="livemin"
)
_last_step = create_gauge(
    "crawlsight_last_step_timestamp_seconds",
    "When a step last ended.",
    "service",
    multiprocess_mode="livemin",
)
_process_starts = create_counter("crawlsight_process_starts_total", "Processes started.", "service")
_cpu_seconds = create_counter(
    "crawlsight_cpu_seconds_total", "CPU time, without child processes.", "service"
)
_backend_failures = create_counter(
    "crawlsight_backend_failures_total", "Failures of the bus or the store.", "service"
)
_received_events = create_counter(
    "crawlsight_events_received_total", "Events consumed.", "service", "topic"
)
_undecodable_events = create_counter(
    "crawlsight_undecodable_events_total", "Events that could not be decoded.", "service"
)
_store_duration = create_histogram(
    "crawlsight_store_duration_seconds",
    "Duration of one store call.",
    "service",
    "operation",
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10),
)


class MetricsCollector[S: Service]:
    """Reads a service's state between steps, on the service's thread, so it needs no lock.

    It outlives the service, which is created again after each failure of the back end.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._heartbeat = _heartbeat.labels(name)
        self._fast_due_at = self._slow_due_at = -math.inf
        self._reported_cpu_seconds = 0.0
        self._has_received_events = False
        _process_starts.labels(name).inc()
        # Creates each series at 0, since increase() misses a counter whose first sample is 1.
        for metric in (_backend_failures, _undecodable_events, _connected):
            metric.labels(name)
        self.record_heartbeat()

    def record_heartbeat(self) -> None:
        self._heartbeat.set_to_current_time()

    def instrument_backend(self, backend: Backend) -> Backend:
        self.backend = backend._replace(store=cast(Store, _TimedStore(backend.store, self)))
        self._fast_due_at = self._slow_due_at = -math.inf
        return self.backend

    def record_start(self, service: S) -> None:
        """Called before the first step of `service`."""

    def record_step(self, service: S) -> None:
        now = time.monotonic()
        if now < self._fast_due_at:
            return
        self._fast_due_at = now + _FAST_INTERVAL_SECONDS
        self._count_events(service)
        self.collect_fast_metrics(service)
        if now >= self._slow_due_at:
            cpu_time_before = time.thread_time()
            self._probe_and_collect(service)
            interval = (time.thread_time() - cpu_time_before) / _SLOW_CPU_FRACTION
            interval = min(max(interval, _MIN_SLOW_INTERVAL_SECONDS), _MAX_SLOW_INTERVAL_SECONDS)
            self._slow_due_at = time.monotonic() + interval
        cpu_seconds = time.process_time()
        _cpu_seconds.labels(self.name).inc(cpu_seconds - self._reported_cpu_seconds)
        self._reported_cpu_seconds = cpu_seconds
        _last_step.labels(self.name).set_to_current_time()
        self.record_heartbeat()

    def record_failure(self) -> None:
        self._record_connection_state(is_connected=False)
        self.record_heartbeat()
        self.reset_gauges()

    def collect_fast_metrics(self, service: S) -> None:
        """Called every second, for values that are cheap to read."""

    def collect_slow_metrics(self, service: S) -> None:
        """Called every few seconds, for values that need a scan or a request to the back end."""

    def reset_gauges(self) -> None:
        """Resets the gauges of work that another replica may have taken over."""

    def _count_events(self, service: Service) -> None:
        received_counts = service.consumer.received_counts
        self._has_received_events |= bool(received_counts)
        _undecodable_events.labels(self.name).inc(received_counts.pop(Topic.DEAD_LETTERS, 0))
        for topic in service.consumer.topics:
            _received_events.labels(self.name, topic).inc(received_counts.pop(topic, 0))

    def _probe_and_collect(self, service: S) -> None:
        """Probes the bus and the store, whose outage an idle service would not notice."""
        is_bus_reachable = self._has_received_events
        self._has_received_events = False
        try:
            if not is_bus_reachable:
                self.backend.bus.get_consumer_lag([Topic.COMMANDS], "frontier")
            self.backend.store.read_rows(Table.RUNS, [CRAWL_STATE_KEY])
            self.collect_slow_metrics(service)
        except UnavailableError:
            self._record_connection_state(is_connected=False)
        else:
            self._record_connection_state(is_connected=True)

    def _record_connection_state(self, *, is_connected: bool) -> None:
        _connected.labels(self.name).set(is_connected)
        _backend_failures.labels(self.name).inc(not is_connected)


class _TimedStore:
    """Times each store call. A completed call is also a heartbeat, since a step can take hours."""

    def __init__(self, store: Store, collector: MetricsCollector[Any]) -> None:
        self._store = store
        self._collector = collector

    def __getattr__(self, method_name: str) -> Any:
        method = getattr(self._store, method_name)
        operation = _RELEASED_OPERATION_LABELS.get(method_name, method_name)
        histogram = _store_duration.labels(self._collector.name, operation)

        def record_duration(started_at: float) -> None:
            histogram.observe(time.perf_counter() - started_at)
            self._collector.record_heartbeat()

        def time_pages(pages: Iterator[Any]) -> Iterator[Any]:
            started_at = time.perf_counter()
            for page in pages:
                record_duration(started_at)
                yield page
                started_at = time.perf_counter()

        def time_call(*args: Any, **options: Any) -> Any:
            started_at = time.perf_counter()
            result = method(*args, **options)
            if isgenerator(result):
                return time_pages(result)
            record_duration(started_at)
            return result

        setattr(self, method_name, time_call)
        return time_call
