"""Withholds a page's stored text from the moment that its source denies access.

The flag is on the `DocumentMetadata`, so it stays with the text when a held removal restores that.
It spreads to the records that may have the same text or permissions. A successful fetch clears it.
"""

from dataclasses import dataclass

from ...common.model.attempt import Attempt
from ...common.model.document import DIRECTORY_CONTENT_TYPE
from ...common.model.document_metadata import DocumentMetadata, Removal
from ...common.model.host import PRIORITY_HIGH, PRIORITY_MANUAL
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch
from ...common.policy.disclosure import has_denial, is_denial
from ...common.policy.login_prompts import has_return_address
from ..state.context import StepContext
from ..state.record_table import RecordTable
from ..state.stored_documents import StoredDocuments
from ..state.write_back_cache import WriteBackCache
from .duplicates import DuplicateGroups
from .priorities import FetchRequester
from .record_status import StatusUpdater
from .removals import RemovalTracker, clear_removal_hold


@dataclass(slots=True)
class DenialTracker:
    context: StepContext
    records: RecordTable
    removal_rows: WriteBackCache[Removal]
    documents: StoredDocuments
    duplicates: DuplicateGroups
    status: StatusUpdater
    requester: FetchRequester
    removals: RemovalTracker

    def apply_attempt(
        self, record: UrlRecord, attempt: Attempt, metadata: DocumentMetadata | None
    ) -> bool:
        """Call it before `attempt` and its `metadata` are stored. True if it is a denial."""
        if not (record.metadata or record.removal_state):
            return False
        is_denied = is_denial(attempt, is_secured=record.secured, has_proxy=self._has_proxy(record))
        if is_denied or _indicates_login(record, attempt, metadata):
            self._deny_record(record)
        elif not attempt.reason:
            self._allow_record(record, metadata)
        return is_denied

    def apply_stored_denial(self, record: UrlRecord) -> None:
        """For a denial without a flag: from version 0.1, or from before a change of rules."""
        if not record.metadata or record.metadata.is_denied:
            return
        fetched_record = self.records.get_fetched_record(record)
        if has_denial(fetched_record, has_proxy=self._has_proxy(record)):
            self._propagate_denial(record)
            self._update_flag(record, is_denied=True)

    def apply_redirect_target(self, source: UrlRecord, target: UrlRecord) -> None:
        """A `target` that asks for a login denies the copy that a hold keeps for `source`."""
        if not source.removal_state or source.redirect_target != target.url:
            return
        has_login_prompt = target.metadata is not None and target.metadata.has_login_prompt
        if has_login_prompt or has_denial(target, has_proxy=self._has_proxy(target)):
            self._update_flag(source, is_denied=True)

    def withhold_until_fetched(self, record: UrlRecord, priority: int = PRIORITY_HIGH) -> None:
        """For a record that probably shares another's denial. Its own response decides."""
        if not record.metadata or record.metadata.is_denied:
            return
        self._update_flag(record, is_denied=True)
        fetched_record = self.records.get_fetched_record(record)
        if fetched_record is not record and fetched_record.metadata:
            # A 304 for an archive that was not denied would leave its member flagged.
            fetched_record.metadata.clear_validators()
            self.records.put_record(fetched_record)
        needs_fetch = not fetched_record.pending or fetched_record.pending.priority > priority
        if needs_fetch and fetched_record.is_fetchable and not fetched_record.is_inactive:
            self.requester.request_fetch(fetched_record, PendingFetch(priority=priority))

    def _has_proxy(self, record: UrlRecord) -> bool:
        return bool(self.context.policy.get_crawler(record.crawler).settings.proxy)

    def _deny_record(self, record: UrlRecord) -> None:
        self._propagate_denial(record)
        self._set_flag(record, is_denied=True)
        # Notifies its canonical referrers, before new metadata replaces the flagged version.
        self.status.update_status(record)

    def _allow_record(self, record: UrlRecord, new_metadata: DocumentMetadata | None) -> None:
        """`new_metadata` is None after a 304."""
        if new_metadata:
            removal = self.removals.find_removal(record)
            if removal and removal.last_good_metadata.fingerprint == new_metadata.fingerprint:
                self._set_flag(record, is_denied=False)
        elif record.metadata and (record.metadata.is_denied or has_denial(record)):
            self._set_flag(record, is_denied=False)
            for member in self.records.list_members(record):
                self._update_flag(member, is_denied=False)

    def _propagate_denial(self, record: UrlRecord) -> None:
        is_manual = record.pending is not None and record.pending.priority == PRIORITY_MANUAL
        members = self.records.list_members(record)
        # Listed before the members are flagged, which removes them from their duplicate groups.
        duplicates = [
            duplicate
            for page in (record, *members)
            for duplicate in self.duplicates.list_duplicates(page)
        ]
        for member in members:
            if member.metadata and not member.metadata.is_denied:
                self._update_flag(member, is_denied=True)
        for dependent in [*duplicates, *self._load_directory_entries(record)]:
            self.withhold_until_fetched(dependent, PRIORITY_MANUAL if is_manual else PRIORITY_HIGH)

    def _load_directory_entries(self, record: UrlRecord) -> list[UrlRecord]:
        metadata = record.metadata
        if not metadata or metadata.content_type != DIRECTORY_CONTENT_TYPE:
            return []
        links = self.documents.load_links([metadata]).get(metadata.document_key, {})
        owned_urls = dict.fromkeys(filter(self.records.is_owned, links.get("entry", [])))
        return [entry for entry in self.records.list_rows(owned_urls) if entry.source == "file"]

    def _set_flag(self, record: UrlRecord, *, is_denied: bool) -> None:
        if record.metadata:
            record.metadata.is_denied = is_denied
        removal = self.removals.find_removal(record)
        if removal:
            removal.last_good_metadata.is_denied = is_denied
            self.removal_rows.put_row(record.url, removal)

    def _update_flag(self, record: UrlRecord, *, is_denied: bool) -> None:
        """Sets the flag outside a fetch of `record`, and counts that in its host's removals."""
        last_good = record.metadata if record.indexed else None
        self._set_flag(record, is_denied=is_denied)
        clear_removal_hold(record)
        self.status.update_status(record)
        if last_good or record.removal_state:
            self.removals.review_change(record, last_good)


def _indicates_login(record: UrlRecord, attempt: Attempt, new: DocumentMetadata | None) -> bool:
    """A heuristic, so it denies only the text that the response replaces, never the new text."""
    if attempt.reason == "redirect":
        return has_return_address(attempt.redirect_to, record.url)
    old = record.metadata
    if not (old and new and new.has_login_prompt) or new.fingerprint == old.fingerprint:
        return False
    return not old.has_login_prompt or new.title != old.title
