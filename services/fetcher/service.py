"""The fetcher service: processes each lease on its own thread."""

import logging
import math
import threading
import time
from functools import lru_cache, partial

from ..common.bus.routing import EventConsumer
from ..common.bus.topics import GROUP_TOPICS
from ..common.model.crawl_state import CrawlState
from ..common.model.events import FetchTask, Lease
from ..common.runtime.backend import Backend
from ..common.runtime.service_loop import IDLE_SECONDS
from ..common.store.shared_rows import load_crawl_state, load_policy
from .fetching import TaskFetcher
from .handlers import load_handler_classes
from .host_pauses import HostPauses
from .lease_job import MAX_LEASE_SECONDS, JobEnvironment, LeaseJob
from .publisher import Publisher
from .transport.address_limiter import Slot
from .transport.context import SharedResources
from .transport.errors import AddressBusyError
from .transport.file_limit import compute_capacity, raise_file_limit
from .transport.pool import ConnectionPool
from .workers import WorkerPool

log = logging.getLogger(__name__)

DEFAULT_THREAD_COUNT = 2048
# The maximum age of the cached crawl state while leases run. It bounds how late a pause applies.
_CRAWL_STATE_TTL_SECONDS = 0.3
_CLEANUP_INTERVAL_SECONDS = 0.5


class Fetcher:
    def __init__(self, backend: Backend, threads: int = DEFAULT_THREAD_COUNT) -> None:
        bus, self._store = backend
        # Imports the handlers at start-up, so that the first lease does not wait for that.
        load_handler_classes()
        self.consumer = EventConsumer(bus, GROUP_TOPICS["fetcher"], "fetcher")
        file_limit = raise_file_limit(threads)
        capacity = compute_capacity(threads, file_limit)
        if capacity.lease_count < threads:
            log.info(
                "The limit of %d open files allows %d leases", file_limit, capacity.lease_count
            )
        self._workers = WorkerPool(capacity.lease_count)
        self._jobs: set[LeaseJob] = set()
        # The jobs that wait for a slot of their address. They hold no thread.
        self._suspended_jobs: dict[LeaseJob, Slot] = {}
        self._thread_freed = threading.Event()
        self._error: Exception | None = None
        self.environment = JobEnvironment(
            store=self._store,
            publisher=Publisher(bus, self._count_runnable_jobs),
            resources=SharedResources(ConnectionPool(capacity.idle_connection_count)),
            host_pauses=HostPauses(),
            is_paused=self._is_paused,
        )
        self._get_task_fetcher = lru_cache(maxsize=2)(self._create_task_fetcher)
        self._crawl_state, self._crawl_state_loaded_at = CrawlState(), -_CRAWL_STATE_TTL_SECONDS
        self._cleaned_at = 0.0

    @property
    def max_thread_count(self) -> int:
        return self._workers.max_threads

    @property
    def busy_thread_count(self) -> int:
        return min(self._count_runnable_jobs(), self.max_thread_count)

    @property
    def suspended_lease_count(self) -> int:
        return len(self._suspended_jobs)

    def run_step(self) -> None:
        error = self._error or self.environment.publisher.error
        if error:
            raise error
        if time.monotonic() >= self._cleaned_at + _CLEANUP_INTERVAL_SECONDS:
            self._remove_expired_state()
        if self._jobs:
            self._refresh_crawl_state()
        self._thread_freed.clear()
        if self.busy_thread_count >= self.max_thread_count:
            self._thread_freed.wait(IDLE_SECONDS)
            return
        events = self.consumer.poll_events(IDLE_SECONDS)
        # Commit first: a lost lease expires, but a lease processed twice doubles the host's load.
        if self.consumer.commit_offsets():
            for _, lease in events:
                assert isinstance(lease, Lease)
                self._start_job(lease)

    def _start_job(self, lease: Lease) -> None:
        self._refresh_crawl_state(is_stale=self._is_paused(lease, lease.tasks[0]))
        job = LeaseJob(self.environment, self._get_task_fetcher(lease.context.rules_version), lease)
        self._jobs.add(job)
        self._workers.submit_job(partial(self._run_job, job))

    def _create_task_fetcher(self, rules_version: int) -> TaskFetcher:
        return TaskFetcher(load_policy(self._store, rules_version))

    def _count_runnable_jobs(self) -> int:
        return len(self._jobs) - len(self._suspended_jobs)

    def _remove_expired_state(self) -> None:
        self._cleaned_at = time.monotonic()
        self.environment.host_pauses.remove_ended_pauses()
        self.environment.resources.pool.close_idle_connections()
        # A lease that is granted its slot any later could not run for MAX_LEASE_SECONDS.
        self._cancel_suspended_jobs(deadline_before=time.time() + MAX_LEASE_SECONDS)

    def _cancel_suspended_jobs(self, deadline_before: float) -> None:
        for job, slot in self._suspended_jobs.copy().items():
            if job.lease.deadline < deadline_before:
                slot.granted.cancel()

    def _refresh_crawl_state(self, *, is_stale: bool = False) -> None:
        if is_stale or time.monotonic() >= self._crawl_state_loaded_at + _CRAWL_STATE_TTL_SECONDS:
            self._crawl_state, self._crawl_state_loaded_at = (
                load_crawl_state(self._store),
                time.monotonic(),
            )

    def _is_paused(self, lease: Lease, task: FetchTask) -> bool:
        """The lease of a live check has no crawler, so no pause applies to it."""
        crawl_state = self._crawl_state
        crawler_state = crawl_state.crawlers.get(lease.context.crawler)
        if not crawler_state:
            return False
        is_stopping = crawler_state.is_stopped and crawler_state.run.is_active
        if crawler_state.is_paused or is_stopping:
            return True
        may_match_prefix = crawl_state.paused_prefixes and task.purpose in ("page", "sitemap")
        return bool(may_match_prefix and crawl_state.find_paused_prefix(task.url))

    def _run_job(self, job: LeaseJob) -> None:
        try:
            job.fetch_lease()
        except AddressBusyError:
            self._suspend_job(job)
        except Exception as error:
            self._error = error
            self._remove_job(job)
        else:
            self._remove_job(job)
        self._thread_freed.set()

    def _suspend_job(self, job: LeaseJob) -> None:
        def resume_job(_: object) -> None:
            del self._suspended_jobs[job]
            self._workers.submit_job(partial(self._run_job, job))

        assert job.context.slot
        slot = self._suspended_jobs[job] = job.context.slot
        slot.granted.add_done_callback(resume_job)

    def _remove_job(self, job: LeaseJob) -> None:
        job.close()
        self._jobs.remove(job)

    def close(self) -> None:
        """Completes the requests in flight, and returns each lease's remaining tasks at once."""
        self.environment.is_stopping = True
        while self._jobs:
            self._thread_freed.clear()
            self._cancel_suspended_jobs(deadline_before=math.inf)
            self._thread_freed.wait(IDLE_SECONDS)
        self._workers.close()
        self.environment.publisher.close()
        self.environment.resources.pool.close_idle_connections(min_idle_seconds=0.0)
        self.consumer.close()
