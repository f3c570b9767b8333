"""What leaves the index at once, and what is held for an operator."""

import random

import pytest

from crawlsight.common.model.attempt import Attempt
from tests.support.simulation import DAY, Page, Simulation, create_star_site

ROOT, HOST = "http://h/", "http://h"
CONFIG = f'start_urls = ["{ROOT}"]\n'
RESPONSE_BY_REASON = {
    "not_found": lambda page: None,
    "redirect": lambda page: Attempt(at=0, reason="redirect", redirect_to=ROOT, http_status=301),
    "noindex": lambda page: page._replace(noindex_reason="noindex"),
    "soft_404": lambda page: Page("oops", noindex_reason="soft_404"),
    "duplicate": lambda page: Page(f"{ROOT} front"),
    "canonical": lambda page: page._replace(canonical=ROOT),
    "auth_required": lambda page: Attempt(at=0, reason="auth_required", http_status=401),
}


@pytest.fixture
def simulation(tmp_path):
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 99)) as simulation:
        simulation.advance_time()
        yield simulation


def fail_numbered_pages(simulation, numbers, reason="not_found"):
    urls = {f"{ROOT}{number}" for number in numbers}
    simulation.web |= {url: RESPONSE_BY_REASON[reason](simulation.web[url]) for url in urls}
    return urls


def run_crawl(simulation, kind=""):
    simulation.start_crawl(kind)
    simulation.advance_time()
    assert simulation.current_run.state == "complete"


@pytest.mark.parametrize("reason", RESPONSE_BY_REASON)
def test_a_minority_is_removed_and_a_majority_waits_for_an_operator(simulation, reason):
    all_urls = simulation.indexed_urls
    minority_urls = fail_numbered_pages(simulation, range(30), reason)
    run_crawl(simulation)
    assert (
        simulation.indexed_urls == all_urls - minority_urls
        and simulation.current_run.stats.removed == 30
    )
    assert {simulation.records[url].reason for url in minority_urls} == {reason}

    majority_urls = fail_numbered_pages(simulation, range(30, 90), reason)
    for _ in range(2):
        run_crawl(simulation)
        simulation.restart_frontier()
        assert (
            simulation.indexed_urls == all_urls - minority_urls
            and simulation.current_run.stats.removed == 0
        )
    simulation.send_command("confirm", hosts=[HOST])
    simulation.advance_time()
    assert simulation.indexed_urls == all_urls - minority_urls - majority_urls
    assert {simulation.records[url].reason for url in majority_urls} == {reason}
    assert not any(record.removal_state for record in simulation.records.values())


def test_confirmation_of_a_smaller_hold_is_ignored(simulation):
    all_urls = simulation.indexed_urls
    removed_urls = fail_numbered_pages(simulation, range(80))
    run_crawl(simulation)
    for reviewed_count, expected_urls in (60, all_urls), (80, all_urls - removed_urls):
        simulation.send_command("confirm", hosts=[HOST], reviewed_counts={HOST: reviewed_count})
        simulation.advance_time()
        assert simulation.indexed_urls == expected_urls


def test_a_robots_txt_that_forbids_everything_is_held_too(simulation):
    simulation.robots_txt = "User-agent: *\nDisallow: /"
    run_crawl(simulation)
    assert (
        len(simulation.indexed_urls) == 100
        and simulation.get_host(HOST).removal_breaker.removed_count == 100
    )
    simulation.robots_txt = "User-agent: *\nDisallow: /7"
    run_crawl(simulation)
    assert (
        len(simulation.indexed_urls) == 89 and not simulation.get_host(HOST).removal_breaker.state
    )


def test_a_restart_that_reaches_almost_nothing_is_held_too(simulation):
    front_page, simulation.web[ROOT] = simulation.web[ROOT], Page("front without its menu")
    run_crawl(simulation, "full")
    assert (
        len(simulation.indexed_urls) == 100
        and simulation.get_host(HOST).removal_breaker.state == "raised"
    )
    simulation.web[ROOT] = front_page
    run_crawl(simulation)
    assert (
        len(simulation.indexed_urls) == 100 and not simulation.get_host(HOST).removal_breaker.state
    )


