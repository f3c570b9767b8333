"""The coordinator applies feeds one at a time, so that the later of two always wins.

A feed's batches go to the indexers a few at a time, which leaves them capacity for a crawl. A full
feed deletes what it omitted only once every batch is known to be applied.
"""

import logging
from collections.abc import Sequence

from ...common.bus.interface import ConsumerLag
from ...common.bus.topics import GROUP_TOPICS, Topic
from ...common.model.crawl_state import CrawlState
from ...common.model.events import Event
from ...common.model.feeds import Datasource, Feed, FeedBatch, FeedReceipt
from ...common.runtime.backend import Backend
from ...common.store.serialization import unpack_entries
from ..state.checkpoint import FeedProgress, PartitionCheckpoint
from ..state.outbox import StepOutput
from ..state.write_back_cache import WriteBackCache
from .state_editor import CrawlStateEditor

log = logging.getLogger(__name__)

_MAX_PENDING_BATCHES = 8
_MAX_FEEDS_PER_DATASOURCE = 50
# After this long without a receipt, the bus is asked whether it still has the batches.
_RECEIPT_TIMEOUT_SECONDS = 3.0


class FeedQueue:
    """Its state is in partition 0."""

    def __init__(
        self,
        backend: Backend,
        checkpoint: PartitionCheckpoint,
        queued_feeds: WriteBackCache[Feed],
        datasources: WriteBackCache[Datasource],
        output: StepOutput,
    ) -> None:
        self._bus, self._store = backend
        self._checkpoint, self._output = checkpoint, output
        self._queued_feeds, self._datasources = queued_feeds, datasources
        self._last_activity_at = 0.0
        # The lag of `results` when the current feed's last receipt had arrived.
        self._result_lag: ConsumerLag | None = None

    def needs_polling(self, crawl_state: CrawlState) -> bool:
        """Whether a feed is in progress, and no event will trigger its next step."""
        progress = self._checkpoint.feed_progress
        awaits_receipt = progress and progress.pending_batches
        return _has_feed_to_apply(crawl_state) and not awaits_receipt

    def run_step(self, editor: CrawlStateEditor, events: Sequence[Event]) -> None:
        crawl_state = editor.crawl_state
        for event in events:
            if isinstance(event, Feed) and editor.register_request(event.request_id):
                self._enqueue_feed(crawl_state, event)
            elif isinstance(event, FeedReceipt):
                self._apply_receipt(editor, event)
        while _has_feed_to_apply(crawl_state):
            feed = self._queued_feeds.get_row(str(crawl_state.last_finished_feed + 1))
            assert feed
            progress = self._checkpoint.feed_progress or FeedProgress()
            self._checkpoint.feed_progress = progress
            if not (feed.error or self._advance_feed(editor, feed, progress)):
                return
            self._finish_feed(editor, feed)

    def _enqueue_feed(self, crawl_state: CrawlState, feed: Feed) -> None:
        crawl_state.last_received_feed += 1
        feed.number = crawl_state.last_received_feed
        feed.state = "refused" if feed.error else "waiting"
        self._queued_feeds.put_row(str(feed.number), feed)
        self._update_datasource(feed)

    def _apply_receipt(self, editor: CrawlStateEditor, receipt: FeedReceipt) -> None:
        progress = self._checkpoint.feed_progress
        is_current = receipt.feed_number == editor.crawl_state.last_finished_feed + 1
        if progress and is_current and receipt.batch_index in progress.pending_batches:
            progress.pending_batches.remove(receipt.batch_index)
            self._last_activity_at = editor.now

    def _advance_feed(self, editor: CrawlStateEditor, feed: Feed, progress: FeedProgress) -> bool:
        """Returns True once the feed needs no more work."""
        if progress.revision:
            return editor.crawl_state.reconciled_revision >= progress.revision
        pending_batches = progress.pending_batches
        are_lost = pending_batches and self._are_batches_lost(editor.now)
        unsent_batches = list(pending_batches) if are_lost else []
        while (
            progress.sent_batch_count < feed.batch_count
            and len(pending_batches) < _MAX_PENDING_BATCHES
        ):
            unsent_batches.append(progress.sent_batch_count)
            pending_batches.append(progress.sent_batch_count)
            progress.sent_batch_count += 1
        if not all(self._send_batch(editor, feed, index) for index in unsent_batches):
            feed.error = "part of it is no longer stored, so it was not applied in full"
            return True
        if pending_batches or not self._have_results_arrived():
            return False
        if feed.replaces_datasource:
            operation = editor.add_bulk_operation("replace")
            operation.datasource, operation.feed_number = feed.datasource, feed.number
            progress.revision = operation.revision
        return not feed.replaces_datasource

    def _send_batch(self, editor: CrawlStateEditor, feed: Feed, batch_index: int) -> bool:
        """Returns False if the batch's blob is missing."""
        self._last_activity_at = editor.now
        key = feed.get_batch_key(batch_index)
        blob = self._store.get_blobs([key]).get(key)
        if blob is None:
            return False
        event = FeedBatch(
            feed=feed,
            batch_index=batch_index,
            rules_version=editor.crawl_state.rules_version,
            sent_at=editor.now,
            entries=unpack_entries(blob),
        )
        self._output.work_events.append(event)
        return True

    def _are_batches_lost(self, now: float) -> bool:
        """A crash before they were published, or the topic's retention, can lose them."""
        if now < self._last_activity_at + _RECEIPT_TIMEOUT_SECONDS:
            return False
        self._last_activity_at = now
        indexer_lag = self._bus.get_consumer_lag(GROUP_TOPICS["indexer"], "indexer")
        return not (indexer_lag.message_count or self._get_result_lag().message_count)

    def _have_results_arrived(self) -> bool:
        """An indexer publishes a batch's results before its receipt."""
        lag = self._get_result_lag()
        self._result_lag = self._result_lag or lag
        return lag.has_caught_up_with(self._result_lag)

    def _get_result_lag(self) -> ConsumerLag:
        return self._bus.get_consumer_lag([Topic.RESULTS], "frontier")

    def _finish_feed(self, editor: CrawlStateEditor, feed: Feed) -> None:
        if feed.state == "waiting":
            feed.state = "failed" if feed.error else "applied"
        feed.ended_at = editor.now
        editor.crawl_state.last_finished_feed = feed.number
        self._checkpoint.feed_progress = self._result_lag = None
        self._queued_feeds.put_row(str(feed.number), None)
        self._update_datasource(feed)
        fields = {"event": "feed", "datasource": feed.datasource, "state": feed.state}
        log.info("Feed %d of %s is %s", feed.number, feed.datasource, feed.state, extra=fields)

    def _update_datasource(self, feed: Feed) -> None:
        datasource = self._datasources.get_row(feed.datasource) or Datasource(name=feed.datasource)
        feeds_by_number = {listed.number: listed for listed in [*datasource.feeds, feed]}
        latest_numbers = sorted(feeds_by_number)[-_MAX_FEEDS_PER_DATASOURCE:]
        datasource.feeds = [feeds_by_number[number] for number in latest_numbers]
        self._datasources.put_row(datasource.name, datasource)


def _has_feed_to_apply(crawl_state: CrawlState) -> bool:
    return bool(crawl_state.rules_version) and crawl_state.has_pending_feeds
