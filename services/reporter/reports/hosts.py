"""Each host's queue, and why it is waiting."""

import time

import msgspec
from msgspec import Struct

from ...common.model.changes import HostStatus
from ...common.model.urls import FILE_SCHEME, PREFIX_END
from ..projection.snapshot import ProjectionSnapshot
from .definition import ListReport
from .fetch_blockers import describe_long_retry_after, describe_suspension, is_index_full
from .filters import UrlFilter
from .pagination import KeyedRows, decode_cursor
from .parameters import FilterParameters
from .url_rows import format_rfc3339

# A shorter delay explains no noticeable wait.
_MIN_REPORTED_DELAY_SECONDS = 1


class HostRow(Struct):
    host: str
    queued: int
    in_flight: int
    fetched: int
    delay: float
    not_before: str | None
    waiting_for: str


def list_hosts(snapshot: ProjectionSnapshot, parameters: FilterParameters) -> KeyedRows[HostRow]:
    """Lists the longest queue first. A prefix selects the hosts whose URLs it could match."""
    url_filter = UrlFilter(snapshot, parameters)
    last_key = decode_cursor(parameters.after, int, str) or (-(2**62), "")
    rows = snapshot.execute_query(
        f"""SELECT -coalesce(json_extract(status, '$.queued'), 0) AS rank, host, status FROM hosts
            WHERE (rank, host) > (?, ?) AND (host LIKE 'file:%' OR EXISTS (SELECT 1 FROM folders
              WHERE parent = '' AND folder = host || '/' AND class IN ({url_filter.class_ids})))
            ORDER BY rank, host""",
        last_key,
    )
    for rank, origin, status_json in rows:
        root_url = origin.removesuffix("/") + "/"
        if any(_do_prefixes_overlap(root_url, prefix) for prefix in url_filter.prefixes):
            host = msgspec.json.decode(status_json, type=HostStatus)
            yield (rank, origin), _describe_host(snapshot, host)


def _do_prefixes_overlap(first: str, second: str) -> bool:
    return max(first, second) < min(first + PREFIX_END, second + PREFIX_END)


def _describe_host(snapshot: ProjectionSnapshot, host: HostStatus) -> HostRow:
    return HostRow(
        host=host.host,
        queued=host.queued_count,
        in_flight=len(host.in_flight) if snapshot.has_running_services else 0,
        fetched=host.fetch_count if host.round == snapshot.crawl_state.round else 0,
        delay=host.delay,
        not_before=format_rfc3339(host.not_before) if host.not_before > time.time() else None,
        waiting_for=_describe_blocked_host(snapshot, host) or _describe_active_host(snapshot, host),
    )


def _describe_blocked_host(snapshot: ProjectionSnapshot, host: HostStatus) -> str | None:
    """Returns why the host gets no lease at all, or None if it does get leases."""
    crawler_states = [
        snapshot.crawl_state.get_crawler_state(snapshot.policy.get_crawler(name).name)
        for name in host.crawlers
    ]
    started_at = max((each.run.started_at for each in crawler_states), default=0.0)
    if host.outage_reason and host.outage_until > started_at and not host.queued_count:
        return f"It was down, so its queue failed ({host.outage_reason})."
    if not host.queued_count and not (host.lease_count and snapshot.has_running_services):
        return "Nothing is queued."
    suspension = describe_suspension(snapshot, host.host, host.crawlers)
    postponement = suspension or describe_long_retry_after(host)
    if postponement:
        return postponement
    if all(each.is_paused for each in crawler_states):
        return "Its crawler is paused."
    if not host.lease_count:
        if is_index_full(snapshot):
            return "The index is at max_documents."
        if any(prefix.startswith(host.host) for prefix in snapshot.crawl_state.paused_prefixes):
            return "A prefix on it is paused."
    if not snapshot.has_running_services or not any(each.run.is_active for each in crawler_states):
        return "The crawl is not running."
    return None


def _describe_active_host(snapshot: ProjectionSnapshot, host: HostStatus) -> str:
    if host.is_throttled:
        remaining_seconds = host.not_before - time.time()
        duration = f"for {remaining_seconds:.0f} s more" if remaining_seconds > 0 else "briefly"
        return (
            f"It answered 429 or 503, so the crawler backs off {duration} "
            "and sends one request at a time."
        )
    if host.delay:
        return _describe_delay(snapshot, host)
    is_probing = not host.robots_read_at or (host.lease_count and not host.in_flight)
    if is_probing and not host.host.startswith(FILE_SCHEME):
        return "Its robots.txt, sitemap or error page is being read."
    if host.lease_count:
        leases = f"{host.lease_count} leases" if host.lease_count > 1 else "1 lease"
        return f"It is being fetched, on {leases}; host_load limits how many."
    return "Only retries are left, and they are not due yet, or the fetchers are all busy."


def describe_host_delay(snapshot: ProjectionSnapshot, url: str) -> str | None:
    host = snapshot.get_url_host_status(url)
    if not host or host.delay < _MIN_REPORTED_DELAY_SECONDS:
        return None
    return _describe_delay(snapshot, host)


def _describe_delay(snapshot: ProjectionSnapshot, host: HostStatus) -> str:
    crawlers = snapshot.policy.crawlers.values()
    is_configured = any(crawler.settings.delay == host.delay for crawler in crawlers)
    cause = "the delay setting" if is_configured else "Crawl-delay in its robots.txt"
    return f"{host.host} gets {host.delay:g} s between requests, because of {cause}."


HOSTS = ListReport(
    description="show each host's queue, and why it is waiting",
    parameter_type=FilterParameters,
    row_type=HostRow,
    function=list_hosts,
    template="hosts.html",
    menu_label="Hosts",
)
