"""Accumulates change events into batches.

A batch costs a disk sync, and rewrites every index page that it touches. In a large crawl each
record touches different pages, so the batch window grows with the time that the last batch took.
"""

import time

from ..common.bus.routing import EventConsumer
from ..common.model.changes import Changes
from ..common.model.crawl_state import CrawlState
from ..common.runtime.service_loop import IDLE_SECONDS

_MAX_BATCH_ROWS = 20_000
# The last batch is written after the run has ended, so a long window would delay a short crawl.
_MIN_WINDOW_SECONDS, _MAX_WINDOW_SECONDS = 0.1, 3.0
_WINDOW_TO_WORK_RATIO = 4
# After a poll with fewer events than this, the batcher sleeps to avoid a busy loop.
_MIN_EVENTS_PER_POLL, _POLL_DELAY_SECONDS = 10, 0.02


class ChangeBatcher:
    def __init__(self, consumer: EventConsumer) -> None:
        self._consumer = consumer
        self._returned_at = time.monotonic()

    def poll_batch(self, current_state: CrawlState) -> list[Changes]:
        """Returns early if no event arrives, or if a client may be waiting for a new state."""
        started_at = time.monotonic()
        window = _WINDOW_TO_WORK_RATIO * (started_at - self._returned_at)
        deadline = started_at + min(max(window, _MIN_WINDOW_SECONDS), _MAX_WINDOW_SECONDS)
        batch: list[Changes] = []
        row_count, timeout = 0, IDLE_SECONDS
        while row_count < _MAX_BATCH_ROWS:
            polled = self._consumer.poll_events(timeout)
            events = [event for _, event in polled if isinstance(event, Changes)]
            if not events:
                break
            batch += events
            row_count += sum(map(_estimate_row_count, events))
            if any(_has_state_transition(event, current_state) for event in events):
                deadline = started_at
            # After the deadline, it still takes the events that are already available.
            timeout = IDLE_SECONDS if time.monotonic() < deadline else 0.0
            if timeout and len(events) < _MIN_EVENTS_PER_POLL:
                time.sleep(_POLL_DELAY_SECONDS)
        self._returned_at = time.monotonic()
        return batch


def _estimate_row_count(event: Changes) -> int:
    principal_count = sum(len(acl.principals) for acl in event.acls)
    return 1 + len(event.records) + len(event.hosts) + len(event.acls) + principal_count // 10


def _has_state_transition(event: Changes, current_state: CrawlState) -> bool:
    if not event.crawl_state:
        return False
    return _get_control_fields(event.crawl_state) != _get_control_fields(current_state)


def _get_control_fields(state: CrawlState) -> object:
    """Omits the counters, which change every second."""
    crawler_stages = [(crawler.run.state, crawler.stage) for crawler in state.crawlers.values()]
    revisions = state.revision, state.reconciled_revision
    return state.request_times, state.round, revisions, state.last_finished_feed, crawler_stages
