"""Follows each active lease until its last results arrive or it expires."""

from collections import Counter
from dataclasses import dataclass, field

from ...common.model.events import ResultBatch
from ...common.model.host import ActiveLease, Host
from ..state import host_health
from ..state.context import StepContext
from .lease_window import LeaseWindow
from .leases import LeaseIssuer


@dataclass(slots=True)
class LeaseTracker:
    context: StepContext
    issuer: LeaseIssuer
    window: LeaseWindow
    # The leases that ended "on_time", "late" or "expired" since the metrics last took the counts.
    outcome_counts: Counter[str] = field(default_factory=Counter, init=False)
    _politeness_seconds: float = field(default=0.0, init=False)

    def record_results(self, host: Host, lease: ActiveLease, event: ResultBatch) -> None:
        work_ms = sum(result.attempt.download_ms + result.conversion_ms for result in event.results)
        delay_seconds = host.delay * max(len(event.results) - 1, 0)
        self.window.record_work(lease.lease_id, work_ms / 1000 + delay_seconds + event.address_wait)
        host_health.record_address_wait(host, event.address_wait, self.context.now)
        if event.is_last:
            self._close_lease(host, lease, is_on_time=not event.missed_deadline)
        else:
            # Its results are arriving, so fetching the rest again would only add to the wait.
            lease.expires_at = self.issuer.compute_expiry(host)

    def expire_leases(self, host: Host) -> None:
        now = self.context.now
        for lease in [lease for lease in host.active_leases if lease.expires_at <= now]:
            self._close_lease(host, lease, is_on_time=False)

    def release_orphaned_leases(self, host: Host) -> None:
        """No fetcher of an earlier `CrawlState.session` is alive, so they need not expire."""
        session = self.context.crawl_state.session
        for lease in [lease for lease in host.active_leases if lease.session != session]:
            self.issuer.release_lease(host, lease, was_started=False)
            self.window.remove_lease(lease.lease_id)

    def take_politeness_seconds(self) -> float:
        """Returns and resets how long the slots of ended leases must idle while work is due."""
        seconds, self._politeness_seconds = self._politeness_seconds, 0.0
        return seconds

    def _close_lease(self, host: Host, lease: ActiveLease, *, is_on_time: bool) -> None:
        now = self.context.now
        if is_on_time:
            self.outcome_counts["on_time"] += 1
        else:
            self.outcome_counts["late" if now < lease.expires_at else "expired"] += 1
        self.issuer.release_lease(host, lease)
        idle_seconds = max([host.not_before, *host.slot_free_times[-1:]]) - now
        if idle_seconds > 0 and any(queue.due_at <= now for queue in host.queues):
            self._politeness_seconds += idle_seconds
        self.window.record_return(lease.lease_id, now - lease.issued_at, now)
