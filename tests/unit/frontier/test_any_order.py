"""The records depend on the web alone: not on order, repeats, lost leases or crashes."""

import random

import pytest

from crawlsight.common.bus.routing import EventConsumer
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.record import decode_record
from tests.support.fault_simulation import FaultInjector, crawl_to_completion
from tests.support.simulation import Page, Simulation

URLS = [f"http://{host}/{name}" for host in "ab" for name in ["", *"pqrstu", "vv", "ww", "xyz"]]
TOML = 'start_urls = ["http://a/", "http://b/"]'


def generate_web(seed):
    generator = random.Random(seed)
    return {
        url: Page(
            text=generator.choice("1234"),
            links=URLS if url.endswith("/") else generator.sample(URLS, 2),
            canonical=generator.choice(["", generator.choice(URLS)]),
        )
        for url in URLS
        if url.endswith("/") or generator.random() < 0.85
    }


def summarize_records(records):
    return {
        url: (record.reason, record.indexed, record.duplicate_of) for url, record in records.items()
    }


@pytest.mark.parametrize("seed", range(25))
def test_a_recrawl_with_faults_ends_like_a_first_crawl_without(tmp_path, seed):
    with Simulation(tmp_path / "reference", TOML, generate_web(seed)) as reference:
        expected_records = crawl_to_completion(reference)
    for record in expected_records.values():
        if record.reason == "duplicate":
            assert expected_records[record.duplicate_of].indexed
        if record.reason == "canonical":
            assert expected_records[record.metadata.canonical].indexed

    faults = FaultInjector(random.Random(seed))
    with Simulation(tmp_path / "faults", TOML, generate_web(-seed - 1)) as simulation:
        consumer = EventConsumer(simulation.backend.bus, [Topic.CHANGES], "reporter")
        crawl_to_completion(simulation, faults)
        simulation.web = generate_web(seed)
        simulation.start_crawl()
        records = crawl_to_completion(simulation, faults)
        assert summarize_records(records) == summarize_records(expected_records)

        published_records = []
        while events := consumer.poll_events(0):
            changes = [change for _, event in events for change in event.records]
            published_records += [decode_record(change.record) for change in changes]
        published_records.sort(key=lambda record: record.version)
        assert {record.url: record for record in published_records} == simulation.records
