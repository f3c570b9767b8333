"""The work of a reconciliation scan on hosts and seeds, before and after it visits the records."""

from dataclasses import dataclass

from ..common.model.events import Discovery
from ..common.model.host import PRIORITY_MANUAL, PRIORITY_REVISIT, Host, HostQueue
from .reconciliation_scope import ScanScope
from .records.links import LinkDiscovery
from .records.reachability import ReachabilityMarker
from .records.redirects import RedirectChecker
from .records.removals import RemovalTracker
from .scheduler.host_checks import HostChecks
from .state.context import StepContext
from .state.host_queues import HostQueues
from .state.host_table import HostTable
from .state.record_table import RecordTable


@dataclass(slots=True)
class HostReconciler:
    context: StepContext
    records: RecordTable
    hosts: HostTable
    queues: HostQueues
    links: LinkDiscovery
    redirects: RedirectChecker
    removals: RemovalTracker
    marker: ReachabilityMarker
    checks: HostChecks

    def prepare_hosts(self, scope: ScanScope) -> None:
        def is_from_old_generation(queue: HostQueue) -> bool:
            outlasts_generation = queue.priority in (PRIORITY_MANUAL, PRIORITY_REVISIT)
            return queue.crawler in scope.restarted_crawlers and not outlasts_generation

        self.queues.discard_queues(is_from_old_generation)
        for host in list(self.hosts):
            self.queues.set_suspended(host, False)
            self._apply_operator_decisions(scope, host)
            if host.error_page_sample and not host.error_page_key:
                # Version 0.1 took the sample with its own extractor, so a new probe is due.
                host.probe_round = 0
                self.hosts.mark_changed(host)
        for name, state in scope.crawl_state.crawlers.items():
            if state.stage == "marking":
                sitemaps = [url for host in self.hosts for url in self.checks.list_sitemaps(host)]
                self.marker.start_marking(name, state.generation, sitemaps)
        if scope.reevaluates_urls:
            self.hosts.seen_crawlers.clear()
            self._discover_seeds()

    def remove_former_crawlers(self) -> None:
        """Call it only after a whole scan under one version of the rules has moved their URLs."""
        crawlers = self.context.crawl_state.crawlers
        self.queues.discard_queues(lambda queue: queue.crawler not in crawlers)
        for host in self.hosts:
            seen_crawlers = self.hosts.seen_crawlers.get(host.origin)
            if seen_crawlers and seen_crawlers != set(host.crawlers):
                host.crawlers = sorted(seen_crawlers)
                self.queues.set_suspended(host, False)
                self.hosts.mark_changed(host)

    def _apply_operator_decisions(self, scope: ScanScope, host: Host) -> None:
        actions = {
            operation.action
            for operation in scope.operations
            if operation.applies_to_hold(host.origin, host.removal_breaker.removed_count)
        }
        if "confirm" in actions:
            self.removals.confirm_removals(host)
        if "release" in actions:
            self.removals.release_withheld(host)

    def _discover_seeds(self) -> None:
        seeds = list(filter(self.records.is_owned, self.context.policy.seeds))
        self.records.prefetch_rows(seeds)
        for url in seeds:
            record = self.links.discover_link(Discovery(url=url, kind="start"))
            if record:
                self.redirects.check_moved_seed(record)
