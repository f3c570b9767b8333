"""Parsing of weekly periods, and their occurrences across daylight saving changes."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.policy.weekly_schedule import WeeklySchedule
from crawlsight.common.settings.schema import ScheduleWindow
from crawlsight.config import loader

NOW = 1_800_000_000
ZONES = ["Europe/London", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]


def parse_occurrences(entry):
    configuration = loader.parse_configuration(f"[[schedule]]\n{entry}", Path())
    crawler = configuration.settings.crawlers["default"]
    assert crawler.mode == "full"
    return WeeklySchedule(crawler.schedule, "UTC").list_occurrences(NOW)


@pytest.mark.parametrize(
    "entry",
    [
        'day = "Sat, Sun"\nstart = "10:00 PM"\nend = "6am"',
        'day = ["saturday", "Sundays"]\nstart = 22:00:00\nduration = "8 hours"',
        'day = " sat – sun "\nstart = "22:00 "\nend = "6:00"',
        'day = "Weekends"\nstart = "22:00"\nduration = 28800',
    ],
)
def test_equivalent_notations_give_the_same_occurrences(entry):
    assert parse_occurrences(entry) == parse_occurrences(
        'day = "sat-sun"\nstart = "22:00"\nend = "06:00"'
    )


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[[schedule]]\nday = "s"', "'s' is not a day"),
        ('[[schedule]]\nstart = "25:00"', "not a time of day"),
        ('[[schedule]]\nstart = "10"', "not a time of day"),
        ('[[schedule]]\nstart = "13pm"', "not a time of day"),
        ("[[schedule]]\nduration = 0", "more than 0"),
        ('[[schedule]]\nduration = "8d"', "a week"),
        ('[[schedule]]\nend = "06:00"\nduration = "1h"', "not both"),
        ('[[host_loads]]\nhost = "example.com/docs"\nload = 1', "has a path"),
        ('[[host_loads]]\nhost = "example.com"', "load is missing"),
        ('time_zone = "new york"', "America/New_York"),
        ("max_revisit = 60", "set both"),
        ('start_urls = ["file://server/share"]', "Mount a network share"),
    ],
)
def test_an_invalid_setting_is_described_by_its_error(toml, message):
    with pytest.raises(ValueError, match=message):
        loader.parse_configuration(toml, Path())


@given(st.sampled_from(ZONES), st.integers(0, 47), st.integers(0, 365))
def test_a_daily_window_opens_once_a_day_by_the_local_clock(zone, half_hours, day):
    start = f"{half_hours // 2:02}:{half_hours % 2 * 30:02}"
    schedule = WeeklySchedule([ScheduleWindow(start=start, duration=3600)], zone)
    windows = schedule.list_occurrences(NOW + day * 86_400)
    local_starts = [datetime.fromtimestamp(window.start, ZoneInfo(zone)) for window in windows]
    assert len({local_start.date() for local_start in local_starts}) == len(local_starts) == 19
    assert sum(f"{local_start:%H:%M}" != start for local_start in local_starts) <= 1
    assert {window.end - window.start for window in windows} == {3600}


def test_a_period_that_daylight_saving_skips_starts_an_hour_later():
    transition = datetime.fromisoformat("2027-03-28T01:00Z").timestamp()
    schedule = WeeklySchedule(
        [ScheduleWindow(day="sun", start="02:00", end="03:00")], "Europe/Berlin"
    )
    assert schedule.find_next_occurrence(transition - 6 * 86_400)[:2] == (
        transition,
        transition + 3600,
    )
