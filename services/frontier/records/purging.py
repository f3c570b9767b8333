"""Deletes the records under a purged prefix. The reporter then deletes their blobs."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...common.model.crawl_state import Purge
from ...common.model.events import FetchResult
from ...common.model.feeds import Acl
from ...common.model.record import UrlRecord
from ..state.acl_table import AclTable
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from ..state.robots_table import RobotsTable
from ..state.write_back_cache import WriteBackCache
from .canonical_referrers import CanonicalReferrers
from .cookie_redirects import CookieRedirects
from .reachability import format_mark_key
from .record_status import StatusUpdater
from .removals import RemovalTracker
from .traps import TrapDetector


@dataclass(slots=True)
class RecordDeleter:
    context: StepContext
    records: RecordTable
    acls: AclTable
    marks: WriteBackCache[int]
    status: StatusUpdater
    traps: TrapDetector
    removals: RemovalTracker
    canonical_referrers: CanonicalReferrers
    cookie_redirects: CookieRedirects

    def delete_record(self, record: UrlRecord) -> None:
        """Also deletes an archive's members. Queue entries stay, and are skipped when dequeued."""
        for member in self.records.list_members(record):
            self.delete_record(member)
        self._preserve_security(record)
        self.removals.withdraw_removal(record)
        self.traps.uncount_page(record)
        # This updates the counters, and notifies its duplicates and its canonical referrers.
        record.metadata = record.pending = None
        self.status.update_status(record)
        self.canonical_referrers.delete_referrer_list(record)
        self.records.delete_member_list(record)
        self.cookie_redirects.delete_waiter_list(record)
        for crawler, crawler_state in self.context.crawl_state.crawlers.items():
            if crawler_state.marked_at:
                self.marks.put_row(format_mark_key(crawler, record.url), None)
        self.records.put_row(record.url, None)

    def delete_late_fed_record(self, url: str, feed_number: int) -> None:
        """Undoes an entry of a feed from before a purge of `url`, apart from its ACL."""
        purge = self.context.crawl_state.find_purge(url)
        record = self.records.get_row(url) if purge and feed_number <= purge.feed_number else None
        if record:
            self.delete_record(record)

    def _preserve_security(self, record: UrlRecord) -> None:
        """A crawl may find the URL again, so an empty ACL replaces the record's secured flag."""
        is_crawlable = self.context.policy.find_owner(record.url) is not None
        is_secured = record.is_marked_secured or record.is_secured_target
        if is_secured and is_crawlable and not self.acls.find_acl(record.url):
            self.acls.put_acl(record.url, Acl(url=record.url, is_inline=True))


@dataclass(slots=True)
class PrefixPurger:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    robots: RobotsTable
    inspections: WriteBackCache[FetchResult]
    deleter: RecordDeleter

    def apply_purge(self, purge: Purge) -> Iterator[None]:
        """Yields after each page of rows. A repeat after a crash deletes the remainder."""
        for page in self.records.scan_stored_rows() if self.checkpoint.has_records else ():
            covered_rows = {url: row for url, row in page.items() if purge.covers_url(url)}
            self.records.cache_stored_rows(covered_rows)
            for url in covered_rows:
                record = self.records.get_row(url)
                if record and not _was_fed_after(record, purge):
                    self.deleter.delete_record(record)
            yield
        for page in self.inspections.scan_stored_rows():
            for url in filter(purge.covers_url, page):
                self.inspections.put_row(url, None)
            yield
        for host in self.hosts:
            if host.error_page_key and purge.covers_url(host.probe_prefix or host.root_url):
                # Many sites answer the soft-404 probe with a copy of their home page.
                host.error_page_key = host.error_page_body_key = ""
                self.hosts.mark_changed(host)
            if purge.covers_url(host.root_url) and host.robots_read_at:
                self.robots.replace_robots(host.origin, "")
                host.robots_read_at, host.robots_expire_at = self.context.now, 0.0
                self.hosts.mark_changed(host)


def _was_fed_after(record: UrlRecord, purge: Purge) -> bool:
    """A feed that was submitted after the purge can overtake its scan."""
    attributes = record.feed_attributes
    is_later_feed = attributes is not None and attributes.feed_number > purge.feed_number
    return is_later_feed and (record.source == "feed" or not record.metadata)
