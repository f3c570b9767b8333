"""The clock is ahead for a while and is then corrected, with or without a restart."""

import json
import random
from functools import partial
from itertools import chain, repeat

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.store.interface import Table
from tests.support.simulation import DAY, HOUR, Page, Simulation, create_star_site, parse_timestamp

ROOT = "http://h/"
CONTINUOUS = f'start_urls = ["{ROOT}"]\n'
FULL = CONTINUOUS + 'mode = "full"\n'
NOON = parse_timestamp("2027-03-01T12:00Z")
YEAR = 365 * DAY

pytestmark = [
    pytest.mark.parametrize("offset", [2 * HOUR, 10 * YEAR], ids=["2h", "10y"]),
    pytest.mark.parametrize("restarts", [True, False], ids=["restart", "live"]),
]


@pytest.fixture
def start_offset_simulation(tmp_path, offset):
    def start_simulation(toml, web, **options):
        return Simulation(tmp_path, toml, web, now=NOON + offset, **options)

    return start_simulation


@pytest.fixture
def correct_clock(offset, restarts):
    def move_clock_back(simulation):
        simulation.now -= offset
        if restarts:
            simulation.restart_frontier()

    return move_clock_back


def remove_step_time(store):
    """Makes the checkpoint what version 0.1 stored."""
    checkpoint = json.loads(store.read_rows(Table.PARTITION_CHECKPOINTS, ["0"])["0"])
    checkpoint.pop("saved_at", None)
    store.save_step(
        0, store.claim_partition(0), 1, {Table.PARTITION_CHECKPOINTS: {"0": json.dumps(checkpoint)}}
    )


@pytest.mark.parametrize("is_released_format", [False, True])
def test_the_next_crawl_fetches_and_logs_the_correction(
    start_offset_simulation, correct_clock, caplog, is_released_format
):
    web = create_star_site(ROOT, 5)
    with start_offset_simulation(FULL + "delay = 2\n", web) as simulation:
        simulation.advance_time()
        if is_released_format:
            remove_step_time(simulation.backend.store)
        correct_clock(simulation)
        simulation.robots_txt = "User-agent: *\nDisallow: /0\n"
        simulation.start_crawl()
        assert set(simulation.advance_time()) == web.keys() - {f"{ROOT}0"}
        assert simulation.current_run.state == "complete"
    assert caplog.text.count("The clock has gone back") == 1


def test_pending_leases_retries_and_requests_continue(start_offset_simulation, correct_clock):
    web = create_star_site(ROOT, 8)
    flaky_page, web[f"{ROOT}0"] = web[f"{ROOT}0"], Attempt(at=0, reason="timeout")
    with start_offset_simulation(FULL, web) as simulation:
        simulation.complete_leases(*simulation.await_page_leases())
        simulation.complete_leases(*simulation.await_page_leases())
        simulation.request_recrawl(f"{ROOT}1")
        assert simulation.await_page_leases(), "these leases are never completed"
        web[f"{ROOT}0"] = flaky_page
        correct_clock(simulation)
        simulation.advance_time(120)
        assert simulation.indexed_urls == web.keys()
        assert simulation.current_run.state == "complete"
        assert 0 < simulation.current_run.ended_at - simulation.current_run.started_at < 180
        assert 0 <= simulation.current_run.running_seconds < 180


def test_a_retry_after_keeps_its_remaining_time(start_offset_simulation, correct_clock):
    web = create_star_site(ROOT, 0)
    with start_offset_simulation(CONTINUOUS, web, is_serving=True) as simulation:
        [lease] = simulation.await_page_leases()
        throttled_attempt = Attempt(at=simulation.now, reason="throttled", http_status=429)
        event = simulation.create_results(lease)
        event.results[0].attempt, event.results[0].metadata = throttled_attempt, None
        event.results[0].retry_after, event.outlinks = 1800, []
        publish_events(simulation.backend.bus, [event])
        simulation.advance_time(10)
        correct_clock(simulation)
        assert simulation.advance_time(1750) == []
        assert simulation.advance_time(100) == list(web)


