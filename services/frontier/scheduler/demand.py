"""Measures the work that is due, for the metrics. It changes no state of the crawl."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...common.model.host import Host, HostQueue
from ..state import host_health
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from .crawl_quota import CrawlQuota
from .host_checks import HostChecks, is_check_blocked
from .lease_scheduler import LeaseScheduler
from .page_selection import compute_lease_size
from .politeness import Politeness
from .probes import HostProbes

_MAX_MARKS_PER_QUEUE = 16


@dataclass(slots=True)
class DemandEstimator:
    context: StepContext
    checkpoint: PartitionCheckpoint
    politeness: Politeness
    probes: HostProbes
    checks: HostChecks
    scheduler: LeaseScheduler

    def count_allowed_leases(self, quota: CrawlQuota) -> int:
        """Counts the active leases, and those that only the window delays. Consumes `quota`."""
        ready_hosts = self.scheduler.ready_hosts
        waiting_count = sum(self._count_host_leases(host, quota) for host in ready_hosts)
        return self.checkpoint.lease_count + waiting_count

    def _count_host_leases(self, host: Host, quota: CrawlQuota) -> int:
        if self.context.now < host.not_before or host_health.find_outage(host, self.context):
            return 0
        due_queues = self.scheduler.list_due_queues(host, quota)
        if not due_queues:
            return 0
        load = self.politeness.compute_load_limit(host).value
        free_slot_count = self.politeness.count_free_slots(host, load)
        if self.checks.is_check_pending(host, due_queues[0].crawler):
            return 0 if is_check_blocked(host) else min(free_slot_count, 1)
        probe_queue = next((queue for queue in due_queues if queue.is_probe), None)
        probes = self.probes.list_unsent_purposes(host, probe_queue.crawler) if probe_queue else []

        page_queues = [queue for queue in due_queues if not queue.is_probe]
        delay = self.politeness.compute_delay(host)
        max_url_count = free_slot_count * compute_lease_size(host, delay)
        queued_count = sum(queue.url_count for queue in page_queues)
        allowed_count = sum(_consume_quota(queue, max_url_count, quota) for queue in page_queues)
        slot_count = free_slot_count + len(host.active_leases)
        lease_count = leased_url_count = 0
        while leased_url_count < allowed_count and lease_count < free_slot_count:
            urls_per_slot = (queued_count - leased_url_count) / slot_count
            leased_url_count += compute_lease_size(host, delay, urls_per_slot)
            lease_count += 1
        return min(lease_count + len(probes), free_slot_count)


def _consume_quota(queue: HostQueue, max_url_count: int, quota: CrawlQuota) -> int:
    """Charges to `quota` as many of the queue's URLs as it allows, and returns their number."""
    max_new_count = quota.remaining_documents if queue.is_new else math.inf
    limit = min(queue.url_count, max_url_count, quota.get_max_fetches(queue), max_new_count)
    url_count = max(int(limit), 0)
    quota.consume_quota(queue.crawler, url_count, url_count if queue.is_new else 0)
    return url_count


class _Mark(NamedTuple):
    """The entries before `tail` were in the queue at `observed_at`."""

    tail: int
    observed_at: float


class QueueAgeTracker:
    """Queue entries have no timestamp, so each measurement marks the queue's current tail."""

    def __init__(self) -> None:
        # By origin and queue id.
        self._marks: dict[tuple[str, int], list[_Mark]] = {}

    def measure_oldest_age(self, hosts: Iterable[Host], quota: CrawlQuota, now: float) -> float:
        old_marks, self._marks = self._marks, {}
        oldest_due_at = now
        for host in hosts:
            for queue in host.queues:
                if queue.due_at > now or not quota.allows_queue(queue):
                    continue
                due_at = queue.due_at
                if not due_at:
                    key = host.origin, queue.queue_id
                    self._marks[key] = _update_marks(old_marks.get(key, []), queue, now)
                    due_at = self._marks[key][0].observed_at
                oldest_due_at = min(oldest_due_at, due_at)
        return now - oldest_due_at


def _update_marks(old_marks: list[_Mark], queue: HostQueue, now: float) -> list[_Mark]:
    marks = [mark for mark in old_marks if mark.tail > queue.head]
    if not marks or marks[-1].tail < queue.tail:
        marks.append(_Mark(queue.tail, now))
    if len(marks) > _MAX_MARKS_PER_QUEUE:
        # Merging the two that are closest in time loses the least precision.
        index = min(
            range(len(marks) - 1),
            key=lambda index: marks[index + 1].observed_at - marks[index].observed_at,
        )
        marks[index : index + 2] = [_Mark(marks[index + 1].tail, marks[index].observed_at)]
    return marks
