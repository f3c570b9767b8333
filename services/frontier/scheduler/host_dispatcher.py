"""Chooses a host's next lease: robots.txt, the first pages, the probes, then the other pages."""

from dataclasses import dataclass

from ...common.model.attempt import Rejection
from ...common.model.host import Host, HostQueue
from .crawl_quota import CrawlQuota
from .deferred_results import MAX_EVENTS_PER_HOST, DeferredResults
from .host_checks import HostChecks, is_check_blocked
from .host_priority import ReadyHosts
from .lease_window import LeaseWindow
from .leases import LeaseIssuer
from .page_selection import PageSelector, compute_lease_size, compute_max_lease_size, order_queues
from .politeness import Politeness
from .probes import HostProbes


@dataclass(slots=True)
class HostDispatcher:
    politeness: Politeness
    probes: HostProbes
    checks: HostChecks
    deferred_results: DeferredResults
    selector: PageSelector
    issuer: LeaseIssuer
    window: LeaseWindow
    ready_hosts: ReadyHosts

    def fail_queues(self, host: Host, queues: list[HostQueue], outage: Rejection) -> None:
        self.deferred_results.release_events(host)
        page_queues = [queue for queue in queues if not queue.is_probe]
        self.selector.fail_pages(host, page_queues, outage)

    def dispatch_work(
        self, host: Host, due_queues: list[HostQueue], slot_count: int, quota: CrawlQuota
    ) -> bool:
        """For a host with a free slot. Returns False if it could make no progress."""
        probe_queues = [queue for queue in due_queues if queue.is_probe]
        page_queues = order_queues(host, [queue for queue in due_queues if not queue.is_probe])
        crawler = (page_queues or probe_queues)[0].crawler
        if self.checks.is_check_pending(host, crawler):
            if is_check_blocked(host):
                return False
            self.issuer.issue_check_lease(host, crawler, self.checks.create_task(host, crawler))
            return True
        for queue in probe_queues:
            task = self.probes.get_next_task(host, queue.crawler, slot_count)
            if task:
                self.issuer.issue_probe_lease(host, task)
                return True
            if self.probes.is_queue_finished(host, queue):
                self.deferred_results.release_events(host)
                return True
        return bool(page_queues) and self._dispatch_pages(host, page_queues, slot_count, quota)

    def _dispatch_pages(
        self, host: Host, page_queues: list[HostQueue], slot_count: int, quota: CrawlQuota
    ) -> bool:
        crawler = page_queues[0].crawler
        has_new_probe_queue = self.probes.schedule_probes(host, crawler, page_queues[0].priority)
        is_probe_pending = self.probes.is_soft_404_probe_pending(host, crawler)
        if is_probe_pending and host.deferred_event_count >= MAX_EVENTS_PER_HOST:
            return has_new_probe_queue
        delay = self.politeness.compute_delay(host)
        if len(self.ready_hosts) >= max(self.window.count_free_urls(), 1):
            # The other hosts fill the window, so this is the host's only lease for now.
            lease_size = compute_max_lease_size(host, delay)
        else:
            # Each slot gets a share, busy or not, so that the last leases of a queue end together.
            urls_per_slot = sum(queue.url_count for queue in page_queues) / slot_count
            lease_size = compute_lease_size(host, delay, urls_per_slot)
        records = self.selector.select_pages(host, page_queues, lease_size, quota)
        if records:
            host.round_robin_counter += 1
            lease = self.issuer.issue_page_lease(
                host, crawler, records, is_probe_pending=is_probe_pending
            )
            quota.consume_quota(crawler, len(lease.urls), lease.new_url_count)
        return True
