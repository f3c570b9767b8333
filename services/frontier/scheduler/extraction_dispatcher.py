"""Sends the entries of an extraction queue to the indexers, a few batches at a time.

Only the queue's head is saved, so a partition's next owner sends the unfinished batches again.
"""

from dataclasses import dataclass, field

from ...common.bus.interface import Bus, ConsumerLag
from ...common.bus.topics import GROUP_TOPICS
from ...common.model.extraction import ExtractionBatch, ExtractionTask, QueueRange
from ...common.model.record import UrlRecord
from ..state.context import StepContext
from ..state.extraction_queues import (
    ExtractionQueue,
    create_extraction_task,
    is_document_outdated,
    is_ocr_due,
)
from ..state.host_table import HostTable
from ..state.outbox import StepOutput
from ..state.record_table import RecordTable

# These three bound the time that a fetched page can wait behind a partition's batches.
_MAX_ACTIVE_BATCHES = 3
_MAX_BATCH_TASKS = 50
_MAX_BATCH_BYTES = 2_000_000
RESEND_INTERVAL_SECONDS = 10.0


@dataclass(slots=True)
class ExtractionDispatcher:
    context: StepContext
    bus: Bus
    records: RecordTable
    hosts: HostTable
    output: StepOutput
    queue: ExtractionQueue
    is_ocr: bool
    _active_batches: dict[QueueRange, ExtractionBatch] = field(default_factory=dict, init=False)
    # The first entry that is not sent, and the first whose results are not applied.
    _next_index: int = field(default=0, init=False)
    _applied_index: int = field(default=0, init=False)
    _checked_at: float = field(default=0.0, init=False)
    _lag_at_check: ConsumerLag | None = field(default=None, init=False)

    def finish_batch(self, queue_range: QueueRange) -> None:
        self._active_batches.pop(queue_range, None)

    def dispatch_batches(self) -> bool:
        """Call it once a step. Returns whether the next step has work even without an event."""
        bounds = self.queue.bounds
        # One step late, so that the queue is empty only once all its changes are published.
        self.queue.advance_head(self._applied_index)
        self._next_index = max(self._next_index, bounds.head)
        self._resend_batches()
        for _ in range(_MAX_ACTIVE_BATCHES - len(self._active_batches)):
            if self._next_index < bounds.tail:
                self._send_next_batch()
        active_starts = [queue_range.start for queue_range in self._active_batches]
        self._applied_index = min(active_starts, default=self._next_index)
        return self._applied_index > bounds.head

    def _send_next_batch(self) -> None:
        start = self._next_index
        urls = self.queue.read_urls(start, 1 if self.is_ocr else _MAX_BATCH_TASKS)
        self.records.prefetch_rows(urls)
        active_urls = {task.url for batch in self._active_batches.values() for task in batch.tasks}
        tasks: dict[str, ExtractionTask] = {}
        byte_count = 0
        for url in urls:
            # A second entry for a URL waits, since the first one's result usually makes it void.
            if url in active_urls or byte_count >= _MAX_BATCH_BYTES:
                break
            self._next_index += 1
            record = self.records.get_row(url)
            if record and record.metadata and self._is_due(record):
                tasks[url] = self._create_task(record)
                byte_count += record.metadata.size
        if not tasks:
            return
        queue_range = QueueRange(
            partition=self.records.partition_number,
            is_ocr=self.is_ocr,
            start=start,
            stop=self._next_index,
        )
        batch = self._active_batches[queue_range] = ExtractionBatch(
            queue_range=queue_range,
            rules_version=self.context.crawl_state.rules_version,
            sent_at=self.context.now,
            tasks=list(tasks.values()),
        )
        self.output.work_events.append(batch)

    def _is_due(self, record: UrlRecord) -> bool:
        if self.is_ocr:
            return is_ocr_due(record)
        return is_document_outdated(self.context.policy, record)

    def _create_task(self, record: UrlRecord) -> ExtractionTask:
        error_page_key = self.hosts.get_host(record).error_page_key if record.is_fetchable else ""
        return create_extraction_task(record, error_page_key)

    def _resend_batches(self) -> None:
        """Sends again what the indexers have consumed but not answered: a crash may have lost it.

        While the indexers are down or behind, nothing is sent, so the topic does not grow.
        """
        now, last_checked_at = self.context.now, self._checked_at
        if not self._active_batches or now < last_checked_at + RESEND_INTERVAL_SECONDS:
            return
        lag = self.bus.get_consumer_lag(GROUP_TOPICS["indexer"], "indexer")
        has_caught_up = self._lag_at_check is not None and lag.has_caught_up_with(
            self._lag_at_check
        )
        self._checked_at, self._lag_at_check = now, lag
        for batch in self._active_batches.values():
            if has_caught_up and batch.sent_at < last_checked_at:
                batch.sent_at = now
                self.output.work_events.append(batch)
