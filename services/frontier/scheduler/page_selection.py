"""Chooses the URLs of a host's next lease."""

import math
from dataclasses import dataclass

from ...common.model.attempt import Attempt, Rejection
from ...common.model.host import PRIORITY_MANUAL, PRIORITY_REVISIT, Host, HostQueue
from ...common.model.record import UrlRecord
from ...common.policy.crawl_policy import check_robots
from ..records.outcomes import OutcomeRecorder
from ..records.reevaluation import PolicyReevaluator
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.record_table import MAX_STEP_RECORDS
from ..state.robots_table import RobotsTable
from .crawl_quota import CrawlQuota

_TARGET_LEASE_SECONDS = 1.0
# A fetcher starts no request of a lease after it has worked on it for this long.
_MAX_LEASE_SECONDS = 1.5
# Splitting less work than this among several leases costs more than it saves.
_MIN_LEASE_SECONDS = 0.02
_MAX_TASKS = 200


def compute_lease_size(host: Host, delay: float, urls_per_slot: float = math.inf) -> int:
    seconds_per_url = _estimate_seconds_per_url(host, delay)
    preferred_size = max(urls_per_slot, _MIN_LEASE_SECONDS / seconds_per_url)
    return math.ceil(min(_TARGET_LEASE_SECONDS / seconds_per_url, preferred_size, _MAX_TASKS))


def compute_max_lease_size(host: Host, delay: float) -> int:
    """Returns as many URLs as a fetcher would start, which minimizes the overhead per URL."""
    return math.ceil(min(_MAX_LEASE_SECONDS / _estimate_seconds_per_url(host, delay), _MAX_TASKS))


def _estimate_seconds_per_url(host: Host, delay: float) -> float:
    return max(host.seconds_per_fetch + delay, 0.001)


def order_queues(host: Host, due_queues: list[HostQueue]) -> list[HostQueue]:
    """Returns the queues of the next lease, in order. All belong to one crawler.

    Manual recrawls go first, the latest before all. Otherwise the crawlers alternate, and so do
    each one's revisits and its other work, so that no backlog starves another.
    """
    if len(due_queues) <= 1:
        return due_queues
    manual_queues = [queue for queue in due_queues if queue.priority == PRIORITY_MANUAL]
    if manual_queues:
        manual_queues.sort(key=lambda queue: -queue.due_at)
        return [queue for queue in manual_queues if queue.crawler == manual_queues[0].crawler]
    crawlers = sorted({queue.crawler for queue in due_queues})
    cycle, crawler_index = divmod(host.round_robin_counter, len(crawlers))

    def get_sort_key(queue: HostQueue) -> tuple[int, float]:
        is_promoted = queue.priority == PRIORITY_REVISIT and cycle % 2 == 1
        return 0 if is_promoted else queue.priority, queue.due_at

    crawler_queues = [queue for queue in due_queues if queue.crawler == crawlers[crawler_index]]
    return sorted(crawler_queues, key=get_sort_key)


@dataclass(slots=True)
class PageSelector:
    context: StepContext
    checkpoint: PartitionCheckpoint
    robots: RobotsTable
    queues: HostQueues
    outcomes: OutcomeRecorder
    reevaluator: PolicyReevaluator

    def select_pages(
        self, host: Host, page_queues: list[HostQueue], lease_size: int, quota: CrawlQuota
    ) -> list[UrlRecord]:
        """Dequeues up to `lease_size` URLs, and returns those that may be fetched."""
        max_count = int(min(lease_size, quota.get_max_fetches(page_queues[0])))
        records = self.queues.dequeue_records(
            host, page_queues, max_count, quota.remaining_documents
        )
        return [record for record in records if self._authorize_fetch(host, record)]

    def fail_pages(self, host: Host, page_queues: list[HostQueue], outage: Rejection) -> None:
        """For a host that is down. Stores `outage` as the outcome of its URLs, without a fetch."""
        for record in self.queues.dequeue_records(host, page_queues, MAX_STEP_RECORDS):
            self._reject_url(record, outage)

    def _authorize_fetch(self, host: Host, record: UrlRecord) -> bool:
        """robots.txt is applied at the last moment, when the stored file is known to be current."""
        crawl_state, policy = self.context.crawl_state, self.context.policy
        if self.checkpoint.reconciled_revision < crawl_state.policy_revision:
            # The reconciliation scan may not have reached this URL yet.
            old_crawler = policy.get_fetching_crawler(record)
            self.reevaluator.reevaluate_url(record)
            if not record.pending or old_crawler != policy.get_fetching_crawler(record):
                return False
        if crawl_state.paused_prefixes and crawl_state.find_paused_prefix(record.url):
            self.queues.enqueue_record(record, is_suspended=True)
            return False
        if host.is_on_disk:
            return True
        check = check_robots(self.robots.get_robots(host.origin, record.crawler), record.url)
        if not check.passed:
            self._reject_url(record, Rejection(reason=check.reason, detail=check.detail))
        return check.passed

    def _reject_url(self, record: UrlRecord, rejection: Rejection) -> None:
        self.outcomes.record_outcome(record, Attempt.from_rejection(rejection, self.context.now))
