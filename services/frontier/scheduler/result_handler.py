"""Applies a lease's `ResultBatch` to its host and to the records."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...common.model.events import UNKNOWN_ERROR_PAGE, FetchResult, ResultBatch
from ...common.model.host import ActiveLease, Host
from ..records.fetch_results import FetchResults, is_result_current
from ..records.links import LinkDiscovery
from ..records.stored_links import LinkResender
from ..state import host_health
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from .deferred_results import DeferredResults
from .host_checks import HostCheckResults
from .inspections import Inspections
from .lease_tracker import LeaseTracker
from .retry_after import delay_host


def find_lease(host: Host, lease_id: int) -> ActiveLease | None:
    return next((lease for lease in host.active_leases if lease.lease_id == lease_id), None)


@dataclass(slots=True)
class ResultHandler:
    context: StepContext
    records: RecordTable
    hosts: HostTable
    queues: HostQueues
    output: StepOutput
    links: LinkDiscovery
    resender: LinkResender
    fetch_results: FetchResults
    check_results: HostCheckResults
    deferred_results: DeferredResults
    inspections: Inspections
    tracker: LeaseTracker

    def apply_batch(self, event: ResultBatch) -> None:
        host, crawler = self.hosts.by_origin.get(event.context.host), event.context.crawler
        if not host:
            return
        self.hosts.mark_changed(host)
        self.output.affected_crawlers.add(crawler)
        self.check_results.record_network(host, event.network)
        # None if the lease has expired.
        lease = find_lease(host, event.context.lease_id)
        is_unclassified = event.context.error_page_sample == UNKNOWN_ERROR_PAGE
        is_deferred = is_unclassified and self.deferred_results.must_defer(host, crawler)
        if is_unclassified and not is_deferred:
            self.deferred_results.mark_soft_404s(host, event.results)

        results_to_defer: list[FetchResult] = []
        for result in event.results:
            if result.retry_after:
                delay_host(host, result, self.context.now, is_lease_active=lease is not None)
            if result.purpose not in ("page", "sitemap"):
                self._apply_host_result(host, lease, result)
                continue
            if lease and result.url in lease.urls:
                self._count_page_fetch(host, lease, result)
            if is_deferred and (result.metadata or result.container):
                results_to_defer.append(result)
            else:
                self._apply_page_result(lease, event.context.lease_id, result)
        if is_deferred:
            self.deferred_results.defer_event(host, replace(event, results=results_to_defer))
        else:
            for outlinks in event.outlinks:
                self.links.follow_outlinks(outlinks)
        if lease:
            self.tracker.record_results(host, lease, event)

    def _apply_host_result(
        self, host: Host, lease: ActiveLease | None, result: FetchResult
    ) -> None:
        if result.purpose == "inspect":
            host_health.record_result(host, result, self.context.now)
            self.inspections.store_result(result)
            return
        if lease:
            self.check_results.apply_result(host, result)
            self.deferred_results.release_events(host)
        if result.purpose == "guess":
            self.check_results.apply_sitemap_probe(host, result)

    def _count_page_fetch(self, host: Host, lease: ActiveLease, result: FetchResult) -> None:
        lease.urls.remove(result.url)
        host.count_fetch(self.context.crawl_state.round)
        record = self.records.get_row(result.url)
        is_retry = bool(record and record.pending and record.pending.attempt_count)
        host_health.record_result(host, result, self.context.now, is_retry=is_retry)

    def _apply_page_result(
        self, lease: ActiveLease | None, lease_id: int, result: FetchResult
    ) -> None:
        if result.container:
            self.fetch_results.apply_member_result(result)
            return
        record = self.records.get_row(result.url)
        if record and is_result_current(record, lease_id):
            self.fetch_results.apply_result(record, result)
            if lease and result.url in lease.shallower_urls:
                # The indexer filtered its links by its old depth.
                self.resender.resend_links(record)
        elif record and record.pending and lease:
            # Its newer queue entry is lost if it was dequeued while this lease had the URL.
            self.queues.enqueue_record(record)
