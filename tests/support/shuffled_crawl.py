"""An in-process crawl with the real indexer, whose responses arrive in a seeded random order."""

import random

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.urls import get_request_target
from tests.support.simulated_crawl import SimulatedCrawl

ORIGIN = "http://site.test"
TOML = f'start_urls = ["{ORIGIN}/"]\nfollow = [".test/"]\n'


def generate_word(seed):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz", k=9))


class ShuffledCrawl(SimulatedCrawl):
    """`routes` maps a path, or a URL on another host, to a response. `fallback` has the rest."""

    def __init__(self, parent_directory, routes, fallback=None, *, seed=0, toml=""):
        self.routes, self._fallback = routes, fallback
        self._generator = random.Random(seed)
        self._delayed_leases = []
        super().__init__(parent_directory, TOML + toml, self._get_response)

    def _get_response(self, url):
        path = url.removeprefix(ORIGIN)
        return self.routes.get(path) or (self._fallback and self._fallback(get_request_target(url)))

    def fetch_round(self):
        leases = self._delayed_leases + self.run_step(self.step_seconds)
        self._generator.shuffle(leases)
        completed_count = (len(leases) + 1) // 2
        leases, self._delayed_leases = leases[:completed_count], leases[completed_count:]
        for lease in leases:
            self._generator.shuffle(lease.tasks)
        if leases:
            publish_events(self.backend.bus, map(self._fetch_lease, leases))
            self._indexer.run_step()

    def repeat_crawl(self, kind=""):
        run_number = self.current_run.number
        self.start_crawl(kind)
        while self.current_run.number == run_number:
            self.fetch_round()
        return self.run_to_end()

    @property
    def reasons(self):
        return {url.removeprefix(ORIGIN): record.reason for url, record in self.records.items()}

    @property
    def indexed_paths(self):
        return {url.removeprefix(ORIGIN) for url in self.indexed_urls}
