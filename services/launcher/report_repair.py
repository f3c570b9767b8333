"""Rebuilds missing, damaged or outdated reports for the command that needs them.

The rebuild runs in a child process, because the command may fork later. It fetches nothing.
If services are running, their reporter rebuilds the reports, and the command only waits.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..common.errors import CrawlsightError
from ..common.runtime.backend import Deployment
from ..common.settings.connections import ConnectionSettings
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.integrity import DamagedReportsError, detect_damage
from ..reporter.reports.health import diagnose_reports, get_rebuild_progress
from .notices import NoticeHandler

if TYPE_CHECKING:
    from .child_process import DirectoryLock

_POLL_INTERVAL_SECONDS = 0.05
_PROGRESS_INTERVAL_SECONDS = 2.0
# How long a running reporter has to start the rebuild. It checks its files every few seconds.
_START_TIMEOUT_SECONDS = 30.0


class ReportsRebuiltError(CrawlsightError):
    """An action failed on damaged reports, which have since been rebuilt."""


def run_with_reports[T](
    action: Callable[[], T],
    data_directory: DataDirectory,
    load_deployment: Callable[[], Deployment],
    *,
    is_repeatable: bool,
    on_notice: NoticeHandler,
) -> T:
    """Repairs the reports if necessary, and returns the result of `action`.

    If `action` then fails on damage that the quick check missed, the reports are rebuilt, and it
    runs a second time if is_repeatable is true. load_deployment is called only for a repair.
    """
    repair_reports(data_directory, load_deployment, on_notice)
    try:
        with repair_on_damage(data_directory, load_deployment, on_notice):
            return action()
    except ReportsRebuiltError:
        if not is_repeatable:
            raise
        return action()


@contextmanager
def repair_on_damage(
    data_directory: DataDirectory,
    load_deployment: Callable[[], Deployment],
    on_notice: NoticeHandler,
) -> Iterator[None]:
    """If the block fails on damaged reports, rebuilds them and raises ReportsRebuiltError."""
    try:
        with detect_damage(data_directory.reports_directory):
            yield
    except DamagedReportsError as error:
        repair_reports(data_directory, load_deployment, on_notice, include_graph=True)
        raise ReportsRebuiltError(f"{error}. That is now done: run the command again.") from None


def repair_reports(
    data_directory: DataDirectory,
    load_deployment: Callable[[], Deployment],
    on_notice: NoticeHandler,
    *,
    include_graph: bool = False,
) -> None:
    """With include_graph, it also waits for the link graph of a running reporter."""
    # The configuration is slow to load, so the first check uses the default connections.
    diagnosis = diagnose_reports(Deployment(data_directory, ConnectionSettings()), include_graph)
    if diagnosis.fault or diagnosis.needs_security_check:
        rebuild_if_needed(load_deployment(), on_notice, include_graph=include_graph)


def rebuild_if_needed(
    deployment: Deployment, on_notice: NoticeHandler, *, include_graph: bool = False
) -> None:
    diagnosis = diagnose_reports(deployment, include_graph)
    if diagnosis.fault:
        on_notice(f"Rebuilding the reports from the store, because {diagnosis.fault}.")
        _wait_for_rebuild(deployment, on_notice, include_graph)
        diagnosis = diagnose_reports(deployment, include_graph)
    if diagnosis.needs_security_check:
        from ..admin.security_upgrade import upgrade_security
        from .on_demand import create_coordinator_client

        upgrade_security(create_coordinator_client(deployment))


def _wait_for_rebuild(
    deployment: Deployment, on_notice: NoticeHandler, include_graph: bool
) -> None:
    from .child_process import ChildProcess

    data_directory = deployment.data_directory
    child: ChildProcess | None = None
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    next_notice_at = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
    while child or diagnose_reports(deployment, include_graph).fault:
        if child and not child.is_running():
            child = None
            continue
        url_count = get_rebuild_progress(data_directory)
        now = time.monotonic()
        if url_count is not None and (child or data_directory.is_locked()):
            deadline = now + _START_TIMEOUT_SECONDS
        if not child and now > deadline:
            raise CrawlsightError(
                f"The services on {data_directory.path} did not start to rebuild the reports "
                f"within {_START_TIMEOUT_SECONDS:g} s: restart them"
            )
        if not child and not data_directory.is_locked():
            child = ChildProcess(deployment, f"{__name__}:{rebuild_reports.__name__}")
        if url_count and now >= next_notice_at:
            next_notice_at = now + _PROGRESS_INTERVAL_SECONDS
            on_notice(f"Rebuilding the reports: {url_count:,} URLs so far")
        time.sleep(_POLL_INTERVAL_SECONDS)


def rebuild_reports(deployment: Deployment, lock: DirectoryLock) -> None:
    """The task of the child process."""
    import logging

    from ..common.system.memory import tune_for_throughput
    from ..reporter.service import Reporter

    logging.disable()  # The parent reports the cause and the progress.
    tune_for_throughput()
    with deployment.open_backend() as backend, lock:
        # The constructor performs the rebuild.
        Reporter(backend, deployment.data_directory.reports_directory).close()
