"""Decides which host gets the next lease. A fetcher only executes the leases that it receives."""

from dataclasses import dataclass, field

from ...common.model.host import PRIORITY_MANUAL, PRIORITY_REVISIT, Host, HostQueue
from ..state import host_health
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .crawl_quota import CrawlQuota
from .host_dispatcher import HostDispatcher
from .host_priority import ReadyHosts
from .host_timers import HostTimers
from .lease_window import LeaseWindow
from .politeness import Politeness


@dataclass(slots=True)
class LeaseScheduler:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    queues: HostQueues
    politeness: Politeness
    window: LeaseWindow
    timers: HostTimers
    ready_hosts: ReadyHosts
    dispatcher: HostDispatcher
    # The origins with a due queue that the quota did not allow, and the quota's state then.
    _blocked_origins: dict[str, None] = field(default_factory=dict, init=False)
    _quota_fingerprint: object = field(default=None, init=False)
    # The origins whose due work politeness delayed when they were last served.
    _delayed_origins: set[str] = field(default_factory=set, init=False)

    def issue_leases(self, quota: CrawlQuota) -> None:
        """Leases expire and inspections are served even if `quota` allows nothing."""
        origins = self.timers.wake_hosts()
        if self._quota_fingerprint != self._compute_fingerprint(quota):
            origins |= self._blocked_origins
            self._blocked_origins = {}
        self.ready_hosts.add_hosts(origins)

        while self.ready_hosts and not self.records.is_step_full and self._has_window_capacity():
            host = self.ready_hosts.pop_host()
            deferred_event_count = host.deferred_event_count
            if self._serve_host(host, quota):
                self.ready_hosts.add_hosts([host.origin])
            if host.deferred_event_count < deferred_event_count:
                # The released links may lead to any host.
                self.ready_hosts.add_hosts(self.hosts.changed_hosts)
            manual_origins = self.hosts.manual_recrawl_origins
            if host.origin in manual_origins and not _has_manual_work(host, quota):
                manual_origins.remove(host.origin)
            self.timers.set_timer(host, host.get_next_timer(self.context.now))
        self.window.end_step(is_full=bool(self.ready_hosts) and not self._has_window_capacity())
        self._quota_fingerprint = self._compute_fingerprint(quota)

    def list_due_queues(self, host: Host, quota: CrawlQuota) -> list[HostQueue]:
        now = self.context.now
        return [
            queue
            for queue in host.queues
            if queue.due_at <= now and self._is_queue_allowed(queue, quota)
        ]

    def has_delayed_work(self, quota: CrawlQuota) -> bool:
        """Whether politeness delays any work that `quota` allows."""
        delayed_hosts = (self.hosts.by_origin[origin] for origin in self._delayed_origins)
        return any(self.list_due_queues(host, quota) for host in delayed_hosts)

    def _serve_host(self, host: Host, quota: CrawlQuota) -> bool:
        """Issues at most one lease. Returns False if the host could make no progress."""
        now = self.context.now
        self._delayed_origins.discard(host.origin)
        outage = host_health.find_outage(host, self.context)
        # During an outage, retries fail with the other URLs, and later revisits keep their times.
        due_queues = [
            queue
            for queue in host.queues
            if queue.due_at <= now or (outage and queue.priority != PRIORITY_REVISIT)
        ]
        allowed_queues = [queue for queue in due_queues if self._is_queue_allowed(queue, quota)]
        if len(allowed_queues) < len(due_queues):
            self._blocked_origins[host.origin] = None
        if not allowed_queues:
            return False
        if outage:
            self.dispatcher.fail_queues(host, allowed_queues, outage)
            return True

        limit = self.politeness.compute_load_limit(host)
        self.timers.set_timer(host, limit.valid_until)
        is_paused = self.context.crawl_state.find_paused_prefix(host.root_url)
        if limit.is_suspended_indefinitely or is_paused:
            self.queues.set_suspended(host, True)
            return False
        free_slot_count = self.politeness.count_free_slots(host, limit.value)
        if now < host.not_before or not free_slot_count:
            self._delayed_origins.add(host.origin)
            return False
        slot_count = free_slot_count + len(host.active_leases)
        return self.dispatcher.dispatch_work(host, allowed_queues, slot_count, quota)

    def _is_queue_allowed(self, queue: HostQueue, quota: CrawlQuota) -> bool:
        """A generation waits until all its known URLs are queued, or their order would not hold."""
        if not quota.allows_queue(queue):
            return False
        if queue.priority == PRIORITY_MANUAL:
            return True
        queued_generation = self.checkpoint.crawler_counters[queue.crawler].generation
        return queued_generation == self.context.crawl_state.crawlers[queue.crawler].generation

    def _has_window_capacity(self) -> bool:
        return self.window.count_free_urls(is_manual=self.ready_hosts.is_next_manual) > 0

    def _compute_fingerprint(self, quota: CrawlQuota) -> object:
        all_counters = self.checkpoint.crawler_counters.values()
        return quota.fingerprint, [counters.generation for counters in all_counters]


def _has_manual_work(host: Host, quota: CrawlQuota) -> bool:
    return any(
        queue.priority == PRIORITY_MANUAL and quota.allows_queue(queue) for queue in host.queues
    )
