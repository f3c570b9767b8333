"""How `crawl` waits for the OCR that continues after its run has ended."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from ..common.errors import UnavailableError
from ..common.model.crawl_state import CrawlState
from ..common.runtime.backend import Deployment
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from .notices import NoticeHandler

_POLL_INTERVAL_SECONDS = 0.2
_NOTICE_INTERVAL_SECONDS = 30.0


def wait_for_ocr(
    deployment: Deployment,
    request_id: str,
    restart_workers: Callable[[], None],
    should_stop: Callable[[], bool],
    on_notice: NoticeHandler,
) -> None:
    """Returns at once if a time limit or an operator stopped a run of `request_id`."""
    next_notice_at = 0.0
    while not should_stop():
        # The reporter may be replacing its files.
        with suppress(NoReportsError, UnavailableError):
            with closing(ProjectionSnapshot(deployment.data_directory)) as snapshot:
                crawl_state = snapshot.crawl_state
            file_count = crawl_state.pending_ocr_count
            if not file_count or _was_interrupted(crawl_state, request_id):
                return
            if time.monotonic() >= next_notice_at:
                next_notice_at = time.monotonic() + _NOTICE_INTERVAL_SECONDS
                on_notice(f"Reading scans ({file_count:,} to go). Ctrl-C leaves them for later.")
        restart_workers()
        time.sleep(_POLL_INTERVAL_SECONDS)


def _was_interrupted(crawl_state: CrawlState, request_id: str) -> bool:
    runs = [crawler_state.run for crawler_state in crawl_state.crawlers.values()]
    stop_causes = {run.stopped_by for run in runs if run.request_id == request_id}
    return not stop_causes.isdisjoint({"time_limit", "operator"})
