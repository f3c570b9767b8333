"""Wakes each host when it has changed or its timer is due, so that a step visits no other."""

import math
from dataclasses import dataclass, field

from ...common.model.host import Host
from ..state.context import StepContext
from ..state.host_table import HostTable
from .host_heap import HostHeap
from .inspections import Inspections
from .lease_tracker import LeaseTracker
from .retry_after import HostPostponer


@dataclass(slots=True)
class HostTimers:
    context: StepContext
    hosts: HostTable
    tracker: LeaseTracker
    postponer: HostPostponer
    inspections: Inspections
    _timers: HostHeap[float] = field(default_factory=HostHeap, init=False)

    @property
    def next_timer_at(self) -> float:
        return self._timers.get_first_key() if self._timers else math.inf

    def set_timer(self, host: Host, wake_at: float | None) -> None:
        if wake_at is not None and wake_at < math.inf:
            self._timers.push_host(host.origin, wake_at)

    def expire_all_timers(self) -> None:
        """For a new round, session or version of the rules, which may affect any host."""
        for host in self.hosts:
            self.tracker.release_orphaned_leases(host)
            self.set_timer(host, 0.0)

    def wake_hosts(self) -> dict[str, None]:
        """Expires their leases and serves their inspections. Returns their origins, in order."""
        now = self.context.now
        origins = dict.fromkeys(self.hosts.changed_hosts)
        while self.next_timer_at <= now:
            origins[self._timers.pop_host()] = None
        for origin in origins:
            host = self.hosts.by_origin[origin]
            self.tracker.expire_leases(host)
            self.postponer.update_postponement(host)
            if host.inspections:
                self.inspections.serve_host(host)
            self.set_timer(host, host.get_next_timer(now))
        return origins
