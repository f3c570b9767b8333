"""Passes a change in a page's security on to its archive members and to its targets."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from ...common.model.events import Discovery
from ...common.model.record import UrlRecord
from ...common.model.urls import get_origin
from ...common.policy.signed_urls import is_signed_url
from ..state.context import StepContext
from ..state.record_table import RecordTable
from ..state.stored_documents import DOCUMENTS_PER_READ, StoredDocuments
from .links import LinkDiscovery
from .record_status import StatusUpdater
from .stored_links import list_page_links


@dataclass(slots=True)
class SecurityPropagator:
    context: StepContext
    records: RecordTable
    documents: StoredDocuments
    status: StatusUpdater
    links: LinkDiscovery

    def propagate_changes(self) -> None:
        """Runs in the step that made the changes, so that both are saved together."""
        changed_urls = self.status.security_changes
        while changed_urls:
            pages = self.records.list_rows(sorted(changed_urls))
            changed_urls.clear()
            for page in pages:
                for member in self.records.list_members(page):
                    self.status.update_status(member)
            for page_batch in batched(pages, DOCUMENTS_PER_READ, strict=False):
                self._restore_titles(page_batch)
                self._send_to_targets(list(self._list_links(page_batch)))
            for page in pages:
                for attempt in page.attempts if page.secured else ():
                    if attempt.redirect_to:
                        self._secure_known_target(attempt.redirect_to, page.url)

    def review_referrer(self, record: UrlRecord) -> None:
        """For a scan. A page that signs a new URL on each visit no longer names its old targets."""
        is_target = record.redirect_count or is_signed_url(record.url)
        if not is_target or record.secured_by:
            return
        page = self.records.find_in_any_partition(record.referrer)
        if page and (page.secured or self.context.policy.is_secured(page.url)):
            self._secure_known_target(record.url, page.url)

    def relink_targets(self, records: Sequence[UrlRecord], origins: Collection[str]) -> None:
        """Sends the links of the public `records` to the secured targets on `origins`."""
        pages = [record for record in records if not (record.secured or record.is_inactive)]
        for page_batch in batched(pages, DOCUMENTS_PER_READ, strict=False):
            page_links = self._list_links(page_batch)
            self._send_to_targets([link for link in page_links if get_origin(link.url) in origins])

    def _secure_known_target(self, url: str, page_url: str) -> None:
        """Uses a nofollow link, which does not bring a stranded URL back into the crawl."""
        link = Discovery(url=url, kind="nofollow", referrer=page_url, secures_target=True)
        self.links.discover_link(link)

    def _restore_titles(self, pages: Sequence[UrlRecord]) -> None:
        public_pages = [page for page in pages if not page.secured]
        titles = self.documents.load_titles(page.metadata for page in public_pages if page.metadata)
        for page in public_pages:
            if page.metadata and page.metadata.document_key in titles:
                page.metadata.title = titles[page.metadata.document_key]
                self.records.put_record(page)

    def _list_links(self, pages: Sequence[UrlRecord]) -> Iterator[Discovery]:
        policy = self.context.policy
        reached_pages = [page for page in pages if not page.is_stranded]
        versions = [page.metadata for page in reached_pages if page.metadata]
        links_by_key = self.documents.load_links(versions)
        for page in reached_pages:
            document_links = links_by_key.get(page.metadata.document_key) if page.metadata else None
            for link in list_page_links(policy, page, document_links or {}):
                link.url = policy.rewrite_url(link.url)
                yield link

    def _send_to_targets(self, page_links: Sequence[Discovery]) -> None:
        """Omits the links that cannot change whether their URL is secured."""
        records = self.records.list_in_any_partition({link.url for link in page_links})
        target_urls = {record.url for record in records if record.secured_by}
        for link in page_links:
            if link.secures_target or link.url in target_urls:
                self.links.discover_link(link)
