"""The metrics of the partitions that one frontier owns."""

from ..common.runtime.metrics import MetricsCollector, create_counter, create_gauge
from .scheduler.demand import QueueAgeTracker
from .service import Frontier

_partitions = create_gauge("crawlsight_frontier_partitions", "Partitions owned.")
_queue_depth = create_gauge("crawlsight_queue_depth", "Queue entries, without revisits.", "state")
_queue_age = create_gauge(
    "crawlsight_queue_age_seconds", "How long the oldest entry that is due has waited."
)
_active_leases = create_gauge("crawlsight_leases_out", "Active leases.")
_allowed_leases = create_gauge(
    "crawlsight_leases_allowed", "Active leases that politeness, pauses and limits allow now."
)
_ended_leases = create_counter(
    "crawlsight_leases_ended_total", "Leases by how they ended.", "outcome"
)


class FrontierMetricsCollector(MetricsCollector[Frontier]):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._age_tracker = QueueAgeTracker()

    def collect_fast_metrics(self, service: Frontier) -> None:
        processors = service.processors
        checkpoints = [processor.checkpoint for processor in processors]
        all_counters = [
            counters
            for checkpoint in checkpoints
            for counters in checkpoint.crawler_counters.values()
        ]
        _partitions.set(len(checkpoints))
        _active_leases.set(sum(checkpoint.lease_count for checkpoint in checkpoints))
        queued_count = sum(counters.queued_count for counters in all_counters)
        suspended_count = sum(counters.suspended_count for counters in all_counters)
        _queue_depth.labels("waiting").set(queued_count)
        _queue_depth.labels("parked").set(suspended_count)
        for outcome in ("on_time", "late", "expired"):
            counts = (processor.tracker.outcome_counts.pop(outcome, 0) for processor in processors)
            _ended_leases.labels(outcome).inc(sum(counts))

    def collect_slow_metrics(self, service: Frontier) -> None:
        _allowed_leases.set(service.count_allowed_leases())
        _queue_age.set(service.measure_queue_age(self._age_tracker))

    def reset_gauges(self) -> None:
        depth_gauges = map(_queue_depth.labels, ("waiting", "parked"))
        for gauge in (_partitions, _active_leases, _allowed_leases, _queue_age, *depth_gauges):
            gauge.set(0)
