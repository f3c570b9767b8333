"""Derives a record's status, security and index membership from its other fields."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import FILE_SCHEME
from ...extraction.ocr_support import describe_unread_scan
from ..state.acl_table import AclTable
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from .canonical_referrers import CanonicalReferrers
from .duplicates import DuplicateGroups, compute_group_key


@dataclass(slots=True)
class StatusUpdater:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    acls: AclTable
    hosts: HostTable
    duplicates: DuplicateGroups
    canonical_referrers: CanonicalReferrers
    # The fetched URLs whose change of security `SecurityPropagator` must pass on in this step.
    security_changes: set[str] = field(default_factory=set, init=False)
    _is_extracting: bool = field(default=False, init=False)

    def update_status(self, record: UrlRecord) -> None:
        """Every change to a record ends with this call, which also puts the record."""
        has_acl = self.acls.has_acl(record)
        self._update_security(record, has_acl)
        no_index_pattern = record.metadata and self.context.policy.find_no_index_pattern(
            record.url, record.crawler
        )
        self._update_index_membership(record, has_acl, bool(no_index_pattern))
        reason, detail = _derive_reason(record, no_index_pattern or "")
        record.status, record.reason, record.detail = REASONS[reason].status, reason, detail
        self.records.put_record(record)
        if record.canonical_referrer_count:
            self.canonical_referrers.publish_state(record)

    def update_with_members(self, record: UrlRecord) -> None:
        for record_or_member in record, *self.records.list_members(record):
            self.update_status(record_or_member)

    def select_representatives(self) -> None:
        for record in self.duplicates.select_representatives():
            self.update_status(record)

    @contextmanager
    def attribute_to_extraction(self) -> Iterator[None]:
        """No run counts the changes to the index in this block, or those that they cause."""
        self.select_representatives()
        self._is_extracting = self.canonical_referrers.is_extracting = True
        yield
        self.select_representatives()
        self._is_extracting = self.canonical_referrers.is_extracting = False

    def _update_security(self, record: UrlRecord, has_acl: bool) -> None:
        archive = self.records.get_row(record.container) if record.container else None
        if archive:
            # A member's URL starts with the archive's, so it is equally secret.
            record.secured_by, record.public_referrer = archive.secured_by, archive.public_referrer
        was_secured = record.secured
        record.secured = has_acl or self._is_secured(record, archive)
        if record.secured != was_secured and record.attempts and record.source != "feed":
            self.security_changes.add(record.url)
        metadata = record.metadata
        if metadata and record.secured:
            metadata.redact_text()
        elif metadata and was_secured and not metadata.title:
            # A 304 would not restore the redacted title.
            metadata.clear_validators()

    def _is_secured(self, record: UrlRecord, archive: UrlRecord | None) -> bool:
        if (record.metadata and record.metadata.secured) or record.is_marked_secured:
            return True
        if record.is_secured_target or record.is_secured_by_header or (archive and archive.secured):
            return True
        policy = self.context.policy
        if record.source == "feed" and record.url.startswith(FILE_SCHEME):
            # Outside every crawled directory, only its feed determines who may read it.
            owner = policy.find_owner(record.url)
            return owner is not None and not owner.settings.public
        return policy.is_secured(record.url)

    def _update_index_membership(self, record: UrlRecord, has_acl: bool, is_no_index: bool) -> None:
        metadata = record.metadata
        is_denied = metadata is not None and metadata.is_denied
        is_held = record.removal_state == "held"
        is_removed = (record.is_canonicalized or is_denied) and not is_held
        is_excluded = record.is_inactive or is_no_index or is_removed
        is_indexable = metadata is not None and not (is_excluded or metadata.noindex_reason)

        was_counted_withheld = record.withheld and record.indexed
        record.withheld = is_denied and not (
            is_held and self.hosts.get_host(record).removal_breaker.is_released
        )
        # A withheld page represents no duplicate, which would then be missing from search too.
        may_have_group = is_indexable and not record.withheld
        group_key = compute_group_key(record, has_acl) if may_have_group else ""
        self.duplicates.assign_group(record, group_key)
        if record.indexed != (is_indexable and not record.duplicate_of):
            self._toggle_indexed(record)

        is_failing = record.revisit_state is not None and record.revisit_state.failure_count > 0
        stale_delta = (record.indexed and is_failing) - record.is_stale
        withheld_delta = (record.withheld and record.indexed) - was_counted_withheld
        if stale_delta or withheld_delta:
            record.is_stale = record.indexed and is_failing
            host = self.hosts.get_host(record)
            host.stale_count += stale_delta
            host.withheld_count += withheld_delta
            self.hosts.mark_changed(host)

    def _toggle_indexed(self, record: UrlRecord) -> None:
        record.indexed = not record.indexed
        delta = 1 if record.indexed else -1
        self.checkpoint.indexed_count += delta
        if record.source == "feed":
            return
        host = self.hosts.get_host(record)
        host.indexed_count += delta
        self.hosts.mark_changed(host)
        if self._is_extracting:
            record.index_change_run = 0
            return
        counters = self.checkpoint.get_counters(self.context.policy.get_fetching_crawler(record))
        stats = counters.run_stats
        if record.index_change_run == counters.run_number:
            # This undoes a change of the same run, so the run's statistics count neither.
            stats.removed -= record.indexed
            stats.added -= not record.indexed
            record.index_change_run = 0
        else:
            stats.added += record.indexed
            stats.removed += not record.indexed
            record.index_change_run = counters.run_number


def _derive_reason(record: UrlRecord, no_index_pattern: str) -> tuple[str, str]:
    """Returns the record's `reason` and `detail`."""
    metadata, outcome = record.metadata, record.outcome
    if record.exclusion:
        return record.exclusion.reason, record.exclusion.detail
    if record.is_dropped and not (record.feed_attributes and record.feed_attributes.is_deleted):
        return "deleted", "no longer reached from any start URL or sitemap"
    if outcome and outcome.reason:
        return outcome.reason, outcome.detail
    if not metadata:
        return "waiting", ""
    scan_detail = describe_unread_scan(metadata)
    if metadata.noindex_reason == "no_text" and scan_detail and not record.archive_member_count:
        return "no_text", scan_detail
    if metadata.noindex_reason:
        return metadata.noindex_reason, metadata.noindex_detail
    if no_index_pattern:
        return "noindex", f"no_index: {no_index_pattern}"
    if metadata.is_denied:
        return "auth_required", _describe_indirect_denial(record)
    if record.is_canonicalized and record.removal_state != "held":
        return "canonical", f"its canonical, {metadata.canonical}, is indexed"
    if record.duplicate_of:
        return "duplicate", f"same text as {record.duplicate_of}"
    if record.has_canonical_mismatch:
        return "indexed", f"its canonical, {metadata.canonical}, has other content"
    return "indexed", scan_detail


def _describe_indirect_denial(record: UrlRecord) -> str:
    if record.container:
        return f"access to its archive is denied: {record.container}"
    return "a login prompt has replaced it, or access to its original or directory is denied"
