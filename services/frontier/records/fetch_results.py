"""Applies one fetch result to its record: as a quick retry, or as the outcome."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...common.model.attempt import Attempt
from ...common.model.events import Discovery, FetchResult
from ...common.model.host import PRIORITY_MANUAL, PRIORITY_RETRY
from ...common.model.record import UrlRecord
from ...common.model.scheduling import PendingFetch
from ..state import host_health
from ..state.context import StepContext
from ..state.record_table import RecordTable
from .admission import Admission
from .connectors import ConnectorHeaders
from .cookie_redirects import CookieRedirects
from .links import LinkDiscovery
from .outcomes import OutcomeRecorder, append_attempt
from .priorities import FetchRequester
from .redirects import classify_redirect
from .sample_results import classify_not_found
from .secured_targets import secures_redirect_target


def is_result_current(record: UrlRecord, lease_id: int) -> bool:
    """A late result counts, unless the URL has had an outcome since its lease was issued."""
    return record.pending is not None and lease_id > record.pending.after_lease_id


@dataclass(slots=True)
class FetchResults:
    context: StepContext
    records: RecordTable
    requester: FetchRequester
    admission: Admission
    links: LinkDiscovery
    connectors: ConnectorHeaders
    cookie_redirects: CookieRedirects
    outcomes: OutcomeRecorder

    def apply_result(self, record: UrlRecord, result: FetchResult) -> None:
        pending, attempt = record.pending, result.attempt
        assert pending
        if result.connector or record.connector:
            self.connectors.apply_headers(record, result)
        if pending.attempt_count + 1 < host_health.get_max_attempts(result):
            self._schedule_retry(record, pending, result)
            return
        if attempt.reason == "redirect":
            attempt = classify_redirect(self.context.policy, record, attempt)
        elif attempt.reason == "not_found":
            attempt = classify_not_found(record, attempt)
        self.outcomes.record_outcome(record, attempt, result.metadata)
        if attempt.redirect_to and attempt.reason != "redirect_loop" and not record.is_stranded:
            self._follow_redirect(record, attempt, was_cycle_tested=bool(pending.redirect_cycle))

    def _schedule_retry(
        self, record: UrlRecord, pending: PendingFetch, result: FetchResult
    ) -> None:
        result.attempt.retried = True
        append_attempt(record, result.attempt)
        attempt_count = pending.attempt_count + 1
        # The host enforces the rest of a longer Retry-After, unless a manual recrawl ends it.
        retry_after = min(result.retry_after, host_health.MAX_FOREGROUND_WAIT_SECONDS)
        due_at = self.context.now + (retry_after or host_health.compute_backoff(attempt_count))
        priority = PRIORITY_MANUAL if pending.priority == PRIORITY_MANUAL else PRIORITY_RETRY
        retry = replace(pending, due_at=due_at, attempt_count=attempt_count, priority=priority)
        self.requester.request_fetch(record, retry)

    def _follow_redirect(
        self, record: UrlRecord, attempt: Attempt, *, was_cycle_tested: bool
    ) -> None:
        link = Discovery(
            url=attempt.redirect_to,
            # The kind "redirect" would start the test of the cycle again.
            kind="link" if was_cycle_tested else "redirect",
            referrer=record.url,
            depth=record.depth,
            redirect_count=record.redirect_count + 1,
            secures_target=secures_redirect_target(self.context.policy, record),
        )
        if record.is_sitemap and attempt.reason == "redirect":
            self.links.discover_link(replace(link, kind="sitemap"))
        target = self.links.discover_link(link)
        if target and not was_cycle_tested:
            self.cookie_redirects.add_redirect(record, target)

    def apply_member_result(self, result: FetchResult) -> None:
        """Ignores a member of any version of the archive but the current one."""
        archive = self.records.get_row(result.container)
        if not archive or not archive.metadata:
            return
        if archive.metadata.fingerprint != result.container_fingerprint:
            return
        record = self.attach_member(archive, result.url)
        if not record:
            return
        self.outcomes.record_outcome(record, result.attempt, result.metadata)
        if result.attempt.change and archive.outcome and archive.outcome.change == "new":
            result.attempt.change = "new"

    def attach_member(self, archive: UrlRecord, url: str) -> UrlRecord | None:
        """Returns the member's record, or None if a fed document has `url`."""
        record = self.records.get_row(url) or UrlRecord(url=url)
        if record.source == "feed":
            if not record.is_stranded:
                return None
            record.feed_attributes = None  # Its feed deleted it, so it returns to the archive.
        if record.source != "archive" or (record.outcome and record.outcome.reason == "deleted"):
            self.records.add_member(archive, record.url)
        record.source, record.depth = "archive", archive.depth
        record.is_stranded = archive.is_stranded
        record.referrer = record.container = archive.url
        self.admission.admit_record(record)
        return record
