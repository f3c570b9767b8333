"""Four generated hosts, whose correct outcomes depend neither on order nor on timing."""

import random
import time
from typing import NamedTuple

from crawlsight.common.bus.topics import compute_partition
from crawlsight.common.model.urls import get_site
from tests.support.site import MockResponse, Site, build_page, build_redirect, build_text_response

PARTITIONS = 4
COMMON_WORD = "harbour"
# Responses are slow until the last fault is injected, so that the crawl is still running.
_SLOW_SECONDS, _FAST_SECONDS = 0.8, 0.01


class PolitenessLimit(NamedTuple):
    load: int
    delay: float = 0.0


_LIMITS = PolitenessLimit(1, delay=0.15), PolitenessLimit(1), PolitenessLimit(2), PolitenessLimit(3)


class GeneratedWeb:
    def __init__(self, seed, pages_per_slot):
        """Each host has pages in proportion to its load, so that all stay busy about as long."""
        self._random = random.Random(f"web {seed}")
        self.is_slow = False
        partitions = self._random.sample(range(PARTITIONS), len(_LIMITS))
        self.limits = {
            _create_site_in_partition(partition): limit
            for partition, limit in zip(partitions, _LIMITS, strict=True)
        }
        self.sites = list(self.limits)
        self._links = {}
        for site, limit in self.limits.items():
            self._add_page_tree(site, pages_per_slot * limit.load)
        self._ordinary_pages = list(self._links)
        for site in self.sites:
            self._add_edge_cases(site)
        for (site, path), links in self._links.items():
            self._add_route(site, path, build_page(self._generate_text(), *links, title=path))

    def format_settings(self, timeout):
        delayed_site, *other_sites = self.sites
        rows = (
            f'[[host_loads]]\nhost = "{site.host}"\nload = {self.limits[site].load}\n'
            for site in other_sites[:-1]
        )
        return (
            f'mode = "full"\ntimeout = {timeout}\nhost_load = {self.limits[other_sites[-1]].load}\n'
            f"start_urls = {[site / '' for site in other_sites]}\n{''.join(rows)}"
            f'[crawlers.delayed]\nstart_urls = ["{delayed_site / ""}"]\n'
            f"delay = {self.limits[delayed_site].delay}\n"
        )

    def _add_page_tree(self, site, count):
        """A narrow tree, so that a lost link loses pages and links are found until the end."""
        paths = ["/", *(f"/pages/{index}" for index in range(1, count))]
        for index, path in enumerate(paths):
            self._links[site, path] = ["/"]
            if index:
                parent = paths[self._random.randrange(max(index - 20, 0), index // 4 * 4 or 1)]
                self._links[site, parent].append(path)

    def _add_edge_cases(self, site):
        other = self.sites[self.sites.index(site) - 1]
        self._add_route(
            site, "/robots.txt", build_text_response("User-agent: *\nDisallow: /private/\n")
        )
        duplicate_page = build_page(self._generate_text())
        for index in range(3):
            self._add_linked_route(site, f"/duplicate/{index}", duplicate_page)
        self._add_linked_route(site, "/gone", MockResponse("gone", 410))
        self._add_linked_route(site, "/broken", MockResponse("broken", 500))
        self._add_linked_route(site, "/private/a", build_page(self._generate_text()))
        noindex = '<meta name="robots" content="noindex">'
        self._add_linked_route(site, "/unlisted", build_page(self._generate_text(), head=noindex))
        for name, target in (("near", site), ("far", other)):
            # These have no other inlink, so one lost cross-partition event would lose a page.
            texts = {kind: self._generate_text() for kind in ("linked", "target", "original")}
            for kind, words in texts.items():
                self._add_route(target, f"/{name}/{kind}", build_page(words))
            self._add_linked_route(
                site, f"/to/{name}", build_page(self._generate_text(), target / f"{name}/linked")
            )
            self._add_linked_route(
                site, f"/moved/{name}", build_redirect(target / f"{name}/target", 301)
            )
            canonical = f'<link rel="canonical" href="{target / f"{name}/original"}">'
            self._add_linked_route(
                site, f"/copy/{name}", build_page(f"{texts['original']} print", head=canonical)
            )

    def _add_linked_route(self, site, path, response):
        """Serves `response` at `path`, and links to it from one page of any host."""
        self._add_route(site, path, response)
        self._links[self._random.choice(self._ordinary_pages)].append(site / path)

    def _add_route(self, site, path, response):
        def handle_request(_request):
            time.sleep(_SLOW_SECONDS if self.is_slow and path != "/robots.txt" else _FAST_SECONDS)
            return response

        site.routes[path] = handle_request

    def _generate_text(self):
        words = ("".join(self._random.choices("abcdefghilmnoprstu", k=7)) for _ in range(60))
        return " ".join([COMMON_WORD, *words])

    def list_requests(self):
        """Returns a (URL, request) pair for each page request, oldest first."""
        requests = [
            (site / request.path, request)
            for site in self.sites
            for request in list(site.request_log)
            if request.path in site.routes and request.path != "/robots.txt"
        ]
        return sorted(requests, key=lambda pair: pair[1].started_at)

    def count_requested_pages(self):
        return len({url for url, _ in self.list_requests()})

    def has_request_in_flight(self):
        """Whether a request started so recently that its response is not yet due."""
        since = time.monotonic() - _SLOW_SECONDS / 2
        return any(
            request.started_at > since and not request.ended_at
            for _, request in self.list_requests()[-8:]
        )

    def clear_requests(self):
        for site in self.sites:
            site.request_log = []

    def close(self):
        for site in self.sites:
            site.close()


def _create_site_in_partition(partition):
    """With a host in each partition, no frontier is idle."""
    while True:
        site = Site()
        if compute_partition(get_site(site / ""), PARTITIONS) == partition:
            return site
        site.close()
