"""Validates a crawler's time zone, schedule, host loads and revisit intervals."""

from difflib import get_close_matches

from ..common.model.urls import FILE_SCHEME
from ..common.policy.host_loads import compile_host_pattern
from ..common.policy.weekly_schedule import MAX_PERIOD_SECONDS, parse_time_of_day, parse_weekdays
from ..common.settings.schema import CrawlerSettings, HostLoad, WeeklyPeriod


def validate_time_settings(crawler: CrawlerSettings) -> None:
    crawler.time_zone = _resolve_time_zone(crawler.time_zone.strip())
    for key, periods in (("schedule", crawler.schedule), ("host_loads", crawler.host_loads)):
        for number, period in enumerate(periods, start=1):
            try:
                _validate_period(period)
                if isinstance(period, HostLoad):
                    _validate_host_load(period)
            except ValueError as error:
                raise ValueError(f"{key}[{number}]: {error}") from None
    if crawler.min_revisit > crawler.max_revisit:
        raise ValueError(
            f"min_revisit ({crawler.min_revisit:g} s) is over max_revisit "
            f"({crawler.max_revisit:g} s): set both"
        )


def _resolve_time_zone(name: str) -> str:
    """Returns the IANA spelling of `name`."""
    if name == "UTC":
        return name
    from zoneinfo import available_timezones

    # "localtime" would be a different zone on each machine.
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime"}}
    key = name.lower().replace(" ", "_")
    if key in zones:
        return zones[key]
    suggestions = [zone for zone in sorted(zones) if zone.endswith(f"/{key}")]
    suggestions += get_close_matches(key, zones, n=1, cutoff=0.8)
    hint = "write one such as 'Europe/Berlin'"
    if suggestions:
        hint = f"did you mean {zones[suggestions[0]]!r}?"
    raise ValueError(f"time_zone: {name!r} is not the name of a time zone; {hint}")


def _validate_period(period: WeeklyPeriod) -> None:
    parse_weekdays(period.day)
    parse_time_of_day(period.start)
    if period.end:
        parse_time_of_day(period.end)
    if period.end and period.duration:
        raise ValueError("give an end or a duration, not both")
    if period.duration > MAX_PERIOD_SECONDS:
        raise ValueError(f"duration: {period.duration:g} s is over the maximum of a week")
    if 0 < period.duration < 1:
        raise ValueError(f"duration: {period.duration:g} s is under the minimum of a second")


def _validate_host_load(host_load: HostLoad) -> None:
    authority = host_load.host.split("://")[-1].strip().removesuffix("/")
    if "/" in authority and not host_load.host.startswith(FILE_SCHEME):
        raise ValueError(f"host: {host_load.host!r} has a path, but a load applies to a whole host")
    host_load.host = host_load.host.strip()
    compile_host_pattern(host_load)
    is_every_day = len(parse_weekdays(host_load.day)) >= 7
    starts_at_midnight = parse_time_of_day(host_load.start) == parse_time_of_day("0:00")
    is_permanent = is_every_day and starts_at_midnight
    if not (host_load.end or host_load.duration or is_permanent):
        host_load.end = "24:00"
