"""Pauses, stops, recrawls and host loads, on a simulated clock."""

import pytest

from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.attempt import Attempt
from tests.support.simulation import DAY, HOUR, Page, Simulation, create_star_site, parse_timestamp

ROOT_A, ROOT_B = "http://a/", "http://b/"
CONFIG = f'start_urls = ["{ROOT_A}"]\nmode = "full"\n'
TWO_CRAWLERS = CONFIG + f'delay = 10\n[crawlers.other]\nstart_urls = ["{ROOT_B}"]\n'
MONDAY = parse_timestamp("2027-03-01T00:00Z")


def start_serving(directory, toml, web):
    return Simulation(directory, toml, web, is_serving=True, now=MONDAY)


def test_a_paused_crawler_resumes_where_it_was_and_a_stopped_one_starts_over(tmp_path):
    with start_serving(
        tmp_path, TWO_CRAWLERS, create_star_site(ROOT_A, 29) | create_star_site(ROOT_B, 29)
    ) as simulation:
        early_urls = simulation.advance_time(120)
        simulation.send_command("pause", "default")
        simulation.send_command("stop", "other")
        simulation.run_step()
        simulation.restart_frontier()
        simulation.send_command("serve")
        assert simulation.advance_time(DAY) == []
        assert simulation.crawl_state.crawlers["other"].run.stopped_by == "operator"
        simulation.send_command("resume")
        assert sorted(simulation.advance_time(HOUR) + early_urls) == sorted(
            {*create_star_site(ROOT_A, 29), *early_urls}
        )
        simulation.send_command("start", "other")
        assert sorted(simulation.advance_time(HOUR)) == sorted(create_star_site(ROOT_B, 29))


def test_one_crawler_completes_while_another_is_never_idle(tmp_path):
    toml = (
        CONFIG + f'[crawlers.busy]\nstart_urls = ["{ROOT_B}"]\nmode = "continuous"\nmin_revisit = 1'
    )
    with start_serving(
        tmp_path,
        toml + '\nrecrawl_often = ["/"]',
        create_star_site(ROOT_A, 9) | create_star_site(ROOT_B, 9),
    ) as simulation:
        delayed_leases = []
        for _ in range(60):
            # The busy crawler always has an active lease, and its results on the bus.
            leases = simulation.run_step(0.3)
            simulation.complete_leases(
                *delayed_leases, *(lease for lease in leases if lease.context.crawler == "default")
            )
            delayed_leases = [lease for lease in leases if lease.context.crawler == "busy"]
        assert (
            simulation.current_run.state == "complete"
            and len(simulation.list_fetch_times(ROOT_B)) > 3
        )


def test_a_paused_prefix_waits_while_the_rest_is_crawled(tmp_path):
    web = create_star_site(ROOT_A, 29)
    with start_serving(tmp_path, CONFIG, web) as simulation:
        simulation.send_command("pause", prefixes=[f"{ROOT_A}1"])
        unpaused_urls = simulation.advance_time()
        assert set(unpaused_urls) == {url for url in web if not url.startswith(f"{ROOT_A}1")}
        assert (simulation.current_run.state, simulation.current_run.stopped_by) == (
            "stopped",
            "operator",
        )
        simulation.send_command("resume", prefixes=[f"{ROOT_A}1"])
        assert sorted(unpaused_urls + simulation.advance_time()) == sorted(web)
        assert simulation.current_run.state == "complete"


def test_a_recrawl_is_first_in_the_next_lease_after_robots_txt(tmp_path):
    with start_serving(
        tmp_path, CONFIG + "host_load = 1", create_star_site(ROOT_A, 3000)
    ) as simulation:
        for _ in range(2):
            simulation.complete_leases(*simulation.await_page_leases())
        [active_lease] = simulation.await_page_leases()
        simulation.request_recrawl(pattern="regexp:/2...$")
        simulation.run_step(0.1)
        simulation.request_recrawl(ROOT_A)
        assert simulation.run_step(0.1) == []
        simulation.complete_leases(active_lease)
        [robots_lease] = simulation.run_step()
        simulation.complete_leases(robots_lease)
        [lease] = simulation.run_step()
        assert robots_lease.tasks[0].purpose == "robots"
        assert (lease.tasks[0].url, lease.tasks[0].etag) == (ROOT_A, "")
        assert all(task.url.startswith(f"{ROOT_A}2") for task in lease.tasks[1:])
        simulation.complete_leases(lease)
        simulation.run_step()
        assert [attempt.change for attempt in simulation.records[ROOT_A].attempts] == ["new", "new"]


def test_a_recrawl_ends_a_hosts_outage_and_works_outside_any_window(tmp_path):
    toml = CONFIG + '[[schedule]]\nend = "00:01"'
    web = create_star_site(ROOT_A, 3)
    with start_serving(tmp_path, toml, web) as simulation:
        simulation.advance_time(HOUR)
        simulation.web = {"*": Attempt(at=0, reason="connection")}
        simulation.request_recrawl(everything=True)
        simulation.advance_time(10)
        assert simulation.get_host("http://a").outage
        simulation.web = web
        simulation.request_recrawl(reason="connection", pattern="/1$")
        assert simulation.advance_time(1) == [f"{ROOT_A}1"]
        assert len(simulation.run_history) == 1


