"""Selects the URLs of a recrawl, requests their fetches, and optionally waits for them."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from ..common.errors import CrawlsightError, UsageError
from ..common.model.commands import Recrawl
from ..common.model.reasons import REASONS
from ..common.model.record import UrlRecord, decode_record
from ..common.policy.pattern_syntax import get_required_substring
from ..common.policy.pattern_validation import compile_user_patterns
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.fetch_blockers import find_fetch_blocker
from ..reporter.reports.filters import require_known
from ..reporter.reports.lookup import resolve_record
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient, PendingCommand
from .fetch_completion import explain_unfetchable, wait_for_fetches
from .request_types import RecrawlRequest
from .result_types import RecrawlResult

# Within both limits the event lists the URLs, which saves the frontier a scan of all its records.
_MAX_LISTED_URLS = 2000
_MAX_LISTED_CHARACTERS = 400_000
_SAMPLE_SIZE = 10


def recrawl_urls(
    coordinator: CoordinatorClient, request: RecrawlRequest, reviewed: ReviewedState | None = None
) -> RecrawlResult:
    selectors = (request.url, request.pattern or request.reason, request.all)
    if sum(map(bool, selectors)) != 1:
        raise UsageError("Say what to recrawl: one URL, a pattern or a reason or both, or all")
    with coordinator.open_snapshot() as snapshot:
        is_running = snapshot.has_running_services
        urls, note = _select_urls(snapshot, request)
        state = _get_reviewed_state(snapshot, request, len(urls))
        request_id = ""
        if reviewed:
            request_id = reviewed.build_request_id("recrawl", snapshot.crawl_state)
            reviewed.require_match(state, snapshot.data_directory)
        blocker_note = _describe_blocker(snapshot, urls[0]) if urls else None

    message = f"{len(urls):,} URL{'' if len(urls) == 1 else 's'} matched"
    is_requested = bool(urls) and not request.dry_run
    if is_requested:
        is_running = _send_recrawl(coordinator, request, urls, request_id)
        message += ", now recrawled" if request.wait else ", now first in the queue"
        if not request.wait:
            note = blocker_note or (None if is_running else _describe_idle_services(len(urls)))
    elif urls:
        note = "No recrawl was requested."
    return RecrawlResult(
        matched=len(urls),
        requested=is_requested,
        running=is_running,
        confirmation=state.to_string(),
        sample=urls[:_SAMPLE_SIZE],
        message=f"{message}. {note}" if note else f"{message}.",
    )


def _select_urls(
    snapshot: ProjectionSnapshot, request: RecrawlRequest
) -> tuple[list[str], str | None]:
    """Returns the URLs, and the reason if request.url cannot be recrawled."""
    if not request.url:
        return list(_scan_matching_urls(snapshot, request)), None
    record = resolve_record(snapshot, request.url)
    explanation = explain_unfetchable(snapshot, record)
    return [] if explanation else [record.url], explanation


def _scan_matching_urls(snapshot: ProjectionSnapshot, request: RecrawlRequest) -> Iterator[str]:
    require_known("reason", [request.reason] if request.reason else [], list(REASONS))
    try:
        patterns = compile_user_patterns([request.pattern])
    except ValueError as error:
        raise UsageError(str(error)) from None
    if request.pattern and not patterns:
        raise UsageError(
            f"pattern = {request.pattern!r} is an exception or a comment, and matches nothing"
        )
    substring = get_required_substring(request.pattern)
    for url_class in snapshot.url_classes:
        if request.reason not in ("", url_class.reason):
            continue
        is_excluded = REASONS[url_class.reason].status == "excluded"
        # Only these classes can contain inactive or fed URLs, so only they need the record.
        needs_record = is_excluded or url_class.reason == "deleted" or url_class.datasource
        columns = "url, record" if needs_record else "url, ''"
        statement = f"""SELECT {columns} FROM urls INDEXED BY urls_by_class
                        WHERE class = ? AND instr(url, ?)"""
        for url, encoded_record in snapshot.execute_query(statement, [url_class.id, substring]):
            if patterns and not patterns.find_pattern(url):
                continue
            if not encoded_record or _is_eligible(snapshot, request, decode_record(encoded_record)):
                yield url


def _is_eligible(snapshot: ProjectionSnapshot, request: RecrawlRequest, record: UrlRecord) -> bool:
    """An inactive URL is selected only by request.reason, and only if the rules admit it."""
    if record.source == "feed":
        return False
    if record.is_inactive:
        return bool(request.reason) and not explain_unfetchable(snapshot, record)
    return True


def _get_reviewed_state(
    snapshot: ProjectionSnapshot, request: RecrawlRequest, url_count: int
) -> ReviewedState:
    selection = [request.url, request.pattern, request.reason, request.all]
    return ReviewedState.from_values(
        selection, snapshot.rules.version, version=snapshot.crawl_state.version, url_count=url_count
    )


def _describe_blocker(snapshot: ProjectionSnapshot, url: str) -> str | None:
    record = snapshot.get_record(url) or resolve_record(snapshot, url)
    # The new request replaces record.pending, so whatever blocked that one is irrelevant.
    blocker = find_fetch_blocker(snapshot, replace(record, pending=None))
    return f"{blocker.explanation} {blocker.fix}" if blocker else None


def _describe_idle_services(url_count: int) -> str:
    return (
        "Nothing is running: `crawlsight serve` or `crawlsight crawl` will fetch "
        f"{'it' if url_count == 1 else 'them'}, and so would --wait."
    )


def _send_recrawl(
    coordinator: CoordinatorClient, request: RecrawlRequest, urls: list[str], request_id: str
) -> bool:
    """Returns whether services were already running."""
    event = _build_event(request, urls, request_id)
    with coordinator.send_command(event, allow_fetches=request.wait) as pending:
        if request.wait:
            _wait_for_recrawl(pending, urls, is_listed=bool(event.urls))
        elif pending.uses_temporary_services:
            pending.wait_until(pending.is_applied)
        return pending.has_running_services


def _build_event(request: RecrawlRequest, urls: list[str], request_id: str) -> Recrawl:
    if len(urls) <= _MAX_LISTED_URLS and sum(map(len, urls)) <= _MAX_LISTED_CHARACTERS:
        return Recrawl(urls=urls, request_id=request_id)
    return Recrawl(
        pattern=request.pattern,
        reason=request.reason,
        everything=request.all,
        request_id=request_id,
    )


def _wait_for_recrawl(pending: PendingCommand, urls: list[str], *, is_listed: bool) -> None:
    if not pending.acknowledged_state:
        raise CrawlsightError("The recrawl is requested, but no frontier is running to act on it")
    if not pending.has_local_reports:
        raise CrawlsightError(
            "The recrawl is requested, but only a reporter can tell when it is done: use --server"
        )
    # The reconciliation scan marks all of a pattern's URLs. Listed URLs reach their partitions
    # by the bus, possibly later, so their records are compared with the time of the request.
    request_times = pending.acknowledged_state.request_times
    requested_at = request_times[pending.request_id] if is_listed else 0.0
    pending.wait_until(pending.is_applied, math.inf)
    wait_for_fetches(pending, urls, requested_at)
