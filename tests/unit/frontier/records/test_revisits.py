"""Weeks of continuous crawling, on a simulated clock."""

from itertools import pairwise

import pytest

from benchmarks.freshness import compare_policies
from crawlsight.common.model.attempt import Attempt
from tests.support.simulation import DAY, HOUR, Page, Simulation, create_star_site, parse_timestamp

ROOT = "http://h/"
CONFIG = f'start_urls = ["{ROOT}"]\n'
NOW = parse_timestamp("2027-03-01T00:00Z")
OLD = NOW - 1000 * DAY


def start_serving(directory, toml, web):
    return Simulation(directory, CONFIG + toml, web, is_serving=True, now=NOW)


def list_fetch_intervals(simulation, url):
    return [later - earlier for earlier, later in pairwise(simulation.list_fetch_times(url))]


def test_the_interval_follows_how_often_each_page_changes(tmp_path):
    with start_serving(tmp_path, "", create_star_site(ROOT, 3)) as simulation:
        for index, change_interval in enumerate([HOUR, DAY, 1000 * DAY]):
            simulation.web[f"{ROOT}{index}"] = lambda change_interval=change_interval: Page(
                str(simulation.now // change_interval)
            )
        simulation.advance_time(7 * DAY, tick=DAY)
        simulation.restart_frontier()
        simulation.advance_time(14 * DAY, tick=DAY)
        hourly, daily, unchanging = (
            list_fetch_intervals(simulation, f"{ROOT}{index}")[-1] / HOUR for index in range(3)
        )
        assert 1 <= hourly < 1.2 and 3 < daily < 7 and unchanging > 24
        assert all(fetch.is_conditional for fetch in simulation.fetches[4:])
        assert simulation.current_run.state == "running" and simulation.run_history == []
        assert simulation.current_run.crawling_seconds < DAY

        # A static page that starts to change is soon detected.
        simulation.web[f"{ROOT}2"] = lambda: Page(f"live {simulation.now}")
        simulation.advance_time(7 * DAY, tick=DAY)
        assert list_fetch_intervals(simulation, f"{ROOT}2")[-1] < 1.2 * HOUR


def test_pattern_lists_force_frequent_rare_and_unconditional_visits(tmp_path):
    toml = """max_revisit = "5d"
    recrawl_often = ["/0$"]\nrecrawl_rarely = ["/1$"]\nrecrawl_unconditionally = ["/2$"]"""
    with start_serving(tmp_path, toml, create_star_site(ROOT, 3)) as simulation:
        simulation.web[f"{ROOT}1"] = lambda: Page(str(simulation.now))
        simulation.advance_time(12 * DAY, tick=DAY)
        assert all(
            HOUR <= interval <= HOUR * 9 / 8
            for interval in list_fetch_intervals(simulation, f"{ROOT}0")
        )
        assert [
            round(interval / DAY - 0.3) for interval in list_fetch_intervals(simulation, f"{ROOT}1")
        ] == [5, 5]
        assert {fetch.url for fetch in simulation.fetches[4:] if not fetch.is_conditional} == {
            f"{ROOT}2"
        }

        simulation.apply_config(CONFIG + 'recrawl_often = ["/1$"]')
        assert simulation.advance_time(4 * HOUR).count(f"{ROOT}1") >= 3


def test_a_sitemap_date_brings_a_visit_forward_unless_it_is_repeatedly_wrong(tmp_path):
    accurate_url, inaccurate_url, sitemap_url = f"{ROOT}0", f"{ROOT}1", f"{ROOT}sitemap.xml"
    toml = 'recrawl_often = ["sitemap.xml$"]'
    with start_serving(tmp_path, toml, create_star_site(ROOT, 2, modified=OLD)) as simulation:
        modified_times = [OLD]
        simulation.web[sitemap_url] = lambda: Page(
            str(simulation.now),
            noindex_reason="no_text",
            dates={accurate_url: modified_times[0], inaccurate_url: simulation.now},
        )
        simulation.advance_time(2 * DAY, tick=DAY)
        assert (
            len(simulation.list_fetch_times(accurate_url)) == 1
            and len(simulation.list_fetch_times(inaccurate_url)) == 3
        )
        simulation.web[accurate_url], modified_times[0] = Page("edited"), simulation.now
        simulation.advance_time(1.2 * HOUR)
        assert simulation.records[accurate_url].outcome.change == "changed"


def test_removed_pages_and_those_behind_a_failing_parent_are_still_visited(tmp_path):
    with start_serving(tmp_path, "", create_star_site(ROOT, 2)) as simulation:
        simulation.advance_time()
        page = simulation.web.pop(f"{ROOT}0")
        simulation.web[ROOT] = Attempt(at=0, reason="http_error", http_status=500)
        simulation.web[f"{ROOT}1"] = Page("edited")
        simulation.advance_time(DAY)
        assert simulation.indexed_urls == {ROOT, f"{ROOT}1"}
        assert simulation.records[f"{ROOT}1"].metadata.fingerprint == "edited"
        simulation.web[f"{ROOT}0"] = page
        simulation.advance_time(DAY)
        assert f"{ROOT}0" in simulation.indexed_urls


def test_a_failing_page_keeps_its_copy_through_the_series_of_retries(tmp_path):
    url = f"{ROOT}0"
    with start_serving(tmp_path, "", create_star_site(ROOT, 30, modified=OLD)) as simulation:
        simulation.advance_time()
        simulation.web[url] = Attempt(at=0, reason="auth_required", auth_method="form")
        simulation.request_recrawl(url)
        simulation.advance_time(20.9 * DAY, tick=DAY)
        retry_hours = [interval / HOUR for interval in list_fetch_intervals(simulation, url)[1:6]]
        assert retry_hours == pytest.approx([1 / 6, 1, 6, 24, 24], rel=1 / 8)
        assert url in simulation.indexed_urls
        simulation.advance_time(1.5 * DAY, tick=DAY)
        assert simulation.indexed_urls == simulation.web.keys() - {url}


def test_an_outage_of_any_length_never_empties_even_a_small_host(tmp_path):
    web = create_star_site(ROOT, 3)
    with start_serving(tmp_path, "", web) as simulation:
        simulation.advance_time()
        simulation.web = {"*": Attempt(at=0, reason="connection")}
        simulation.advance_time(40 * DAY, tick=DAY)
        assert simulation.indexed_urls == set(web)
        assert simulation.get_host("http://h").removal_breaker.state == "raised"
        simulation.web = web
        simulation.advance_time(2 * DAY, tick=DAY)
        assert {record.reason for record in simulation.records.values()} == {"indexed"}
        assert simulation.get_host("http://h").removal_breaker.state == ""


def test_a_backlog_of_new_urls_does_not_starve_revisits(tmp_path):
    toml = 'delay = 60\nrecrawl_often = ["h/$"]'
    with start_serving(tmp_path, toml, create_star_site(ROOT, 1000)) as simulation:
        assert simulation.advance_time(6 * HOUR).count(ROOT) >= 5


def test_the_queue_stays_as_small_as_the_site(tmp_path):
    with start_serving(tmp_path, "", create_star_site(ROOT, 50)) as simulation:
        for day in range(10):
            simulation.apply_config(CONFIG + f"timeout = {day + 1}")
            simulation.advance_time(DAY, tick=DAY)
        assert (
            sum(queue.tail - queue.head for queue in simulation.get_host("http://h").queues) == 51
        )


def test_learning_gives_a_fresher_index_than_a_fixed_interval_for_the_same_fetches():
    result = compare_policies(pages=150, days=60, seed=1)
    assert result.fixed_fetches == pytest.approx(result.fetches, rel=0.02)
    assert result.freshness > result.fixed_freshness + 0.01


def test_a_crawler_that_is_removed_and_restored_during_a_scan_misses_no_url(tmp_path, monkeypatch):
    monkeypatch.setattr("crawlsight.common.backends.sqlite.store.PAGE_ROWS", 8)
    web = create_star_site(ROOT, 40)
    with start_serving(tmp_path, "", web) as simulation:
        simulation.advance_time()
        simulation.apply_config('[crawlers.other]\nstart_urls = ["http://other/"]')
        simulation.run_step()
        simulation.apply_config(CONFIG)
        assert set(simulation.advance_time(DAY, tick=DAY)) >= set(web)


def test_a_crawl_of_what_is_modified_trusts_every_date(tmp_path):
    url, web = f"{ROOT}0", create_star_site(ROOT, 1)
    with Simulation(tmp_path, CONFIG, web, now=NOW) as simulation:
        for text in "same", "same", "same", "same", "edited":
            web[f"{ROOT}sitemap.xml"] = Page(str(simulation.now), dates={url: simulation.now})
            web[url] = Page(text)
            simulation.start_crawl("modified")
            simulation.advance_time()
        assert simulation.records[url].metadata.fingerprint == "edited"
