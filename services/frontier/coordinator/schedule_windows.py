"""Derives a run's end time from its crawler's schedule windows."""

import math

from ...common.model.crawl_state import CrawlerState
from ...common.policy.weekly_schedule import WeeklySchedule
from ...common.settings.schema import ScheduleWindow

# A window without an end counts as missed only if it opened while its schedule was in force, or
# at most this long before.
GRACE_SECONDS = 60.0


def fit_run_to_schedule(
    crawler_state: CrawlerState, schedule: WeeklySchedule[ScheduleWindow], now: float
) -> None:
    """Recomputes `run.window_end` after the schedule or the clock has changed.

    Outside every window it becomes `now`. A foreground crawl has no windows.
    """
    run = crawler_state.run
    if run.options.is_foreground or not (run.is_active or run.window_end > now):
        return
    if not schedule.periods:
        run.window_end = 0.0
        return
    open_windows = [
        window
        for window in schedule.list_occurrences(now)
        if window.start <= now < window.end
        if window.end < math.inf
        or window.start == crawler_state.last_window_start
        or window.start >= now - GRACE_SECONDS
    ]
    end = max((window.end for window in open_windows), default=now)
    run.window_end = end if end < math.inf else 0.0
    if open_windows and run.is_active:
        # The run adopts these windows, so that a `restart` among them does not discard it.
        crawler_state.last_window_start = open_windows[-1].start
