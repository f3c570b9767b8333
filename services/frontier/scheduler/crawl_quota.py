"""Which queues the crawl state and the limits allow a frontier to issue leases from."""

import math
from collections.abc import Sequence

from ...common.model.crawl_state import CrawlState
from ...common.model.host import PRIORITY_HIGH, PRIORITY_MANUAL, PRIORITY_REVISIT, HostQueue
from ...common.policy.crawl_policy import CrawlPolicy
from ..state.checkpoint import PartitionCheckpoint
from ..state.mode import FrontierMode

# A crawler's name, or else the request id of a foreground crawl whose crawlers share a budget.
type _BudgetKey = tuple[str, str]


def has_limits(crawl_state: CrawlState, policy: CrawlPolicy) -> bool:
    """Whether a quota needs the checkpoints of other frontiers."""
    return bool(policy.settings.max_documents) or any(
        crawler_state.run.options.max_urls or policy.get_crawler(name).settings.max_urls
        for name, crawler_state in crawl_state.crawlers.items()
    )


class CrawlQuota:
    def __init__(
        self,
        crawl_state: CrawlState,
        policy: CrawlPolicy,
        checkpoints: Sequence[PartitionCheckpoint],
        mode: FrontierMode,
    ) -> None:
        self._crawl_state, self._mode = crawl_state, mode
        max_documents = policy.settings.max_documents or math.inf
        self.remaining_documents = max_documents - _count_documents(crawl_state, checkpoints)
        self._budget_keys: dict[str, _BudgetKey] = {}
        self._remaining_fetches: dict[_BudgetKey, float] = {}
        for name, crawler_state in crawl_state.crawlers.items():
            run = crawler_state.run
            key = ("", run.request_id) if run.options.max_urls else (name, "")
            configured_limit = (
                0 if run.is_continuous else policy.get_crawler(name).settings.max_urls
            )
            max_urls = run.options.max_urls or configured_limit or math.inf
            all_counters = (checkpoint.crawler_counters.get(name) for checkpoint in checkpoints)
            fetch_count = sum(
                counters.run_stats.fetches
                for counters in all_counters
                if counters and counters.run_number == run.number
            )
            self._budget_keys[name] = key
            self._remaining_fetches[key] = self._remaining_fetches.get(key, max_urls) - fetch_count

    @property
    def fingerprint(self) -> object:
        """Changes whenever `allows_queue` may have become true for a queue."""
        crawlers = self._crawl_state.crawlers
        priorities = PRIORITY_MANUAL, PRIORITY_HIGH, PRIORITY_REVISIT
        allows_pages = [
            self._allows_priority(name, priority) for name in crawlers for priority in priorities
        ]
        allows_probes = [
            self._allows_priority(name, PRIORITY_HIGH, is_probe=True) for name in crawlers
        ]
        return self.remaining_documents > 0, allows_pages, allows_probes

    def get_remaining_fetches(self, crawler: str) -> float:
        return self._remaining_fetches[self._budget_keys[crawler]]

    def get_max_fetches(self, queue: HostQueue) -> float:
        """`max_urls` does not limit manual recrawls."""
        is_manual = queue.priority == PRIORITY_MANUAL
        return math.inf if is_manual else self.get_remaining_fetches(queue.crawler)

    def consume_quota(self, crawler: str, url_count: int, new_url_count: int) -> None:
        self.remaining_documents -= new_url_count
        self._remaining_fetches[self._budget_keys[crawler]] -= url_count

    def allows_queue(self, queue: HostQueue) -> bool:
        if queue.is_suspended or (queue.is_new and self.remaining_documents <= 0):
            return False
        if queue.priority == PRIORITY_MANUAL:
            crawler_state = self._crawl_state.get_crawler_state(queue.crawler)
            if crawler_state.is_stopped and queue.due_at <= crawler_state.stopped_at:
                return False
        return self._allows_priority(queue.crawler, queue.priority, is_probe=queue.is_probe)

    def _allows_priority(self, crawler: str, priority: int, *, is_probe: bool = False) -> bool:
        state = self._crawl_state.crawlers.get(crawler)
        if not state or state.is_paused or self._mode is FrontierMode.STAND_BY:
            return False
        if priority == PRIORITY_MANUAL:
            return not (state.is_stopped and state.run.is_active)
        if not self._mode.is_crawling or state.run.state != "running":
            return False
        if priority == PRIORITY_REVISIT:
            # A full generation can end only once its crawler is idle.
            return state.run.is_continuous and (state.kind != "full" or state.stage == "done")
        return is_probe or self.get_remaining_fetches(crawler) > 0


def _count_documents(crawl_state: CrawlState, checkpoints: Sequence[PartitionCheckpoint]) -> int:
    """Includes each URL that may add one: in a lease, or with a result that waits for a probe."""
    document_count = 0
    for checkpoint in checkpoints:
        document_count += checkpoint.indexed_count + checkpoint.in_flight_new_count
        for name, counters in checkpoint.crawler_counters.items():
            crawler_state = crawl_state.get_crawler_state(name)
            if crawler_state.run.is_active and not crawler_state.is_paused:
                document_count += counters.probe_entry_count
    return document_count
