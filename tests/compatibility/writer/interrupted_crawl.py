"""Steps the release's services in turn, and stops them with unconsumed messages on the bus."""

import time
from contextlib import ExitStack, closing
from unittest.mock import patch

from crawlsight.admin.coordinator_client import publish_command
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.routing import publish_events
from crawlsight.common.bus.topics import GROUP_TOPICS, Topic
from crawlsight.common.model.commands import Command, Recrawl
from crawlsight.common.model.events import Discovery, DiscoveryBatch
from crawlsight.common.model.run import RunOptions
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.store.shared_rows import load_latest_rules
from crawlsight.feeds.ingestion import FeedIngester
from crawlsight.fetcher.service import Fetcher
from crawlsight.frontier.service import Frontier
from crawlsight.frontier.state.mode import FrontierMode
from crawlsight.indexer.service import Indexer
from crawlsight.reporter.service import Reporter

TIMEOUT_SECONDS = 60


def step_until(service, condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"{service} exceeded {TIMEOUT_SECONDS} s"
        service.run_step()


def interrupt_crawl(deployment, backend):
    """Resumes the crawl for one round of leases. The frontier never sees their results."""
    bus = backend.bus

    def count_unconsumed(topic, group):
        return bus.get_consumer_lag([topic], group).message_count

    with ExitStack() as stack:
        frontier = stack.enter_context(closing(Frontier(backend, mode=FrontierMode.CRAWL)))
        fetcher = stack.enter_context(closing(Fetcher(backend)))
        indexer = stack.enter_context(closing(Indexer(backend)))
        reporter = stack.enter_context(
            closing(Reporter(backend, deployment.data_directory.reports_directory))
        )
        for service in (frontier, fetcher, indexer, reporter):
            step_until(service, lambda service=service: service.consumer.subscription.partitions)

        bus.publish_messages([Message(Topic.URLS, 0, b"not Avro")])
        step_until(frontier, lambda: list(bus.scan_messages(Topic.DEAD_LETTERS)))
        publish_command(backend, Command(action="crawl", options=RunOptions(is_foreground=True)))
        step_until(frontier, lambda: count_unconsumed(Topic.FETCHES, "fetcher"))
        step_until(fetcher, lambda: count_unconsumed(Topic.PAGES, "indexer"))
        step_until(fetcher, lambda: not fetcher.busy_thread_count)
        # As when an indexer crashes between publishing its results and committing its input.
        with patch.object(indexer.consumer, "commit_offsets"):
            step_until(indexer, lambda: count_unconsumed(Topic.RESULTS, "frontier"))
        step_until(reporter, lambda: not count_unconsumed(Topic.CHANGES, reporter.consumer.group))


def publish_pending_inputs(deployment, backend, recrawl_url, discovery_url, feed_xml):
    publish_command(backend, Recrawl(urls=[recrawl_url]))
    publish_events(backend.bus, [DiscoveryBatch(links=[Discovery(url=discovery_url)])])
    policy = CrawlPolicy(load_latest_rules(backend.store))
    with closing(FeedIngester(deployment, policy)) as ingester:
        ingester.parse_feed([feed_xml.encode()], {})
        ingester.commit_feed()


def read_unconsumed_messages(bus):
    """Commits nothing. Returns [topic, partition, body in hexadecimal] for each message."""
    messages = [
        Message(Topic.DEAD_LETTERS, 0, body) for _, body in bus.scan_messages(Topic.DEAD_LETTERS)
    ]
    for group, topics in GROUP_TOPICS.items():
        expected_count = len(messages) + bus.get_consumer_lag(topics, group).message_count
        with closing(bus.create_subscription(topics, group)) as subscription:
            while len(messages) < expected_count:
                messages += subscription.poll_messages(0.2)
    return [[topic, partition, body.hex()] for topic, partition, body in messages]
