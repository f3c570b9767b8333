"""Pauses a host after a 429 or 503, so that its other leases stop before the frontier reacts."""

import threading
import time
from typing import NamedTuple

from ..common.model.events import Lease

_MIN_PAUSE_SECONDS = 0.25


class _Pause(NamedTuple):
    ends_at: float
    # The latest `recrawl_requested_at` of a throttled lease. A later request ends the pause.
    recrawl_requested_at: float


class HostPauses:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses: dict[str, _Pause] = {}

    def pause_host(self, lease: Lease, retry_after: float) -> None:
        """A shorter `retry_after`, from a request that was in flight, never shortens a pause."""
        ends_at = time.monotonic() + (retry_after or _MIN_PAUSE_SECONDS)
        pause = _Pause(ends_at, lease.recrawl_requested_at)
        with self._lock:
            previous_pause = self._pauses.get(lease.context.host, pause)
            if previous_pause.recrawl_requested_at >= lease.recrawl_requested_at:
                pause = _Pause(
                    max(pause.ends_at, previous_pause.ends_at), previous_pause.recrawl_requested_at
                )
            self._pauses[lease.context.host] = pause

    def get_remaining_seconds(self, lease: Lease) -> float:
        pause = self._pauses.get(lease.context.host)
        if not pause or lease.recrawl_requested_at > pause.recrawl_requested_at:
            return 0.0
        return max(pause.ends_at - time.monotonic(), 0.0)

    def remove_ended_pauses(self) -> None:
        now = time.monotonic()
        with self._lock:
            self._pauses = {
                host: pause for host, pause in self._pauses.items() if pause.ends_at > now
            }
