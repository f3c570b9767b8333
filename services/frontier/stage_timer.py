"""Divides the duration of leases among the hosts, the fetchers, the indexers and the store.

Work flows only as fast as leases return, so the stage in which they wait is the bottleneck.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..common.bus.topics import GROUP_TOPICS
from ..common.model.events import Event, ResultBatch
from ..common.model.stage_latency import StageLatency, get_latency_key
from ..common.model.value import encode_json
from ..common.runtime.backend import Backend
from ..common.store.interface import Table
from .partition_processor import PartitionProcessor
from .scheduler.crawl_quota import CrawlQuota
from .scheduler.result_handler import find_lease
from .state.host_table import HostTable

_REPORT_INTERVAL_SECONDS = 1.0
# The weight of the earlier seconds in each report that has new ones.
_DECAY_FACTOR = 0.5
# If the frontier is busy for this share of the time, it is what results queue for.
_SATURATED_SHARE = 0.75
# A lease is about a second of work. If none returns for this long, the consumer lag locates them.
_STALL_SECONDS = 3.0
# A span that is this old belongs to an expired lease.
_MAX_SPAN_AGE_SECONDS = 600

type SecondsByStage = dict[str, float]


class _FetchSpan(NamedTuple):
    """From the start of a lease's first fetch to the end of its last, by the fetcher's clock."""

    start: float
    end: float


class StageTimer:
    def __init__(self, backend: Backend) -> None:
        self._bus, self._store = backend
        # By partition: the seconds since the last report, and the decaying sums.
        self._new_seconds: dict[int, SecondsByStage] = defaultdict(lambda: defaultdict(float))
        self._recent_seconds: dict[int, SecondsByStage] = {}
        # By origin and lease id, for the leases that have returned some of their results.
        self._spans: dict[tuple[str, int], _FetchSpan] = {}
        self._idle_partitions: set[int] = set()
        self._reported_at = self._last_result_at = -math.inf
        self._step_seconds = self._busy_seconds = self._busy_share = 0.0

    def time_leases(
        self, partition: int, hosts: HostTable, events: Sequence[Event], now: float
    ) -> None:
        """Call it before `events` are applied, while `hosts` still have their leases."""
        for event in events:
            if not isinstance(event, ResultBatch) or event.context.host not in hosts.by_origin:
                continue
            self._last_result_at = now
            host = hosts.by_origin[event.context.host]
            lease = find_lease(host, event.context.lease_id)
            if not lease:
                continue
            seconds, span = self._new_seconds[partition], self._extend_span(event, host.delay)
            if not event.is_last:
                continue
            if span:
                self._divide_duration(seconds, span, lease.issued_at, now, event.address_wait)
            elif event.missed_deadline:
                seconds["fetchers"] += now - lease.issued_at
            else:
                seconds["host_load"] += event.address_wait

    def _extend_span(self, event: ResultBatch, delay: float) -> _FetchSpan | None:
        key = event.context.host, event.context.lease_id
        span = self._spans.pop(key, None)
        attempts = [result.attempt for result in event.results]
        if attempts:
            end = max(attempt.at + attempt.download_ms / 1000 for attempt in attempts)
            # `download_ms` omits the delay that a fetch waited after the previous one.
            end += delay if len(attempts) > 1 else 0.0
            span = _FetchSpan(span.start if span else attempts[0].at, end)
        if span and not event.is_last:
            self._spans[key] = span
        return span

    def _divide_duration(
        self,
        seconds: SecondsByStage,
        span: _FetchSpan,
        issued_at: float,
        now: float,
        address_wait: float,
    ) -> None:
        # The fetcher's clock may differ from the frontier's, so each part is clamped to the total.
        total = max(now - issued_at, 0.0)
        fetching = min(max(span.end - span.start, 0.0), total)
        before_fetch = min(max(span.start - issued_at, 0.0), total - fetching)
        after_fetch = total - fetching - before_fetch
        # A wait because of address_load is politeness, which no further fetcher should shorten.
        address_wait = min(address_wait, before_fetch)
        before_fetch -= address_wait
        # A lease is published once its step is saved, and its results wait for a step to end.
        saving = min(before_fetch, self._step_seconds)
        is_saturated = self._busy_share >= _SATURATED_SHARE
        receiving = after_fetch if is_saturated else min(after_fetch, self._step_seconds)
        seconds["host_load"] += fetching + address_wait
        seconds["fetchers"] += before_fetch - saving
        seconds["indexers"] += after_fetch - receiving
        seconds["store"] += saving + receiving

    def time_step(self, seconds: float, *, had_events: bool) -> None:
        self._busy_seconds += seconds
        if had_events:
            self._step_seconds = seconds

    def write_report(
        self, processors: Mapping[int, PartitionProcessor], quota: CrawlQuota, now: float
    ) -> None:
        """The reporters read it from the store. An idle frontier writes nothing."""
        elapsed = now - self._reported_at
        if elapsed < _REPORT_INTERVAL_SECONDS:
            return
        self._busy_share, self._busy_seconds = self._busy_seconds / elapsed, 0.0
        elapsed, self._reported_at = min(elapsed, _STALL_SECONDS), now
        has_leases = any(processor.checkpoint.lease_count for processor in processors.values())
        stalled_stage = self._find_stalled_stage(now, has_leases=has_leases)
        rows = {}
        for number, processor in processors.items():
            lease_count, seconds = processor.checkpoint.lease_count, self._new_seconds[number]
            seconds["host_load"] += processor.tracker.take_politeness_seconds()
            if stalled_stage:
                seconds[stalled_stage] += lease_count * elapsed
            if processor.has_pending_work and not lease_count:
                seconds["store"] += elapsed
            is_working = lease_count or processor.has_pending_work
            if is_working or processor.scheduler.has_delayed_work(quota):
                latency = StageLatency(reported_at=now, seconds=self._update_recent_seconds(number))
                rows[get_latency_key(number)] = encode_json(latency)
                self._idle_partitions.discard(number)
            elif number not in self._idle_partitions:
                rows[get_latency_key(number)] = encode_json(None)
                self._idle_partitions.add(number)
                self._recent_seconds.pop(number, None)
        self._new_seconds.clear()
        min_end = now - _MAX_SPAN_AGE_SECONDS
        self._spans = {key: span for key, span in self._spans.items() if span.end > min_end}
        if rows:
            self._store.put_rows(Table.PARTITION_CHECKPOINTS, rows)

    def _update_recent_seconds(self, partition: int) -> SecondsByStage:
        new, recent = self._new_seconds[partition], self._recent_seconds.get(partition, {})
        if any(new.values()):
            recent = {
                stage: recent.get(stage, 0.0) * _DECAY_FACTOR + new[stage] for stage in new | recent
            }
        self._recent_seconds[partition] = recent
        return recent

    def _find_stalled_stage(self, now: float, *, has_leases: bool) -> str | None:
        if not has_leases or self._last_result_at == -math.inf:
            self._last_result_at = now
        if now < self._last_result_at + _STALL_SECONDS:
            return None
        for group in ("indexer", "fetcher"):
            if self._bus.get_consumer_lag(GROUP_TOPICS[group], group).message_count:
                return f"{group}s"
        return "host_load"
