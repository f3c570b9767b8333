"""The order in which hosts get leases while the window cannot admit them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...common.model.host import Host
from ..state.context import StepContext
from ..state.host_table import HostTable
from .host_heap import HostHeap
from .probes import HostProbes

# The priority, and then the number of active leases. The least goes first.
type _HostKey = tuple[float, int]

# Manual recrawls precede both, with negative priorities.
_STARTING_PRIORITY, _NORMAL_PRIORITY = 0.0, 1.0
# Enough page leases for a start URL's redirects.
_MAX_STARTING_LEASES = 4


@dataclass(slots=True)
class ReadyHosts:
    """The hosts that may have work for a lease. No other host could get one now."""

    context: StepContext
    hosts: HostTable
    probes: HostProbes
    _heap: HostHeap[_HostKey] = field(default_factory=HostHeap, init=False)

    def __len__(self) -> int:
        return len(self._heap)

    def __iter__(self) -> Iterator[Host]:
        return (self.hosts.by_origin[origin] for origin in self._heap)

    @property
    def is_next_manual(self) -> bool:
        """Whether the first host has a manual recrawl waiting."""
        return self._heap.get_first_key()[0] < _STARTING_PRIORITY

    def add_hosts(self, origins: Iterable[str]) -> None:
        for origin in origins:
            host = self.hosts.by_origin[origin]
            if host.queues:
                self._heap.push_host(origin, self._compute_key(host))

    def pop_host(self) -> Host:
        return self.hosts.by_origin[self._heap.pop_host()]

    def _compute_key(self, host: Host) -> _HostKey:
        """Fewest leases first, so that a hanging host gets no second slot while one has none."""
        if host.origin in self.hosts.manual_recrawl_origins:
            priority = -host.recrawl_requested_at
        else:
            priority = _STARTING_PRIORITY if self._is_starting(host) else _NORMAL_PRIORITY
        return priority, len(host.active_leases)

    def _is_starting(self, host: Host) -> bool:
        """Whether its robots.txt is read, and its first page or its probes are next."""
        if host.robots_read_at == self.context.now or self.probes.has_unsent_task(host):
            return True
        if host.indexed_count or not 0 < host.round_robin_counter < _MAX_STARTING_LEASES:
            return False
        return not host.deferred_event_count and not any(lease.urls for lease in host.active_leases)
