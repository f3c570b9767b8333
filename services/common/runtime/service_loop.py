"""Runs a service's steps in a loop, and restarts it from durable state if the back end fails."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, Protocol

from ..bus.routing import EventConsumer
from ..errors import FencedError, UnavailableError
from .backend import Backend, Deployment

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.2
_MIN_BACKOFF_SECONDS = 1.0
_MAX_BACKOFF_SECONDS = 15.0


class Service(Protocol):
    consumer: EventConsumer

    def run_step(self) -> None:
        """Waits up to about IDLE_SECONDS for input, and commits it once its effects are durable."""

    def close(self) -> None: ...


class ServiceObserver(Protocol):
    """Collects a service's metrics. `run_service` calls it on the service's thread."""

    def instrument_backend(self, backend: Backend) -> Backend:
        """Returns the back end for the service to use."""

    def record_start(self, service: Any) -> None: ...

    def record_step(self, service: Any) -> None: ...

    def record_failure(self) -> None: ...


def run_service(
    create_service: Callable[[Backend], Service],
    deployment: Deployment,
    should_stop: Callable[[], bool],
    *,
    retry: bool,
    observer: ServiceObserver | None = None,
) -> None:
    backoff = _MIN_BACKOFF_SECONDS
    while not should_stop():
        try:
            with deployment.open_backend() as backend:
                service_backend = observer.instrument_backend(backend) if observer else backend
                with closing(create_service(service_backend)) as service:
                    if observer:
                        observer.record_start(service)
                    log.info("Ready", extra={"event": "ready"})
                    while not should_stop():
                        service.run_step()
                        if observer:
                            observer.record_step(service)
                        backoff = _MIN_BACKOFF_SECONDS
        except (UnavailableError, FencedError) as error:
            if not retry:
                raise
            if observer:
                observer.record_failure()
            log_fields = {"event": "backend_failure", "retry_seconds": backoff}
            log.warning("%s. Trying again in %.0f s", error, backoff, extra=log_fields)
            retry_at = time.monotonic() + backoff
            while time.monotonic() < retry_at and not should_stop():
                time.sleep(IDLE_SECONDS)
            backoff = min(backoff * 2, _MAX_BACKOFF_SECONDS)
