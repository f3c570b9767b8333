"""Obeys a host's Retry-After, and lets a foreground crawl end before a long one does."""

from dataclasses import dataclass

from ...common.model.events import FetchResult
from ...common.model.host import Host
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_health import MAX_FOREGROUND_WAIT_SECONDS, THROTTLED_FETCH_COUNT
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable


def delay_host(host: Host, result: FetchResult, now: float, *, is_lease_active: bool) -> None:
    """The result of an expired lease may be old, so its wait starts at the response."""
    attempt = result.attempt
    responded_at = attempt.at + attempt.download_ms / 1000
    wait_start = now if is_lease_active else min(responded_at, now)
    host.retry_at = max(host.retry_at, wait_start + result.retry_after)
    host.not_before = max(host.not_before, host.retry_at)
    host.throttled_fetches_left = THROTTLED_FETCH_COUNT


@dataclass(slots=True)
class HostPostponer:
    context: StepContext
    checkpoint: PartitionCheckpoint
    hosts: HostTable
    queues: HostQueues

    def update_postponement(self, host: Host) -> None:
        """Suspends the host's queues while a foreground crawl is not to wait for `retry_at`."""
        crawlers, current_round = (
            self._list_postponing_crawlers(host),
            self.context.crawl_state.round,
        )
        if crawlers != host.postponed_crawlers:
            for name in host.postponed_crawlers:
                self.checkpoint.get_counters(name).postponed_host_count -= 1
            for name in crawlers:
                self.checkpoint.get_counters(name).postponed_host_count += 1
            host.postponed_crawlers = crawlers
            self.queues.set_suspended(host, bool(crawlers))
            self.hosts.mark_changed(host)
        elif crawlers:
            # A reconciliation scan resumes every host.
            self.queues.set_suspended(host, True)
        if crawlers and host.postponed_round != current_round:
            host.postponed_round = current_round
            self.hosts.mark_changed(host)

    def _list_postponing_crawlers(self, host: Host) -> list[str]:
        crawl_state, now = self.context.crawl_state, self.context.now
        if host.retry_at <= now:
            return []
        # The decision holds for the round, however little of the wait remains.
        is_decided = host.postponed_crawlers and host.postponed_round == crawl_state.round
        if not is_decided and host.retry_at <= now + MAX_FOREGROUND_WAIT_SECONDS:
            return []
        return [
            name
            for name in host.crawlers
            if crawl_state.get_crawler_state(name).run.options.is_foreground
        ]
