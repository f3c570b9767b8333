"""A circuit breaker that keeps a broken release of a site from emptying the host's index.

A page that is gone leaves the index at once, and its host's breaker counts it. When the count grows
large, those pages are restored, further removals are held, and the rest of the host is checked. If
most of the host is gone, an operator decides. Otherwise the removals are applied.

This module counts removals and trips the breaker. `removal_processing` does the bulk work.
"""

from dataclasses import dataclass

from ...common.model.document_metadata import DocumentMetadata, Removal
from ...common.model.host import Host, RemovalCircuitBreaker
from ...common.model.record import UrlRecord
from ...common.policy.weekly_schedule import SECONDS_PER_DAY
from ..state.checkpoint import PartitionCheckpoint
from ..state.context import StepContext
from ..state.host_table import HostTable
from ..state.record_table import RecordTable
from ..state.url_lists import UrlLists
from ..state.write_back_cache import WriteBackCache
from .document_versions import DocumentVersions

# The breaker trips at this many removals, if they are at least this share of the host's pages.
MIN_HELD_COUNT, _MIN_HELD_SHARE = 10, 0.05
# Before it trips, it resets once this many pages stayed for each removal, plus the margin.
_KEPT_PER_REMOVAL, _KEPT_MARGIN = 3, 10


def clear_removal_hold(record: UrlRecord) -> None:
    if record.removal_state:
        record.removal_state = "noted"


def format_removal_list_name(host: Host) -> str:
    return f"removals {host.origin}"


