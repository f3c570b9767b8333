"""The work of a reconciliation scan on each page of URL records."""

from dataclasses import dataclass

from ..common.model.clock import is_at_or_after
from ..common.model.crawl_state import BulkOperation
from ..common.model.host import PRIORITY_MANUAL
from ..common.model.record import UrlRecord
from ..common.model.scheduling import PendingFetch
from ..common.policy.patterns import PatternList
from .reconciliation_scope import ScanScope
from .records.denials import DenialTracker
from .records.priorities import FetchRequester
from .records.reachability import StrandedUrls
from .records.recrawls import ManualRecrawls
from .records.reevaluation import PolicyReevaluator
from .records.security_propagation import SecurityPropagator
from .records.security_upgrade import SecurityUpgrade
from .records.stored_links import LinkResender
from .state.acl_table import AclTable
from .state.context import StepContext
from .state.extraction_queues import ExtractionQueues
from .state.host_queues import HostQueues
from .state.host_table import HostTable
from .state.record_table import RecordTable


@dataclass(slots=True)
class RecordReconciler:
    context: StepContext
    records: RecordTable
    acls: AclTable
    hosts: HostTable
    queues: HostQueues
    requester: FetchRequester
    resender: LinkResender
    denials: DenialTracker
    recrawls: ManualRecrawls
    reevaluator: PolicyReevaluator
    propagator: SecurityPropagator
    security_upgrade: SecurityUpgrade
    stranded_urls: StrandedUrls
    extraction_queues: ExtractionQueues

    def reconcile_records(self, scope: ScanScope, records: list[UrlRecord]) -> None:
        self.acls.prefetch_acls(record.url for record in records)
        if scope.restarted_crawlers:
            records.sort(key=self.requester.compute_priority)
        for record in records:
            for operation, pattern in scope.recrawls:
                if _matches_recrawl(record, operation, pattern):
                    self.recrawls.recrawl_record(record, operation.requested_at)
            if scope.reevaluates_urls:
                self._retry_failed_ocr(scope, record)
                self._reevaluate_record(scope, record)
                self.extraction_queues.enqueue_if_due(record)
            if scope.reevaluates_urls or scope.upgrades_security:
                self.denials.apply_stored_denial(record)
            if scope.recheck_times:
                self._recheck_record(scope, record)
        if scope.upgrades_security:
            self.security_upgrade.upgrade_records(records)
        if scope.relinked_origins:
            self.propagator.relink_targets(records, scope.relinked_origins)
        for name, crawler_state in scope.dropping_crawlers.items():
            self.stranded_urls.apply_marks(records, name, crawler_state)

    def _retry_failed_ocr(self, scope: ScanScope, record: UrlRecord) -> None:
        """The new rules may have higher limits."""
        if scope.old_policy and record.metadata and record.metadata.ocr_state == "failed":
            record.metadata.ocr_state, record.metadata.extraction_warning = "pending", ""
            self.records.put_record(record)

    def _reevaluate_record(self, scope: ScanScope, record: UrlRecord) -> None:
        policy, old_policy = self.context.policy, scope.old_policy
        old_pending, old_crawler = record.pending, policy.get_fetching_crawler(record)
        if old_policy and record.revisit_state and not record.crawler:
            # Another crawler may fetch this sitemap now.
            record.revisit_state.scheduled_at = 0.0
        self.reevaluator.reevaluate_url(record, old_policy)
        if not record.exclusion and record.is_fetchable:
            origin = self.hosts.get_host(record).origin
            self.hosts.seen_crawlers[origin].add(policy.get_fetching_crawler(record))
        # The queues of the last generation, and those of a deleted crawler, are discarded.
        has_lost_entry = old_crawler in scope.restarted_crawlers or not record.crawler
        if old_pending and record.pending is old_pending and has_lost_entry:
            if old_pending.priority != PRIORITY_MANUAL:
                old_pending.priority = int(self.requester.compute_priority(record))
                self.records.put_record(record)
            self.queues.enqueue_record(record)
        if old_policy and scope.resends_links and not record.exclusion and not record.is_stranded:
            self.resender.resend_links(
                record, lambda url: old_policy.rewrite_url(url) != policy.rewrite_url(url)
            )

    def _recheck_record(self, scope: ScanScope, record: UrlRecord) -> None:
        """For a host that may have lost most of its pages."""
        outcome = record.outcome
        if not (record.indexed and outcome and record.is_fetchable):
            return
        if record.pending or record.is_stranded:
            return
        host, state = self.hosts.get_host(record), self.context.get_crawler_state(record)
        is_generation_running = state.stage != "done" and not state.run.is_continuous
        is_in_generation = is_generation_running and record.generation == state.generation
        is_confirmed = is_in_generation and not record.removal_state
        recheck_time = scope.recheck_times.get(host.origin, 0.0)
        is_old = recheck_time > 0 and not is_at_or_after(outcome.at, recheck_time, self.context.now)
        breaker = host.removal_breaker
        if is_old and not is_confirmed and breaker.state:
            manual_fetch = PendingFetch(priority=PRIORITY_MANUAL, due_at=breaker.started_at)
            self.requester.request_fetch(record, manual_fetch if breaker.is_manual else None)


def _matches_recrawl(record: UrlRecord, operation: BulkOperation, pattern: PatternList) -> bool:
    # An inactive record is recrawled only by a request that names its reason.
    is_eligible = record.reason == operation.reason if operation.reason else not record.is_inactive
    return is_eligible and (not pattern or pattern.find_pattern(record.url) is not None)
