"""Weeks of schedule windows, and the ways in which a full crawl ends, on a simulated clock."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.urls import hash_url
from crawlsight.common.store.rank_order import save_rank_order
from tests.support.simulation import DAY, HOUR, Page, Simulation, create_star_site, parse_timestamp

ROOT = "http://h/"
FULL = f'start_urls = ["{ROOT}"]\nmode = "full"\n'
MONDAY = parse_timestamp("2027-03-01T00:00Z")
LONG_DELAY = "delay = 600\n"


def format_schedule(*rows):
    return "".join(f"[[schedule]]\n{row.replace(';', chr(10))}\n" for row in rows)


def start_serving(directory, toml, web, now=MONDAY):
    return Simulation(directory, toml, web, is_serving=True, now=now)


def list_run_endings(simulation):
    return [(run.state, run.stopped_by) for run in simulation.run_history]


@pytest.mark.parametrize(
    ("first_day", "expected"),
    [
        ("2027-03-14", ["03-14 02:30+0100", "03-21 02:30+0100", "03-28 03:30+0200"]),
        ("2027-10-24", ["10-24 02:30+0200", "10-31 02:30+0200", "11-07 02:30+0100"]),
    ],
)
def test_a_window_opens_once_on_the_night_that_the_clocks_change(tmp_path, first_day, expected):
    toml = FULL + 'time_zone = "Europe/Berlin"\n' + format_schedule('day = "sun"; start = "02:30"')
    with start_serving(
        tmp_path, toml, create_star_site(ROOT, 3), parse_timestamp(f"{first_day}T00:00Z")
    ) as simulation:
        simulation.advance_time(15 * DAY, tick=1800)
        zone = ZoneInfo("Europe/Berlin")
        starts = [datetime.fromtimestamp(run.started_at, zone) for run in simulation.run_history]
        assert [f"{start:%m-%d %H:%M%z}" for start in starts] == expected
        assert list_run_endings(simulation) == [("complete", "")] * 3
        assert len(simulation.list_fetch_times(ROOT)) == 3


def test_nightly_windows_cross_midnight_and_resume_where_the_last_ended(tmp_path):
    toml = FULL + LONG_DELAY + format_schedule('day = "mon-fri"; start = "22:00"; duration = "4h"')
    web = create_star_site(ROOT, 60)
    with start_serving(tmp_path, toml, web) as simulation:
        first_pass = simulation.advance_time(3.5 * DAY)
        assert sorted(first_pass) == sorted(web)
        assert list_run_endings(simulation) == [("stopped", "time_limit")] * 2 + [("complete", "")]
        simulation.restart_frontier()
        simulation.advance_time(10.5 * DAY, tick=3600)
        for fetch in simulation.fetches:
            days, seconds = divmod(fetch.at - MONDAY - 22 * HOUR, DAY)
            assert days % 7 < 5 and seconds <= 4 * HOUR
        assert len(simulation.run_history) == 10
        assert {len(simulation.list_fetch_times(url)) for url in web} == {3, 4}


def test_a_resume_takes_known_urls_newest_first_and_a_restart_by_pagerank(tmp_path):
    web = create_star_site(ROOT, 40)
    by_date, by_rank = (random.Random(seed).sample(list(web), len(web)) for seed in (1, 2))
    for age, url in enumerate(by_date):
        web[url] = web[url]._replace(modified=MONDAY - (3000 + age) * DAY)
    rows = format_schedule('day = "mon,tue"; start = "01:00"', 'day = "wed"; action = "restart"')
    with start_serving(tmp_path, FULL + "host_load = 1\n" + rows, web) as simulation:
        simulation.advance_time(DAY)
        save_rank_order(simulation.backend.store, [hash_url(url) for url in by_rank])
        assert simulation.advance_time(DAY - 1) == by_date
        assert simulation.advance_time(DAY) == by_rank
        conditional = [fetch.is_conditional for fetch in simulation.fetches]
        assert conditional == [False] * 41 + [True] * 41 + [False] * 41


SUBGRAPH = {
    f"{ROOT}a": Page("a", [f"{ROOT}b"]),
    f"{ROOT}b": Page("b", [f"{ROOT}a", f"{ROOT}c"]),
    f"{ROOT}c": Page("c"),
}


def create_site_with_subgraph(is_linked):
    web = create_star_site(ROOT, 30) | SUBGRAPH
    web[ROOT].links.extend([f"{ROOT}a"] * is_linked)
    return web


def test_only_a_restart_that_completes_drops_what_it_no_longer_reaches(tmp_path):
    with Simulation(tmp_path, FULL, create_site_with_subgraph(True)) as simulation:
        simulation.advance_time()
        all_urls, simulation.web = simulation.indexed_urls, create_site_with_subgraph(False)
        for kind, max_urls in ("", 0), ("full", 20):
            simulation.start_crawl(kind, max_urls=max_urls)
            simulation.advance_time()
            assert simulation.indexed_urls == all_urls
        assert simulation.current_run.stopped_by == "max_urls"
        simulation.start_crawl()
        simulation.advance_time()
        assert simulation.indexed_urls == all_urls - SUBGRAPH.keys()
        assert (
            simulation.current_run.state == "complete" and simulation.current_run.stats.removed == 3
        )
        assert simulation.records[f"{ROOT}c"].reason == "deleted"

        simulation.start_crawl()
        assert not SUBGRAPH.keys() & simulation.advance_time()
        simulation.web = create_site_with_subgraph(True)
        simulation.start_crawl()
        simulation.advance_time()
        assert simulation.indexed_urls == all_urls


@pytest.mark.parametrize(
    "parent", [SUBGRAPH[f"{ROOT}a"], Attempt(at=0, reason="redirect", redirect_to=f"{ROOT}b")]
)
def test_a_restart_keeps_pages_behind_a_parent_with_a_transient_failure(tmp_path, parent):
    with Simulation(
        tmp_path, FULL, create_site_with_subgraph(True) | {f"{ROOT}a": parent}
    ) as simulation:
        simulation.advance_time()
        all_urls = simulation.indexed_urls
        simulation.web[f"{ROOT}a"] = Attempt(at=0, reason="http_error", http_status=500)
        for _ in range(5):
            simulation.start_crawl("full")
            simulation.advance_time()
            assert (
                simulation.current_run.state == "complete" and simulation.indexed_urls == all_urls
            )


@pytest.mark.parametrize("seed", range(8))
def test_a_restart_leaves_the_index_that_a_first_crawl_would_build(tmp_path, seed):
    generator, urls = random.Random(seed), [ROOT, *(f"{ROOT}{index}" for index in range(8))]
    old_web = {url: Page(url, urls) for url in urls}
    new_web = {
        url: Page(url, generator.sample(urls, 2)) for url in urls if generator.random() < 0.9
    }
    with Simulation(tmp_path / "recrawl", FULL, old_web) as recrawl:
        recrawl.advance_time()
        recrawl.web = new_web
        recrawl.start_crawl("full")
        recrawl.advance_time()
        with Simulation(tmp_path / "first", FULL, new_web) as first:
            first.advance_time()
            assert recrawl.indexed_urls == first.indexed_urls


def test_a_schedule_that_is_switched_off_stays_off_across_a_restart(tmp_path):
    with start_serving(
        tmp_path, FULL + format_schedule('start = "03:00"'), create_star_site(ROOT, 2)
    ) as simulation:
        assert len(simulation.advance_time(DAY)) == 3
        simulation.send_command("schedule_off")
        simulation.run_step()
        simulation.restart_frontier()
        assert simulation.advance_time(3.5 * DAY, tick=HOUR) == []
        simulation.send_command("schedule_on")
        assert simulation.advance_time(DAY / 2, tick=HOUR) == []
        assert len(simulation.advance_time(DAY, tick=HOUR)) == 3


def test_a_window_without_an_end_is_caught_up_after_an_outage_but_a_closed_one_is_not(tmp_path):
    toml = FULL + format_schedule('day = "tue"; end = "02:00"', 'day = "fri"')
    with start_serving(tmp_path, toml, create_star_site(ROOT, 2)) as simulation:
        assert simulation.advance_time(HOUR) == []
        for days_down, expected_count in (2, 0), (3, 3):
            simulation.now += days_down * DAY
            simulation.restart_frontier()
            assert len(simulation.advance_time(HOUR)) == expected_count


def test_a_time_limit_counts_neither_a_pause_nor_an_outage(tmp_path):
    with start_serving(
        tmp_path, FULL + LONG_DELAY + 'time_limit = "2h"', create_star_site(ROOT, 99)
    ) as simulation:
        simulation.advance_time(HOUR)
        simulation.send_command("pause")
        assert simulation.advance_time(DAY) == []
        simulation.now += DAY
        simulation.restart_frontier()
        simulation.send_command("resume")
        simulation.advance_time(DAY)
        assert list_run_endings(simulation) == [("stopped", "time_limit")]
        assert simulation.current_run.running_seconds == pytest.approx(2 * HOUR, abs=900)
        assert 7 <= len(simulation.fetches) <= 12


def test_max_urls_is_exact_and_each_window_has_its_own(tmp_path):
    toml = FULL + "max_urls = 25\n" + format_schedule('start = "03:00"')
    with start_serving(tmp_path, toml, create_star_site(ROOT, 59)) as simulation:
        assert [len(simulation.advance_time(DAY, tick=HOUR)) for _ in range(3)] == [25, 25, 10]
        assert list_run_endings(simulation) == [("stopped", "max_urls")] * 2 + [("complete", "")]
        assert [run.stats.added for run in simulation.run_history] == [25, 25, 10]


@pytest.mark.parametrize("mode", ["full", "continuous"])
def test_at_max_documents_refreshes_continue_and_new_urls_wait(tmp_path, mode):
    def format_config(limit):
        return f'start_urls = ["{ROOT}"]\nmode = "{mode}"\nmax_documents = {limit}'

    with start_serving(tmp_path, format_config(20), create_star_site(ROOT, 49)) as simulation:
        simulation.advance_time()
        first = simulation.indexed_urls
        assert len(first) == 20 == len(simulation.fetches)
        assert (
            simulation.current_run.stopped_by == {"full": "max_documents", "continuous": ""}[mode]
        )

        removed_url = max(first)
        del simulation.web[removed_url]
        simulation.send_command("start")
        assert first <= set(simulation.advance_time(DAY / 2))
        assert len(simulation.indexed_urls) == 20 and first - simulation.indexed_urls == {
            removed_url
        }

        simulation.apply_config(format_config(5))
        simulation.advance_time()
        assert len(simulation.indexed_urls) == 20
        simulation.apply_config(format_config(100))
        simulation.advance_time()
        assert len(simulation.indexed_urls) == 49
        assert simulation.current_run.state == {"full": "complete", "continuous": "running"}[mode]
