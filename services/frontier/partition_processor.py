"""The phases of one partition's step: events, background work, leases, and the commit."""

from dataclasses import dataclass, field

from ..common.model.crawl_state import CrawlState
from ..common.model.run import RunStats
from ..common.policy.crawl_policy import CrawlPolicy
from .event_handler import EventHandler
from .reconciliation import ReconciliationScan
from .records.reachability import ReachabilityMarker
from .records.record_status import StatusUpdater
from .records.removal_processing import RemovalProcessor
from .records.security_propagation import SecurityPropagator
from .scheduler.crawl_quota import CrawlQuota
from .scheduler.demand import DemandEstimator
from .scheduler.extraction_dispatcher import ExtractionDispatcher
from .scheduler.lease_scheduler import LeaseScheduler
from .scheduler.lease_tracker import LeaseTracker
from .state.checkpoint import PartitionCheckpoint
from .state.context import StepContext
from .state.host_table import HostTable
from .state.journal import Journal
from .state.record_table import RecordTable

_BREAKER_REPUBLISH_SECONDS = 30.0


@dataclass(slots=True)
class PartitionProcessor:
    """`assembly.claim_partition` creates it."""

    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    journal: Journal
    event_handler: EventHandler
    reconciliation: ReconciliationScan
    status: StatusUpdater
    propagator: SecurityPropagator
    removal_processor: RemovalProcessor
    marker: ReachabilityMarker
    scheduler: LeaseScheduler
    tracker: LeaseTracker
    demand: DemandEstimator
    extraction_dispatchers: list[ExtractionDispatcher]
    # Whether the next step has work even without an event.
    has_pending_work: bool = field(default=False, init=False)
    _republished_at: float = field(default=0.0, init=False)
    # The crawl state's round, rules_version and session in the last step.
    _versions: tuple[int, int, int] = field(default=(-1, -1, -1), init=False)

    def begin_step(self, crawl_state: CrawlState, policy: CrawlPolicy, now: float) -> None:
        context = self.context
        context.crawl_state, context.policy, context.now = crawl_state, policy, now
        for name, crawler_state in crawl_state.crawlers.items():
            counters = self.checkpoint.get_counters(name)
            if counters.run_number != crawler_state.run.number:
                counters.run_number, counters.run_stats = crawler_state.run.number, RunStats()
        versions = crawl_state.round, crawl_state.rules_version, crawl_state.session
        if versions != self._versions:
            self._versions = versions
            self.scheduler.timers.expire_all_timers()
        if now >= self._republished_at + _BREAKER_REPUBLISH_SECONDS:
            # A reporter that was rebuilt from the store learns of a held removal only this way.
            self._republished_at = now
            for host in self.hosts:
                if host.removal_breaker.state:
                    self.hosts.mark_changed(host)
        self.marker.release_finished_caches()

    def advance_work(self, quota: CrawlQuota) -> None:
        """Call it after the step's events are applied."""
        checkpoint = self.checkpoint
        self.reconciliation.advance_scan()
        # A breaker is evaluated with the representatives selected, and may change them again.
        self._update_dependent_records()
        self.removal_processor.process_removals()
        write_count = len(self.records.writes)
        self.scheduler.issue_leases(quota)
        self._update_dependent_records()
        # The scheduler can change a breaker too, when it fails the queues of a host that is down.
        if checkpoint.removal_hosts and len(self.records.writes) > write_count:
            checkpoint.has_removal_work = True
        has_background_work = checkpoint.has_background_work(self.context.crawl_state.revision)
        for dispatcher in self.extraction_dispatchers:
            has_background_work |= dispatcher.dispatch_batches()
        self.has_pending_work = self.records.is_step_full or has_background_work

    def _update_dependent_records(self) -> None:
        self.propagator.propagate_changes()
        self.status.select_representatives()
