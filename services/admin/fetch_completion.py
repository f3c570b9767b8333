"""Waits until requested fetches have their outcome in the reports and in the search index."""

import math
import time
from collections.abc import Iterable

from msgspec.structs import replace

from ..common.errors import CrawlsightError
from ..common.model.clock import is_at_or_after
from ..common.model.record import UrlRecord
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.fetch_blockers import describe_suspension, find_fetch_blocker
from ..reporter.reports.held_removals import get_held_removals
from ..reporter.reports.lookup import resolve_record
from .coordinator_client import PendingCommand


def explain_unfetchable(snapshot: ProjectionSnapshot, record: UrlRecord) -> str | None:
    """Returns why `record` cannot be recrawled. A recrawl overrides heuristics, but no rule."""
    if record.source == "feed":
        return "It came in a feed, and is never fetched. Feed it again."
    _, rejection = snapshot.policy.check_admission(record.url, record.depth, not record.needs_scope)
    if rejection:
        return f"The rules exclude {record.url} ({rejection.reason}: {rejection.detail})."
    rewritten_url = snapshot.policy.rewrite_url(record.url)
    if rewritten_url != record.url:
        return f"The rules now rewrite it to {rewritten_url}."
    return None


def wait_for_fetches(
    pending: PendingCommand, urls: Iterable[str], requested_at: float = 0.0
) -> None:
    """With requested_at, also waits until each URL's record shows a request from that time."""
    remaining_urls = iter(urls)
    current_url = next(remaining_urls, None)

    def is_complete() -> bool:
        nonlocal current_url
        with pending.coordinator.open_snapshot() as snapshot:
            while current_url and _is_fetch_complete(snapshot, current_url, requested_at):
                current_url = next(remaining_urls, None)
            if current_url:
                return False
            # Many removals trigger a check of the host, which decides whether they are applied.
            return not any(
                _is_host_check_running(snapshot, hold.host)
                for hold in get_held_removals(snapshot)
                if not hold.needs_confirmation
            )

    pending.wait_until(is_complete, math.inf)


def _is_host_check_running(snapshot: ProjectionSnapshot, origin: str) -> bool:
    """A blocked check does not count: its removals remain held, and `status` shows them."""
    host = snapshot.get_host_status(origin)
    if not host or not host.is_check_manual:
        return False
    crawl_state = snapshot.crawl_state
    for name in host.crawlers:
        crawler = crawl_state.get_crawler_state(name)
        if crawler.is_paused or (crawler.is_stopped and crawler.stopped_at >= host.held_since):
            return False
    if any(prefix.startswith(origin) for prefix in crawl_state.paused_prefixes):
        return False
    return not describe_suspension(snapshot, origin, host.crawlers)


def _is_fetch_complete(snapshot: ProjectionSnapshot, url: str, requested_at: float) -> bool:
    """Raises CrawlsightError if the fetch is blocked, for example by a pause."""
    record = resolve_record(snapshot, url)
    while record.source == "archive" and (container := snapshot.get_record(record.container)):
        record = container
    last_requested_at = record.revisit_state.recrawl_requested_at if record.revisit_state else 0.0
    has_request = not requested_at or is_at_or_after(last_requested_at, requested_at, time.time())
    if has_request and not (record.pending and record.pending.is_forced):
        return not snapshot.execute_query("SELECT 1 FROM lagging WHERE url = ?", [url]).fetchone()
    blocker = find_fetch_blocker(snapshot, record if has_request else replace(record, pending=None))
    if blocker:
        raise CrawlsightError(
            f"The fetch of {url} is requested, but must wait. {blocker.explanation} {blocker.fix}"
        )
    return explain_unfetchable(snapshot, record) is not None
