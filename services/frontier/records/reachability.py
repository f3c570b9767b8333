"""After a full generation: marks the URLs that the seeds and sitemaps lead to, and drops the rest.

It follows stored documents, so a parent with a transient failure still leads to its children.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched

from cachetools import FIFOCache

from ...common.model.batching import batch_by_size
from ...common.model.crawl_state import CrawlerState
from ...common.model.events import ReachableUrls
from ...common.model.record import UrlRecord
from ...common.model.urls import get_site
from ...common.policy.session_ids import find_session_parameter, remove_session_parameter
from ..state.context import StepContext
from ..state.outbox import StepOutput
from ..state.record_table import MAX_STEP_RECORDS, RecordTable
from ..state.stored_documents import DOCUMENTS_PER_READ, StoredDocuments
from ..state.write_back_cache import WriteBackCache
from .admission import Admission
from .record_status import StatusUpdater
from .removals import RemovalTracker, clear_removal_hold

_PAGES_PER_EVENT = 1000
_MAX_FOLLOWED_LINKS = 200_000


def format_mark_key(crawler: str, url: str) -> str:
    return f"{crawler} {url}"


@dataclass(slots=True)
class ReachabilityMarker:
    context: StepContext
    records: RecordTable
    # For each crawler and URL, the last generation that reached the URL.
    marks: WriteBackCache[int]
    documents: StoredDocuments
    output: StepOutput
    # By crawler and generation, the links that were followed already. `marks` stops the others.
    _followed_links: dict[tuple[str, int], FIFOCache[str, None]] = field(
        default_factory=dict, init=False
    )

    def start_marking(self, crawler: str, generation: int, sitemap_urls: Iterable[str]) -> None:
        """Other crawlers' pages may lead to this crawler's, so the seeds of all are roots."""
        policy = self.context.policy
        roots = list(filter(self.records.is_owned, policy.seeds))
        roots += map(policy.rewrite_url, sitemap_urls)
        self.publish_urls(crawler, generation, roots)

    def mark_urls(self, event: ReachableUrls) -> None:
        """Visits a bounded number of pages, and publishes the remaining URLs as new events."""
        crawler, generation = event.crawler, event.generation
        followed_links = self._followed_links.setdefault(
            (crawler, generation), FIFOCache(_MAX_FOLLOWED_LINKS)
        )
        owned_urls, budget = list(event.urls), _PAGES_PER_EVENT
        foreign_urls: list[str] = []
        while owned_urls and budget > 0 and len(self.marks.writes) < MAX_STEP_RECORDS:
            batch, owned_urls = owned_urls[:budget], owned_urls[budget:]
            budget -= len(batch)
            new_urls = self._put_marks(crawler, generation, batch)
            for link in dict.fromkeys(self._list_links(new_urls)):
                if link not in followed_links:
                    followed_links[link] = None
                    url = self.context.policy.rewrite_url(link)
                    (owned_urls if self.records.is_owned(url) else foreign_urls).append(url)
        self.publish_urls(crawler, generation, owned_urls + foreign_urls)

    def publish_urls(self, crawler: str, generation: int, urls: Iterable[str]) -> None:
        urls_by_site: dict[str, list[str]] = defaultdict(list)
        for url in urls:
            urls_by_site[get_site(url)].append(url)
        self.output.outbox.reachability_events += [
            ReachableUrls(crawler=crawler, generation=generation, urls=batch)
            for site_urls in urls_by_site.values()
            for batch in batch_by_size(site_urls, len)
        ]
        self.output.affected_crawlers.add(crawler)

    def release_finished_caches(self) -> None:
        crawler_states = self.context.crawl_state.crawlers.values()
        if self._followed_links and all(state.stage != "marking" for state in crawler_states):
            self._followed_links.clear()

    def _put_marks(self, crawler: str, generation: int, urls: list[str]) -> list[str]:
        """Returns the URLs that `generation` had not marked yet."""
        keys = {url: format_mark_key(crawler, url) for url in urls}
        self.marks.prefetch_rows(keys.values())
        new_urls = [url for url, key in keys.items() if (self.marks.get_row(key) or 0) < generation]
        for url in new_urls:
            self.marks.put_row(keys[url], generation)
        return new_urls

    def _list_links(self, urls: list[str]) -> Iterator[str]:
        # A page whose inbound links all have a session ID may be indexed without it.
        yield from (remove_session_parameter(url) for url in urls if find_session_parameter(url))
        pages = [page for page in self.records.list_rows(urls) if not page.exclusion]
        yield from (page.redirect_target for page in pages if page.redirect_target)
        yield from (member.url for page in pages for member in self.records.list_members(page))
        versions = [
            page.metadata for page in pages if page.metadata and page.metadata.outlink_count
        ]
        for batch in batched(versions, DOCUMENTS_PER_READ, strict=False):
            for document_links in self.documents.load_links(batch).values():
                for kind, links in document_links.items():
                    if kind != "nofollow":
                        yield from links


@dataclass(slots=True)
class StrandedUrls:
    context: StepContext
    marks: WriteBackCache[int]
    status: StatusUpdater
    admission: Admission
    removals: RemovalTracker

    def apply_marks(self, records: list[UrlRecord], crawler: str, state: CrawlerState) -> None:
        """Strands the unmarked records of `crawler`, and restores the marked ones.

        A record that was found or fetched after `state.marked_at` is not stranded.
        """
        policy = self.context.policy
        candidates = [
            record
            for record in records
            if not record.exclusion and record.source != "feed"
            if policy.get_fetching_crawler(record) == crawler
        ]
        self.marks.prefetch_rows(format_mark_key(crawler, record.url) for record in candidates)
        for record in candidates:
            marked_generation = self.marks.get_row(format_mark_key(crawler, record.url)) or 0
            is_marked = marked_generation >= state.generation
            outcome = record.outcome
            predates_marking = not record.pending and outcome and outcome.at <= state.marked_at
            if is_marked and record.is_stranded:
                self._restore_record(record)
            elif not (is_marked or record.is_stranded) and predates_marking:
                self._set_stranded(record, is_stranded=True)

    def _restore_record(self, record: UrlRecord) -> None:
        if record.feed_attributes and record.feed_attributes.is_deleted:
            record.feed_attributes, record.generation = None, 0
        self._set_stranded(record, is_stranded=False)
        self.admission.admit_record(record)

    def _set_stranded(self, record: UrlRecord, *, is_stranded: bool) -> None:
        last_good = record.metadata if record.indexed else None
        record.is_stranded = is_stranded
        clear_removal_hold(record)
        self.status.update_status(record)
        if last_good or record.removal_state:
            self.removals.review_change(record, last_good)
