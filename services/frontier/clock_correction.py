"""Moves the frontier's stored times back after the clock has gone back.

No time is assumed to have passed since the partition's last step, so each wait keeps its remaining
duration. No URL record is rewritten, because the present clock may be the wrong one: code that
reads a record's times uses `is_in_future`, or its queue's `clock_offset`.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from ..common.model.clock import is_in_future
from ..common.model.crawl_state import CrawlerState, CrawlState
from ..common.model.host import Host
from .coordinator.state_editor import CrawlStateEditor
from .state.checkpoint import PartitionCheckpoint
from .state.host_table import HostTable

log = logging.getLogger(__name__)

# Puts the last step strictly before `now`, so that a request at `now` is newer than all others.
_MARGIN_SECONDS = 0.001


@dataclass(frozen=True)
class ClockCorrection:
    now: float
    offset: float

    def shift_time(self, timestamp: float) -> float:
        return timestamp - self.offset if timestamp > self.now else timestamp


def correct_partition(
    checkpoint: PartitionCheckpoint, hosts: HostTable, crawl_state: CrawlState, now: float
) -> ClockCorrection | None:
    """Returns the correction that it applied, if the partition's last step is in the future."""
    last_step_at = checkpoint.saved_at or _estimate_last_step_time(hosts, crawl_state)
    if not is_in_future(last_step_at, now):
        return None
    correction = ClockCorrection(now, last_step_at - now + _MARGIN_SECONDS)
    checkpoint.saved_at = now
    for origin, recheck_time in checkpoint.recheck_times.items():
        checkpoint.recheck_times[origin] = correction.shift_time(recheck_time)
    for host in hosts:
        _correct_host(host, correction)
        hosts.mark_changed(host)
    return correction


def log_corrections(corrections: Iterable[ClockCorrection | None]) -> None:
    offsets = [correction.offset for correction in corrections if correction]
    if offsets:
        log.warning(
            "The clock has gone back by at least %s since the crawl last ran. "
            "Its waits now count from the present time",
            timedelta(seconds=round(max(offsets))),
            extra={"event": "clock_correction"},
        )


def _estimate_last_step_time(hosts: HostTable, crawl_state: CrawlState) -> float:
    """For a checkpoint from version 0.1, which has no `saved_at`."""
    times = list(crawl_state.request_times.values())
    for state in crawl_state.crawlers.values():
        times += [state.run.started_at, state.run.counted_at, state.run.ended_at]
    for host in hosts:
        times += [host.robots_read_at, *(lease.issued_at for lease in host.active_leases)]
        if not host.throttled_fetches_left:
            times.append(host.not_before - host.delay)
    return max(times, default=0.0)


def _correct_host(host: Host, correction: ClockCorrection) -> None:
    shift_time, breaker = correction.shift_time, host.removal_breaker
    host.not_before = shift_time(host.not_before)
    host.retry_at = shift_time(host.retry_at)
    host.outage_until = shift_time(host.outage_until)
    host.recrawl_requested_at = shift_time(host.recrawl_requested_at)
    host.probed_at = shift_time(host.probed_at)
    host.slot_free_times = list(map(shift_time, host.slot_free_times))
    breaker.started_at = shift_time(breaker.started_at)
    breaker.last_removal_at = shift_time(breaker.last_removal_at)
    if host.robots_read_at > correction.now:
        host.robots_expire_at = 0.0  # The file's age is unknown.
    for lease in host.active_leases:
        lease.issued_at = shift_time(lease.issued_at)
        lease.expires_at = shift_time(lease.expires_at)
    for queue in host.queues:
        if queue.due_at > correction.now:
            queue.due_at -= correction.offset
            queue.clock_offset += correction.offset


def correct_crawl_state(editor: CrawlStateEditor, correction: ClockCorrection) -> None:
    crawl_state = editor.crawl_state
    for request_id, request_time in crawl_state.request_times.items():
        crawl_state.request_times[request_id] = correction.shift_time(request_time)
    for operation in crawl_state.bulk_operations:
        operation.requested_at = correction.shift_time(operation.requested_at)
    for state in crawl_state.crawlers.values():
        _correct_crawler(editor, state, correction)


def _correct_crawler(
    editor: CrawlStateEditor, state: CrawlerState, correction: ClockCorrection
) -> None:
    shift_time, run = correction.shift_time, state.run
    state.marked_at = shift_time(state.marked_at)
    state.stopped_at = shift_time(state.stopped_at)
    state.schedule_since = shift_time(state.schedule_since)
    run.started_at = shift_time(run.started_at)
    run.counted_at = shift_time(run.counted_at)
    run.ended_at = shift_time(run.ended_at)
    # Windows follow the calendar, so they are computed again rather than shifted.
    if state.last_window_start > correction.now:
        state.last_window_start, state.schedule_since = 0.0, correction.now
        if run.window_end or run.started_by == "schedule":
            editor.apply_schedule(state)
