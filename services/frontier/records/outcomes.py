"""Stores a URL's outcome: the last attempt of a fetch, after any quick retries."""

from dataclasses import dataclass

from ...common.model.attempt import Attempt
from ...common.model.document_metadata import DocumentMetadata
from ...common.model.fingerprints import is_same_text
from ...common.model.host import PRIORITY_MANUAL
from ...common.model.reasons import REASONS, TRANSIENT_FAILURES
from ...common.model.record import MAX_STORED_ATTEMPTS, UrlRecord
from ...common.policy import revisits
from ...common.store.interface import BUCKET_SEPARATOR
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.extraction_queues import is_ocr_due
from ..state.host_queues import HostQueues
from ..state.record_table import RecordTable
from .cookie_redirects import CookieRedirects
from .denials import DenialTracker
from .document_versions import DocumentVersions
from .redirects import RedirectChecker
from .removals import RemovalTracker, clear_removal_hold
from .sample_results import SampleResults
from .traps import TrapDetector


def append_attempt(record: UrlRecord, attempt: Attempt) -> None:
    record.attempts = [*record.attempts, attempt][-MAX_STORED_ATTEMPTS:]


@dataclass(slots=True)
class OutcomeRecorder:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    queues: HostQueues
    versions: DocumentVersions
    removals: RemovalTracker
    denials: DenialTracker
    traps: TrapDetector
    redirects: RedirectChecker
    cookie_redirects: CookieRedirects
    sample_results: SampleResults

    def record_outcome(
        self,
        record: UrlRecord,
        attempt: Attempt,
        metadata: DocumentMetadata | None = None,
        *,
        may_hold: bool = True,
    ) -> None:
        """With neither `attempt.reason` nor `metadata`, the page is unchanged.

        `may_hold` lets the host's circuit breaker count and hold a removal from the index.
        """
        old_metadata, pending = record.metadata, record.pending
        last_good = old_metadata if record.indexed else None
        self._count_attempt(record, attempt, metadata)
        metadata, has_expired = self._apply_attempt(record, attempt, metadata)
        has_changed = has_content_changed(old_metadata, metadata)
        record.pending = None
        record.generation = self.context.get_crawler_state(record).generation

        clear_removal_hold(record)
        self.versions.replace_metadata(record, metadata)
        if has_changed and last_good and record.indexed:
            self.checkpoint.get_counters(record.crawler).run_stats.changed += 1
        # A scan that has changed has no text until OCR has read it, which is not a removal.
        if (last_good and may_hold and not is_ocr_due(record)) or record.removal_state:
            is_manual = pending is not None and pending.priority == PRIORITY_MANUAL
            self.removals.review_change(
                record, last_good, is_manual=is_manual, has_expired=has_expired
            )
        self.queues.schedule_revisit(record)

        if metadata and not old_metadata:
            self.traps.count_page(record)
        if old_metadata and record.archive_member_count and has_changed:
            self._remove_members(record, is_archive_gone=not metadata)
        if record.redirect_waiter_count:
            self.cookie_redirects.release_waiters(record)
        self.redirects.check_moved_seed(record)
        self.sample_results.apply_result(record)

    def _apply_attempt(
        self, record: UrlRecord, attempt: Attempt, new: DocumentMetadata | None
    ) -> tuple[DocumentMetadata | None, bool]:
        """Updates the attempts, the denial flag and the revisit state.

        Returns the metadata to keep, and whether the page has now failed too long to keep its copy.
        """
        old, pending = record.metadata, record.pending
        # A denied page keeps its copy, as a failing page does.
        keeps_denied_copy = self.denials.apply_attempt(record, attempt, new) and old is not None
        metadata = None if keeps_denied_copy else new
        is_failing = keeps_denied_copy or (bool(attempt.reason) and _is_transient(attempt))
        crawler = self.context.policy.get_crawler(record.crawler)
        has_expired = is_failing and revisits.record_failure(record, crawler, attempt.at)
        if metadata is None and (not attempt.reason or (is_failing and not has_expired)):
            metadata = old
        if metadata and not attempt.reason:
            if not old or (pending and pending.is_forced):
                attempt.change = "new"
            else:
                attempt.change = "changed" if has_content_changed(old, metadata) else "unchanged"
        if record.attempts and not is_failing:
            has_changed = has_content_changed(old, metadata)
            revisits.record_visit(record, crawler, attempt.at, has_changed=has_changed)
        append_attempt(record, attempt)
        return metadata, has_expired

    def _count_attempt(
        self, record: UrlRecord, attempt: Attempt, metadata: DocumentMetadata | None
    ) -> None:
        if record.source == "archive":
            return
        crawler = self.context.policy.get_fetching_crawler(record)
        stats = self.checkpoint.get_counters(crawler).run_stats
        stats.bytes += metadata.size if metadata else attempt.size
        if attempt.reason and REASONS[attempt.reason].status == "error":
            stats.errors += 1

    def _remove_members(self, archive: UrlRecord, *, is_archive_gone: bool) -> None:
        """The members that are still in the archive return with the results that follow."""
        for member in self.records.list_members(archive):
            detail = f"no longer in {archive.url}"
            attempt = Attempt(at=self.context.now, reason="deleted", detail=detail)
            self.record_outcome(member, attempt, may_hold=is_archive_gone)
        self.records.delete_member_list(archive)


def has_content_changed(old: DocumentMetadata | None, new: DocumentMetadata | None) -> bool:
    if not (old and new):
        return old is not new
    new_fingerprint = new.get_content_fingerprint()
    if is_same_text(old.get_content_fingerprint(), new_fingerprint):
        return False
    if (old.extraction_digest, old.ocr_state) == (new.extraction_digest, new.ocr_state):
        return True
    # The two texts cannot be compared: `old` could not be extracted again, or it was while `new`
    # was in transit.
    old_body_hash = old.body_key.rpartition(BUCKET_SEPARATOR)[2]
    new_body_hash = new.body_key.rpartition(BUCKET_SEPARATOR)[2]
    has_same_body = bool(old_body_hash) and old_body_hash == new_body_hash
    return not (has_same_body or old.previous_fingerprint == new_fingerprint)


def _is_transient(attempt: Attempt) -> bool:
    """A rejected password, a proxy's 407 and a firewall's 403 may pass. A login prompt does not."""
    if attempt.reason == "auth_required" and not attempt.auth_method:
        return attempt.http_status in (403, 407)
    return attempt.reason in TRANSIENT_FAILURES
