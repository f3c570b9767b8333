"""Enforces `address_load`: the most requests in flight to one IP address, over all its names.

A lease makes one request at a time, and holds one slot while it does. Slow hosts get half of an
address's slots at most while others wait, so that hanging names cannot starve healthy ones.
"""

import threading
import time
from collections import Counter, OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice

# A request that takes longer marks its host as slow.
SLOW_SECONDS = 3.0
_MAX_SLOW_HOSTS = 50_000


@dataclass(eq=False)
class Slot:
    address: str
    host: str
    requested_at: float = field(default_factory=time.monotonic)
    # Completes when the slot is granted.
    granted: Future[None] = field(default_factory=Future)


class _AddressState:
    def __init__(self) -> None:
        self.address_load = 0
        self.active: set[Slot] = set()
        self.active_slow: set[Slot] = set()
        self.waiting: OrderedDict[Slot, None] = OrderedDict()
        self.waiting_slow: OrderedDict[Slot, None] = OrderedDict()
        # Slots by host, active or waiting. The frontier keeps each count within host_load.
        self.demand: Counter[str] = Counter()

    def has_free_slot(self) -> bool:
        """A host whose host_load is above address_load raises the limit to it."""
        active_count = len(self.active)
        return active_count < self.address_load or active_count < max(self.demand.values())

    def has_free_slow_slot(self, host: str) -> bool:
        return len(self.active_slow) < max(self.address_load // 2, self.demand[host])

    def find_next_slot(self) -> Slot | None:
        """The longest-waiting slot that may be granted now."""
        candidates = list(islice(self.waiting, 1))
        slow_slot = next(iter(self.waiting_slow), None)
        if slow_slot and self.has_free_slow_slot(slow_slot.host):
            candidates.append(slow_slot)
        if candidates and self.has_free_slot():
            return min(candidates, key=lambda slot: slot.requested_at)
        return None


class AddressLimiter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._states: dict[str, _AddressState] = {}
        self._slow_hosts: OrderedDict[str, None] = OrderedDict()

    def request_slot(
        self, address: str, host: str, address_load: int, *, is_urgent: bool = False
    ) -> Slot:
        """Does not block. The slot must be released, whether or not it was granted."""
        slot = Slot(address, host)
        with self._lock:
            state = self._states.get(address) or self._states.setdefault(address, _AddressState())
            state.address_load = address_load
            state.demand[host] += 1
            queue = state.waiting_slow if host in self._slow_hosts else state.waiting
            queue[slot] = None
            queue.move_to_end(slot, last=not is_urgent)
            granted_slots = self._grant_slots(state)
        _notify_holders(granted_slots)
        return slot

    def release_slot(self, slot: Slot) -> None:
        with self._lock:
            state = self._states[slot.address]
            state.active.discard(slot)
            state.active_slow.discard(slot)
            state.waiting.pop(slot, None)
            state.waiting_slow.pop(slot, None)
            state.demand[slot.host] -= 1
            if not state.demand[slot.host]:
                del state.demand[slot.host]
            if not state.demand:
                del self._states[slot.address]
            granted_slots = self._grant_slots(state)
        _notify_holders(granted_slots)

    def report_slow_request(self, slot: Slot) -> bool:
        """Returns False if the request must give up its slot to a host that is not slow."""
        with self._lock:
            self._slow_hosts[slot.host] = None
            if len(self._slow_hosts) > _MAX_SLOW_HOSTS:
                self._slow_hosts.popitem(last=False)
            state = self._states[slot.address]
            if slot in state.active_slow or state.has_free_slow_slot(slot.host):
                state.active_slow.add(slot)
                return True
            return all(waiting.host in self._slow_hosts for waiting in state.waiting)

    def report_fast_request(self, host: str) -> None:
        with self._lock:
            self._slow_hosts.pop(host, None)

    def _grant_slots(self, state: _AddressState) -> list[Slot]:
        granted_slots = []
        while slot := state.find_next_slot():
            if slot in state.waiting_slow:
                del state.waiting_slow[slot]
                state.active_slow.add(slot)
            else:
                del state.waiting[slot]
                if slot.host in self._slow_hosts:
                    state.waiting_slow[slot] = None
                    continue
            state.active.add(slot)
            # From here on the holder cannot cancel the future.
            if slot.granted.set_running_or_notify_cancel():
                granted_slots.append(slot)
        return granted_slots


def _notify_holders(slots: list[Slot]) -> None:
    """Called without the lock, because it runs the holders' callbacks."""
    for slot in slots:
        slot.granted.set_result(None)
