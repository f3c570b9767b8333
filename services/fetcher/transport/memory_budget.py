"""Bounds the memory that response bodies take in one fetcher, however many are in flight."""

import threading

# Each fetch may buffer this much without a reservation.
UNRESERVED_BYTES = 128 * 1024
_BUDGET_BYTES = 256 * 1024 * 1024
# This many fetches may exceed a full budget, so that partial bodies cannot deadlock.
_MAX_EXEMPT_FETCHES = 4


class MemoryBudget:
    def __init__(self, max_bytes: int = _BUDGET_BYTES) -> None:
        self._free_bytes = max_bytes
        self._released = threading.Condition()
        self._reserved_bytes: dict[object, int] = {}
        self._exempt_owners: set[object] = set()

    def reserve_bytes(self, owner: object, size: int, timeout: float) -> bool:
        """Raises the reservation of `owner` to `size`. False if `timeout` passes first."""
        with self._released:
            return self._released.wait_for(lambda: self._try_reserve(owner, size), timeout)

    def release_bytes(self, owner: object) -> None:
        if owner not in self._reserved_bytes and owner not in self._exempt_owners:
            return
        with self._released:
            self._free_bytes += self._reserved_bytes.pop(owner, 0)
            self._exempt_owners.discard(owner)
            # Waking every waiter would cost too much. The others retry after their timeout.
            self._released.notify(_MAX_EXEMPT_FETCHES)

    def _try_reserve(self, owner: object, size: int) -> bool:
        extra_bytes = size - self._reserved_bytes.get(owner, 0)
        if extra_bytes <= 0 or owner in self._exempt_owners:
            return True
        if extra_bytes <= self._free_bytes:
            self._free_bytes -= extra_bytes
            self._reserved_bytes[owner] = size
            return True
        if len(self._exempt_owners) < _MAX_EXEMPT_FETCHES:
            self._exempt_owners.add(owner)
            return True
        return False
