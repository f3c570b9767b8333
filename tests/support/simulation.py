"""A real frontier on the embedded back end, with a simulated clock, fetcher and indexer."""

from contextlib import ExitStack
from datetime import datetime
from typing import NamedTuple

import msgspec

from crawlsight.admin import rule_versions
from crawlsight.admin.coordinator_client import publish_command
from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.commands import Command, Recrawl
from crawlsight.common.model.document import Document
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.events import FetchResult, Outlinks, ResultBatch
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.model.run import RunOptions
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.interface import Table
from crawlsight.common.store.serialization import compute_document_key, pack_document
from crawlsight.common.store.shared_rows import list_past_runs, load_crawl_state, load_latest_rules
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.frontier.service import Frontier
from crawlsight.frontier.state.mode import FrontierMode

HOUR, DAY = 3600, 86_400


def parse_timestamp(text):
    return datetime.fromisoformat(text).timestamp()


class Page(NamedTuple):
    text: str
    links: list = ()
    canonical: str = ""
    modified: float = 0.0
    noindex_reason: str = ""
    # Makes it a sitemap of these URLs and their modification times.
    dates: dict | None = None


class Fetch(NamedTuple):
    at: float
    url: str
    is_conditional: bool


class Simulation(ExitStack):
    """`web` maps a URL to a Page, an Attempt, or a function that gives either. Others are 404.

    It runs one foreground crawl, or with `is_serving` does what the command `serve` does.
    """

    def __init__(self, directory, toml, web, *, is_serving=False, now=1_000_000.0):
        super().__init__()
        self.web, self.now, self.network, self.robots_txt = web, now, "public", ""
        self.fetches, self._directory = [], directory
        self._mode = FrontierMode.SERVE if is_serving else FrontierMode.CRAWL
        self.backend = self.enter_context(
            Deployment(DataDirectory(directory), ConnectionSettings()).open_backend(create=True)
        )
        self._store_rules(toml)
        self.lease_consumer = EventConsumer(self.backend.bus, [Topic.FETCHES], "fetcher")
        self.restart_frontier()
        if is_serving:
            self.send_command("serve")
        else:
            self.start_crawl()

    def _store_rules(self, toml):
        store = self.backend.store
        settings = loader.parse_configuration(toml, self._directory).settings
        old_rules = load_latest_rules(store)
        new_rules = rule_versions.propose_rules(old_rules, settings)
        assert rule_versions.save_rules(store, old_rules, new_rules)

    def apply_config(self, toml):
        self._store_rules(toml)
        self.send_command("apply")

    def send_command(self, action, *crawlers, **fields):
        publish_command(self.backend, Command(action=action, crawlers=list(crawlers), **fields))

    def start_crawl(self, kind="", **options):
        self.send_command("crawl", kind=kind, options=RunOptions(is_foreground=True, **options))

    def request_recrawl(self, *urls, **fields):
        publish_command(self.backend, Recrawl(urls=list(urls), **fields))

    def restart_frontier(self):
        self.frontier = Frontier(self.backend, lambda: self.now, self._mode)

    def run_step(self, seconds=0.0):
        """Advances the clock by `seconds`, and returns the leases that the step issues."""
        self.now += seconds
        self.frontier.poll_timeout = 0
        self.frontier.run_step()
        leases = [lease for _, lease in self.lease_consumer.poll_events(0)]
        self.lease_consumer.commit_offsets()
        return leases

    def advance_time(self, seconds=60, *, tick=900):
        """Runs steps for `seconds`, and completes every lease. Returns the URLs fetched."""
        end_time, first_index, idle_step_count = self.now + seconds, len(self.fetches), 0
        while self.now < end_time:
            leases = self.run_step()
            self.complete_leases(*leases)
            processor = self.frontier.processors[0]
            is_busy = leases or processor.has_pending_work or processor.checkpoint.unsent_outbox
            idle_step_count = 0 if leases or processor.has_pending_work else idle_step_count + 1
            if not is_busy and not processor.journal.output.outbox.has_crawl_state:
                # The coordinator reviews soon after the run becomes idle, and then at each `tick`.
                next_review_at = self.now + (0.6 if idle_step_count < 4 else tick - self.now % tick)
                self.now = max(
                    min(processor.scheduler.timers.next_timer_at, next_review_at, end_time),
                    self.now,
                )
        return [fetch.url for fetch in self.fetches[first_index:]]

    def create_results(self, lease):
        event = ResultBatch(context=lease.context, is_last=True, network=self.network)
        for task in lease.tasks:
            result = FetchResult(url=task.url, purpose=task.purpose, attempt=Attempt(at=self.now))
            event.results.append(result)
            if task.purpose in ("page", "sitemap"):
                self.fetches.append(Fetch(self.now, task.url, bool(task.etag)))
            response = self.web.get(task.url) or self.web.get("*")
            response = response() if callable(response) else response
            if isinstance(response, Attempt):
                result.attempt = msgspec.structs.replace(response, at=self.now)
            elif task.purpose == "robots":
                result.robots_txt = self.robots_txt
            elif response:
                self._add_page_result(Page(*response), task, result, event)
            else:
                result.attempt.reason, result.attempt.http_status = "not_found", 404
        return event

    def _add_page_result(self, page, task, result, event):
        if task.etag == repr(page):
            return
        kind, urls = ("listed", page.dates) if page.dates else ("link", page.links)
        document = Document(url=task.url, links={kind: list(urls)})
        key, blob = compute_document_key(document), pack_document(document)
        self.backend.store.put_blobs({key: blob})
        result.metadata = DocumentMetadata(
            document_key=key,
            fingerprint=page.text,
            canonical=page.canonical,
            modified_at=page.modified,
            noindex_reason=page.noindex_reason,
            etag=repr(page),
            outlink_count=len(urls),
        )
        dates = list(page.dates.values()) if page.dates else []
        event.outlinks.append(Outlinks(page_url=task.url, kind=kind, urls=list(urls), dates=dates))

    def complete_leases(self, *leases):
        publish_events(self.backend.bus, map(self.create_results, leases))

    def await_first_leases(self):
        """Returns the leases of the first step that issues any."""
        return next(filter(None, (self.run_step(0.1) for _ in range(9))))

    def await_page_leases(self):
        """Completes the leases that are not for pages, until a step issues some that are."""
        for _ in range(50):
            leases = self.run_step(0.2)
            self.complete_leases(*(lease for lease in leases if lease.tasks[0].purpose != "page"))
            page_leases = [lease for lease in leases if lease.tasks[0].purpose == "page"]
            if page_leases:
                return page_leases
        return []

    def list_fetch_times(self, url):
        return [fetch.at for fetch in self.fetches if fetch.url == url]

    @property
    def crawl_state(self):
        return load_crawl_state(self.backend.store)

    @property
    def current_run(self):
        return self.crawl_state.get_crawler_state("default").run

    @property
    def run_history(self):
        return sorted(list_past_runs(self.backend.store), key=lambda run: (run.number, run.crawler))

    @property
    def records(self):
        rows = (row for page in self.backend.store.scan_rows(Table.URLS) for row in page.items())
        return {url: msgspec.json.decode(value, type=UrlRecord) for url, value in rows}

    @property
    def indexed_urls(self):
        return {url for url, record in self.records.items() if record.indexed}

    def get_host(self, origin):
        return self.frontier.processors[0].hosts.by_origin[origin]


def create_star_site(root_url, page_count, **fields):
    """Returns a front page, and the `page_count` pages that it links to."""
    pages = {
        f"{root_url}{index}": Page(f"{root_url} page {index}", **fields)
        for index in range(page_count)
    }
    return {root_url: Page(f"{root_url} front", list(pages))} | pages