@dataclass(slots=True)
class RemovalTracker:
    context: StepContext
    checkpoint: PartitionCheckpoint
    records: RecordTable
    hosts: HostTable
    removal_rows: WriteBackCache[Removal]
    url_lists: UrlLists
    versions: DocumentVersions

    def find_removal(self, record: UrlRecord) -> Removal | None:
        return self.removal_rows.get_row(record.url) if record.removal_state else None

    def review_change(
        self,
        record: UrlRecord,
        last_good: DocumentMetadata | None,
        *,
        is_manual: bool = False,
        has_expired: bool = False,
    ) -> None:
        """Call it after a change that the site caused and that followed `clear_removal_hold`.

        `last_good` is the metadata that the page was indexed with before the change, if it was.
        """
        host = self.hosts.get_host(record)
        breaker, removal = host.removal_breaker, self.find_removal(record)
        is_counted = removal is not None and removal.list_index >= breaker.confirmed_end
        if removal and (record.indexed or not is_counted):
            self.delete_removal(record)
            breaker.removed_count -= is_counted
        if record.indexed:
            breaker.kept_count += breaker.removed_count > 0
            if removal or breaker.removed_count:
                self._evaluate_breaker(host)
            return
        if removal and is_counted:
            removal.new_metadata = record.metadata
        elif last_good and not removal:
            removal = self._add_removal(host, record, last_good)
        else:
            return
        breaker = host.removal_breaker  # `_add_removal` may have reset it.
        breaker.is_manual |= is_manual
        breaker.has_expired_pages |= has_expired
        breaker.has_denials |= removal.last_good_metadata.is_denied
        self.removal_rows.put_row(record.url, removal)
        if breaker.state:
            self.hold_removal(record, removal)
        self._evaluate_breaker(host)

    def withdraw_removal(self, record: UrlRecord) -> None:
        """Takes the page out of its host's breaker, which then neither holds nor restores it."""
        if not record.removal_state:
            return
        host, removal = self.hosts.get_host(record), self.find_removal(record)
        breaker = host.removal_breaker
        if removal and removal.list_index >= breaker.confirmed_end:
            breaker.removed_count -= 1
        self.delete_removal(record)
        self._evaluate_breaker(host)

    def replace_version(self, record: UrlRecord, removal: Removal) -> None:
        """Call it after the document of `record` was extracted again."""
        assert record.metadata
        if record.removal_state == "held":
            removal.last_good_metadata = record.metadata
        elif record.indexed:
            self.withdraw_removal(record)
            return
        else:
            removal.new_metadata = record.metadata
        self.removal_rows.put_row(record.url, removal)

    def confirm_removals(self, host: Host) -> None:
        if host.removal_breaker.state:
            self.reset_breaker(host)

    def release_withheld(self, host: Host) -> None:
        """Serves the host's held copies in spite of denials, until its breaker resets."""
        breaker = host.removal_breaker
        if breaker.state:
            # `RemovalProcessor` then holds each page again, which recomputes `withheld`.
            breaker.is_released, breaker.held_end = True, breaker.confirmed_end
            self._schedule_processing(host)

    def hold_removal(self, record: UrlRecord, removal: Removal) -> None:
        record.removal_state = "held"
        self.versions.replace_metadata(record, removal.last_good_metadata)

    def delete_removal(self, record: UrlRecord) -> None:
        record.removal_state = ""
        self.removal_rows.put_row(record.url, None)
        self.records.put_record(record)

    def start_recheck(self, host: Host, fetched_before: float) -> None:
        breaker = host.removal_breaker
        breaker.state, breaker.last_lease_id = "checking", 0
        self.checkpoint.recheck_times[host.origin] = fetched_before
        self.hosts.mark_changed(host)

    def reset_breaker(self, host: Host) -> None:
        """Confirms all removals so far."""
        old_breaker = host.removal_breaker
        length = old_breaker.list_length
        host.removal_breaker = RemovalCircuitBreaker(
            applied_end=old_breaker.applied_end,
            confirmed_end=length,
            held_end=length,
            list_length=length,
        )
        self.checkpoint.recheck_times.pop(host.origin, None)
        self._schedule_processing(host)

    def _add_removal(self, host: Host, record: UrlRecord, last_good: DocumentMetadata) -> Removal:
        breaker, now = host.removal_breaker, self.context.now
        crawler_states = map(self.context.crawl_state.get_crawler_state, host.crawlers)
        generation = max((state.generation for state in crawler_states), default=0)
        is_old = now > breaker.last_removal_at + SECONDS_PER_DAY or generation != breaker.generation
        # Denials accumulate however slowly they come, since a blocked crawler gets them one by one.
        if is_old and breaker.removed_count and not (breaker.state or breaker.has_denials):
            self.reset_breaker(host)
            breaker = host.removal_breaker
        removal = Removal(
            list_index=breaker.list_length,
            last_good_metadata=last_good,
            new_metadata=record.metadata,
        )
        breaker.list_length = self.url_lists.append_url(
            format_removal_list_name(host), breaker.list_length, record.url
        )
        breaker.removed_count += 1
        breaker.started_at = breaker.started_at or now
        breaker.last_removal_at, breaker.generation = now, generation
        record.removal_state = "noted"
        return removal

    def _evaluate_breaker(self, host: Host) -> None:
        breaker = host.removal_breaker
        is_mostly_kept = (
            breaker.kept_count >= _KEPT_PER_REMOVAL * breaker.removed_count + _KEPT_MARGIN
        )
        if not breaker.removed_count or (not breaker.state and is_mostly_kept):
            self.reset_breaker(host)
        elif not breaker.state and _should_trip(host):
            self.start_recheck(host, breaker.started_at)
        if breaker.state:
            self._schedule_processing(host)

    def _schedule_processing(self, host: Host) -> None:
        self.hosts.mark_changed(host)
        if host.origin not in self.checkpoint.removal_hosts:
            self.checkpoint.removal_hosts.append(host.origin)


def _should_trip(host: Host) -> bool:
    breaker = host.removal_breaker
    removed_count = breaker.removed_count
    page_count = host.indexed_count + removed_count
    is_large = removed_count >= max(MIN_HELD_COUNT, page_count * _MIN_HELD_SHARE)
    is_mostly_denied = breaker.has_denials and removed_count > host.indexed_count
    is_mostly_failing = (
        breaker.has_expired_pages and host.stale_count + removed_count > page_count / 2
    )
    return is_large or is_mostly_denied or is_mostly_failing
