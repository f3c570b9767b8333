"""An active run follows a schedule that is added, changed or removed."""

import pytest
import tomlkit

from crawlsight.admin import rule_versions
from crawlsight.config import loader
from tests.support.simulation import DAY, HOUR, Simulation, create_star_site, parse_timestamp

ROOT = "http://h/"
NOON = parse_timestamp("2027-03-01T12:00Z")
# 200 pages at this delay take 33 hours.
SLOW_CRAWL = f'start_urls = ["{ROOT}"]\ndelay = 600\n'
FULL = 'mode = "full"\n'


def format_schedule(start, duration=None, action="resume"):
    duration_line = f'duration = "{duration}"' if duration else ""
    return f'[[schedule]]\nstart = "{start}"\naction = "{action}"\n{duration_line}\n'


def start_serving(directory, settings=""):
    """Returns at 13:00, with most of the site still queued."""
    simulation = Simulation(
        directory, SLOW_CRAWL + settings, create_star_site(ROOT, 200), is_serving=True, now=NOON
    )
    assert simulation.advance_time(HOUR)
    return simulation


def list_fetch_hours(simulation, seconds):
    """The hours of the day, in UTC, in which pages are fetched during the next `seconds`."""
    first_index = len(simulation.fetches)
    simulation.advance_time(seconds)
    return sorted({int(fetch.at % DAY // HOUR) for fetch in simulation.fetches[first_index:]})


@pytest.mark.parametrize(
    ("settings", "is_started_by_operator"),
    [
        ("", False),
        ("", True),
        (FULL, False),
        (format_schedule("12:00", "9h"), False),
        (format_schedule("12:00"), False),
    ],
    ids=["continuous", "restarted", "full", "long_window", "window_without_end"],
)
def test_a_running_crawler_follows_a_new_schedule(tmp_path, settings, is_started_by_operator):
    with start_serving(tmp_path, settings) as simulation:
        if is_started_by_operator:
            simulation.send_command("start", kind="updates")
            simulation.advance_time()
        simulation.apply_config(SLOW_CRAWL + format_schedule("22:01", "95m"))
        assert list_fetch_hours(simulation, DAY) == [22, 23]
        assert simulation.run_history[-1].stopped_by == "time_limit"


def test_a_run_inside_its_new_window_continues_until_that_closes(tmp_path):
    with start_serving(tmp_path) as simulation:
        run_number = simulation.current_run.number
        simulation.apply_config(SLOW_CRAWL + format_schedule("12:30", "130m", "restart"))
        assert list_fetch_hours(simulation, 20 * HOUR) == [13, 14]
        assert simulation.current_run.number == run_number


def test_a_new_time_zone_moves_the_window(tmp_path):
    schedule = format_schedule("12:00", "160m")
    with start_serving(tmp_path, schedule) as simulation:
        simulation.apply_config(SLOW_CRAWL + 'time_zone = "America/Lima"\n' + schedule)
        assert list_fetch_hours(simulation, 20 * HOUR) == [17, 18, 19]


def test_a_paused_crawler_resumes_under_the_new_schedule(tmp_path):
    with start_serving(tmp_path) as simulation:
        simulation.send_command("pause")
        simulation.apply_config(SLOW_CRAWL + format_schedule("22:01", "95m"))
        simulation.advance_time(HOUR)
        simulation.send_command("resume")
        assert list_fetch_hours(simulation, DAY) == [22, 23]


@pytest.mark.parametrize(
    ("old_settings", "new_settings"),
    [
        (format_schedule("12:00", "2h"), FULL),
        (format_schedule("12:00"), format_schedule("12:00") + format_schedule("03:00", "1h")),
    ],
    ids=["schedule_removed", "window_without_end_kept"],
)
def test_a_run_without_a_closing_window_completes(tmp_path, old_settings, new_settings):
    with start_serving(tmp_path, old_settings) as simulation:
        simulation.apply_config(SLOW_CRAWL + new_settings)
        simulation.advance_time(35 * HOUR)
        assert [run.state for run in simulation.run_history] == ["complete"]


def test_another_setting_does_not_stop_an_operators_run_outside_the_windows(tmp_path):
    schedule = format_schedule("22:00", "1h")
    with Simulation(
        tmp_path, SLOW_CRAWL + schedule, create_star_site(ROOT, 200), is_serving=True, now=NOON
    ) as simulation:
        simulation.send_command("start")
        simulation.advance_time(HOUR)
        simulation.apply_config(SLOW_CRAWL + "timeout = 5\n" + schedule)
        assert list_fetch_hours(simulation, 2 * HOUR - 1) == [13, 14]


def test_a_schedule_in_the_file_is_never_silently_ignored(tmp_path):
    continuous, schedule = 'mode = "continuous"\n', 'schedule = [{start = "22:00"}]\n'
    with pytest.raises(ValueError, match=r'schedule: .*mode = "continuous"'):
        loader.parse_configuration(continuous + schedule, tmp_path)
    settings = loader.parse_configuration(
        f"{continuous}[crawlers.night]\n{schedule}", tmp_path
    ).settings
    assert [crawler.mode for crawler in settings.crawlers.values()] == ["continuous", "full"]

    # A continuous crawler may inherit a schedule, and `config` must then print a valid file.
    settings = loader.parse_configuration(
        f"{schedule}[crawlers.news]\n{continuous}", tmp_path
    ).settings
    printed_toml = tomlkit.dumps(
        rule_versions.to_config_table(rule_versions.propose_rules(None, settings))
    )
    reparsed_settings = loader.parse_configuration(printed_toml, tmp_path).settings
    assert [crawler.mode for crawler in reparsed_settings.crawlers.values()] == [
        "full",
        "continuous",
    ]
