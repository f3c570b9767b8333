"""`why --live`: fetches a URL and its likely parents, to find the page that links to it."""

import time
from collections import deque
from typing import NamedTuple

import msgspec

from ..common.bus.routing import publish_events
from ..common.model import causes
from ..common.model.events import FetchResult, Inspection
from ..common.model.reasons import REASONS
from ..common.model.urls import WEB_SCHEMES, get_origin
from ..common.runtime.backend import Backend
from ..common.store.interface import Table
from ..common.store.serialization import unpack_document
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.dead_ends import compute_url_similarity
from ..reporter.reports.explanation import explain_dead_end
from ..reporter.reports.explanation_templates import SCRIPT_SHELL_EXPLANATION
from ..reporter.reports.lookup import resolve_record
from ..reporter.reports.parameters import UrlParameters
from ..reporter.reports.why import explain_url
from ..reporter.reports.why_rows import DeadEnd, LikelyParent
from .result_types import LiveExplanation, LiveFetch

MAX_FETCHES = 10
TIMEOUT_SECONDS = 60.0
_POLL_INTERVAL_SECONDS = 0.02
# The number of a fetched page's uncrawled links that become candidates themselves.
_MAX_FOLLOWED_LINKS = 2


class _LinkSource(NamedTuple):
    # The entry of `blocked_by` or `likely_parents` that leads to linking_url, or that is it.
    known_page: DeadEnd | LikelyParent
    linking_url: str


class _Inspector:
    """Requests each fetch from the frontier, so that the host's load and delay apply."""

    def __init__(self, snapshot: ProjectionSnapshot, backend: Backend) -> None:
        self.fetches: list[LiveFetch] = []
        # Attempt.cause by URL, which is not part of the JSON of a LiveFetch.
        self.fetch_causes: dict[str, str] = {}
        self._snapshot = snapshot
        self._backend = backend
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        self._inspected_origins: set[str] = set()

    @property
    def has_budget(self) -> bool:
        request_count = sum(fetch.reason != "robots" for fetch in self.fetches)
        return request_count < MAX_FETCHES and time.monotonic() < self._deadline

    def inspect_url(self, url: str) -> tuple[LiveFetch, set[str]]:
        """Returns the outcome, and the URLs that the response links or redirects to."""
        fetch = LiveFetch(url=url, reason="timeout", detail="no fetcher got to it in time")
        self.fetches.append(fetch)
        result = self._request_fetch(url)
        if not result:
            return fetch, set()
        attempt, metadata, connector = result.attempt, result.metadata, result.connector
        self.fetch_causes[url] = attempt.cause
        has_secure_header = connector and (connector.is_secured or connector.acl)
        is_secured = has_secure_header or resolve_record(self._snapshot, url).secured
        if metadata and is_secured:
            metadata.redact_text()
        fetch.reason = attempt.reason or (metadata.noindex_reason if metadata else "") or None
        fetch.detail = attempt.detail or (metadata.noindex_detail if metadata else "") or None
        fetch.http_status = attempt.http_status or None
        fetch.script_shell = bool(metadata and metadata.is_script_shell)
        if is_secured and not self._snapshot.is_operator:
            return fetch, set()
        links = self._load_links(metadata.document_key) if metadata else set()
        if attempt.redirect_to:
            fetch.redirect_to = self._snapshot.policy.rewrite_url(attempt.redirect_to)
            links.add(fetch.redirect_to)
        return fetch, links

    def _load_links(self, document_key: str) -> set[str]:
        links: set[str] = set()
        for blob in self._backend.store.get_blobs([document_key]).values():
            for urls in unpack_document(blob).links.values():
                links.update(map(self._snapshot.policy.rewrite_url, urls))
        return links

    def _request_fetch(self, url: str) -> FetchResult | None:
        """Returns None if the deadline passes first."""
        bus, store = self._backend
        origin = get_origin(url)
        previous_rows = store.read_rows(Table.INSPECTIONS, [url])
        is_new_origin = origin not in self._inspected_origins
        publish_events(bus, [Inspection(url=url, refreshes_robots=is_new_origin)])
        self._inspected_origins.add(origin)
        while time.monotonic() < self._deadline:
            rows = store.read_rows(Table.INSPECTIONS, [url])
            if rows != previous_rows:
                return msgspec.json.decode(rows[url], type=FetchResult)
            time.sleep(_POLL_INTERVAL_SECONDS)
        return None


