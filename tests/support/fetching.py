"""Runs the fetcher's code in the test's process, without a frontier."""

import time
from collections import Counter
from contextlib import closing, contextmanager

from crawlsight.admin import rule_versions
from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.events import FetchTask, Lease, LeaseContext
from crawlsight.common.model.urls import get_origin
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.settings.schema import CrawlerSettings, Rules, Settings
from crawlsight.common.store.serialization import decompress_blob
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.fetcher.fetching import TaskFetcher
from crawlsight.fetcher.service import DEFAULT_THREAD_COUNT, Fetcher
from crawlsight.fetcher.transport.address_policy import AddressPolicy
from crawlsight.fetcher.transport.context import FetchContext, SharedResources


class Session:
    """Fetches with one TaskFetcher and one connection pool, each URL under a lease of its own."""

    def __init__(self, credentials=(), **crawler_settings):
        crawlers = {"default": CrawlerSettings(**crawler_settings)}
        settings = Settings(crawlers=crawlers, credentials=list(credentials))
        self.task_fetcher = TaskFetcher(CrawlPolicy(Rules(version=1, settings=settings)))
        self.resources = SharedResources()

    def fetch_response(self, url, addresses="private", **task_fields):
        with closing(FetchContext(self.resources, AddressPolicy(addresses))) as context:
            return self.task_fetcher.fetch_task(context, FetchTask(url=url, **task_fields))

    def fetch_body(self, url, **task_fields):
        response = self.fetch_response(url, **task_fields)
        assert not response.attempt.reason, response.attempt
        return decompress_blob(response.body)

    def fetch_reason(self, url, **task_fields):
        return self.fetch_response(url, **task_fields).attempt.reason


class FetcherHarness:
    """A real fetcher on the embedded back end. The test acts as frontier and indexer."""

    def __init__(self, backend, fetcher):
        self.fetcher, self.response_batches = fetcher, []
        self._bus = backend.bus
        self._consumer = EventConsumer(backend.bus, [Topic.PAGES], "indexer")

    def issue_leases(self, urls, lease_seconds=200, purpose="page"):
        leases = []
        for lease_id, url in enumerate(urls):
            context = LeaseContext(
                host=get_origin(url), lease_id=lease_id, round=1, rules_version=1
            )
            tasks, deadline = [FetchTask(url=url, purpose=purpose)], time.time() + lease_seconds
            leases.append(
                Lease(context=context, deadline=deadline, allowed_addresses="private", tasks=tasks)
            )
        publish_events(self._bus, leases)

    def run_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            self.fetcher.run_step()
            self.response_batches += [event for _, event in self._consumer.poll_events(0)]

    def count_reasons(self):
        return Counter(
            response.attempt.reason
            for event in self.response_batches
            for response in event.responses
        )


@contextmanager
def start_fetcher(directory, toml, threads=DEFAULT_THREAD_COUNT):
    deployment = Deployment(DataDirectory(directory), ConnectionSettings())
    with deployment.open_backend(create=True) as backend:
        settings = loader.parse_configuration(toml, directory).settings
        rules = rule_versions.propose_rules(None, settings)
        assert rule_versions.save_rules(backend.store, None, rules)
        with closing(Fetcher(backend, threads)) as fetcher:
            yield FetcherHarness(backend, fetcher)


def send_after_interim(interim, reply):
    def handle_request(request):
        request.wfile.write(interim)
        time.sleep(0.02)
        return reply

    return handle_request
