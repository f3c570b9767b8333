"""Holds or applies the removals of a circuit breaker in batches, and changes its state."""

from dataclasses import dataclass

from ...common.model.document_metadata import Removal
from ...common.model.host import PRIORITY_DUE, PRIORITY_REVISIT, Host, RemovalCircuitBreaker
from ...common.model.record import UrlRecord
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from ..state.url_lists import UrlLists
from ..state.write_back_cache import WriteBackCache
from .document_versions import DocumentVersions
from .removals import MIN_HELD_COUNT, RemovalTracker, format_removal_list_name

_REMOVALS_PER_STEP = 1000


@dataclass(slots=True)
class RemovalProcessor:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    removal_rows: WriteBackCache[Removal]
    url_lists: UrlLists
    versions: DocumentVersions
    tracker: RemovalTracker

    def process_removals(self) -> None:
        """Call it once a step."""
        checkpoint = self.checkpoint
        checkpoint.has_removal_work = False
        for origin in list(checkpoint.removal_hosts):
            host = self.hosts.by_origin[origin]
            if not self.records.is_step_full:
                self._process_batch(host)
            if not _has_backlog(host.removal_breaker):
                self._update_breaker_state(host)
            if _has_backlog(host.removal_breaker):
                checkpoint.has_removal_work = True
            elif host.removal_breaker.state != "checking":
                checkpoint.removal_hosts.remove(origin)

    def _process_batch(self, host: Host) -> None:
        breaker = host.removal_breaker
        if breaker.applied_end < breaker.confirmed_end:
            start = breaker.applied_end
            stop = breaker.applied_end = min(start + _REMOVALS_PER_STEP, breaker.confirmed_end)
            for record, removal in self._load_removals(host, start, stop):
                was_held = record.removal_state == "held"
                self.tracker.delete_removal(record)
                if was_held:
                    self.versions.replace_metadata(record, removal.new_metadata)
            self.url_lists.delete_consumed_chunks(format_removal_list_name(host), start, stop)
        elif breaker.state and breaker.held_end < breaker.list_length:
            start = breaker.held_end
            stop = breaker.held_end = min(start + _REMOVALS_PER_STEP, breaker.list_length)
            for record, removal in self._load_removals(host, start, stop):
                if record.removal_state != "held" or record.withheld:
                    self.tracker.hold_removal(record, removal)

    def _load_removals(self, host: Host, start: int, stop: int) -> list[tuple[UrlRecord, Removal]]:
        """Omits the pages that have since returned, or have been removed again at a later index."""
        urls = self.url_lists.read_urls(format_removal_list_name(host), start, stop)
        self.records.prefetch_rows(urls)
        self.removal_rows.prefetch_rows(urls)
        self.hosts.mark_changed(host)
        pairs = []
        for index, url in enumerate(urls, start):
            record, removal = self.records.get_row(url), self.removal_rows.get_row(url)
            if record and removal and removal.list_index == index:
                pairs.append((record, removal))
        return pairs

    def _update_breaker_state(self, host: Host) -> None:
        breaker = host.removal_breaker
        # Failing pages expire one by one, so `stale_count` shows an outage on a host of any size.
        is_outage = breaker.has_expired_pages and host.stale_count > host.indexed_count / 2
        is_large = breaker.removed_count >= MIN_HELD_COUNT or breaker.has_denials
        is_mostly_gone = is_outage or (is_large and breaker.removed_count > host.indexed_count / 2)
        if breaker.state == "checking" and is_mostly_gone:
            breaker.state = "raised"
            self.hosts.mark_changed(host)
        elif breaker.state == "raised" and not is_mostly_gone:
            # The site is recovering, so the pages that are still held may be back too.
            self.tracker.start_recheck(host, self.context.now)
        elif breaker.state == "checking" and self._is_recheck_complete(host):
            self.tracker.reset_breaker(host)

    def _is_recheck_complete(self, host: Host) -> bool:
        """Ignores routine revisits, whose queues may never be empty."""
        breaker, checkpoint = host.removal_breaker, self.checkpoint
        is_reconciled = checkpoint.reconciled_revision == self.context.crawl_state.revision
        if host.origin in checkpoint.recheck_times or not is_reconciled:
            return False
        if any(
            queue.priority not in (PRIORITY_DUE, PRIORITY_REVISIT) and not queue.is_new
            for queue in host.queues
        ):
            breaker.last_lease_id = 0
            return False
        breaker.last_lease_id = breaker.last_lease_id or checkpoint.last_lease_id
        return all(lease.lease_id > breaker.last_lease_id for lease in host.active_leases)


def _has_backlog(breaker: RemovalCircuitBreaker) -> bool:
    has_unheld_removals = bool(breaker.state) and breaker.held_end < breaker.list_length
    return breaker.applied_end < breaker.confirmed_end or has_unheld_removals
