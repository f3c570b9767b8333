"""Runs the services as child processes, which exit when this process does."""

import logging
import multiprocessing
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from multiprocessing.process import BaseProcess

from ..admin.coordinator_client import publish_command
from ..common.backends.sqlite.bus import SqliteBus, StaticAssignment, WakeupPipe
from ..common.bus.interface import get_sink_group
from ..common.bus.topics import GROUP_TOPICS, Topic
from ..common.errors import CrawlsightError
from ..common.model.commands import Command
from ..common.runtime.backend import Deployment
from ..frontier.state.mode import FrontierMode
from ..sinks.progress import wait_until_caught_up
from .monitoring import remove_worker_gauges
from .notices import NoticeHandler
from .service_registry import list_enabled_services
from .worker_process import BackgroundTask, run_worker

log = logging.getLogger(__name__)

# A fork inherits the imported drivers, which would take each worker most of a second to import.
_FORK_CONTEXT = multiprocessing.get_context("fork")
_STOP_TIMEOUT_SECONDS = 2.0
# A worker that exits is restarted, at most _MAX_RESTARTS times in _RESTART_WINDOW_SECONDS.
_MAX_RESTARTS = 5
_RESTART_WINDOW_SECONDS = 60.0


def publish_startup_command(deployment: Deployment, command: Command) -> str:
    """For the process that has just locked the data directory. Returns the request id."""
    with deployment.open_backend() as backend:
        if isinstance(backend.bus, SqliteBus):
            sink_groups = [get_sink_group(name) for name in deployment.connections.sink_tables]
            backend.bus.reset_consumer_groups(keep_groups=sink_groups)
            command.owns_all_fetchers = True
        return publish_command(backend, command)


def wait_for_sink(
    deployment: Deployment, on_notice: NoticeHandler, should_stop: Callable[[], bool] = bool
) -> None:
    """Call it before stopping the services."""
    for name in deployment.connections.sink_tables:
        with deployment.open_backend() as backend:
            if not wait_until_caught_up(backend, name, should_stop):
                on_notice(f"The sink {name} has not caught up. The next crawl sends it the rest.")


def compute_worker_counts() -> dict[str, int]:
    """Indexing is about half of the work, and fetching a quarter."""
    core_count = min(os.process_cpu_count() or 1, 8)
    # With one indexer on two cores, one core is idle whenever the indexer shares the other.
    indexer_count = max(core_count // 2, min(core_count, 2))
    return {"fetcher": core_count // 4 or 1, "indexer": indexer_count, "frontier": 1, "reporter": 1}


@dataclass
class _Worker:
    name: str
    deployment: Deployment
    process: BaseProcess | None = None
    # By time.monotonic, within the last _RESTART_WINDOW_SECONDS.
    exit_times: list[float] = field(default_factory=list)


class Supervisor:
    """The caller must have no back end open when this starts a worker: forks would share it."""

    def __init__(
        self,
        deployment: Deployment,
        mode: FrontierMode,
        background_tasks: Mapping[str, BackgroundTask] | None = None,
    ) -> None:
        self._mode = mode
        self._background_tasks = background_tasks or {}
        worker_counts = compute_worker_counts()
        if mode is FrontierMode.STAND_BY:
            worker_counts = dict.fromkeys(worker_counts, 1)
        for name in (*list_enabled_services(deployment), *self._background_tasks):
            worker_counts.setdefault(name, 1)
        self._wakeup_pipes: list[WakeupPipe] = []
        if not deployment.connections.is_cluster:
            deployment = replace(deployment, wakeup_pipes=self._create_wakeup_pipes(worker_counts))
        self.deployment = deployment
        self._status_reader, self._status_writer = _FORK_CONTEXT.Pipe(duplex=False)
        self._workers = [
            _Worker(name, replace(deployment, assignment=StaticAssignment(index, count)))
            for name, count in worker_counts.items()
            for index in range(count)
        ]

    def _create_wakeup_pipes(self, worker_counts: dict[str, int]) -> dict[Topic, list[WakeupPipe]]:
        """Returns, for each topic, one pipe per worker of the service that consumes it."""
        pipes_by_topic: dict[Topic, list[WakeupPipe]] = {}
        for name, topics in (GROUP_TOPICS | {"reporter": (Topic.CHANGES,)}).items():
            pipes = [WakeupPipe() for _ in range(worker_counts[name])]
            self._wakeup_pipes += pipes
            pipes_by_topic |= dict.fromkeys(topics, pipes)
        return pipes_by_topic

    def restart_workers(self) -> None:
        """Starts the workers that are not running. Raises the error that a worker has reported."""
        while self._status_reader.poll():
            error_message = self._status_reader.recv()
            if error_message:
                raise CrawlsightError(error_message)
        for worker in self._workers:
            if worker.process and worker.process.is_alive():
                continue
            if worker.process:
                self._record_exit(worker, worker.process)
            task = self._background_tasks.get(worker.name)
            arguments = (worker.name, worker.deployment, self._mode, task, self._status_writer)
            worker.process = _FORK_CONTEXT.Process(target=run_worker, args=arguments)
            worker.process.start()

    def _record_exit(self, worker: _Worker, process: BaseProcess) -> None:
        now = time.monotonic()
        window_start = now - _RESTART_WINDOW_SECONDS
        worker.exit_times = [at for at in worker.exit_times if at > window_start] + [now]
        if len(worker.exit_times) > _MAX_RESTARTS:
            raise CrawlsightError(
                f"The {worker.name} exited {len(worker.exit_times)} times within "
                f"{_RESTART_WINDOW_SECONDS:g} s (exit status {process.exitcode})"
            )
        if self._mode is FrontierMode.SERVE:
            remove_worker_gauges(process.pid)
            fields = {
                "event": "worker_died",
                "worker": worker.name,
                "exit_status": process.exitcode,
            }
            log.warning("The %s exited, and is restarted", worker.name, extra=fields)

    def wait_for_status(self, timeout: float) -> None:
        """Returns early if a worker reports an error, or the reporter the end of a run."""
        self._status_reader.poll(timeout)

    def close(self) -> None:
        processes = [worker.process for worker in self._workers if worker.process]
        for process in processes:
            process.terminate()
        for pipe in self._wakeup_pipes:
            pipe.send_wakeup()
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()
