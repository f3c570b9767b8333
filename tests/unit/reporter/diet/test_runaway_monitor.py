"""Runaway alarms: raised for a URL trap, and not for a large site."""

import random
from contextlib import closing
from itertools import product
from urllib.parse import parse_qsl, urlencode

import pytest

from crawlsight.common.bus.routing import EventConsumer
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.record import decode_record
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import EMPTY_RULES
from crawlsight.reporter.diet.runaway_monitor import RunawayMonitor
from crawlsight.reporter.projection.record_writer import RecordWriter
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.projection.tables import ProjectionTables
from crawlsight.reporter.reports.runaway import describe_runaway_alarms, list_runaway_prefixes
from tests.support.simulated_crawl import SimulatedCrawl
from tests.support.site import build_page
from tests.unit.reporter.simulation.test_whatif import START, A, create_sitemap

WORDS = ["".join(letters) for letters in product("bdklmrst", "aeiou", repeat=2)]
MENU = " ".join(WORDS[:200])
# A high max_repeats keeps the frontier's own trap detection from ending the crawl.
RULES = START + "max_repeats = 100000\n"


class MonitoredCrawl(SimulatedCrawl):
    # Longer than the monitor's interval, so that it checks in every step.
    step_seconds = 20.0

    def __init__(self, *args):
        super().__init__(*args)
        directory = self.data_directory.reports_directory
        directory.mkdir()
        self._tables = self.enter_context(closing(ProjectionTables(directory)))
        self._tables.create_schema()
        self._tables.set_properties(is_built=True)
        self._consumer = EventConsumer(self.backend.bus, [Topic.CHANGES], "monitor")
        self.restart_monitor()

    def fetch_round(self):
        super().fetch_round()
        while events := self._consumer.poll_events(0):
            changes = [change for _, event in events for change in event.records]
            records = [decode_record(change.record) for change in changes]
            RecordWriter(self._tables).write_records(records, CrawlPolicy(EMPTY_RULES))
        self.monitor.update_alarms(self.now)

    def restart_monitor(self):
        self.monitor = RunawayMonitor(self._tables, self.store)

    def collect_alarms(self, max_fetches):
        """Crawls, and returns each prefix that had an alarm at any time."""
        prefixes = set()
        while len(self.fetched_urls) < max_fetches and not self.has_ended:
            self.fetch_round()
            prefixes.update(self.monitor.prefixes)
        return prefixes

    def run_report(self, report, *args):
        with closing(ProjectionSnapshot(self.data_directory)) as snapshot:
            return report(snapshot, *args)


def generate_prose(seed, word_count=30):
    return " ".join(random.Random(seed).choices(WORDS, k=word_count))


def serve_manual(url, depth=2):
    """Short pages in a large template, each of which links to eight more."""
    if not url.endswith(("/", "-")):
        return None
    children = [f"{url}{n}-" for n in range(8)] if url.count("-") < depth else []
    return build_page(f"{MENU} {generate_prose(url, 5)} <!-- {url} -->", *children)


def serve_session_trap(url):
    tokens = (f"{random.Random(url + str(n)).getrandbits(64):016x}" for n in range(4))
    links = [f"/forum/topic{n}?visit={token}" for n, token in enumerate(tokens)]
    timestamp = f"Generated 12:00:{sum(url.encode()) % 50 + 10}"
    return build_page(f"{MENU} {generate_prose(url.partition('?')[0])} {timestamp}", *links)


def serve_facet_trap(url):
    selected = dict(parse_qsl(url.partition("?")[2]))
    options = product(WORDS[:6], WORDS[6:9])
    links = [f"/shop?{urlencode(selected | {name: value})}" for name, value in options]
    entries = " ".join(generate_prose(n, 3) for n in random.Random(url).sample(range(40), 8))
    return build_page(f"{MENU} {' '.join(selected.values())} {entries}", *links)


def create_site(trap_path, serve_trap):
    def serve_url(url):
        if url == f"{A}/":
            return build_page("front", "/manual/", trap_path)
        if url.startswith(A + trap_path.rstrip("0")):
            return serve_trap(url)
        return serve_manual(url) if "/manual/" in url else None

    return serve_url


@pytest.mark.parametrize(
    ("trap_path", "serve_trap", "prefix"),
    [("/forum/topic0", serve_session_trap, "/forum/"), ("/shop", serve_facet_trap, "/shop?")],
)
def test_an_alarm_names_the_prefix_until_it_is_excluded(tmp_path, trap_path, serve_trap, prefix):
    with MonitoredCrawl(tmp_path, RULES, create_site(trap_path, serve_trap)) as crawl:
        assert crawl.collect_alarms(400) == {A + prefix}
        crawl.restart_monitor()
        assert crawl.monitor.prefixes == crawl.run_report(list_runaway_prefixes) == [A + prefix]
        [details] = crawl.run_report(describe_runaway_alarms)
        assert details.queued > 100 and details.example.startswith(A + prefix)
        assert crawl.run_report(list_runaway_prefixes, "another") == []

        crawl.apply_config(RULES + f'do_not_crawl = ["^{A}{prefix}"]')
        assert crawl.run_report(list_runaway_prefixes) == crawl.monitor.prefixes == []


def test_an_alarm_is_raised_at_one_page_per_second(tmp_path):
    site = create_site("/shop", serve_facet_trap)
    with MonitoredCrawl(tmp_path, RULES + "delay = 1", site) as crawl:
        crawl.step_seconds = 0.5
        assert crawl.collect_alarms(200) == {f"{A}/shop?"}


def test_a_growing_queue_of_distinct_pages_raises_no_alarm(tmp_path):
    with MonitoredCrawl(tmp_path, RULES, lambda url: serve_manual(url, depth=5)) as crawl:
        assert crawl.collect_alarms(1500) == set()
        assert sum(bool(record.pending) for record in crawl.records.values()) > 3000


def test_a_long_sitemap_of_duplicates_raises_no_alarm(tmp_path):
    def serve_url(url):
        if url.endswith("/sitemap.xml"):
            return create_sitemap(f"{A}/copy/{n}" for n in range(1500))
        return build_page("same") if "/copy/" in url or url == f"{A}/" else None

    with MonitoredCrawl(tmp_path, RULES, serve_url) as crawl:
        assert crawl.collect_alarms(500) == set()
