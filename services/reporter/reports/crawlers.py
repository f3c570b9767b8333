"""Each crawler's state, schedule and runs."""

import math
import time
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Struct

from ...common.model.crawl_state import CrawlerState
from ...common.model.run import Run
from ...common.model.urls import PREFIX_END
from ...common.policy.crawler_policy import CrawlerPolicy
from ..projection.snapshot import ProjectionSnapshot
from .definition import ListReport
from .filters import require_known
from .pagination import KeyedRows, decode_cursor
from .parameters import ListParameters, Option
from .url_rows import format_rfc3339

_MAX_WINDOWS = 5


class RunParameters(ListParameters, kw_only=True):
    crawler: Annotated[str, Option(metavar="CRAWLER", style="optional_positional")] = ""


class RunRow(Struct):
    crawler: str
    number: int
    kind: str
    started_by: str
    state: str
    stopped_by: str | None
    started_at: str | None
    ended_at: str | None
    window_ends_at: str | None
    seconds: float
    crawling_seconds: float
    fetches: int
    errors: int
    bytes: int
    added: int
    changed: int
    removed: int
    rate: float | None
    crawling_rate: float | None


class WindowRow(Struct):
    start: str | None
    end: str | None
    action: str


class ScheduleRow(Struct):
    crawler: str
    scope: list[str]
    mode: str
    time_zone: str
    # "on", "off", or None for a crawler that has no schedule.
    schedule: str | None
    windows: list[WindowRow]
    run: RunRow | None


class CrawlerCondition(NamedTuple):
    state: str
    stopped_by: str | None


def get_crawler_condition(
    snapshot: ProjectionSnapshot, crawler_state: CrawlerState, queued_count: int
) -> CrawlerCondition:
    run = crawler_state.run
    state: str = run.state
    stopped_by = run.stopped_by or None
    if crawler_state.is_paused:
        state = "paused"
    elif run.is_active and snapshot.has_running_services:
        state = "running"
    elif crawler_state.is_stopped:
        state, stopped_by = "stopped", "operator"
    elif run.is_active:
        # Its services have exited, or have not been started yet.
        state = "stopped" if run.counted_at or run.options.is_foreground else "waiting"
    elif state == "complete" and queued_count:
        state = "waiting"
    return CrawlerCondition(state, stopped_by if state == "stopped" else None)


def describe_schedule(snapshot: ProjectionSnapshot, crawler: CrawlerPolicy) -> ScheduleRow:
    crawler_state = snapshot.crawl_state.get_crawler_state(crawler.name)
    windows = _list_upcoming_windows(crawler)
    schedule_switch = "off" if crawler_state.is_schedule_off else "on"
    return ScheduleRow(
        crawler=crawler.name,
        scope=crawler.scope,
        mode=crawler.settings.mode,
        time_zone=crawler.settings.time_zone,
        schedule=schedule_switch if windows else None,
        windows=windows,
        run=describe_run(snapshot, crawler_state.run) if crawler_state.run.number else None,
    )


def _list_upcoming_windows(crawler: CrawlerPolicy) -> list[WindowRow]:
    """Includes a window that is open now, if it has an end."""
    now = time.time()
    occurrences = [
        occurrence
        for occurrence in crawler.schedule.list_occurrences(now)
        if occurrence.start > now or now < occurrence.end < math.inf
    ]
    return [
        WindowRow(
            start=format_rfc3339(occurrence.start),
            end=format_rfc3339(occurrence.end) if occurrence.end < math.inf else None,
            action=crawler.schedule.periods[occurrence.period_index].action,
        )
        for occurrence in occurrences[:_MAX_WINDOWS]
    ]


def list_schedules(
    snapshot: ProjectionSnapshot, parameters: ListParameters
) -> KeyedRows[ScheduleRow]:
    (last_index,) = decode_cursor(parameters.after, int) or (-1,)
    return (
        ((index,), describe_schedule(snapshot, crawler))
        for index, crawler in enumerate(snapshot.policy.active_crawlers)
        if index > last_index
    )


def describe_run(snapshot: ProjectionSnapshot, run: Run) -> RunRow:
    is_running = run.is_active and snapshot.has_running_services
    measured_until = time.time() if is_running else run.ended_at or run.counted_at
    seconds = max(measured_until - run.started_at, run.crawling_seconds, 0.0)
    condition = CrawlerCondition(run.state, run.stopped_by or None)
    if run.is_active:
        crawler_state = snapshot.crawl_state.get_crawler_state(run.crawler)
        condition = get_crawler_condition(snapshot, crawler_state, queued_count=0)
    return RunRow(
        crawler=run.crawler,
        number=run.number,
        kind="continuous" if run.is_continuous else run.kind,
        started_by=run.started_by,
        state=condition.state,
        stopped_by=condition.stopped_by,
        started_at=format_rfc3339(run.started_at),
        ended_at=format_rfc3339(run.ended_at),
        window_ends_at=format_rfc3339(run.window_end),
        seconds=round(seconds, 1),
        crawling_seconds=round(run.crawling_seconds, 1),
        fetches=run.stats.fetches,
        errors=run.stats.errors,
        bytes=run.stats.bytes,
        added=run.stats.added,
        changed=run.stats.changed,
        removed=run.stats.removed,
        rate=_compute_rate(run.stats.fetches, seconds),
        crawling_rate=_compute_rate(run.stats.fetches, run.crawling_seconds),
    )


def _compute_rate(fetch_count: int, seconds: float) -> float | None:
    return round(fetch_count / seconds, 1) if seconds else None


def list_runs(snapshot: ProjectionSnapshot, parameters: RunParameters) -> KeyedRows[RunRow]:
    """Lists ended and active runs, the latest first."""
    upper_key = decode_cursor(parameters.after, int, str) or (2**62, PREFIX_END)
    rows = snapshot.execute_query(
        "SELECT run FROM runs WHERE (number, crawler) < (?, ?) AND ? IN ('', crawler)",
        [*upper_key, parameters.crawler],
    )
    ended_runs = [msgspec.json.decode(run_json, type=Run) for (run_json,) in rows]
    if parameters.crawler and not ended_runs:
        require_known("crawler", [parameters.crawler], list(snapshot.policy.crawlers))
    active_runs = [
        crawler_state.run
        for name, crawler_state in snapshot.crawl_state.crawlers.items()
        if crawler_state.run.is_active
        and parameters.crawler in ("", name)
        and (crawler_state.run.number, name) < upper_key
    ]
    # If a run is in both lists, its ended version is the newer one.
    runs = {(run.number, run.crawler): run for run in active_runs + ended_runs}
    return ((key, describe_run(snapshot, runs[key])) for key in sorted(runs, reverse=True))


RUNS = ListReport(
    description="list each run, with what it added, changed and removed",
    parameter_type=RunParameters,
    row_type=RunRow,
    function=list_runs,
)
SCHEDULES = ListReport(
    description="show the schedules, or switch them on or off",
    parameter_type=ListParameters,
    row_type=ScheduleRow,
    function=list_schedules,
)
