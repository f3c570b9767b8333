"""The text form of runs and schedules."""

from typing import TYPE_CHECKING

from ..api.presentation import format_local_time
from ..config.units import format_duration
from .render import format_columns

if TYPE_CHECKING:
    from ..api import types

RUNS_HEADING = "  fetches    errors     added   changed   removed"


def format_run(run: types.RunRow) -> str:
    state = f"{run.state} by {run.stopped_by}" if run.stopped_by else run.state
    duration = format_duration(round(run.seconds))
    crawling_duration = format_duration(round(run.crawling_seconds))
    return (
        f"{format_columns(run, RUNS_HEADING)}  {run.started_at}  "
        f"{run.crawler}: {run.kind}, {state}, {duration} ({crawling_duration} crawling)"
    )


def format_window(window: types.WindowRow, time_zone: str) -> str:
    start = format_local_time(window.start or "", time_zone)
    end = f"to {format_local_time(window.end, time_zone)}" if window.end else "until complete"
    return f"{start} {end}, {window.action}"


def format_schedule(row: types.ScheduleRow) -> str:
    if not row.schedule:
        return f"{row.crawler}: {row.mode} mode, by no schedule"
    heading = f"{row.crawler}: its schedule is {row.schedule}, in {row.time_zone}"
    return "\n  ".join([heading, *(format_window(window, row.time_zone) for window in row.windows)])
