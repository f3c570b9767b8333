"""The state of one lease's requests, which are made one after another."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ..errors import FetchError
from .address_limiter import SLOW_SECONDS, AddressLimiter, Slot
from .address_policy import AddressPolicy
from .connection import Connection
from .deadline import Deadline
from .errors import AddressBusyError, FetchCancelledError
from .memory_budget import UNRESERVED_BYTES, MemoryBudget
from .pool import ConnectionPool
from .resolver import Resolver
from .streams import current_wait_limit

# The failures that a frozen process, or a wait for memory, can cause.
_TIME_DEPENDENT_REASONS = ("timeout", "connection", "truncated", "tls", "dns")
_RECHECK_SECONDS = 1.0

# An adapter's `send` has no parameter for the lease.
current_context: ContextVar[FetchContext] = ContextVar("current_context")


@dataclass
class SharedResources:
    """The resources that all the leases of one fetcher share."""

    pool: ConnectionPool = field(default_factory=ConnectionPool)
    resolver: Resolver = field(default_factory=Resolver)
    limiter: AddressLimiter = field(default_factory=AddressLimiter)
    memory: MemoryBudget = field(default_factory=MemoryBudget)


class FetchContext:
    def __init__(
        self,
        resources: SharedResources,
        guard: AddressPolicy,
        *,
        host: str = "",
        delay: float = 0.0,
        lease_deadline: float = math.inf,
    ) -> None:
        self.resources, self.address_policy = resources, guard
        self.is_cancelled: Callable[[], bool] = bool
        self.deadline = Deadline(0.0)
        # Held until the fetch ends, so that a login's requests share one connection.
        self.connection: Connection | None = None
        self.slot: Slot | None = None
        # The time that the current fetch spent on the delay and on waiting for a slot.
        self.excluded_seconds = 0.0
        # The time that the whole lease has waited for slots.
        self.address_wait = 0.0
        self._host, self._delay, self._lease_deadline = host, delay, lease_deadline
        self._address_load = 0
        self._remaining_slot_wait = 0.0
        self._slow_at = math.inf
        self._is_delay_due = self._has_sent = self._was_slow = self._has_waited_for_memory = False

    @contextmanager
    def run_fetch(self, timeout: float, address_load: int) -> Iterator[None]:
        self.resources.memory.release_bytes(self)
        self.deadline, self.excluded_seconds = Deadline(timeout), 0.0
        self._address_load, self._slow_at = address_load, math.inf
        # The frontier allows for a fetch that starts at the lease's deadline, and no later one.
        self._remaining_slot_wait = min(self._lease_deadline - time.time(), timeout)
        self._has_sent = self._was_slow = self._has_waited_for_memory = False
        context_token = current_context.set(self)
        wait_limit_token = current_wait_limit.set(self.get_wait_seconds)
        try:
            yield
        except FetchError as error:
            self._is_delay_due = True
            is_local_delay = self._has_waited_for_memory or self.deadline.was_process_frozen()
            if is_local_delay and error.reason in _TIME_DEPENDENT_REASONS:
                raise FetchCancelledError from None
            raise
        else:
            if not self._was_slow:
                self.resources.limiter.report_fast_request(self._host)
        finally:
            current_wait_limit.reset(wait_limit_token)
            current_context.reset(context_token)
            self.release_connection()

    def wait_for_delay(self) -> None:
        """Call before each request. The delay counts from the end of the previous one."""
        if self._delay and self._is_delay_due:
            self._release_slot()
            time.sleep(self._delay)
            self._exclude_time(self._delay)
            self._is_delay_due = False
        if self.is_cancelled():
            raise FetchCancelledError

    def acquire_slot(self, address: str) -> None:
        """The lease keeps the slot. Raises AddressBusyError if the fetch has sent nothing yet."""
        if not self.slot or self.slot.address != address:
            self._release_slot()
            self.slot = self.resources.limiter.request_slot(
                address, self._host, self._address_load, is_urgent=self._has_sent
            )
            if not self.slot.granted.done():
                self._wait_for_slot(self.slot)
        self._slow_at = time.monotonic() + SLOW_SECONDS

    def record_request(self) -> None:
        self._is_delay_due = self._has_sent = True

    def get_wait_seconds(self) -> float:
        """How long the caller may block before it calls again. Raises TimeoutError when due."""
        wait_seconds = self.deadline.get_wait_seconds()
        now = time.monotonic()
        if self.slot and now >= self._slow_at:
            self._was_slow, self._slow_at = True, now + _RECHECK_SECONDS
            if not self.resources.limiter.report_slow_request(self.slot):
                raise FetchCancelledError
        return min(wait_seconds, self._slow_at - now)

    def reserve_memory(self, size: int) -> None:
        """The reservation lasts until the lease's next fetch, so it covers storing the body."""
        wait_seconds = 0.0
        while size > UNRESERVED_BYTES and not self.resources.memory.reserve_bytes(
            self, size, wait_seconds
        ):
            self._has_waited_for_memory = True
            wait_seconds = min(self.deadline.get_wait_seconds(), _RECHECK_SECONDS)

    def release_connection(self) -> None:
        connection, self.connection = self.connection, None
        if connection and connection.is_idle:
            self.resources.pool.put_connection(connection)
        elif connection:
            connection.close()

    def close(self) -> None:
        self._release_slot()
        self.resources.memory.release_bytes(self)

    def _wait_for_slot(self, slot: Slot) -> None:
        if not self._has_sent:
            raise AddressBusyError
        # A fetch in progress cannot be restarted without repeating its requests.
        is_granted = wait([slot.granted], max(self._remaining_slot_wait, 0.0)).done
        waited_seconds = time.monotonic() - slot.requested_at
        self._remaining_slot_wait -= waited_seconds
        self.address_wait += waited_seconds
        self._exclude_time(waited_seconds)
        if not is_granted or self.is_cancelled():
            raise FetchCancelledError

    def _release_slot(self) -> None:
        slot, self.slot, self._slow_at = self.slot, None, math.inf
        if slot:
            self.resources.limiter.release_slot(slot)

    def _exclude_time(self, seconds: float) -> None:
        self.deadline.exclude_seconds(seconds)
        self.excluded_seconds += seconds
