"""Sends a command to the coordinator, and waits until the reports show its effect."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from ..common.bus.routing import publish_events
from ..common.model.commands import Command, Recrawl
from ..common.model.crawl_state import CrawlState
from ..common.runtime.backend import Backend, Deployment
from ..common.store.shared_rows import load_crawl_state
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot

_POLL_INTERVAL_SECONDS = 0.03
# A cluster's frontier that has not acknowledged a command in this time is presumed down.
_ACKNOWLEDGE_TIMEOUT_SECONDS = 3.0
# For services that were already running. They complete the command even after this timeout.
_DEFAULT_TIMEOUT_SECONDS = 15.0


class TemporaryServices(Protocol):
    """Services that run for one command, while no crawl is running."""

    def ensure_running(self) -> bool:
        """Starts them unless the data directory is locked. Returns whether they are running."""

    def close(self) -> None: ...


@dataclass
class PendingCommand:
    """Tracks one command from its publication until its effect is visible."""

    coordinator: CoordinatorClient
    backend: Backend
    temporary_services: TemporaryServices
    request_id: str = ""
    # Starts temporary_services for an unresponsive cluster even if this machine has no reports.
    always_starts_services: bool = False
    # False if only temporary_services, or no services, received the command.
    has_running_services: bool = True
    uses_temporary_services: bool = False
    # The crawl state that first listed request_id.
    acknowledged_state: CrawlState | None = None

    def wait_until(
        self, condition: Callable[[], bool], timeout: float = _DEFAULT_TIMEOUT_SECONDS
    ) -> bool:
        """`timeout` does not apply to temporary_services, since they stop when the caller does."""
        deployment = self.coordinator.deployment
        data_directory = deployment.data_directory
        started_at = time.monotonic()
        while not condition():
            elapsed = time.monotonic() - started_at
            if not deployment.connections.is_cluster:
                self._ensure_services()
            elif not self.acknowledged_state and elapsed > _ACKNOWLEDGE_TIMEOUT_SECONDS:
                if self.always_starts_services or data_directory.reports_directory.exists():
                    self._ensure_services()
                elif not data_directory.is_locked():
                    return False
            elif self.uses_temporary_services:
                self._ensure_services()
            if elapsed > timeout and not self.uses_temporary_services:
                return False
            time.sleep(_POLL_INTERVAL_SECONDS)
        return True

    def _ensure_services(self) -> None:
        self.uses_temporary_services = self.temporary_services.ensure_running()
        if self.uses_temporary_services:
            self.has_running_services = False

    def is_acknowledged(self) -> bool:
        crawl_state = load_crawl_state(self.backend.store)
        if self.request_id in crawl_state.request_times:
            self.acknowledged_state = crawl_state
        return self.acknowledged_state is not None

    @property
    def has_local_reports(self) -> bool:
        """A cluster's reporter may be on another machine."""
        deployment = self.coordinator.deployment
        return not deployment.connections.is_cluster or deployment.data_directory.is_locked()

    def load_visible_state(self) -> CrawlState:
        """Prefers the projection's copy, so that the caller's next report includes the change."""
        if not self.has_local_reports:
            return load_crawl_state(self.backend.store)
        with suppress(NoReportsError), self.coordinator.open_snapshot() as snapshot:
            return snapshot.crawl_state
        return CrawlState()

    def is_applied(self) -> bool:
        assert self.acknowledged_state
        state = self.load_visible_state()
        is_visible = state.version >= self.acknowledged_state.version
        is_reconciled = state.reconciled_revision >= self.acknowledged_state.revision
        is_stopping = any(crawler.run.state == "stopping" for crawler in state.crawlers.values())
        return is_visible and is_reconciled and not is_stopping

    def is_extracted(self) -> bool:
        """`is_applied`, and no stored response waits. Running services do OCR in the background."""
        if not self.is_applied():
            return False
        state = self.load_visible_state()
        awaits_ocr = self.uses_temporary_services and state.pending_ocr_count > 0
        return not (state.pending_extraction_count or awaits_ocr)


@dataclass(frozen=True)
class CoordinatorClient:
    deployment: Deployment
    # Its argument is allow_fetches: whether the services also perform manual recrawls.
    create_services: Callable[[bool], TemporaryServices]

    def open_snapshot(self) -> closing[ProjectionSnapshot]:
        return closing(ProjectionSnapshot(self.deployment.data_directory))

    @contextmanager
    def open_command(self, *, allow_fetches: bool = False) -> Iterator[PendingCommand]:
        with (
            self.deployment.open_backend() as backend,
            closing(self.create_services(allow_fetches)) as temporary_services,
        ):
            yield PendingCommand(self, backend, temporary_services)

    @contextmanager
    def open_backend_with_services(self) -> Iterator[Backend]:
        with self.open_command() as pending:
            pending.temporary_services.ensure_running()
            yield pending.backend

    @contextmanager
    def send_command(
        self, event: Command | Recrawl, *, allow_fetches: bool = False
    ) -> Iterator[PendingCommand]:
        """Yields once `event` is acknowledged, or after a timeout, which leaves it on the bus."""
        with self.open_command(allow_fetches=allow_fetches) as pending:
            pending.request_id = publish_command(pending.backend, event)
            if not pending.wait_until(pending.is_acknowledged):
                pending.has_running_services = False
            yield pending

    def execute_command(self, event: Command | Recrawl, *, awaits_extraction: bool = False) -> bool:
        """Waits until `event` is applied. Returns whether services were already running."""
        with self.send_command(event) as pending:
            if pending.acknowledged_state:
                pending.wait_until(
                    pending.is_extracted if awaits_extraction else pending.is_applied
                )
            return pending.has_running_services


def publish_command(backend: Backend, event: Command | Recrawl) -> str:
    """Returns event.request_id, which the coordinator adds to CrawlState.request_times."""
    event.request_id = event.request_id or os.urandom(8).hex()
    publish_events(backend.bus, [event])
    return event.request_id
