"""Applies the entries of a feed to records and ACLs."""

from dataclasses import dataclass

from ...common.model.feeds import Acl, Feed, FeedEntry, FeedResult, FeedResultBatch
from ...common.model.record import UrlRecord
from ...common.model.source_attributes import FeedAttributes
from ..state.acl_table import AclTable
from ..state.checkpoint import PartitionCheckpoint
from ..state.record_table import RecordTable
from .datasource_urls import DatasourceUrls
from .fed_records import FedRecords
from .purging import RecordDeleter
from .record_status import StatusUpdater


def create_acl_tombstone(url: str, datasource: str, feed_number: int) -> Acl:
    return Acl(url=url, datasource=datasource, feed_number=feed_number, is_deleted=True)


@dataclass(slots=True)
class FeedResultHandler:
    checkpoint: PartitionCheckpoint
    records: RecordTable
    acls: AclTable
    status: StatusUpdater
    datasource_urls: DatasourceUrls
    fed_records: FedRecords
    deleter: RecordDeleter

    def apply_batch(self, event: FeedResultBatch) -> None:
        """A repeated batch changes nothing, even after the next feed has begun."""
        feed = event.feed
        if feed.number < self.checkpoint.feed_number:
            return
        self.checkpoint.feed_number = feed.number
        urls = [result.entry.url for result in event.results]
        self.records.prefetch_rows(urls)
        self.acls.prefetch_rows(urls)
        for result in event.results:
            entry = result.entry
            record, acl = self.records.get_row(entry.url), self.acls.get_row(entry.url)
            feed_numbers = _list_feed_numbers(record, acl, feed.datasource)
            if feed.number in feed_numbers:
                continue
            has_row = entry.action == "add" or entry.acl or entry.alias_acl or record or acl
            if has_row and not feed_numbers:
                self.datasource_urls.add_url(feed.datasource, entry.url)
            self._apply_entry(feed, result, record)
            self.deleter.delete_late_fed_record(entry.url, feed.number)

    def _apply_entry(self, feed: Feed, result: FeedResult, record: UrlRecord | None) -> None:
        entry = result.entry
        # An entry with neither content nor an ACL must not remove the ACL of text that stays.
        keeps_content = _keeps_content(feed, entry, record)
        keeps_acl = keeps_content or entry.keeps_acl
        was_secured = record is not None and self.acls.is_secured_by_feed(record)
        self._update_acl(feed, entry, keeps_inline_acl=keeps_acl)
        if record and entry.action == "add" and not keeps_acl:
            record.is_deny_all, record.secured_by, record.public_referrer = False, "", ""
        elif record and was_secured and entry.drops_acl:
            # Also for a deletion, since a crawl may find the URL again.
            record.is_deny_all = True

        if entry.action == "add":
            record = record or UrlRecord(url=entry.url)
            had_secured_flag = bool(record.feed_attributes and record.feed_attributes.is_secured)
            record.feed_attributes = _create_attributes(feed, entry)
            record.feed_attributes.is_secured |= had_secured_flag and keeps_acl
            if feed.is_url_feed:
                self.fed_records.add_listed_url(record, feed, entry)
            elif record.source == "feed" or not keeps_content:
                self.fed_records.store_document(record, result, keeps_content=keeps_content)
        elif record and entry.action == "delete":
            detail = f"deleted by a feed of {feed.datasource}"
            self.fed_records.mark_deleted(record, _create_attributes(feed, entry), detail)
        if record:
            self.status.update_with_members(record)

    def _update_acl(self, feed: Feed, entry: FeedEntry, *, keeps_inline_acl: bool) -> None:
        old_acl = self.acls.find_acl(entry.url)
        if entry.acl:
            self._put_feed_acl(feed, entry.acl)
        elif old_acl and (entry.action or entry.drops_acl):
            if entry.drops_acl or (old_acl.is_inline and not keeps_inline_acl):
                tombstone = create_acl_tombstone(old_acl.url, feed.datasource, feed.number)
                self.acls.put_acl(old_acl.url, tombstone)
            elif old_acl.is_inline:
                self._put_feed_acl(feed, old_acl)
        if entry.alias_acl:
            own_acl = self.acls.find_acl(entry.url)
            if not own_acl or own_acl.is_alias:
                self._put_feed_acl(feed, entry.alias_acl)

    def _put_feed_acl(self, feed: Feed, acl: Acl) -> None:
        acl.datasource, acl.feed_number = feed.datasource, feed.number
        self.acls.put_acl(acl.url, acl)


def _list_feed_numbers(record: UrlRecord | None, acl: Acl | None, datasource: str) -> list[int]:
    """Returns the feeds of `datasource` that last wrote the record and the ACL."""
    rows = record.feed_attributes if record else None, acl
    return [row.feed_number for row in rows if row and row.datasource == datasource]


def _keeps_content(feed: Feed, entry: FeedEntry, record: UrlRecord | None) -> bool:
    is_metadata_update = entry.action == "add" and entry.size is None
    if not record or not is_metadata_update or feed.is_url_feed or feed.replaces_datasource:
        return False
    return record.metadata is not None if record.source == "feed" else not record.is_inactive


def _create_attributes(feed: Feed, entry: FeedEntry) -> FeedAttributes:
    return FeedAttributes(
        datasource=feed.datasource,
        feed_type=feed.feed_type,
        feed_number=feed.number,
        display_url=entry.display_url,
        metadata_key=entry.metadata_key,
        is_secured=entry.is_secured,
        auth_method=entry.auth_method,
        crawl_once=entry.crawl_once,
    )
