"""A partition's counters, which the coordinator reads to enforce limits and to end runs."""

from collections.abc import Iterable

from msgspec import field, json

from ...common.model.run import Run, RunStats
from ...common.model.value import Value
from ...common.store.interface import Store, Table
from .outbox import Outbox


class CrawlerCounters(Value, kw_only=True):
    """One crawler's counters in one partition."""

    run_number: int = field(default=0, name="run")
    run_stats: RunStats = field(default_factory=RunStats, name="tally")
    # The generation for which the crawler's known URLs have been queued.
    generation: int = 0
    # Queue entries, without scheduled revisits and suspended entries.
    queued_count: int = field(default=0, name="queued")
    # The part of `queued_count` that has no document yet, and so could add one.
    new_count: int = field(default=0, name="new")
    # Queue entries under a paused prefix or on a suspended host.
    suspended_count: int = field(default=0, name="parked")
    # The part of `queued_count` that is in probe queues.
    probe_entry_count: int = 0
    # Hosts that are suspended because of a long Retry-After.
    postponed_host_count: int = 0
    lease_count: int = field(default=0, name="lent")
    # Steps that affected the crawler, so that two equal readings prove that nothing happened
    # between them.
    step_count: int = field(default=0, name="steps")


class FeedProgress(Value, kw_only=True):
    """The coordinator's progress through the first feed in its queue."""

    sent_batch_count: int = field(default=0, name="sent")
    # The indexes of the batches that were sent and have no receipt yet.
    pending_batches: list[int] = field(default_factory=list, name="owed")
    # The revision whose reconciliation scan deletes what a full feed omitted.
    revision: int = 0


class QueueBounds(Value, kw_only=True):
    """The unfinished entries of an extraction queue are `range(head, tail)`."""

    head: int = 0
    tail: int = 0

    @property
    def length(self) -> int:
        return self.tail - self.head


class PartitionCheckpoint(Value, kw_only=True):
    """Saved with every step."""

    # The time of the last step, which shows whether the clock has gone back since.
    saved_at: float = 0.0
    # The `CrawlState.revision` of the last complete reconciliation scan, and its rules.
    reconciled_revision: int = field(default=0, name="swept")
    rules_version: int = field(default=0, name="rules")
    # The revision of the last purge whose records are deleted.
    purged_revision: int = 0
    crawler_counters: dict[str, CrawlerCounters] = field(default_factory=dict, name="shares")
    # Lease ids skip values, so this is not a count.
    last_lease_id: int = field(default=0, name="leases_made")
    lease_count: int = field(default=0, name="lent")
    indexed_count: int = field(default=0, name="indexed")
    # URLs in active leases that could each add a document.
    in_flight_new_count: int = field(default=0, name="lent_new")
    # The origins whose removal circuit breaker needs processing, and whether any can proceed now.
    removal_hosts: list[str] = field(default_factory=list, name="spells")
    has_removal_work: bool = field(default=False, name="is_tending")
    # By origin: the host's pages must be fetched again, unless they were fetched after this time.
    recheck_times: dict[str, float] = field(default_factory=dict, name="rechecks")
    # The latest feed that had results here, and the length of each datasource's URL list.
    feed_number: int = field(default=0, name="feed")
    datasource_lengths: dict[str, int] = field(default_factory=dict, name="datasources")
    has_records: bool = False
    has_acls: bool = False
    feed_progress: FeedProgress | None = field(default=None, name="feeding")
    extraction_queue: QueueBounds = field(default_factory=QueueBounds)
    ocr_queue: QueueBounds = field(default_factory=QueueBounds)
    # The last step's outbox, until a later step shows that it was published.
    unsent_outbox: Outbox | None = field(default=None, name="unsent")

    def get_counters(self, crawler: str) -> CrawlerCounters:
        """Creates them on first use."""
        counters = self.crawler_counters.get(crawler)
        if counters is None:
            counters = self.crawler_counters[crawler] = CrawlerCounters()
        return counters

    def has_background_work(self, revision: int) -> bool:
        needs_scan = self.reconciled_revision != revision or bool(self.recheck_times)
        return needs_scan or self.has_removal_work

    def is_run_quiescent(self, run: Run) -> bool:
        """Whether `run` has no active lease here, and all its output is published."""
        counters = self.crawler_counters.get(run.crawler)
        if counters is None or counters.run_number != run.number or counters.lease_count:
            return False
        return self.unsent_outbox is None or run.crawler not in self.unsent_outbox.crawlers


def read_checkpoints(store: Store, partitions: Iterable[int]) -> list[PartitionCheckpoint]:
    keys = [str(number) for number in partitions]
    rows = store.read_rows(Table.PARTITION_CHECKPOINTS, keys)
    return [json.decode(rows.get(key, "{}"), type=PartitionCheckpoint) for key in keys]
