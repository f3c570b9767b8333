"""Creates the monitors of `run`, `serve` and `console`, importing only what each one needs."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.runtime.backend import Deployment
from ..common.system.data_directory import DataDirectory
from .service_registry import get_service_spec, list_enabled_services

if TYPE_CHECKING:
    from ..common.runtime.monitor import Monitor

# prometheus-client reads this at its first import, and then keeps each value in a file there.
_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_DIRECTORY_PREFIX = "crawlsight-metrics-"
# An unlocked directory of this age was left by a process that was killed.
_MIN_STALE_AGE_SECONDS = 60.0


def create_service_monitor(name: str, deployment: Deployment) -> Monitor:
    from ..common.runtime.metrics import REGISTRY
    from ..common.runtime.monitor import Monitor

    if not get_service_spec(name).has_report_gauges:
        return Monitor([name], REGISTRY.collect)
    from ..reporter.reports.gauges import collect_gauges

    return Monitor([name], REGISTRY.collect, partial(collect_gauges, deployment.data_directory))


def create_reports_monitor(deployment: Deployment) -> Monitor:
    from ..common.runtime.monitor import Monitor
    from ..reporter.reports.gauges import collect_gauges

    return Monitor([], tuple, partial(collect_gauges, deployment.data_directory))


def create_workers_monitor(deployment: Deployment) -> Monitor:
    from prometheus_client.multiprocess import MultiProcessCollector

    from ..common.runtime.monitor import Monitor
    from ..reporter.reports.gauges import collect_gauges

    services = list_enabled_services(deployment)
    collector = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    return Monitor(services, collector.collect, partial(collect_gauges, deployment.data_directory))


def remove_worker_gauges(pid: int | None) -> None:
    """Removes an exited worker's gauges. Its counters remain, so that totals never decrease."""
    from prometheus_client.multiprocess import mark_process_dead

    mark_process_dead(pid)  # type: ignore[no-untyped-call]


@contextmanager
def share_worker_metrics() -> Iterator[None]:
    """Uses /dev/shm where possible: a write to a mapped file on a full disk kills the writer."""
    parent = Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())
    _delete_stale_directories(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_DIRECTORY_PREFIX, dir=parent) as directory,
        DataDirectory(Path(directory)).hold_lock(),
    ):
        os.environ[_DIRECTORY_VARIABLE] = directory
        yield


def _delete_stale_directories(parent: Path) -> None:
    for directory in parent.glob(f"{_DIRECTORY_PREFIX}*"):
        with suppress(OSError):  # It may belong to another user.
            is_old = directory.stat().st_mtime < time.time() - _MIN_STALE_AGE_SECONDS
            if is_old and not DataDirectory(directory).is_locked():
                shutil.rmtree(directory)
