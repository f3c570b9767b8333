"""The frontier's part of a purge."""

import random

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.feeds import Feed, FeedEntry, FeedResult, FeedResultBatch
from tests.support.simulation import Page, Simulation, create_star_site

ROOT, HOST = "http://h/", "http://h"
CONFIG = f'start_urls = ["{ROOT}"]\n'


def create_fed_results(number, url, feed_type="incremental", **entry_fields):
    feed = Feed(datasource="docs", feed_type=feed_type, received_at=0.0, number=number)
    entry = FeedEntry(url=url, action="add", size=1, **entry_fields)
    result = FeedResult(
        entry=entry, attempt=Attempt(at=0.0), metadata=DocumentMetadata(document_key="key")
    )
    return FeedResultBatch(feed=feed, results=[result])


@pytest.mark.parametrize("seed", range(8))
def test_a_purge_at_any_step_leaves_no_record_and_correct_counts(tmp_path, seed):
    generator, prefix = random.Random(seed), f"{ROOT}1"
    urls = [f"{ROOT}{number}" for number in range(30)]
    web = {url: Page(f"text {generator.randrange(20)}", generator.sample(urls, 3)) for url in urls}
    web[ROOT] = Page("front", urls)
    with Simulation(tmp_path, CONFIG, web) as simulation:
        late_leases = []
        for _ in range(generator.randrange(2, 8)):
            simulation.complete_leases(*late_leases)
            late_leases = simulation.run_step(0.2)
        simulation.send_command("purge", prefixes=[prefix])
        simulation.complete_leases(*simulation.run_step())
        simulation.restart_frontier()
        simulation.complete_leases(*late_leases)
        simulation.advance_time()

        remaining_urls = {url for url in web if not url.startswith(prefix)}
        assert (
            simulation.current_run.state == "complete"
            and simulation.records.keys() == remaining_urls
        )
        expected_count = len({web[url].text for url in remaining_urls})
        assert (
            len(simulation.indexed_urls)
            == simulation.get_host(HOST).indexed_count
            == expected_count
        )

        simulation.start_crawl("full")
        simulation.advance_time()
        assert simulation.records.keys() == web.keys()


def test_a_purge_ends_the_hold_on_a_host(tmp_path):
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 20)) as simulation:
        simulation.advance_time()
        simulation.web = {"*": Attempt(at=0, reason="auth_required", http_status=403)}
        simulation.start_crawl()
        simulation.advance_time()
        assert simulation.get_host(HOST).removal_breaker.state == "raised"
        simulation.send_command("purge", prefixes=[ROOT])
        simulation.advance_time()
        host = simulation.get_host(HOST)
        assert (
            host.removal_breaker.state,
            host.indexed_count,
            host.withheld_count,
            host.stale_count,
        ) == ("", 0, 0, 0)
        assert simulation.records == {}


def test_a_replayed_feed_restores_nothing_but_a_later_one_does(tmp_path):
    url = f"{ROOT}fed"
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 1)) as simulation:
        for feed_number, is_purged in (0, False), (0, True), (1, False):
            publish_events(simulation.backend.bus, [create_fed_results(feed_number, url)])
            simulation.advance_time()
            assert (url not in simulation.records) == is_purged
            simulation.send_command("purge", prefixes=[url])
            simulation.advance_time()


def test_a_page_that_a_feed_secured_stays_secured_when_it_is_crawled_again(tmp_path):
    url = f"{ROOT}0"
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 1)) as simulation:
        results = create_fed_results(0, url, "metadata-and-url", is_secured=True)
        publish_events(simulation.backend.bus, [results])
        simulation.advance_time()
        simulation.send_command("purge", prefixes=[url])
        simulation.advance_time()
        simulation.start_crawl("full")
        simulation.advance_time()
        assert simulation.records[url].metadata and simulation.records[url].secured
