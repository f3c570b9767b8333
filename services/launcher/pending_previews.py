"""How `crawl` and `console` complete the previews that are still pending."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ..common.errors import CrawlsightError, UnavailableError
from ..common.runtime.backend import Deployment
from ..reporter.previews.preview_worker import PreviewWorker
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from ..reporter.reports.previews import count_pending_previews
from ..reporter.reports.status import get_status
from .notices import NoticeHandler
from .report_repair import rebuild_if_needed

_POLL_INTERVAL_SECONDS = 0.05
_NOTICE_DELAY_SECONDS = 1.0
_MAINTENANCE_INTERVAL_SECONDS = 1.0


def wait_for_previews(
    deployment: Deployment,
    restart_workers: Callable[[], None],
    should_stop: Callable[[], bool],
    on_notice: NoticeHandler,
) -> None:
    """For a crawl that has ended, while its reporter is still running."""
    with suppress(NoReportsError, UnavailableError):
        with closing(ProjectionSnapshot(deployment.data_directory)) as snapshot:
            pending_count = count_pending_previews(snapshot)
            if not pending_count:
                return
            was_interrupted = get_status(snapshot).stopped_by in ("time_limit", "operator")
            timeout = 0.0 if was_interrupted else snapshot.policy.settings.preview_wait
        started_at = time.monotonic()
        has_notified = False
        while pending_count and not should_stop():
            elapsed = time.monotonic() - started_at
            if elapsed >= timeout:
                break
            if elapsed > _NOTICE_DELAY_SECONDS and not has_notified:
                has_notified = True
                on_notice(
                    f"Making previews ({pending_count:,} to go). Ctrl-C leaves them for later."
                )
            restart_workers()
            time.sleep(_POLL_INTERVAL_SECONDS)
            with closing(ProjectionSnapshot(deployment.data_directory)) as snapshot:
                pending_count = count_pending_previews(snapshot)
        if pending_count:
            on_notice(
                f"Previews still to make: {pending_count:,}. `crawlsight console` makes them."
            )


def maintain_reports_until(
    stop_event: threading.Event, deployment: Deployment, on_notice: NoticeHandler
) -> None:
    """For a console without a reporter: rebuilds damaged reports, and renders previews."""
    data_directory = deployment.data_directory
    preview_worker = PreviewWorker(data_directory.reports_directory, deployment.open_backend)
    with closing(preview_worker):
        while not stop_event.is_set():
            # Requests to the console report the error, and the next iteration tries again.
            with suppress(CrawlsightError):
                rebuild_if_needed(deployment, on_notice)
            with (
                suppress(NoReportsError, UnavailableError),
                closing(ProjectionSnapshot(data_directory)) as snapshot,
            ):
                preview_worker.start_if_pending(snapshot.tables)
            stop_event.wait(_MAINTENANCE_INTERVAL_SECONDS)
