"""A host's soft-404 probe and its probe for /sitemap.xml, which run beside its first pages.

While either is pending, the host has a probe queue, which keeps the run active. Its first entry is
empty. The others are the URLs whose results wait for the soft-404 probe; see `deferred_results`.
The tasks have the purposes "probe" and "guess".
"""

from dataclasses import dataclass

from xxhash import xxh64_hexdigest

from ...common.model.document_metadata import DocumentMetadata
from ...common.model.events import FetchResult, FetchTask
from ...common.model.host import PRIORITY_HIGH, PRIORITY_MANUAL, Host, HostQueue
from ...common.policy.crawl_policy import check_robots
from ..state.context import StepContext
from ..state.host_queues import HostQueues
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from ..state.robots_table import RobotsTable

# A probe shares the host with pages, so a rate limit may refuse it. It is repeated this often.
_MAX_REFUSALS = 2


def create_soft_404_task(host: Host, crawler: str) -> FetchTask:
    # A new name each time, so that a cache in front of the site cannot serve an old page.
    name = xxh64_hexdigest(f"{host.origin} {host.probed_at}".encode())
    url = f"{host.probe_prefix}crawlsight-probe-{name}"
    return FetchTask(url=url, purpose="probe", crawler=crawler)


def _create_sitemap_task(host: Host, crawler: str) -> FetchTask:
    return FetchTask(url=f"{host.origin}/sitemap.xml", purpose="guess", crawler=crawler)


@dataclass(slots=True)
class HostProbes:
    context: StepContext
    records: RecordTable
    hosts: HostTable
    robots: RobotsTable
    queues: HostQueues

    def is_soft_404_probe_pending(self, host: Host, crawler: str) -> bool:
        return self._is_pending(host, crawler, host.probe_round)

    def _is_sitemap_probe_pending(self, host: Host, crawler: str) -> bool:
        return self._is_pending(host, crawler, host.sitemap_probe_round)

    def _is_pending(self, host: Host, crawler: str, last_round: int) -> bool:
        generation = self.context.crawl_state.get_crawler_state(crawler).generation
        return last_round < generation and bool(host.probe_prefix) and not host.is_on_disk

    def schedule_probes(self, host: Host, crawler: str, page_priority: int) -> bool:
        """Call it before a lease of pages with `page_priority`. True if it added a probe queue."""
        self._skip_needless_probes(host, crawler)
        is_pending = self.is_soft_404_probe_pending(host, crawler)
        if not (is_pending or self._is_sitemap_probe_pending(host, crawler)):
            return False
        queue_count = len(host.queues)
        self.get_probe_queue(host, crawler, page_priority)
        return len(host.queues) > queue_count

    def get_probe_queue(self, host: Host, crawler: str, page_priority: int) -> HostQueue:
        """Creates it if necessary. That of a manual recrawl is served outside runs too."""
        priority = PRIORITY_MANUAL if page_priority == PRIORITY_MANUAL else PRIORITY_HIGH
        for queue in host.queues:
            if queue.is_probe and (queue.crawler, queue.priority) == (crawler, priority):
                break
        else:
            queue = self.queues.create_probe_queue(host, crawler, priority)
        if priority == PRIORITY_MANUAL:
            queue.due_at = self.context.now
        return queue

    def list_unsent_purposes(self, host: Host, crawler: str) -> list[str]:
        purposes = ["probe"] if self.is_soft_404_probe_pending(host, crawler) else []
        if self._is_sitemap_probe_pending(host, crawler):
            purposes.append("guess")
        return [
            purpose
            for purpose in purposes
            if all(lease.probe_purpose != purpose for lease in host.active_leases)
        ]

    def has_unsent_task(self, host: Host) -> bool:
        return any(
            self.list_unsent_purposes(host, queue.crawler)
            for queue in host.queues
            if queue.is_probe
        )

    def get_next_task(self, host: Host, crawler: str, slot_count: int) -> FetchTask | None:
        """The probes get at most half of the host's slots, or the only one."""
        self._skip_needless_probes(host, crawler)
        purposes = self.list_unsent_purposes(host, crawler)
        in_flight_count = sum(bool(lease.probe_purpose) for lease in host.active_leases)
        if not purposes or in_flight_count >= max(slot_count // 2, 1):
            return None
        create_task = create_soft_404_task if purposes[0] == "probe" else _create_sitemap_task
        return create_task(host, crawler)

    def is_task_allowed(self, host: Host, task: FetchTask) -> bool:
        _, rejection = self.context.policy.check_admission(task.url, 0, ignore_scope=True)
        if rejection or self.context.crawl_state.find_paused_prefix(task.url):
            return False
        return check_robots(self.robots.get_robots(host.origin, task.crawler), task.url).passed

    def _skip_needless_probes(self, host: Host, crawler: str) -> None:
        """Marks as done a probe that the rules forbid, or of a sitemap that is crawled anyway."""
        purposes = self.list_unsent_purposes(host, crawler)
        current_round = self.context.crawl_state.round
        if "guess" in purposes:
            task = _create_sitemap_task(host, crawler)
            record = self.records.get_row(task.url)
            is_known = record and not record.exclusion and (record.is_sitemap or record.attempts)
            if is_known or not self.is_task_allowed(host, task):
                host.sitemap_probe_round = current_round
                self.hosts.mark_changed(host)
        if "probe" in purposes:
            task = create_soft_404_task(host, crawler)
            if not self.is_task_allowed(host, task):
                host.probe_round, host.probed_at = current_round, self.context.now
                self.hosts.mark_changed(host)

    def record_result(self, host: Host, result: FetchResult) -> None:
        """Each probe is sent once a generation and once a day, unless it gets 429 or 503."""
        if result.attempt.is_throttled and host.probe_refusal_count < _MAX_REFUSALS:
            host.probe_refusal_count += 1
        elif result.purpose == "guess":
            host.sitemap_probe_round = self.context.crawl_state.round
        else:
            host.probe_round, host.probed_at = self.context.crawl_state.round, self.context.now
            metadata = result.metadata or DocumentMetadata(document_key="")
            host.error_page_sample = metadata.template_fingerprint
            host.error_page_key, host.error_page_body_key = metadata.document_key, metadata.body_key

    def is_queue_finished(self, host: Host, queue: HostQueue) -> bool:
        """Whether its URLs need wait no longer, or no probe is pending."""
        if self.is_soft_404_probe_pending(host, queue.crawler):
            return False
        return queue.url_count > 0 or not self._is_sitemap_probe_pending(host, queue.crawler)

    def remove_finished_queues(self, host: Host, *, is_host_down: bool) -> list[str]:
        """Returns their deferred URLs. A sitemap probe that is still pending gets a new queue."""
        released_urls: list[str] = []
        for queue in [queue for queue in host.queues if queue.is_probe]:
            if is_host_down or self.is_queue_finished(host, queue):
                released_urls += self.queues.remove_probe_queue(host, queue)
                if not is_host_down and self._is_sitemap_probe_pending(host, queue.crawler):
                    self.get_probe_queue(host, queue.crawler, queue.priority)
        return released_urls
