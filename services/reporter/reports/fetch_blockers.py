"""What blocks a queued URL's fetch until an operator acts or a time passes."""

import math
import time

from msgspec import Struct

from ...common.model.changes import HostStatus
from ...common.model.record import UrlRecord
from ...common.model.urls import get_origin
from ..projection.snapshot import ProjectionSnapshot
from .explanation_templates import Explanation
from .url_rows import format_rfc3339

# Without Retry-After, a 429 or 503 pauses a host for at most this long plus its delay.
_MAX_BACKOFF_SECONDS = 10.0


class PostponedHost(Struct):
    host: str
    not_before: str | None
    queued: int


def find_fetch_blocker(snapshot: ProjectionSnapshot, record: UrlRecord) -> Explanation | None:
    crawler = snapshot.policy.get_fetching_crawler(record)
    crawler_state = snapshot.crawl_state.get_crawler_state(crawler)
    is_manual = record.pending and record.pending.is_forced
    requested_at = record.revisit_state.recrawl_requested_at if record.revisit_state else 0.0
    if is_manual and crawler_state.is_stopped and requested_at <= crawler_state.stopped_at:
        return Explanation(f"The crawler {crawler} was stopped.", "Start it, or ask again.")
    if crawler_state.is_paused:
        return Explanation(f"The crawler {crawler} is paused.", "Run `crawlsight resume`.")
    prefix = snapshot.crawl_state.find_paused_prefix(record.url)
    if prefix:
        return Explanation(f"{prefix} is paused.", f"Run `crawlsight resume --prefix {prefix}`.")
    origin = record.file_root or get_origin(record.url)
    suspension = describe_suspension(snapshot, origin, [crawler])
    if suspension:
        return Explanation(suspension, "Change host_load or host_loads.")
    host = snapshot.get_url_host_status(record.url)
    retry_after = describe_long_retry_after(host) if host else None
    if retry_after:
        return Explanation(retry_after, "Crawl again after that time.")
    if not record.metadata and is_index_full(snapshot):
        return Explanation(
            f"The index is at max_documents = {snapshot.policy.settings.max_documents}.",
            "Raise max_documents, or exclude pages.",
        )
    return None


def describe_long_retry_after(host: HostStatus) -> str | None:
    if not _is_in_long_retry_after(host):
        return None
    retry_time = format_rfc3339(host.not_before)
    return f"{host.host} sent Retry-After, and may be tried again at {retry_time}."


def _is_in_long_retry_after(host: HostStatus) -> bool:
    return host.is_throttled and host.not_before > time.time() + host.delay + _MAX_BACKOFF_SECONDS


def list_postponed_hosts(snapshot: ProjectionSnapshot) -> list[PostponedHost]:
    """Returns the hosts whose Retry-After ended a run and has not expired, the earliest first."""
    crawler_states = snapshot.crawl_state.crawlers.values()
    if all(each.run.stopped_by != "retry_after" for each in crawler_states):
        return []
    # is_strained is the stored name of HostStatus.is_throttled.
    hosts = snapshot.list_host_statuses("json_extract(status, '$.is_strained')")
    return [
        PostponedHost(host.host, format_rfc3339(host.not_before), host.queued_count)
        for host in sorted(hosts, key=lambda host: host.not_before)
        if _is_in_long_retry_after(host)
    ]


def describe_suspension(
    snapshot: ProjectionSnapshot, origin: str, crawlers: list[str]
) -> str | None:
    for name in crawlers:
        load = snapshot.policy.get_crawler(name).host_loads.get_limit(origin, time.time())
        if load.value:
            continue
        if load.valid_until == math.inf:
            return f"{origin} has a load of 0."
        return f"{origin} has a load of 0 until {format_rfc3339(load.valid_until)}."
    return None


def is_index_full(snapshot: ProjectionSnapshot) -> bool:
    indexed_count = sum(each.url_count for each in snapshot.url_classes if each.is_indexed)
    return 0 < snapshot.policy.settings.max_documents <= indexed_count
