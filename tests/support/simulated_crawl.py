"""Whole crawls in one process: the real frontier, indexer and reporter, with simulated fetches."""

import time
from contextlib import closing
from itertools import count

from msgspec.structs import replace

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.events import FetchResponse, ResponseBatch
from crawlsight.common.model.urls import canonicalize_url
from crawlsight.common.store.serialization import compress_blob
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.indexer.service import Indexer
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.service import Reporter
from tests.support.simulation import Simulation
from tests.support.site import MockResponse

_directory_numbers = count()


class SimulatedCrawl(Simulation):
    """`web` is a function from a URL to HTML, to a MockResponse, or to None for a 404."""

    step_seconds = 0.2

    def __init__(self, parent_directory, toml, web):
        self.data_directory = DataDirectory(parent_directory / f"crawl-{next(_directory_numbers)}")
        super().__init__(self.data_directory.path, toml, web)
        self.fetched_urls = []
        self.store = self.backend.store
        self._indexer = self.enter_context(closing(Indexer(self.backend)))

    def fetch_round(self):
        """Runs one frontier step, and fetches and indexes the leases that it issues."""
        leases = self.run_step(self.step_seconds)
        if leases:
            publish_events(self.backend.bus, map(self._fetch_lease, leases))
            self._indexer.run_step()

    @property
    def has_ended(self):
        return self.current_run.state in ("stopped", "complete")

    def run_to_end(self, max_fetches=20_000):
        while not self.has_ended and len(self.fetched_urls) < max_fetches:
            self.fetch_round()
        return self

    def store_rules(self, toml):
        """Stores new rules without letting the frontier apply them."""
        self._store_rules(toml)

    def apply_config(self, toml):
        super().apply_config(toml)
        for _ in range(10):
            self.fetch_round()

    def open_snapshot(self):
        """Builds a new projection from the store, and returns a snapshot of it."""
        replica = DataDirectory(self.data_directory.path / f"replica-{next(_directory_numbers)}")
        replica.create_directory()
        Reporter(self.backend, replica.reports_directory).close()
        return self.enter_context(closing(ProjectionSnapshot(replica)))

    def _fetch_lease(self, lease):
        return ResponseBatch(
            context=lease.context,
            sent_at=time.time(),
            responses=list(map(self._fetch_task, lease.tasks)),
            is_last=True,
            network="public",
        )

    def _fetch_task(self, task):
        served = self.web(task.url) or MockResponse(status=404)
        served = served if isinstance(served, MockResponse) else MockResponse(served)
        attempt = Attempt(at=self.now, http_status=served.status)
        if task.purpose == "page":
            self.fetched_urls.append(task.url)
        fields = {name: getattr(task, name) for name in ("url", "purpose", "crawler", "depth")}
        response = FetchResponse(**fields, attempt=attempt, body=b"")
        if served.status == 200:
            body = served.body.encode() if isinstance(served.body, str) else served.body
            headers = {"content-type": served.content_type}
            return replace(response, body=compress_blob(body), headers=headers)
        location = dict(served.headers).get("Location")
        if location:
            attempt.reason, attempt.redirect_to = "redirect", canonicalize_url(location, task.url)
        else:
            attempt.reason = "not_found"
        return response