def explain_url_live(
    snapshot: ProjectionSnapshot, backend: Backend, parameters: UrlParameters
) -> LiveExplanation:
    stored_fields = msgspec.structs.asdict(explain_url(snapshot, parameters))
    report = LiveExplanation(**stored_fields, live=[], link_found_on=None)
    url = report.url
    is_fetched_separately = report.source not in ("archive", "feed")
    is_valid = url.startswith(WEB_SCHEMES) and report.reason != "invalid_url"
    if not (is_valid and is_fetched_separately):
        return report
    inspector = _Inspector(snapshot, backend)
    target_fetch, _ = inspector.inspect_url(url)
    is_unseen = report.status == "unseen"
    link_source = _find_link_source(snapshot, inspector, report) if is_unseen else None
    report.live = inspector.fetches
    report.link_found_on = link_source.linking_url if link_source else None
    if link_source:
        _explain_link_source(snapshot, report, link_source)
    elif is_unseen and len(inspector.fetches) > 1:
        read_count = sum(fetch.has_link is False for fetch in inspector.fetches)
        report.explanation += f" No likely parent links to it, of {read_count} that could be read."
    report.script_shell |= target_fetch.script_shell
    report.explanation += f" {_describe_fetch(target_fetch, inspector.fetch_causes.get(url))}"
    return report


def _find_link_source(
    snapshot: ProjectionSnapshot, inspector: _Inspector, report: LiveExplanation
) -> _LinkSource | None:
    """Searches breadth first from the report's dead ends and likely parents."""
    url = report.url
    dead_ends, parents = report.blocked_by, report.likely_parents
    # The nearest crawled parent comes early: a link newer than the crawl is the commonest cause.
    known_pages: list[DeadEnd | LikelyParent]
    known_pages = [*dead_ends[:2], *parents[:1], *dead_ends[2:5], *parents[1:], *dead_ends[5:]]
    candidates = deque(_LinkSource(page, page.url) for page in known_pages)
    visited_urls = {url}
    while candidates and inspector.has_budget:
        known_page, candidate_url = candidates.popleft()
        if candidate_url in visited_urls or not candidate_url.startswith(WEB_SCHEMES):
            continue
        visited_urls.add(candidate_url)
        fetch, links = inspector.inspect_url(candidate_url)
        if links or fetch.http_status == 200:
            fetch.has_link = url in links
        if url in links:
            return _LinkSource(known_page, candidate_url)
        new_links = [
            link
            for link in links
            if get_origin(link) == get_origin(url) and not snapshot.get_record(link)
        ]
        new_links.sort(key=lambda link: (-compute_url_similarity(url, link), link))
        candidates.extend(_LinkSource(known_page, link) for link in new_links[:_MAX_FOLLOWED_LINKS])
    return None


def _explain_link_source(
    snapshot: ProjectionSnapshot, report: LiveExplanation, source: _LinkSource
) -> None:
    """Updates the explanation in `report`, and its reason and fix if the link decides them."""
    known_page, linking_url = source
    if isinstance(known_page, DeadEnd):
        other_pages = [page for page in report.blocked_by if page != known_page]
        report.blocked_by = [known_page, *other_pages]
        reason = "blocked_parent"
        explanation, fix = explain_dead_end(snapshot, known_page, is_confirmed=True)
    else:
        reason = "not_linked"
        explanation = _describe_new_link(known_page.url, known_page.last_crawled)
        fix = "Run `crawlsight crawl`, which will find the link."
    if report.reason not in ("not_linked", "blocked_parent"):
        report.explanation += f" The link to it is on {linking_url}."
        return
    if linking_url != known_page.url:
        explanation += f" The link itself is on {linking_url}."
    report.reason, report.explanation, report.fix = reason, explanation, fix


def _describe_new_link(parent_url: str, last_crawled: str | None) -> str:
    if last_crawled:
        return f"{parent_url} leads to it now, but did not when it was crawled at {last_crawled}."
    return f"{parent_url} leads to it, but is still queued."


def _describe_fetch(fetch: LiveFetch, cause: str | None) -> str:
    if fetch.script_shell:
        return f"Fetched just now. {SCRIPT_SHELL_EXPLANATION.explanation}"
    if fetch.reason == "robots":
        return f"It was not fetched now, because the site forbids it ({fetch.detail})."
    if cause == causes.RETRY_AFTER:
        return f"It was not fetched now, because {fetch.detail}."
    if not fetch.reason:
        return f"Fetched just now, it answers {fetch.http_status} and has text."
    detail = fetch.redirect_to or fetch.detail
    return f"Fetched just now: {REASONS[fetch.reason].description} ({detail})."