def test_an_invalid_request_becomes_a_dead_letter(tmp_path):
    with start_serving(tmp_path, CONFIG, create_star_site(ROOT_A, 1)) as simulation:
        simulation.advance_time()
        dead_letters = EventConsumer(simulation.backend.bus, [Topic.DEAD_LETTERS], "test")
        simulation.request_recrawl(pattern="regexp:(")
        simulation.request_recrawl(reason="gone")
        simulation.request_recrawl("http://")
        simulation.request_recrawl()
        simulation.send_command("stop", "nobody")
        simulation.request_recrawl("http://elsewhere/")
        assert simulation.advance_time() == [] and len(dead_letters.poll_events(0)) == 5


def test_host_load_depends_on_host_and_time_of_day(tmp_path):
    toml = f"""start_urls = ["{ROOT_A}", "{ROOT_B}"]\nmin_revisit = "10m"\nrecrawl_often = ["/"]
    time_zone = "Asia/Kolkata"
    [[host_loads]]\nhost = "a"\nday = "weekdays"\nstart = "09:00"\nend = "17:00"\nload = 0"""
    with start_serving(
        tmp_path, toml, create_star_site(ROOT_A, 1) | create_star_site(ROOT_B, 1)
    ) as simulation:
        simulation.now += 4 * DAY
        simulation.advance_time(2 * DAY, tick=DAY)
        opening_time = MONDAY + 4 * DAY + 3.5 * HOUR

        def list_office_hour_fetches(url, start):
            return [
                time
                for time in simulation.list_fetch_times(url)
                if start <= time < start + 8 * HOUR
            ]

        assert list_office_hour_fetches(
            ROOT_A, opening_time
        ) == [] and opening_time + 8 * HOUR in simulation.list_fetch_times(ROOT_A)
        assert list_office_hour_fetches(ROOT_B, opening_time) and list_office_hour_fetches(
            ROOT_A, opening_time + DAY
        )


@pytest.mark.parametrize("load", [0.1, 0.5, 1, 2.5])
def test_a_fractional_load_is_a_share_of_the_time(tmp_path, load):
    with start_serving(
        tmp_path, CONFIG + f"host_load = {load}", create_star_site(ROOT_A, 1000)
    ) as simulation:
        active_leases, busy_ticks, tick_count = simulation.await_page_leases(), 0, 400
        simulation.get_host("http://a").seconds_per_fetch = 1.0
        for _ in range(tick_count):
            for lease in [
                lease for lease in active_leases if lease.deadline - 9 <= simulation.now + 0.25
            ]:
                active_leases.remove(lease)
                event = simulation.create_results(lease)
                for result in event.results:
                    result.attempt.download_ms = 1000
                publish_events(simulation.backend.bus, [event])
            active_leases += simulation.run_step(0.25)
            busy_ticks += len(active_leases)
        assert 0.9 * load <= busy_ticks / tick_count <= 1.03 * load


def test_a_host_suspended_indefinitely_does_not_keep_a_crawl_from_ending(tmp_path):
    config = f'start_urls = ["{ROOT_A}", "{ROOT_B}"]\nmode = "full"\n'
    toml = config + '[[host_loads]]\nhost = "b"\nload = 0'
    with start_serving(
        tmp_path, toml, create_star_site(ROOT_A, 3) | create_star_site(ROOT_B, 3)
    ) as simulation:
        assert (
            set(simulation.advance_time()) == set(create_star_site(ROOT_A, 3))
            and simulation.current_run.state == "stopped"
        )
        simulation.apply_config(config)
        assert (
            set(simulation.advance_time()) == set(create_star_site(ROOT_B, 3))
            and simulation.current_run.state == "complete"
        )


def test_a_stop_blocks_earlier_recrawls_but_not_later_ones(tmp_path):
    with start_serving(tmp_path, CONFIG + "delay = 10", create_star_site(ROOT_A, 29)) as simulation:
        simulation.advance_time(100)
        simulation.request_recrawl(everything=True)
        simulation.advance_time(30)
        simulation.send_command("stop")
        assert simulation.advance_time(HOUR) == [] and simulation.current_run.state == "stopped"
        simulation.request_recrawl(f"{ROOT_A}28")
        assert simulation.advance_time(HOUR) == [f"{ROOT_A}28"]


def test_only_crawlers_with_urls_on_a_host_set_its_load_limit(tmp_path):
    successor = f'[crawlers.successor]\nstart_urls = ["{ROOT_A}d/"]\nhost_load = 4'
    web = create_star_site(f"{ROOT_A}d/", 9) | {
        f"{ROOT_A}sitemap.xml": Page("map", dates={f"{ROOT_A}d/0": 1.0})
    }
    first_config = f'start_urls = ["{ROOT_A}d/"]\nhost_load = 0\n'
    with start_serving(tmp_path, first_config, web) as simulation:
        assert simulation.advance_time() == []
        simulation.apply_config(first_config.replace(ROOT_A, ROOT_B) + successor)
        assert set(simulation.advance_time()) == set(web) - {f"{ROOT_A}sitemap.xml"}


def test_a_host_that_is_paused_as_a_whole_gets_no_request_at_all(tmp_path):
    with start_serving(tmp_path, CONFIG, create_star_site(ROOT_A, 1)) as simulation:
        simulation.send_command("pause", prefixes=[ROOT_A])
        assert [lease for _ in range(20) for lease in simulation.run_step(1)] == []
        simulation.send_command("resume", prefixes=[ROOT_A])
        assert len(simulation.advance_time()) == 2
