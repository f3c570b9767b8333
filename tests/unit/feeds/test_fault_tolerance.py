"""Feeds produce the same index despite lost batches, repeated batches and restarts."""

import random

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.store.shared_rows import load_datasource
from crawlsight.feeds import ingestion
from crawlsight.maintenance import blob_gc
from tests.support.feed_simulation import PERMIT_AMY, FeedSimulation
from tests.support.feeds import create_acl_element, create_feed_record


def submit_random_feed(simulation, generator, feed_index, expected):
    """Updates `expected`, which maps each URL to its datasource, its text and `secured`."""
    datasource = generator.choice("ab")
    feed_type = generator.choice(["full", "incremental", "incremental"])
    if feed_type == "full":
        for url in [url for url, (source, _, _) in expected.items() if source == datasource]:
            del expected[url]
    records = []
    for record_index in range(generator.randrange(15)):
        url = f"x:{generator.randrange(12)}"
        text = f"{feed_index} {record_index}"
        is_secured = generator.random() < 0.3
        if generator.random() < 0.25:
            records.append(create_feed_record(url, action="delete"))
            expected.pop(url, None)
        else:
            acl = create_acl_element(PERMIT_AMY) if is_secured else ""
            records.append(create_feed_record(url, text, acl))
            expected[url] = datasource, text, is_secured
    simulation.submit_feed(*records, datasource=datasource, feed_type=feed_type)


@pytest.mark.parametrize("seed", range(6))
def test_the_index_equals_the_feeds_applied_in_order(tmp_path, monkeypatch, seed):
    # Three entries fill a batch.
    monkeypatch.setattr(ingestion, "_ENTRY_COST", 200_000)
    generator = random.Random(seed)
    expected = {}
    with FeedSimulation(tmp_path) as simulation:
        for feed_index in range(8):
            submit_random_feed(simulation, generator, feed_index, expected)
        simulation.run_until_feeds_applied(generator)
        records = simulation.records
        actual = {
            url: (records[url].feed_attributes.datasource, text, records[url].secured)
            for url, text in simulation.get_indexed_texts().items()
        }
        assert actual == expected
        assert simulation.frontier.processors[0].checkpoint.indexed_count == len(expected)


def test_a_waiting_feed_is_not_collected_and_a_collected_one_deletes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(blob_gc, "GC_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(blob_gc, "GRACE_PERIOD_SECONDS", -60)
    with FeedSimulation(tmp_path) as simulation:
        store = simulation.backend.store
        blob_gc.BlobGarbageCollector(simulation.backend).collect_garbage(1)
        feed = simulation.submit_feed(create_feed_record("x:1", "kept", meta={"by": "amy"}))
        simulation.run_step()
        collector = blob_gc.BlobGarbageCollector(simulation.backend)
        collector.collect_garbage(1)
        simulation.run_until_feeds_applied()
        collector.collect_garbage(5)
        record = simulation.records["x:1"]
        blob_keys = {key for page in store.scan_blobs() for key in page}
        assert blob_keys == {
            record.metadata.document_key,
            record.metadata.body_key,
            record.feed_attributes.metadata_key,
        }

        feed.request_id = "replayed"
        feed.feed_type = "full"
        publish_events(simulation.backend.bus, [feed])
        simulation.run_until_feeds_applied()
        assert simulation.get_indexed_texts() == {"x:1": "kept"}
        assert load_datasource(store, "docs").feeds[-1].state == "failed"
