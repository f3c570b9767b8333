"""Each host's queues. An entry is only a hint: the record says whether a fetch is pending."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...common.model.clock import is_in_future
from ...common.model.host import PRIORITY_DUE, PRIORITY_MANUAL, PRIORITY_REVISIT, Host, HostQueue
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch, RevisitState
from ...common.policy.revisits import compute_next_visit
from ...common.policy.scope import get_scope_prefix
from .checkpoint import PartitionCheckpoint
from .context import StepContext
from .host_table import HostTable
from .record_table import RecordTable
from .url_lists import UrlLists

# Due times are rounded up, which bounds the number of queues: a retry's to a multiple of this,
# and a revisit's to about this share of its wait.
_RETRY_GRANULARITY_SECONDS = 0.25
_REVISIT_GRANULARITY_SHARE = 1 / 8
_MAX_MANUAL_QUEUES = 100


@dataclass(slots=True)
class HostQueues:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    chunks: UrlLists

    def enqueue_record(self, record: UrlRecord, *, is_suspended: bool = False) -> None:
        """Adds an entry for `record.pending`."""
        pending, now = record.pending, self.context.now
        assert pending
        host = self.hosts.get_host(record)
        if pending.due_at > now:
            self._correct_due_time(record, pending)
        due_at = _round_up(pending.due_at, _RETRY_GRANULARITY_SECONDS)
        if pending.priority == PRIORITY_MANUAL and not pending.attempt_count:
            # Each request has a queue of its own, because the latest request goes first.
            request_times = [
                queue.due_at
                for queue in host.queues
                if queue.priority == PRIORITY_MANUAL and queue.due_at <= now
            ]
            has_capacity = len(request_times) < _MAX_MANUAL_QUEUES
            due_at = pending.due_at if has_capacity else max(request_times)
        self._append_record(
            host, record, pending.priority, due_at, is_suspended or host.is_suspended
        )

    def _correct_due_time(self, record: UrlRecord, pending: PendingFetch) -> None:
        """Only a retry waits, from its last attempt. Other future times are from a wrong clock."""
        now = self.context.now
        is_retry = pending.attempt_count and record.attempts
        wait_start = record.attempts[-1].at if is_retry else pending.due_at
        if is_in_future(wait_start, now):
            pending.due_at = max(pending.due_at - (wait_start - now), now)
            self.records.put_record(record)

    def schedule_revisit(self, record: UrlRecord) -> None:
        """Ensures that a continuous crawler has a queue entry for the URL's next visit."""
        run, now = self.context.get_crawler_state(record).run, self.context.now
        if not (run.is_continuous and run.is_active) or record.pending:
            return
        visit_at = self._compute_next_visit(record)
        if visit_at is None:
            return
        max_granularity = max(
            (visit_at - now) * _REVISIT_GRANULARITY_SHARE, _RETRY_GRANULARITY_SECONDS
        )
        granularity = 2 ** math.floor(math.log2(max_granularity))
        due_at = _round_up(max(visit_at, now), granularity)
        state = record.revisit_state = record.revisit_state or RevisitState()
        # An earlier entry suffices, because it schedules the next one when it is dequeued.
        if not state.scheduled_at or due_at + granularity < state.scheduled_at:
            state.scheduled_at = due_at
            host = self.hosts.get_host(record)
            self._append_record(host, record, PRIORITY_REVISIT, due_at, False)
            self.records.put_record(record)

    def _compute_next_visit(self, record: UrlRecord) -> float | None:
        """A visit that is dated in the future has an unknown age, so the next one is due now."""
        now = self.context.now
        visit_at = compute_next_visit(record, self.context.policy.get_crawler(record.crawler))
        if visit_at is not None and record.outcome and is_in_future(record.outcome.at, now):
            return now
        return visit_at

    def _append_record(
        self, host: Host, record: UrlRecord, priority: int, due_at: float, is_suspended: bool
    ) -> None:
        crawler = self.context.policy.get_fetching_crawler(record)
        self.hosts.seen_crawlers[host.origin].add(crawler)
        if crawler not in host.crawlers:
            host.crawlers = [*filter(None, host.crawlers), crawler]
        if record.crawler and not host.probe_prefix:
            host.probe_prefix = get_scope_prefix(record.url)
            # The Sitemap lines of a robots.txt that was read without probe_prefix were ignored.
            host.robots_expire_at = 0.0
        is_new = not record.metadata
        for queue in host.queues:
            if queue.due_at != due_at or queue.priority != priority or queue.is_probe:
                continue
            if (queue.crawler, queue.is_new, queue.is_suspended) == (crawler, is_new, is_suspended):
                break
        else:
            queue = _create_queue(host, crawler, priority)
            queue.due_at, queue.is_new, queue.is_suspended = due_at, is_new, is_suspended
        self.append_url(host, queue, record.url)

    def append_url(self, host: Host, queue: HostQueue, url: str) -> None:
        queue.tail = self.chunks.append_url(_format_list_name(host, queue), queue.tail, url)
        self._update_counters(queue, 1)
        self.hosts.mark_changed(host)

    def create_probe_queue(self, host: Host, crawler: str, priority: int) -> HostQueue:
        queue = _create_queue(host, crawler, priority)
        queue.is_probe, queue.is_suspended = True, host.is_suspended
        self.append_url(host, queue, "")
        return queue

    def remove_probe_queue(self, host: Host, queue: HostQueue) -> list[str]:
        """Returns its deferred URLs."""
        urls = self._read_deferred_urls(host, queue)
        self._advance_head(host, queue, queue.tail - queue.head)
        return urls

    def _read_deferred_urls(self, host: Host, queue: HostQueue) -> list[str]:
        if not queue.is_probe or not queue.url_count:
            return []
        return self.chunks.read_urls(_format_list_name(host, queue), queue.head + 1, queue.tail)

    def dequeue_records(
        self, host: Host, queues: Iterable[HostQueue], max_count: int, max_new: float = math.inf
    ) -> list[UrlRecord]:
        """Removes up to `max_count` entries, of which up to `max_new` have no document.

        Returns the records whose fetch is pending, due and not in flight.
        """
        entries = self._remove_entries(host, queues, max_count, max_new)
        self.records.prefetch_rows(url for url, _ in entries)
        in_flight_urls = {url for lease in host.active_leases for url in lease.urls}
        for queue in host.queues:
            in_flight_urls.update(self._read_deferred_urls(host, queue))
        policy, now = self.context.policy, self.context.now
        due_records = []
        for url, queue in entries:
            record = self.records.get_row(url)
            if not record or policy.get_fetching_crawler(record) != queue.crawler:
                continue
            state = record.revisit_state
            if state and 0 < state.scheduled_at <= now + queue.clock_offset:
                self._start_revisit(record, state)
            max_due_at = max(queue.due_at, now) + queue.clock_offset
            if record.pending and record.pending.due_at <= max_due_at and url not in in_flight_urls:
                due_records.append(record)
                in_flight_urls.add(url)
        return due_records

    def _remove_entries(
        self, host: Host, queues: Iterable[HostQueue], max_count: int, max_new: float
    ) -> list[tuple[str, HostQueue]]:
        entries: list[tuple[str, HostQueue]] = []
        for queue in queues:
            start = queue.head
            count = int(min(queue.tail - start, max_count, max_new if queue.is_new else math.inf))
            urls = self.chunks.read_urls(_format_list_name(host, queue), start, start + count)
            entries += [(url, queue) for url in urls]
            self._advance_head(host, queue, count)
            max_count -= count
            max_new -= count if queue.is_new else 0
            if not max_count:
                break
        return entries

    def _start_revisit(self, record: UrlRecord, state: RevisitState) -> None:
        state.scheduled_at = 0.0
        self.records.put_record(record)
        visit_at = self._compute_next_visit(record)
        if not record.pending and visit_at is not None and visit_at <= self.context.now:
            last_lease_id = self.checkpoint.last_lease_id
            record.pending = PendingFetch(after_lease_id=last_lease_id, priority=PRIORITY_DUE)
        self.schedule_revisit(record)

    def discard_queues(self, should_discard: Callable[[HostQueue], bool]) -> None:
        for host in self.hosts:
            for queue in list(filter(should_discard, host.queues)):
                self._advance_head(host, queue, queue.tail - queue.head)

    def set_suspended(self, host: Host, is_suspended: bool) -> None:
        """Suspends or resumes all the host's queues except those of revisits."""
        changed_queues = [
            queue
            for queue in host.queues
            if queue.priority != PRIORITY_REVISIT and queue.is_suspended != is_suspended
        ]
        for queue in changed_queues:
            entry_count = queue.tail - queue.head
            self._update_counters(queue, -entry_count)
            queue.is_suspended = is_suspended
            self._update_counters(queue, entry_count)
        if changed_queues or host.is_suspended != is_suspended:
            host.is_suspended = is_suspended
            self.hosts.mark_changed(host)

    def _advance_head(self, host: Host, queue: HostQueue, entry_count: int) -> None:
        old_head, list_name = queue.head, _format_list_name(host, queue)
        queue.head += entry_count
        if queue.head == queue.tail:
            host.queues.remove(queue)
            self.chunks.delete_chunks(list_name, old_head, queue.tail)
        else:
            self.chunks.delete_consumed_chunks(list_name, old_head, queue.head)
        self._update_counters(queue, -entry_count)
        self.hosts.mark_changed(host)

    def _update_counters(self, queue: HostQueue, delta: int) -> None:
        counters = self.checkpoint.get_counters(queue.crawler)
        if queue.is_suspended:
            counters.suspended_count += delta
        elif queue.priority != PRIORITY_REVISIT:
            counters.queued_count += delta
            counters.new_count += delta if queue.is_new else 0
            counters.probe_entry_count += delta if queue.is_probe else 0


def _round_up(timestamp: float, granularity: float) -> float:
    return math.ceil(timestamp / granularity) * granularity


def _create_queue(host: Host, crawler: str, priority: int) -> HostQueue:
    host.last_queue_id += 1
    queue = HostQueue(queue_id=host.last_queue_id, crawler=crawler, priority=priority)
    host.queues.append(queue)
    return queue


def _format_list_name(host: Host, queue: HostQueue) -> str:
    return f"{host.origin} {queue.queue_id}"
