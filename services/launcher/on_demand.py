"""Runs the services for one command or live check, while no crawl is running.

They start no run, and exit when the caller closes their standard input.
"""

import select
import sys
from contextlib import closing
from functools import partial

from ..admin.coordinator_client import CoordinatorClient
from ..common.model.commands import Command
from ..common.runtime.backend import Deployment
from ..frontier.state.mode import FrontierMode
from .child_process import ChildProcess, DirectoryLock

_SUPERVISION_INTERVAL_SECONDS = 0.2


def create_coordinator_client(deployment: Deployment) -> CoordinatorClient:
    return CoordinatorClient(deployment, partial(OnDemandServices, deployment))


class OnDemandServices:
    """Implements TemporaryServices."""

    def __init__(self, deployment: Deployment, allow_fetches: bool) -> None:
        self._deployment = deployment
        self._mode = FrontierMode.RECRAWL if allow_fetches else FrontierMode.STAND_BY
        self._child: ChildProcess | None = None

    def ensure_running(self) -> bool:
        if self._child and self._child.is_running():
            return True
        self._child = None
        if self._deployment.data_directory.is_locked():
            return False
        task_path = f"{__name__}:{run_services.__name__}"
        self._child = ChildProcess(self._deployment, task_path, self._mode.value, is_detached=True)
        return True

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None


def run_services(deployment: Deployment, lock: DirectoryLock, mode: str) -> None:
    """The task of the child process."""
    from .supervisor import Supervisor, publish_startup_command, wait_for_sink

    with lock:
        publish_startup_command(deployment, Command(action="apply"))
        with closing(Supervisor(deployment, FrontierMode(mode))) as supervisor:
            while not _wait_for_end_of_input(0):
                supervisor.restart_workers()
                _wait_for_end_of_input(_SUPERVISION_INTERVAL_SECONDS)
            wait_for_sink(deployment, partial(print, file=sys.stderr))


def _wait_for_end_of_input(timeout: float) -> bool:
    """The parent never writes to standard input, so it is readable only once it is closed."""
    readable, _, _ = select.select([sys.stdin], [], [], timeout)
    return bool(readable)
