"""Replaces a record's document with a new extraction of the same response.

The page has not changed, so its attempts, its revisit state, the run's counts and its host's
circuit breaker do not change either.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from ...common.model import causes
from ...common.model.attempt import Attempt, Rejection
from ...common.model.document_metadata import DocumentMetadata
from ...common.model.extraction import ExtractionResult, ExtractionResultBatch, hash_member_url
from ...common.model.record import UrlRecord
from ...common.policy.disclosure import is_withheld
from ...extraction.digests import is_digest_current
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .document_versions import DocumentVersions
from .fetch_results import FetchResults
from .outcomes import OutcomeRecorder, append_attempt
from .record_status import StatusUpdater
from .removals import RemovalTracker
from .stored_links import LinkResender


@dataclass(slots=True)
class ExtractionResults:
    context: StepContext
    records: RecordTable
    hosts: HostTable
    status: StatusUpdater
    resender: LinkResender
    versions: DocumentVersions
    removals: RemovalTracker
    outcomes: OutcomeRecorder
    fetch_results: FetchResults

    def apply_batch(self, event: ExtractionResultBatch) -> None:
        """A repeated or late result changes nothing."""
        with self.status.attribute_to_extraction():
            for result in event.results:
                record = self.records.get_row(result.container or result.url)
                if not record or not self._is_awaited(record, result, is_ocr=event.is_ocr):
                    continue
                if result.container:
                    self._apply_member_result(record, result)
                elif result.error:
                    self._record_failure(record, result.error, result.digest, is_ocr=event.is_ocr)
                else:
                    self._apply_result(record, result)

    def _is_awaited(self, record: UrlRecord, result: ExtractionResult, *, is_ocr: bool) -> bool:
        metadata = record.metadata
        if not metadata or metadata.document_key != result.old_document_key:
            return False
        settings = self.context.policy.get_crawler(record.crawler).settings
        if not is_digest_current(result.digest, settings, record.url):
            return False
        if is_ocr:
            return metadata.ocr_state == "pending"
        return not is_digest_current(metadata.extraction_digest, settings, record.url)

    def _record_failure(
        self, record: UrlRecord, error: Rejection, digest: str, *, is_ocr: bool
    ) -> None:
        """The record keeps its document."""
        metadata = record.metadata
        assert metadata
        if is_ocr:
            for page in record, *self.records.list_members(record):
                if page.metadata and page.metadata.ocr_state:
                    page.metadata.ocr_state = "failed"
                    page.metadata.extraction_warning = f"OCR failed: {error.detail}"
        else:
            metadata.failed_digest = digest
            metadata.extraction_warning = f"it could not be extracted again: {error.detail}"
            # A 304 would keep the outdated document.
            metadata.clear_validators()
        self.status.update_with_members(record)

    def _apply_result(self, record: UrlRecord, result: ExtractionResult) -> None:
        old, new = record.metadata, result.metadata
        assert old and new
        if result.error_page_key:
            self._update_sample(record, result)
        elif _matches_probe(old) and new.noindex_reason != "noindex":
            # The probe is not stored, so only the old extraction can be compared with its sample.
            new.set_noindex(old.get_noindex())
        if new.noindex_reason == "no_text" and _has_source_metadata(record):
            new.set_noindex(None)
        self._replace_document(record, new)
        self._remove_former_members(record, set(result.member_hashes))
        if result.has_new_links and not record.is_inactive:
            self.resender.resend_links(record)

    def _update_sample(self, record: UrlRecord, result: ExtractionResult) -> None:
        """Pages that are fetched later are compared with the probe's new text."""
        host = self.hosts.get_host(record)
        is_same_probe = host.error_page_key == result.error_page_key
        if is_same_probe and host.error_page_sample != result.error_page_sample:
            host.error_page_sample = result.error_page_sample
            self.hosts.mark_changed(host)

    def _replace_document(self, record: UrlRecord, new: DocumentMetadata) -> None:
        old = record.metadata
        assert old
        _copy_response_fields(old, new)
        if is_withheld(record):
            # The result has no title, and a 304 that ends the denial would bring none.
            new.title = old.title
        removal = self.removals.find_removal(record)
        self.versions.replace_metadata(record, new)
        if removal:
            self.removals.replace_version(record, removal)

    def _apply_member_result(self, archive: UrlRecord, result: ExtractionResult) -> None:
        member = self.records.get_row(result.url)
        if member and member.source == "archive" and member.metadata:
            if result.metadata:
                self._replace_document(member, result.metadata)
            return
        if archive.removal_state == "held":
            return
        # The previous extractor did not find it, or could not parse it.
        is_listed = bool(member and member.outcome and member.outcome.reason != "deleted")
        member = self.fetch_results.attach_member(archive, result.url)
        if not member or not archive.outcome:
            return
        old_attempt = member.attempts.pop() if is_listed else archive.outcome
        append_attempt(member, _create_member_attempt(old_attempt, result.error))
        member.generation = archive.generation
        if result.metadata and archive.metadata:
            result.metadata.secured = archive.metadata.secured
            result.metadata.is_denied = is_withheld(archive) or archive.metadata.is_denied
        self.versions.replace_metadata(member, result.metadata)

    def _remove_former_members(self, archive: UrlRecord, member_hashes: set[str]) -> None:
        """For a file that was read as an archive and is now one document, as an EPUB is."""
        for member in self.records.list_members(archive):
            is_deleted = member.outcome is not None and member.outcome.reason == "deleted"
            is_former = member.source == "archive" and not is_deleted
            if is_former and hash_member_url(member.url) not in member_hashes:
                detail = f"now read as a part of {archive.url}"
                attempt = Attempt(at=self.context.now, reason="deleted", detail=detail)
                self.outcomes.record_outcome(member, attempt, may_hold=False)


def _copy_response_fields(old: DocumentMetadata, new: DocumentMetadata) -> None:
    """Copies what the fetch determined. The stored headers may be those of an earlier fetch."""
    new.secured, new.is_denied = old.secured, old.is_denied
    new.has_secure_header = old.has_secure_header
    new.etag, new.last_modified_header = old.etag, old.last_modified_header
    new.modified_at = old.modified_at or new.modified_at
    new.previous_fingerprint = old.get_content_fingerprint()
    if _has_noindex_header(old) or _has_noindex_header(new):
        new.set_noindex(old.get_noindex())


def _has_noindex_header(metadata: DocumentMetadata) -> bool:
    return metadata.noindex_reason == "noindex" and metadata.noindex_cause != causes.ROBOTS_META_TAG


def _matches_probe(metadata: DocumentMetadata) -> bool:
    return metadata.noindex_reason == "soft_404" and metadata.noindex_cause != causes.ERROR_HEADLINE


def _has_source_metadata(record: UrlRecord) -> bool:
    """Metadata from a feed or a connector makes a document without text indexable."""
    if record.source == "feed":
        return bool(record.feed_attributes and record.feed_attributes.metadata_key)
    return bool(record.connector and record.connector.has_metadata)


def _create_member_attempt(fetch: Attempt, error: Rejection | None) -> Attempt:
    """Returns an attempt at the time of `fetch`, with the outcome of the new extraction."""
    attempt = Attempt(at=fetch.at, http_status=fetch.http_status, auth_method=fetch.auth_method)
    if not error:
        return attempt
    attempt = replace(attempt, content_type=fetch.content_type, size=fetch.size)
    return replace(attempt, reason=error.reason, detail=error.detail, cause=error.cause)
