"""Distinguishes an outage from a slow response. kafka-python blocks up to 2 minutes on both."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from ...errors import UnavailableError

# How long a call blocks before the brokers are probed, and how long a probe's result is cached.
PROBE_INTERVAL_SECONDS = 3.0


class OutageDetector:
    """A call keeps blocking while any broker responds, since a failover may be in progress."""

    def __init__(self, probe_brokers: Callable[[], str]) -> None:
        """`probe_brokers` returns an error message, or "" if any broker responds."""
        self._probe_brokers = probe_brokers
        self._lock = threading.Lock()
        self._probe_error = ""
        self._probe_expires_at = 0.0

    @property
    def is_down(self) -> bool:
        """The result of the last probe."""
        return bool(self._probe_error)

    def check_brokers(self) -> None:
        """Raises UnavailableError if no broker responds. Concurrent threads share one probe."""
        with self._lock:
            if time.monotonic() > self._probe_expires_at:
                self._probe_error = self._probe_brokers()
                self._probe_expires_at = time.monotonic() + PROBE_INTERVAL_SECONDS
            if self._probe_error:
                raise UnavailableError(self._probe_error)

    def recheck_if_down(self) -> None:
        if self.is_down:
            self.check_brokers()

    def run_blocking_call[T](self, call: Callable[[], T]) -> T:
        """Abandons `call` in an outage. Closing the Kafka client then ends its thread."""
        self.recheck_if_down()
        future: Future[T] = Future()

        def resolve_future() -> None:
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

        # A daemon thread, because the process would join an executor's threads at exit.
        threading.Thread(target=resolve_future, daemon=True).start()
        while not wait([future], PROBE_INTERVAL_SECONDS).done:
            self.check_brokers()
        return future.result()
