"""The body of a worker process that the supervisor has forked."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait

from ..common.errors import CrawlsightError, format_internal_error
from ..common.runtime.backend import Deployment
from ..common.runtime.service_loop import run_service
from ..common.system.logs import configure_logging
from ..frontier.state.mode import FrontierMode
from .service_registry import create_metrics_collector, create_service_factory, get_service_spec

# The function of a worker that is not a service. It returns when the event is set.
BackgroundTask = Callable[[Deployment, threading.Event], None]


def run_worker(
    name: str,
    deployment: Deployment,
    mode: FrontierMode,
    background_task: BackgroundTask | None,
    status_writer: Connection,
) -> None:
    """Sends status_writer the message of a fatal error, or "" when a run has ended."""
    stop_event = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: stop_event.set())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if not background_task and get_service_spec(name).is_pinned_to_core:
        _pin_to_core(deployment.assignment.member_index)
    is_server = mode is FrontierMode.SERVE
    if is_server:
        configure_logging(name)
    else:
        logging.basicConfig(format=f"{name}: %(message)s", level=logging.CRITICAL, force=True)
        logging.getLogger("crawlsight").setLevel(logging.WARNING)
    try:
        if background_task:
            background_task(deployment, stop_event)
            return
        # A server is unattended, so it retries even after a full disk.
        retry = deployment.connections.is_cluster or is_server
        create_service = create_service_factory(
            name, deployment, mode=mode, on_run_end=lambda: status_writer.send("")
        )
        observer = create_metrics_collector(name, deployment) if is_server else None
        run_service(create_service, deployment, stop_event.is_set, retry=retry, observer=observer)
    except CrawlsightError as error:
        status_writer.send(str(error))
    except Exception as error:
        status_writer.send(f"The {name} failed: {format_internal_error(error)}")


def _pin_to_core(member_index: int) -> None:
    """Threads that share the GIL run one at a time, so one core keeps their state in its cache."""
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[(os.getppid() + member_index) % len(cores)]})


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel])
    os._exit(1)
