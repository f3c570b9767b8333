"""The status, with the run's progress over time and its fetch rate."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from ..projection.snapshot import ProjectionSnapshot
from .definition import Report
from .runaway import RunawayRow, describe_runaway_alarms
from .status import Status, StatusParameters, get_status

_RATE_WINDOW_SECONDS = 10.0


class ProgressSample(Struct):
    time: float
    found: int
    crawled: int


class Overview(Status):
    runaway_details: list[RunawayRow]
    # In fetches a second.
    rate: float | None
    samples: list[ProgressSample]


class _StoredSample(NamedTuple):
    time: float
    found: int
    crawled: int
    fetched: int


def get_overview(snapshot: ProjectionSnapshot, parameters: StatusParameters) -> Overview:
    rows = snapshot.execute_query("SELECT at, found, crawled, fetched FROM samples ORDER BY at")
    samples = [_StoredSample(*row) for row in rows]
    return Overview(
        **asdict(get_status(snapshot, parameters)),
        runaway_details=describe_runaway_alarms(snapshot),
        rate=_compute_rate(snapshot, samples) if samples else None,
        samples=[ProgressSample(each.time, each.found, each.crawled) for each in samples],
    )


def _compute_rate(snapshot: ProjectionSnapshot, samples: list[_StoredSample]) -> float | None:
    """Averages over _RATE_WINDOW_SECONDS during a run, and over the whole run after it."""
    last = samples[-1]
    if snapshot.is_crawl_running:
        first = next(each for each in samples if each.time >= last.time - _RATE_WINDOW_SECONDS)
        start_time, fetch_count = first.time, last.fetched - first.fetched
    else:
        crawler_states = snapshot.crawl_state.crawlers.values()
        start_time = max((each.run.started_at for each in crawler_states), default=0.0)
        fetch_count = last.fetched
    return round(fetch_count / (last.time - start_time), 1) if last.time > start_time else None


OVERVIEW = Report(
    description="show the status, with the run's progress over time",
    parameter_type=StatusParameters,
    row_type=Overview,
    function=get_overview,
    template="overview.html",
    menu_label="Overview",
    has_command=False,
)
