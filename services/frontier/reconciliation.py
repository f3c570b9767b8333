"""Applies a revision of the crawl state to a partition, in one scan of its URL records."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..common.store.interface import Store
from .host_reconciler import HostReconciler
from .reconciliation_scope import ScanScope
from .record_reconciler import RecordReconciler
from .records.datasource_urls import DatasourceUrls
from .records.feed_reconciliation import FeedReconciler
from .records.purging import PrefixPurger
from .records.reachability import ReachabilityMarker
from .scheduler.deferred_results import DeferredResults
from .state.checkpoint import PartitionCheckpoint
from .state.context import StepContext
from .state.extraction_queues import ExtractionQueues
from .state.host_table import HostTable
from .state.record_table import RecordTable


@dataclass(slots=True)
class ReconciliationScan:
    """A scan is idempotent, so a partition's next owner restarts it from the beginning."""

    context: StepContext
    checkpoint: PartitionCheckpoint
    store: Store
    records: RecordTable
    hosts: HostTable
    purger: PrefixPurger
    deferred_results: DeferredResults
    datasource_urls: DatasourceUrls
    marker: ReachabilityMarker
    feed_reconciler: FeedReconciler
    host_reconciler: HostReconciler
    record_reconciler: RecordReconciler
    extraction_queues: ExtractionQueues
    _steps: Iterator[None] | None = field(default=None, init=False)

    def advance_scan(self) -> None:
        """Processes one page of rows, and first starts a scan if one is needed."""
        checkpoint, context = self.checkpoint, self.context
        is_outdated = checkpoint.reconciled_revision != context.crawl_state.revision
        if not self._steps and (is_outdated or checkpoint.recheck_times):
            scope = ScanScope(context.crawl_state, context.policy, checkpoint, self.store)
            self._steps = self._run_scan(scope)
        if self._steps:
            try:
                next(self._steps)
            except StopIteration:
                self._steps = None

    def _run_scan(self, scope: ScanScope) -> Iterator[None]:
        """Yields at the end of each step."""
        yield from self._apply_purges(scope)
        self.host_reconciler.prepare_hosts(scope)
        yield from self._reconcile_feeds(scope)
        if scope.reevaluates_urls:
            yield from self.extraction_queues.discard_entries()
        # On Cassandra, even the scan of an empty partition reads the whole table.
        if scope.affects_records and self.checkpoint.has_records:
            for page in self.records.scan_stored_rows():
                self.records.cache_stored_rows(page)
                self.record_reconciler.reconcile_records(scope, self.records.list_rows(page))
                yield
        # The checkpoint shows the scan as complete only once all its changes are published.
        yield
        self._finish_scan(scope)

    def _apply_purges(self, scope: ScanScope) -> Iterator[None]:
        """Goes first, so that the rest of the scan can add a purged start URL to a new run."""
        for purge in scope.crawl_state.purges:
            if purge.revision > self.checkpoint.purged_revision:
                yield from self.purger.apply_purge(purge)
                for host in self.hosts:
                    self.deferred_results.discard_purged_results(host)
                self.checkpoint.purged_revision = purge.revision

    def _reconcile_feeds(self, scope: ScanScope) -> Iterator[None]:
        if scope.old_policy:
            yield from self.feed_reconciler.secure_rewritten_urls(scope.old_policy)
        for operation in scope.operations:
            if operation.action == "replace":
                datasource, feed_number = operation.datasource, operation.feed_number
                yield from self.feed_reconciler.delete_omitted_urls(datasource, feed_number)
        for name, state in scope.crawl_state.crawlers.items():
            if state.stage == "marking":
                for urls in self.datasource_urls.scan_listed_urls():
                    self.marker.publish_urls(name, state.generation, urls)
                    yield

    def _finish_scan(self, scope: ScanScope) -> None:
        checkpoint, scanned_state = self.checkpoint, scope.crawl_state
        has_same_rules = scanned_state.rules_version == self.context.crawl_state.rules_version
        if scope.reevaluates_urls and has_same_rules:
            self.host_reconciler.remove_former_crawlers()
        checkpoint.reconciled_revision = scanned_state.revision
        checkpoint.rules_version = scanned_state.rules_version
        for name in scope.restarted_crawlers:
            checkpoint.get_counters(name).generation = scanned_state.crawlers[name].generation
        for origin, recheck_time in scope.recheck_times.items():
            if checkpoint.recheck_times.get(origin) == recheck_time:
                del checkpoint.recheck_times[origin]
