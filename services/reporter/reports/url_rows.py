"""The public form of a URL record."""

import time

from msgspec import Struct

from ...common.model.attempt import Attempt
from ...common.model.document_metadata import DocumentMetadata
from ...common.model.record import UrlRecord
from ...common.policy import revisits
from ..projection.record_writer import get_representative_url, get_type_and_size
from ..projection.snapshot import ProjectionSnapshot
from .previews import get_preview_status

_EMPTY_METADATA = DocumentMetadata(document_key="")
_EMPTY_ATTEMPT = Attempt(at=0.0)


class UrlRow(Struct):
    """An unknown value is None. Times are in RFC 3339 format."""

    url: str
    status: str
    reason: str
    detail: str | None
    indexed: bool
    change: str | None
    crawler: str | None
    http_status: int | None
    redirect_to: str | None
    duplicate_of: str | None
    referrer: str | None
    depth: int | None
    title: str | None
    content_type: str | None
    size: int | None
    language: str | None
    encoding: str | None
    last_crawled: str | None
    last_modified: str | None
    next_crawl: str | None
    # In seconds.
    crawl_frequency: int | None
    download_ms: int | None
    pagerank: float | None
    inlinks: int | None
    outlinks: int | None
    outlinks_crawled: int | None
    collections: list[str]
    in_flight: bool
    canonical: str | None
    secured: bool
    auth_method: str | None
    display_url: str | None
    feed_type: str | None
    datasource: str | None
    preview_status: str | None
    withheld: bool


def format_rfc3339(timestamp: float) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(timestamp)) if timestamp else None


def _get_next_crawl(snapshot: ProjectionSnapshot, record: UrlRecord) -> tuple[float, int | None]:
    """Returns the time of the next fetch or 0, and a continuous crawler's revisit interval."""
    crawler = snapshot.policy.get_crawler(record.crawler)
    due_at = record.pending.due_at if record.pending else 0.0
    revisit_at = revisits.compute_next_visit(record, crawler)
    if revisit_at is None:
        return due_at, None
    if crawler.is_continuous:
        return due_at or revisit_at, round(revisits.compute_revisit_interval(record, crawler))
    is_schedule_off = snapshot.crawl_state.get_crawler_state(crawler.name).is_schedule_off
    window = None if is_schedule_off else crawler.schedule.find_next_occurrence(time.time())
    return due_at or (window.start if window else 0.0), None


def describe_record(snapshot: ProjectionSnapshot, record: UrlRecord) -> UrlRow:
    metadata = record.metadata or _EMPTY_METADATA
    outcome = record.outcome or _EMPTY_ATTEMPT
    feed = record.feed_attributes
    node = snapshot.graph.get_node(record.url)
    media_type, size = get_type_and_size(record)
    is_in_flight = record.pending is not None and record.url in snapshot.in_flight_urls
    was_requested = outcome.http_status or outcome.download_ms or (record.file_root and outcome.at)
    was_crawled = was_requested or record.status == "error" or record.source == "feed"
    next_crawl_at, revisit_interval = _get_next_crawl(snapshot, record)
    return UrlRow(
        url=record.url,
        status=record.status,
        reason="in_flight" if is_in_flight and record.reason == "waiting" else record.reason,
        detail=record.detail or None,
        indexed=record.indexed,
        change=outcome.change or None,
        crawler=record.crawler or None,
        http_status=outcome.http_status or None,
        redirect_to=outcome.redirect_to or None,
        duplicate_of=get_representative_url(record) or None,
        referrer=record.referrer or None,
        depth=record.depth,
        title=metadata.title or None,
        content_type=media_type or None,
        size=size if media_type else None,
        language=metadata.language or None,
        encoding=metadata.encoding or None,
        last_crawled=format_rfc3339(outcome.at) if was_crawled else None,
        last_modified=format_rfc3339(metadata.modified_at),
        next_crawl=format_rfc3339(next_crawl_at),
        crawl_frequency=revisit_interval,
        download_ms=outcome.download_ms if was_requested else None,
        pagerank=(node.pagerank or None) if node and record.status == "crawled" else None,
        inlinks=len(node.linking_row_ids) if node else None,
        outlinks=metadata.outlink_count if record.metadata else None,
        outlinks_crawled=node.crawled_outlink_count if node and record.metadata else None,
        collections=snapshot.policy.list_collections(record.url),
        in_flight=is_in_flight,
        canonical=metadata.canonical or None,
        secured=record.secured,
        auth_method=outcome.auth_method or (feed and feed.auth_method) or None,
        display_url=record.display_url or None,
        feed_type=feed.feed_type if feed else None,
        datasource=feed.datasource if feed else None,
        preview_status=get_preview_status(snapshot, record).status,
        withheld=record.withheld,
    )
