"""Publishes the results of many leases in one transaction."""

import threading
import time
from collections.abc import Callable
from queue import Queue

from ..common.bus.interface import Bus
from ..common.bus.routing import publish_events
from ..common.model.events import ResponseBatch

# An event has up to about 1 MB. Leases block while the queue is full.
_MAX_QUEUED_EVENTS = 128
# With fewer leases, events are published without lingering, because their hosts are idle until
# then.
_MIN_LEASES_TO_LINGER = 64
_LINGER_SECONDS = 0.02


class Publisher:
    def __init__(self, bus: Bus, count_leases: Callable[[], int]) -> None:
        self._bus, self._count_leases = bus, count_leases
        self._queue: Queue[ResponseBatch | None] = Queue(_MAX_QUEUED_EVENTS)
        # After a failure events are dropped: the service restarts, and their leases expire.
        self.error: Exception | None = None
        self._thread = threading.Thread(target=self._publish_batches, name="publisher", daemon=True)
        self._thread.start()

    def enqueue_batch(self, event: ResponseBatch) -> None:
        self._queue.put(event)

    def close(self) -> None:
        """Publishes the queued events, and stops the thread."""
        self._queue.put(None)
        self._thread.join()

    def _publish_batches(self) -> None:
        is_closed = False
        while not is_closed:
            batch = [self._queue.get()]
            is_backlogged = self._queue.qsize() >= _MAX_QUEUED_EVENTS // 4
            if self._count_leases() >= _MIN_LEASES_TO_LINGER and not is_backlogged:
                time.sleep(_LINGER_SECONDS)
            batch += [self._queue.get() for _ in range(self._queue.qsize())]
            is_closed = batch[-1] is None
            try:
                if not self.error:
                    publish_events(self._bus, filter(None, batch))
            except Exception as error:
                self.error = error
