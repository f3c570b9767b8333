"""What `crawl`, `serve` and `console` need to know about the services that they start."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ..admin.coordinator_client import publish_command
from ..common.errors import CrawlsightError, UnavailableError
from ..common.model.commands import Command
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.runtime.backend import Deployment
from ..common.settings.schema import EMPTY_RULES
from ..common.store.shared_rows import load_crawl_state, load_latest_rules
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from ..reporter.reports.status import Status, get_status
from ..reporter.reports.summary import CrawlSummary, summarize_crawl

_MIN_POLL_INTERVAL_SECONDS = 0.25
_MAX_POLL_INTERVAL_SECONDS = 1.0
# A poll costs more with many start URLs, so polling gets this fixed share of the CPU time.
_MAX_POLL_CPU_SHARE = 0.02


class RunProgress(NamedTuple):
    has_ended: bool = False
    # The scope of all crawlers, if it may have changed since the previous poll.
    scope: list[str] | None = None
    status: Status | None = None


class RunPoller:
    """Follows the runs that the command with request_id has started."""

    def __init__(self, data_directory: DataDirectory, request_id: str) -> None:
        self.interval_seconds = _MIN_POLL_INTERVAL_SECONDS
        self._data_directory = data_directory
        self._request_id = request_id
        self._revision: int | None = None

    def poll_progress(self, *, include_status: bool) -> RunProgress:
        cpu_started_at = time.process_time()
        try:
            with closing(ProjectionSnapshot(self._data_directory)) as snapshot:
                progress = self._read_progress(snapshot, include_status)
        except NoReportsError, UnavailableError:
            # The reporter may be replacing its files. It reports any real damage itself.
            return RunProgress()
        interval = (time.process_time() - cpu_started_at) / _MAX_POLL_CPU_SHARE
        interval = max(interval, _MIN_POLL_INTERVAL_SECONDS)
        self.interval_seconds = min(interval, _MAX_POLL_INTERVAL_SECONDS)
        return progress

    def _read_progress(self, snapshot: ProjectionSnapshot, include_status: bool) -> RunProgress:
        crawl_state = snapshot.crawl_state
        if self._request_id not in crawl_state.request_times:
            return RunProgress()
        runs = (crawler_state.run for crawler_state in crawl_state.crawlers.values())
        is_active = any(run.is_active and run.request_id == self._request_id for run in runs)
        status = get_status(snapshot) if is_active and include_status else None
        scope = _list_scope(snapshot.policy) if crawl_state.revision != self._revision else None
        self._revision = crawl_state.revision
        return RunProgress(not is_active, scope, status)


def _list_scope(policy: CrawlPolicy) -> list[str]:
    return [pattern for crawler in policy.crawlers.values() for pattern in crawler.scope]


def load_initial_scope(deployment: Deployment) -> list[str]:
    """Returns the scope of all crawlers, or raises CrawlsightError if all of them are paused."""
    with deployment.open_backend() as backend:
        crawl_state = load_crawl_state(backend.store)
        rules = load_latest_rules(backend.store) or EMPTY_RULES
    policy = CrawlPolicy(rules, crawl_state.seed_redirects)
    if all(crawl_state.get_crawler_state(each.name).is_paused for each in policy.active_crawlers):
        raise CrawlsightError("The crawl is paused. Run `crawlsight resume` first.")
    return _list_scope(policy)


def interrupt_run(deployment: Deployment) -> None:
    with deployment.open_backend() as backend:
        publish_command(backend, Command(action="interrupt"))


def summarize_run(data_directory: DataDirectory, argument_urls: Sequence[str]) -> CrawlSummary:
    try:
        snapshot = ProjectionSnapshot(data_directory)
    except NoReportsError:
        raise CrawlsightError("Stopped before the crawl began") from None
    with closing(snapshot):
        return summarize_crawl(snapshot, argument_urls)


def has_applied_request(data_directory: DataDirectory, request_id: str) -> bool:
    """Whether the reports show the command with request_id, and reconciled URL records."""
    with (
        suppress(NoReportsError, UnavailableError),
        closing(ProjectionSnapshot(data_directory)) as snapshot,
    ):
        crawl_state = snapshot.crawl_state
        return request_id in crawl_state.request_times and crawl_state.reconciled_revision > 0
    return False


def require_reports(data_directory: DataDirectory) -> None:
    """Raises NoReportsError if the data directory has no complete reports."""
    ProjectionSnapshot(data_directory).close()
