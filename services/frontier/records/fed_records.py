"""The changes that a feed entry makes to one record.

A fed document has the source "feed" and is never fetched. A URL that a feed only lists belongs to
its crawler, and needs no link.
"""

from dataclasses import dataclass

from ...common.model.attempt import Attempt
from ...common.model.feeds import Feed, FeedEntry, FeedResult
from ...common.model.record import UrlRecord
from ...common.model.source_attributes import FeedAttributes
from ...common.policy import revisits
from ..state.context import StepContext
from ..state.extraction_queues import ExtractionQueues
from .admission import Admission
from .connectors import ConnectorHeaders
from .outcomes import OutcomeRecorder, append_attempt, has_content_changed
from .record_status import StatusUpdater
from .recrawls import ManualRecrawls
from .removals import RemovalTracker


@dataclass(slots=True)
class FedRecords:
    """The caller updates the record's status afterwards."""

    context: StepContext
    status: StatusUpdater
    admission: Admission
    removals: RemovalTracker
    connectors: ConnectorHeaders
    outcomes: OutcomeRecorder
    recrawls: ManualRecrawls
    extraction_queues: ExtractionQueues

    def store_document(self, record: UrlRecord, result: FeedResult, *, keeps_content: bool) -> None:
        if record.source != "feed":
            self._detach_from_crawler(record)
        old, attempt = record.metadata, result.attempt
        assert attempt
        # If the new content failed, the old is dropped too, since the new ACL was not meant for it.
        new = record.metadata = old if keeps_content else result.metadata
        if new:
            if new.noindex_reason == "no_text" and result.entry.metadata_key:
                new.set_noindex(None)
            if not old:
                attempt.change = "new"
            else:
                attempt.change = "changed" if has_content_changed(old, new) else "unchanged"
        record.is_stranded = False
        append_attempt(record, attempt)
        if new is not old:
            self.extraction_queues.enqueue_if_due(record)

    def add_listed_url(self, record: UrlRecord, feed: Feed, entry: FeedEntry) -> None:
        if record.source == "feed":
            record.metadata = None
            self.status.update_status(record)
            record.source = "web"
        is_new, now = not record.metadata, self.context.now
        record.referrer, record.depth = "", 0
        record.link_rejection, record.is_stranded = None, False
        if entry.modified_at:
            revisits.record_listed_date(record, entry.modified_at, now)
        if entry.crawl_immediately or (is_new and feed.is_awaited):
            self.recrawls.recrawl_record(record, now)
        if is_new:
            record.generation = 0  # It is fetched even if this generation has tried it already.
        self.admission.admit_record(record)

    def mark_deleted(self, record: UrlRecord, attributes: FeedAttributes, detail: str) -> None:
        """Like a stranded page, a URL in scope returns when a crawl finds a link to it."""
        record.is_deny_all = record.is_marked_secured
        attributes.is_deleted = True
        record.feed_attributes = attributes
        if record.source == "feed":
            record.metadata, record.is_stranded = None, True
            append_attempt(record, Attempt(at=self.context.now, reason="deleted", detail=detail))
        else:
            self._remove_crawled_document(record, detail)

    def _detach_from_crawler(self, record: UrlRecord) -> None:
        if record.attempts:
            self._remove_crawled_document(record, "replaced by a fed document")
        record.source, record.crawler, record.referrer, record.depth = "feed", "", "", 0
        record.file_root = record.container = record.secured_by = record.public_referrer = ""
        self.connectors.delete_header_acl(record)
        record.connector = record.pending = record.revisit_state = None
        record.exclusion = record.link_rejection = None

    def _remove_crawled_document(self, record: UrlRecord, detail: str) -> None:
        """A removal by a feed needs no operator's confirmation."""
        self.removals.withdraw_removal(record)
        record.is_stranded = True
        attempt = Attempt(at=self.context.now, reason="deleted", detail=detail)
        self.outcomes.record_outcome(record, attempt, may_hold=False)
