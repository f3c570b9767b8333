"""Retry limits, backoff and outage detection, from a host's results."""

from ...common.model.attempt import Attempt, Rejection
from ...common.model.events import FetchResult
from ...common.model.host import Host
from .context import StepContext

# After this many outages in a row, a health check distinguishes a host that is down from a series
# of broken pages.
_SUSPECT_OUTAGE_COUNT = 8
_OUTAGE_SECONDS = 60.0
_MAX_BACKOFF_SECONDS = 2.0
# After a 429 or 503, this many fetches must succeed one at a time.
THROTTLED_FETCH_COUNT = 50
# A foreground crawl ends rather than wait for a longer Retry-After.
MAX_FOREGROUND_WAIT_SECONDS = 300.0
_MAX_HARMLESS_ADDRESS_WAIT_SECONDS = 2.0


def get_max_attempts(result: FetchResult) -> int:
    attempt = result.attempt
    if attempt.http_status == 429 or result.retry_after:
        return 6
    if attempt.reason == "timeout":
        return 2
    is_transient = attempt.reason == "truncated" or attempt.http_status in (408, 500)
    return 3 if is_transient or attempt.is_outage else 1


def compute_backoff(failure_count: int) -> float:
    return min(0.25 * float(2 ** min(failure_count, 10)), _MAX_BACKOFF_SECONDS)


def record_result(host: Host, result: FetchResult, now: float, *, is_retry: bool = False) -> None:
    attempt = result.attempt
    seconds = (attempt.download_ms + result.conversion_ms) / 1000
    host.seconds_per_fetch += (seconds - host.seconds_per_fetch) / 8
    if not attempt.is_outage:
        host.outage_count = 0
        # A result that arrives before retry_at answers a request from before the Retry-After.
        if now >= host.retry_at:
            host.throttled_fetches_left = max(host.throttled_fetches_left - 1, 0)
        return
    host.outage_count += 1
    if attempt.is_throttled:
        host.throttled_fetches_left = THROTTLED_FETCH_COUNT
        # A repeated 503 for one URL indicates a broken page rather than an overloaded host.
        is_page_failure = is_retry and attempt.http_status == 503
        delay = result.retry_after or compute_backoff(0 if is_page_failure else host.outage_count)
        host.not_before = max(host.not_before, now + delay)


def record_address_wait(host: Host, seconds: float, now: float) -> None:
    """Hosts that share a saturated IP address back off, or their leases would only expire."""
    if seconds > _MAX_HARMLESS_ADDRESS_WAIT_SECONDS:
        host.not_before = max(host.not_before, now + seconds)


def record_failed_check(host: Host, result: FetchResult, context: StepContext) -> None:
    """For robots.txt or a health check. After `get_max_attempts` failures, the host is down."""
    host.failed_check_count += 1
    if host.failed_check_count < get_max_attempts(result):
        delay = result.retry_after or compute_backoff(host.failed_check_count)
        host.not_before = max(host.not_before, context.now + delay)
        return
    host.outage = _describe_outage(result.attempt, is_robots=result.purpose == "robots")
    host.outage_until = context.now + _OUTAGE_SECONDS
    host.outage_round = context.crawl_state.round
    host.failed_check_count = 0


def _describe_outage(attempt: Attempt, *, is_robots: bool) -> Rejection:
    reason, detail = attempt.reason, attempt.detail
    if reason not in ("dns", "connection", "tls", "blocked_address"):
        if is_robots:
            reason, detail = "robots_unreachable", f"robots.txt: {detail}"
        else:
            detail = f"the whole host is failing: {detail}"
    return Rejection(reason=reason, detail=detail, cause=attempt.cause)


def find_outage(host: Host, context: StepContext) -> Rejection | None:
    """Returns why the host is down, if it is."""
    is_current = host.outage_round == context.crawl_state.round and context.now < host.outage_until
    return host.outage if is_current else None


def is_outage_suspected(host: Host) -> bool:
    return host.outage_count >= _SUSPECT_OUTAGE_COUNT


def reset_backoff(host: Host, now: float) -> None:
    """`host.delay` between requests still applies."""
    host.outage_count = host.failed_check_count = host.throttled_fetches_left = 0
    host.outage = None
    host.outage_until = host.retry_at = 0.0
    host.not_before = min(host.not_before, now + host.delay)