def test_a_first_crawl_of_a_site_full_of_canonicals_holds_nothing(tmp_path):
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 99)) as simulation:
        fail_numbered_pages(simulation, range(90), "canonical")
        simulation.advance_time()
        assert len(simulation.indexed_urls) == 10 == simulation.current_run.stats.added


def test_recrawling_a_deleted_directory_checks_the_host_at_once(simulation):
    removed_urls = fail_numbered_pages(simulation, range(20))
    simulation.request_recrawl(*removed_urls)
    simulation.advance_time(5)
    assert len(simulation.indexed_urls) == 80


def test_a_bad_release_is_caught_in_continuous_mode_though_visits_are_days_apart(tmp_path):
    generator, web = random.Random(0), create_star_site(ROOT, 199)
    web = {
        url: page._replace(modified=1e9 - generator.uniform(10, 900) * DAY)
        for url, page in web.items()
    }
    with Simulation(tmp_path, CONFIG, dict(web), is_serving=True, now=1e9) as simulation:
        simulation.advance_time(10 * DAY, tick=DAY)
        fail_numbered_pages(simulation, range(199))
        simulation.advance_time(3 * DAY, tick=DAY)
        assert (
            simulation.indexed_urls == set(web)
            and simulation.get_host(HOST).removal_breaker.state == "raised"
        )

        # The repaired site has lost five pages permanently.
        simulation.web = dict(web)
        removed_urls = fail_numbered_pages(simulation, range(5))
        simulation.advance_time(DAY, tick=DAY)
        assert (
            simulation.indexed_urls == web.keys() - removed_urls
            and not simulation.get_host(HOST).removal_breaker.state
        )


@pytest.mark.parametrize("seed", range(6))
def test_after_any_releases_and_a_confirmation_the_index_matches_the_site(simulation, seed):
    generator = random.Random(seed)
    for _ in range(4):
        simulation.web = create_star_site(ROOT, 99)
        removed_urls = fail_numbered_pages(
            simulation,
            generator.sample(range(99), generator.randrange(99)),
            generator.choice([*RESPONSE_BY_REASON]),
        )
        simulation.start_crawl(
            generator.choice(["updates", "full"]), max_urls=generator.choice([0, 0, 40])
        )
        simulation.advance_time()
        simulation.restart_frontier()
    run_crawl(simulation, "updates")
    simulation.send_command("confirm", hosts=[HOST])
    simulation.advance_time()
    assert simulation.indexed_urls == simulation.web.keys() - removed_urls
    assert simulation.get_host(HOST).indexed_count == 100 - len(removed_urls)


def test_crawlers_that_share_a_host_share_its_circuit_breaker(tmp_path):
    toml = f'''start_urls = ["{ROOT}a/"]\nmode = "full"\ndelay = 0.2
    [crawlers.b]\nstart_urls = ["{ROOT}b/"]'''
    web = create_star_site(f"{ROOT}a/", 40) | create_star_site(f"{ROOT}b/", 40)
    with Simulation(tmp_path, toml, web, is_serving=True) as simulation:
        simulation.advance_time()
        simulation.web = {}
        for name in "default", "b":
            simulation.send_command("start", name)
        simulation.advance_time()
        assert simulation.indexed_urls == set(web)


def test_a_long_outage_empties_no_host_whose_pages_began_to_fail_on_different_days(tmp_path):
    generator = random.Random(0)
    web = {
        url: page._replace(modified=1e9 - generator.uniform(9, 9000) * DAY)
        for url, page in create_star_site(ROOT, 40).items()
    }
    with Simulation(tmp_path, CONFIG, web, is_serving=True, now=1e9) as simulation:
        simulation.advance_time(9 * DAY, tick=DAY)
        simulation.web = {
            "*": Attempt(at=0, reason="auth_required", auth_method="form", http_status=401)
        }
        for _ in range(6):
            simulation.advance_time(6 * DAY, tick=DAY)
            assert simulation.indexed_urls == set(web)
        assert simulation.get_host(HOST).removal_breaker.state == "raised"
