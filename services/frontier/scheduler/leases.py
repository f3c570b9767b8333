"""Issues and releases leases, and keeps the checkpoint's counters consistent with both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...common.model.events import UNKNOWN_ERROR_PAGE, FetchTask, Lease, LeaseContext
from ...common.model.host import ActiveLease, Host
from ...common.model.record import UrlRecord
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.extraction_queues import create_extraction_task, is_document_outdated
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable
from .lease_balancer import LeaseBalancer
from .lease_window import LeaseWindow
from .politeness import Politeness

# A fetcher starts no request of a lease that is older than this.
DEADLINE_SECONDS = 10.0
# For the difference between machines' clocks, and for results to pass through the indexer.
CLOCK_SKEW_SECONDS = 5.0
# Logins and redirects make one fetch several requests, each of which waits for the host's delay.
_MAX_REQUESTS_PER_FETCH = 6


@dataclass(slots=True)
class LeaseIssuer:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    queues: HostQueues
    output: StepOutput
    politeness: Politeness
    balancer: LeaseBalancer
    window: LeaseWindow

    def issue_page_lease(
        self, host: Host, crawler: str, records: Sequence[UrlRecord], *, is_probe_pending: bool
    ) -> ActiveLease:
        tasks = [_create_page_task(self.context, host, record) for record in records]
        sample = UNKNOWN_ERROR_PAGE if is_probe_pending else host.error_page_sample
        lease = self._issue_lease(host, crawler, tasks, sample)
        lease.urls = [record.url for record in records]
        lease.new_url_count = sum(not record.metadata for record in records)
        self.checkpoint.in_flight_new_count += lease.new_url_count
        self.checkpoint.get_counters(crawler).run_stats.fetches += len(records)
        return lease

    def issue_check_lease(self, host: Host, crawler: str, task: FetchTask) -> None:
        """For robots.txt, a health check or an inspection."""
        lease = self._issue_lease(host, crawler, [task], host.error_page_sample)
        lease.is_host_probe = True

    def issue_probe_lease(self, host: Host, task: FetchTask) -> None:
        lease = self._issue_lease(host, task.crawler, [task], host.error_page_sample)
        lease.probe_purpose = task.purpose

    def _issue_lease(
        self, host: Host, crawler: str, tasks: list[FetchTask], error_page_sample: str
    ) -> ActiveLease:
        context, checkpoint = self.context, self.checkpoint
        counters = checkpoint.get_counters(crawler)
        lease_id = self.balancer.allocate_lease_id(checkpoint.last_lease_id)
        checkpoint.last_lease_id = lease_id
        checkpoint.lease_count += 1
        counters.lease_count += 1
        self.window.add_lease(lease_id, len(tasks))

        host.delay = self.politeness.compute_delay(host)
        active_lease = ActiveLease(
            lease_id=lease_id,
            crawler=crawler,
            run_number=counters.run_number,
            session=context.crawl_state.session,
            issued_at=context.now,
            expires_at=self.compute_expiry(host),
        )
        host.active_leases.append(active_lease)
        self.hosts.mark_changed(host)

        lease_context = LeaseContext(
            host=host.origin,
            lease_id=lease_id,
            round=context.crawl_state.round,
            rules_version=context.policy.version,
            crawler=crawler,
            error_page_sample=error_page_sample,
        )
        event = Lease(
            context=lease_context,
            deadline=context.now + DEADLINE_SECONDS,
            delay=host.delay,
            tasks=tasks,
            allowed_addresses=_get_allowed_addresses(context, host),
            recrawl_requested_at=host.recrawl_requested_at,
        )
        self.output.work_events.append(event)
        return active_lease

    def release_lease(self, host: Host, lease: ActiveLease, *, was_started: bool = True) -> None:
        """Frees its slot, and queues again the URLs that have no result."""
        checkpoint, counters = self.checkpoint, self.checkpoint.get_counters(lease.crawler)
        host.active_leases.remove(lease)
        self.balancer.release_lease_id(lease.lease_id)
        checkpoint.lease_count -= 1
        checkpoint.in_flight_new_count -= lease.new_url_count
        counters.lease_count -= 1
        ended_at = min(self.context.now, lease.expires_at)
        busy_seconds = ended_at - lease.issued_at if was_started else 0.0
        if lease.run_number == counters.run_number:
            counters.run_stats.fetches -= len(lease.urls)
            counters.run_stats.lease_seconds += busy_seconds
        for record in self.records.list_rows(lease.urls):
            if record.pending:
                self.queues.enqueue_record(record)
        self.politeness.start_delay(host, busy_seconds)
        self.hosts.mark_changed(host)
        self.output.affected_crawlers.add(lease.crawler)

    def compute_expiry(self, host: Host) -> float:
        policy = self.context.policy
        timeout = max(policy.get_crawler(name).settings.timeout for name in host.crawlers)
        last_fetch_seconds = timeout + host.delay * _MAX_REQUESTS_PER_FETCH
        return self.context.now + DEADLINE_SECONDS + last_fetch_seconds + CLOCK_SKEW_SECONDS


def _create_page_task(context: StepContext, host: Host, record: UrlRecord) -> FetchTask:
    pending, metadata = record.pending, record.metadata
    assert pending
    task = FetchTask(
        url=record.url,
        purpose="sitemap" if record.is_sitemap else "page",
        crawler=record.crawler,
        depth=record.depth,
        attempt=pending.attempt_count + 1,
        redirect_cycle=pending.redirect_cycle,
        document_key=metadata.document_key if metadata else "",
        is_record_secured=record.secured,
    )
    if is_document_outdated(context.policy, record):
        task.outdated_document = create_extraction_task(record, host.error_page_key)
    if not metadata or pending.is_forced:
        return task
    crawler_state, policy = context.get_crawler_state(record), context.policy
    is_full_refetch = crawler_state.kind == "full" and record.generation < crawler_state.generation
    # A copy that was fetched under other credentials may differ from this request's response.
    if is_full_refetch or metadata.secured != policy.is_secured(record.url):
        return task
    if not policy.get_crawler(record.crawler).recrawl_unconditionally.find_pattern(record.url):
        task.etag, task.last_modified = metadata.etag, metadata.last_modified_header
    return task


def _get_allowed_addresses(
    context: StepContext, host: Host
) -> Literal["public", "private", "first"]:
    if host.origin in context.policy.start_origins:
        if not host.network:
            return "first"
        return "private" if host.network == "private" else "public"
    crawler_names = (context.policy.get_crawler(name).name for name in host.crawlers)
    is_private = any(name in context.crawl_state.private_crawlers for name in crawler_names)
    return "private" if is_private else "public"
