"""A simulated crawl that also receives feeds, through the real ingester and indexer."""

from contextlib import closing

from crawlsight.common.bus.routing import EventConsumer
from crawlsight.common.bus.topics import Topic
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.serialization import unpack_document
from crawlsight.common.store.shared_rows import load_latest_rules
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.feeds.ingestion import FeedIngester
from crawlsight.indexer.service import Indexer
from tests.support.feeds import create_feed
from tests.support.simulation import Simulation

ROOT_URL = "http://h.test/"
PAY_URL = f"{ROOT_URL}pay"
CONFIGURATION = f'start_urls = ["{ROOT_URL}"]\nmode = "full"\n'
PERMIT_AMY = "permit user amy"
MAX_STEPS = 2000


class FeedSimulation(Simulation):
    def __init__(self, directory, toml="", web=None):
        super().__init__(directory, toml, web or {}, is_serving=True)
        self._feed_deployment = Deployment(DataDirectory(directory), ConnectionSettings())

    @property
    def public_urls(self):
        return {url for url in self.indexed_urls if not self.records[url].secured}

    @property
    def secured_urls(self):
        return self.indexed_urls - self.public_urls

    def submit_feed(self, *elements, **header):
        """Stores and publishes a feed, without applying it. Returns its Feed event."""
        policy = CrawlPolicy(load_latest_rules(self.backend.store))
        with closing(FeedIngester(self._feed_deployment, policy)) as ingester:
            ingester.parse_feed([create_feed(*elements, **header).encode()], {})
            ingester.commit_feed()
        return ingester.feed

    def apply_feed(self, *elements, **header):
        self.submit_feed(*elements, **header)
        self.run_step()
        self.run_until_feeds_applied()

    def run_until_feeds_applied(self, fault_generator=None):
        """With a random `fault_generator`, batches are lost or repeated, and frontiers restart."""
        indexer = Indexer(self.backend)
        indexer._started_at = 0
        consumer = EventConsumer(self.backend.bus, [Topic.PAGES], "indexer")
        all_batches = []
        for _ in range(MAX_STEPS):
            self.run_step(1)
            batches = [batch for _, batch in consumer.poll_events(0)]
            all_batches += batches
            if fault_generator:
                batches = _inject_faults(fault_generator, batches, all_batches)
            for batch in batches:
                indexer._process_feed_batch(batch)
            consumer.commit_offsets()
            if fault_generator and fault_generator.random() < 0.15:
                self.restart_frontier()
            if self.crawl_state.last_received_feed and not self.crawl_state.has_pending_feeds:
                self.run_step(1)
                return
        raise AssertionError(f"feeds are still pending after MAX_STEPS = {MAX_STEPS}")

    def run_full_crawl(self):
        self.send_command("start", kind="full")
        self.advance_time()

    def get_indexed_texts(self):
        records = [record for record in self.records.values() if record.indexed]
        keys = {record.url: record.metadata.document_key for record in records}
        blobs = self.backend.store.get_blobs(list(keys.values()))
        return {url: unpack_document(blobs[key]).text for url, key in keys.items()}


def _inject_faults(generator, new_batches, all_batches):
    """Drops some of `new_batches`, may repeat one of `all_batches`, and shuffles the result."""
    batches = [batch for batch in new_batches if generator.random() < 0.8]
    batches += generator.sample(all_batches, min(len(all_batches), generator.randrange(2)))
    generator.shuffle(batches)
    return batches
