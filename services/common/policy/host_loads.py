"""Evaluates `host_load` and `host_loads` for a host at a given time."""

import math
from typing import NamedTuple

from ..settings.schema import CrawlerSettings, HostLoad
from .patterns import PatternList
from .weekly_schedule import WeeklySchedule


class LoadLimit(NamedTuple):
    # Concurrent requests, averaged over time.
    value: float
    # The earliest time at which `value` may change.
    valid_until: float = math.inf
    # `value` comes from an entry of `host_loads`, and not from `host_load`.
    is_override: bool = False

    @property
    def is_suspended_indefinitely(self) -> bool:
        return not self.value and self.valid_until == math.inf


class HostLoadSchedule:
    def __init__(self, settings: CrawlerSettings) -> None:
        self._default_load = settings.host_load
        self._overrides = [
            (entry, compile_host_pattern(entry), WeeklySchedule([entry], settings.time_zone))
            for entry in settings.host_loads
        ]

    def get_limit(self, origin: str, now: float) -> LoadLimit:
        """The first entry of `host_loads` that matches both `origin` and `now` applies."""
        valid_until = math.inf
        for entry, host_pattern, schedule in self._overrides:
            if host_pattern and not host_pattern.match_url(f"{origin}/"):
                continue
            if not (entry.end or entry.duration):
                return LoadLimit(entry.load, valid_until, is_override=True)
            occurrences = schedule.list_occurrences(now)
            occurrence = next(occurrence for occurrence in occurrences if occurrence.end > now)
            if occurrence.start <= now:
                return LoadLimit(entry.load, min(valid_until, occurrence.end), is_override=True)
            valid_until = min(valid_until, occurrence.start)
        return LoadLimit(self._default_load, valid_until)


def compile_host_pattern(entry: HostLoad) -> PatternList:
    """Returns an empty list for an entry without `host`, which applies to every host."""
    return PatternList([entry.host.removesuffix("/") + "/"] if entry.host else [])