def test_revisits_keep_their_interval(start_offset_simulation, correct_clock):
    toml = CONTINUOUS + 'min_revisit = "20m"\nmax_revisit = "20m"\n'
    web = create_star_site(ROOT, 5)
    with start_offset_simulation(toml, web, is_serving=True) as simulation:
        simulation.advance_time()
        correct_clock(simulation)
        assert sorted(simulation.advance_time(25 * 60)) == sorted(web)
        later_fetches = simulation.advance_time(HOUR)
        assert {later_fetches.count(url) for url in web} <= {2, 3}


def test_a_second_recrawl_is_not_treated_as_a_replay(start_offset_simulation, correct_clock):
    with start_offset_simulation(FULL, create_star_site(ROOT, 2), is_serving=True) as simulation:
        simulation.advance_time()
        simulation.request_recrawl(ROOT)
        simulation.advance_time()
        simulation.send_command("stop")
        simulation.advance_time()
        correct_clock(simulation)
        simulation.robots_txt = "User-agent: *\nDisallow: /1\n"
        simulation.request_recrawl(ROOT, f"{ROOT}1")
        assert simulation.advance_time() == [ROOT]


def test_schedule_windows_follow_the_corrected_clock(start_offset_simulation, correct_clock):
    schedule = '[[schedule]]\nstart = "11:30"\nend = "11:55"\n[[schedule]]\nstart = "13:00"\n'
    toml = FULL + "delay = 300\n" + schedule + 'end = "14:40"\n'
    with start_offset_simulation(toml, create_star_site(ROOT, 200), is_serving=True) as simulation:
        # Both offsets then put the clock inside the second window.
        simulation.now = simulation.now // DAY * DAY + 14 * HOUR
        assert simulation.advance_time(30 * 60)
        correct_clock(simulation)
        simulation.now = NOON + 30 * 60
        assert simulation.advance_time(29 * 60) == []
        assert simulation.advance_time(HOUR)


def test_a_mass_removal_is_still_held(start_offset_simulation, correct_clock):
    web = create_star_site(ROOT, 40)
    with start_offset_simulation(FULL, web, is_serving=True) as simulation:
        simulation.advance_time()
        correct_clock(simulation)
        simulation.web = {ROOT: Page("front")}
        simulation.request_recrawl(*list(web)[1:13])
        simulation.advance_time()
        assert simulation.get_host("http://h").removal_breaker.state == "raised"
        assert simulation.indexed_urls == web.keys()


def test_a_sitemap_date_from_the_wrong_clock_hides_no_later_change(
    start_offset_simulation, correct_clock
):
    sitemap_url, page_url = f"{ROOT}sitemap.xml", f"{ROOT}0"
    web = create_star_site(ROOT, 1)
    with start_offset_simulation(FULL, web) as simulation:
        web[sitemap_url] = Page("", dates={page_url: simulation.now})
        simulation.advance_time()
        correct_clock(simulation)
        web[sitemap_url] = Page("", dates={page_url: simulation.now})
        simulation.start_crawl("modified")
        assert page_url in simulation.advance_time()


@pytest.mark.parametrize("seed", range(4))
def test_a_correction_at_any_step_loses_no_page(start_offset_simulation, correct_clock, seed):
    generator, web = random.Random(seed), create_star_site(ROOT, 12)
    timeout = Attempt(at=0, reason="timeout")
    for url in generator.sample(list(web)[1:], 4):
        responses = chain([timeout], repeat(web[url]))
        web[url] = partial(next, responses)
    with start_offset_simulation(FULL + "host_load = 2\n", web) as simulation:
        for _ in range(generator.randrange(4, 25)):
            leases = simulation.run_step(0.1)
            simulation.complete_leases(*(lease for lease in leases if generator.random() < 0.9))
            if generator.random() < 0.1:
                simulation.request_recrawl(everything=True)
        correct_clock(simulation)
        simulation.advance_time(600)
        assert simulation.indexed_urls == web.keys()
        assert simulation.current_run.state == "complete"
