"""Weekly periods in a time zone: the windows of `schedule`, and the hours of `host_loads`."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ..settings.schema import WeeklyPeriod

SECONDS_PER_DAY = 86_400
MAX_PERIOD_SECONDS = 7 * SECONDS_PER_DAY
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED_RANGES = {
    "daily": "mon-sun",
    "weekdays": "mon-fri",
    "weekends": "sat-sun",
    "weekend": "sat-sun",
}
_RANGE_DASH = re.compile(r"\s*[-–]\s*")
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?::(\d\d))?(?::(\d\d))? ?([ap]m)?")


def parse_weekdays(text: str) -> set[int]:
    """Monday is 0. A range may wrap around the end of the week, as fri-mon does."""
    items = _RANGE_DASH.sub("-", text.lower()).replace(",", " ").split() or [""]
    weekdays = set()
    for item in items:
        bounds = [_parse_weekday(name) for name in _NAMED_RANGES.get(item, item).split("-", 1)]
        day_count = (bounds[-1] - bounds[0]) % 7 + 1
        weekdays |= {(bounds[0] + offset) % 7 for offset in range(day_count)}
    return weekdays


def _parse_weekday(name: str) -> int:
    for weekday, full_name in enumerate(_WEEKDAYS):
        if len(name) >= 3 and f"{full_name}s".startswith(name):
            return weekday
    raise ValueError(f"{name!r} is not a day; use a value such as sat, mon-fri, weekends or daily")


def parse_time_of_day(text: str) -> time:
    """Accepts 24-hour times up to 24:00, and 12-hour times with am or pm."""
    match = _TIME_OF_DAY.fullmatch(text.strip().lower())
    # A bare hour, with neither minutes nor am or pm, is ambiguous.
    if match and (match[2] or match[4]):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        meridiem = match[4]
        if meridiem:
            is_valid_hour = 1 <= hour <= 12
            hour = hour % 12 + (12 if meridiem == "pm" else 0)
        else:
            is_valid_hour = (hour, minute, second) <= (24, 0, 0)
        if is_valid_hour and minute < 60 and second < 60:
            return time(hour % 24, minute, second)
    raise ValueError(f"{text!r} is not a time of day; use a value such as 22:30")


class Occurrence(NamedTuple):
    """One period on one date, as timestamps."""

    start: float
    # Infinite for a period with neither `end` nor `duration`.
    end: float
    # The index in `WeeklySchedule.periods`.
    period_index: int


class WeeklySchedule[P: WeeklyPeriod]:
    """A local time that daylight saving skips is delayed by the gap. A repeated one occurs once."""

    def __init__(self, periods: Sequence[P], zone_name: str) -> None:
        self.periods = periods
        self._zone_name = zone_name
        # `_occurrences` was computed on this day, counted from the epoch.
        self._cached_day = -1
        self._occurrences: list[Occurrence] = []

    def list_occurrences(self, now: float) -> list[Occurrence]:
        """Returns them in order, from over a week before `now` to over a week after."""
        day = int(now // SECONDS_PER_DAY)
        if self.periods and self._cached_day != day:
            self._occurrences = self._compute_occurrences(now)
            self._cached_day = day
        return self._occurrences

    def find_next_occurrence(self, now: float) -> Occurrence | None:
        occurrences = self.list_occurrences(now)
        return next((occurrence for occurrence in occurrences if occurrence.start > now), None)

    def _compute_occurrences(self, now: float) -> list[Occurrence]:
        from zoneinfo import ZoneInfo

        zone = ZoneInfo(self._zone_name)
        today = datetime.fromtimestamp(now, zone).date()
        dates = [today + timedelta(days=offset) for offset in range(-9, 10)]
        occurrences: list[Occurrence] = []
        for period_index, period in enumerate(self.periods):
            weekdays = parse_weekdays(period.day)
            for start_date in dates:
                if start_date.weekday() in weekdays:
                    start, end = _compute_bounds(period, start_date, zone)
                    occurrences.append(Occurrence(start, end, period_index))
        return sorted(occurrences)


def _compute_bounds(period: WeeklyPeriod, start_date: date, zone: tzinfo) -> tuple[float, float]:
    start_time = parse_time_of_day(period.start)
    local_start = datetime.combine(start_date, start_time, zone)
    start = local_start.timestamp()
    if not period.end:
        return start, start + (period.duration or math.inf)
    end_time = parse_time_of_day(period.end)
    end_date = start_date + timedelta(days=1) if end_time <= start_time else start_date
    local_end = datetime.combine(end_date, end_time, zone)
    end = local_end.timestamp()
    if end <= start:
        # Daylight saving skipped the start, so the whole period is delayed. The difference of two
        # datetimes in one zone is wall-clock time.
        end = start + (local_end - local_start).total_seconds()
    return start, end
