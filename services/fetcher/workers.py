"""A thread pool that grows on demand and reuses its most recently idle thread.

ThreadPoolExecutor can overcount its idle threads, and then queues a job behind hanging ones.
"""

import logging
import sys
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

log = logging.getLogger(__name__)

_SWITCH_INTERVAL_SECONDS = 0.2

type Job = Callable[[], None]


def tune_for_many_threads() -> None:
    """Each thread that waits for the GIL wakes once per switch interval, by default every 5 ms.

    With thousands of threads those wake-ups took more CPU time than the fetches. A lease's thread
    releases the GIL at each socket call, so it needs no preemption.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)


class WorkerPool:
    def __init__(self, max_threads: int) -> None:
        self.max_threads = max_threads
        self._lock = threading.Lock()
        self._thread_count = 0
        self._idle_queues: list[SimpleQueue[Job | None]] = []
        self._backlog: deque[Job] = deque()
        self._is_closed = False

    def submit_job(self, job: Job) -> None:
        """`job` must not raise."""
        with self._lock:
            if self._idle_queues:
                self._idle_queues.pop().put(job)
                return
            self._backlog.append(job)
            if self._thread_count >= self.max_threads:
                return
            self._thread_count += 1
        try:
            threading.Thread(target=self._run_jobs, name="lease", daemon=True).start()
        except RuntimeError:
            with self._lock:
                self._thread_count -= 1
                # The excess threads end, because DNS lookups need threads too.
                self.max_threads = min(self.max_threads, self._thread_count * 3 // 4)
            if not self.max_threads:
                raise
            log.warning("The system's thread limit allows only %d leases", self.max_threads)

    def close(self) -> None:
        """Each thread ends when no job is left."""
        with self._lock:
            self._is_closed = True
            while self._idle_queues:
                self._idle_queues.pop().put(None)

    def _run_jobs(self) -> None:
        job_queue: SimpleQueue[Job | None] = SimpleQueue()
        while job := self._take_job(job_queue):
            job()
            # An idle thread must not keep its last lease in memory.
            del job

    def _take_job(self, job_queue: SimpleQueue[Job | None]) -> Job | None:
        with self._lock:
            if self._thread_count > self.max_threads:
                self._thread_count -= 1
                return None
            if self._backlog:
                return self._backlog.popleft()
            if self._is_closed:
                return None
            self._idle_queues.append(job_queue)
        return job_queue.get()
