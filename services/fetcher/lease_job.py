"""Fetches the tasks of one lease in order, and passes their responses to the publisher."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ..common.model.batching import MAX_BATCH_BYTES
from ..common.model.events import FetchResponse, FetchTask, Lease, ResponseBatch
from ..common.store.interface import Store
from ..common.store.serialization import compute_blob_key
from .fetching import TaskFetcher
from .host_pauses import HostPauses
from .publisher import Publisher
from .transport.address_policy import AddressPolicy
from .transport.context import FetchContext, SharedResources
from .transport.errors import FetchCancelledError, ResourcesExhaustedError

log = logging.getLogger(__name__)

# A lease that runs longer is returned, so that the frontier can resize it.
MAX_LEASE_SECONDS = 1.5
# The delay before returning a lease that cannot run, because the frontier reissues it at once.
_REISSUE_DELAY_SECONDS = 0.25


@dataclass
class JobEnvironment:
    """The state that all the jobs of one fetcher share."""

    store: Store
    publisher: Publisher
    resources: SharedResources
    host_pauses: HostPauses
    is_paused: Callable[[Lease, FetchTask], bool]
    is_stopping: bool = False
    # Called on the lease's thread, while the response still has its body.
    on_fetch: Callable[[FetchResponse], None] | None = None


class LeaseJob:
    def __init__(
        self, environment: JobEnvironment, task_fetcher: TaskFetcher, lease: Lease
    ) -> None:
        self.lease = lease
        self.context = FetchContext(
            environment.resources,
            AddressPolicy(lease.allowed_addresses),
            host=lease.context.host,
            delay=lease.delay,
            lease_deadline=lease.deadline,
        )
        self.context.is_cancelled = self._is_cancelled
        self._environment, self._task_fetcher = environment, task_fetcher
        self._tasks = deque(lease.tasks)
        self._batch = ResponseBatch(context=lease.context, sent_at=0.0)
        self._batch_bytes = 0

    def fetch_lease(self) -> None:
        """After AddressBusyError, call it again when `context.slot` is granted or cancelled."""
        slot = self.context.slot
        if slot:
            self.context.address_wait += time.monotonic() - slot.requested_at
        if not (slot and slot.granted.cancelled()):
            self._fetch_tasks()
        self._batch.is_last = True
        self._batch.address_wait = self.context.address_wait
        self._publish_batch()

    def close(self) -> None:
        self.context.close()
        # Breaks a reference cycle, which would keep the lease until a full garbage collection.
        self.context.is_cancelled = bool

    def _fetch_tasks(self) -> None:
        ends_at = time.monotonic() + MAX_LEASE_SECONDS
        delay = 0.0
        pause_seconds = self._environment.host_pauses.get_remaining_seconds(self.lease)
        if pause_seconds:
            time.sleep(min(pause_seconds, _REISSUE_DELAY_SECONDS))
        while self._tasks and not self._environment.is_stopping:
            if time.time() + delay > self.lease.deadline:
                self._batch.missed_deadline = not self.context.address_wait
                return
            if time.monotonic() + delay > ends_at or self._is_cancelled():
                return
            if not self._fetch_task(self._tasks[0]):
                return
            self._tasks.popleft()
            delay = self.lease.delay

    def _is_cancelled(self) -> bool:
        environment = self._environment
        is_host_paused = environment.host_pauses.get_remaining_seconds(self.lease) > 0
        return is_host_paused or environment.is_paused(self.lease, self._tasks[0])

    def _fetch_task(self, task: FetchTask) -> bool:
        """Returns whether the lease may continue with its next task."""
        environment = self._environment
        try:
            response = self._task_fetcher.fetch_task(self.context, task)
        except ResourcesExhaustedError:
            log.warning(
                "Out of file descriptors or memory; %s is requeued", self.lease.context.host
            )
            environment.resources.pool.close_idle_connections(min_idle_seconds=0.0)
            time.sleep(_REISSUE_DELAY_SECONDS)
            return False
        except FetchCancelledError:
            return False
        if response.attempt.is_throttled:
            environment.host_pauses.pause_host(self.lease, response.retry_after)
        if environment.on_fetch:
            environment.on_fetch(response)
        self._add_response(response)
        return not response.attempt.is_outage

    def _add_response(self, response: FetchResponse) -> None:
        if len(response.body) > MAX_BATCH_BYTES:
            response.body_key = compute_blob_key(response.body)
            self._environment.store.put_blobs({response.body_key: response.body})
            response.body = b""
        self._batch.responses.append(response)
        self._batch_bytes += (
            len(response.body) + len(response.url) + len(response.attempt.redirect_to)
        )
        self._batch_bytes += sum(map(len, response.headers)) + sum(
            map(len, response.headers.values())
        )
        if self._batch_bytes >= MAX_BATCH_BYTES:
            self._publish_batch()

    def _publish_batch(self) -> None:
        self._batch.sent_at = time.time()
        self._batch.network = self.context.address_policy.network
        self._environment.publisher.enqueue_batch(self._batch)
        self._batch = ResponseBatch(context=self.lease.context, sent_at=0.0)
        self._batch_bytes = 0
