"""The state of the crawl and its counts."""

import json
import time
from collections import Counter

from msgspec import Struct

from ...common.model.reasons import REASONS
from ...common.model.stage_latency import StageLatency, find_bottleneck
from ...common.policy.crawler_policy import CrawlerPolicy
from ..projection.host_writer import SELECT_FETCH_COUNT
from ..projection.latency_writer import LATENCY_PROPERTY
from ..projection.snapshot import ProjectionSnapshot, UrlClass
from .counts import sum_class_counts
from .crawlers import RunRow, WindowRow, describe_schedule, get_crawler_condition
from .definition import Report
from .fetch_blockers import PostponedHost, is_index_full, list_postponed_hosts
from .filters import UrlFilter
from .held_removals import HeldRemovalRow, get_held_removals
from .parameters import CollectionName, FilterParameters, Parameters
from .runaway import list_runaway_prefixes
from .url_rows import format_rfc3339

# The state of the whole crawl is the first of these that any crawler has.
STATES = ("running", "paused", "stopped", "waiting", "complete")


class StatusParameters(Parameters, kw_only=True):
    collection: CollectionName = ""


class CrawlerStatus(Struct):
    state: str
    stopped_by: str | None
    found: int
    crawled: int
    errors: int
    excluded: int
    queued: int
    indexed: int
    scope: list[str]
    mode: str
    time_zone: str
    schedule: str | None
    windows: list[WindowRow]
    run: RunRow | None
    runaway: list[str]


class Status(Struct):
    state: str
    stopped_by: str | None
    limited_by: str | None
    found: int
    crawled: int
    errors: int
    excluded: int
    queued: int
    indexed: int
    fetched: int
    runaway: list[str]
    # The number of URLs by reason, without zeros.
    reasons: dict[str, int]
    started_at: str | None
    ended_at: str | None
    at_max_documents: bool
    # The stored responses that wait to be extracted again, and the files that wait for OCR.
    pending_extractions: int
    pending_ocr: int
    paused_prefixes: list[str]
    postponed_hosts: list[PostponedHost]
    held_removals: list[HeldRemovalRow]
    crawlers: dict[str, CrawlerStatus]


def get_status(snapshot: ProjectionSnapshot, parameters: StatusParameters | None = None) -> Status:
    collection = parameters.collection if parameters else ""
    url_classes = UrlFilter(snapshot, FilterParameters(collection=collection)).url_classes
    crawl_state = snapshot.crawl_state
    crawlers = {
        name: _get_crawler_status(snapshot, crawler, url_classes)
        for name, crawler in snapshot.policy.crawlers.items()
    }
    active_crawlers = [crawler for crawler in crawlers.values() if crawler.scope]
    leading_crawler = min(
        active_crawlers or crawlers.values(),
        key=lambda crawler: (STATES.index(crawler.state), not crawler.stopped_by),
    )
    latest_runs = [each.run for each in crawl_state.crawlers.values() if each.run.number]
    started_at = max((run.started_at for run in latest_runs), default=0.0)
    ended_at = max((run.ended_at for run in latest_runs), default=0.0)
    [(fetch_count,)] = snapshot.execute_query(SELECT_FETCH_COUNT, [crawl_state.round])
    return Status(
        state=leading_crawler.state,
        stopped_by=leading_crawler.stopped_by,
        limited_by=_get_bottleneck(snapshot) if leading_crawler.state == "running" else None,
        **sum_class_counts(url_classes),
        fetched=fetch_count,
        runaway=list_runaway_prefixes(snapshot),
        reasons=_count_reasons(snapshot, url_classes),
        started_at=format_rfc3339(started_at),
        ended_at=None if crawl_state.is_running else format_rfc3339(ended_at),
        at_max_documents=is_index_full(snapshot),
        pending_extractions=crawl_state.pending_extraction_count,
        pending_ocr=crawl_state.pending_ocr_count,
        paused_prefixes=crawl_state.paused_prefixes,
        postponed_hosts=list_postponed_hosts(snapshot),
        held_removals=get_held_removals(snapshot),
        crawlers=crawlers,
    )


def _get_crawler_status(
    snapshot: ProjectionSnapshot, crawler: CrawlerPolicy, url_classes: list[UrlClass]
) -> CrawlerStatus:
    counts = sum_class_counts(each for each in url_classes if each.crawler == crawler.name)
    crawler_state = snapshot.crawl_state.get_crawler_state(crawler.name)
    condition = get_crawler_condition(snapshot, crawler_state, counts["queued"])
    schedule = describe_schedule(snapshot, crawler)
    return CrawlerStatus(
        state=condition.state,
        stopped_by=condition.stopped_by,
        **counts,
        scope=schedule.scope,
        mode=schedule.mode,
        time_zone=schedule.time_zone,
        schedule=schedule.schedule,
        windows=schedule.windows,
        run=schedule.run,
        runaway=list_runaway_prefixes(snapshot, crawler.name),
    )


def _count_reasons(snapshot: ProjectionSnapshot, url_classes: list[UrlClass]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for url_class in url_classes:
        counts[url_class.reason] += url_class.url_count
    # In-flight URLs are stored as "waiting".
    waiting_ids = ", ".join(str(each.id) for each in url_classes if each.reason == "waiting")
    [(in_flight_count,)] = snapshot.execute_query(
        f"""SELECT count(*) FROM json_each(?) CROSS JOIN urls ON url = value
            WHERE +class IN ({waiting_ids})""",
        [json.dumps(list(snapshot.in_flight_urls))],
    )
    counts.update(waiting=-in_flight_count, in_flight=in_flight_count)
    return {reason: counts[reason] for reason in REASONS if counts[reason] > 0}


def _get_bottleneck(snapshot: ProjectionSnapshot) -> str | None:
    latencies = snapshot.tables.get_property(LATENCY_PROPERTY, list[StageLatency]) or []
    return find_bottleneck(latencies, time.time())


STATUS = Report(
    description="show the state of the crawl and its counts",
    parameter_type=StatusParameters,
    row_type=Status,
    function=get_status,
)
