"""Sums each active run's statistics, and decides when and why the run ends."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import astuple

from ...common.model.crawl_state import CrawlerState
from ...common.model.run import Run, RunStats
from ..scheduler.crawl_quota import CrawlQuota
from ..state.checkpoint import CrawlerCounters, PartitionCheckpoint
from ..state.mode import FrontierMode
from .state_editor import CrawlStateEditor

type Checkpoints = Sequence[PartitionCheckpoint]
# No URL remains; all that remain must wait (three causes); or the run may fetch no more (two).
type EndReason = Literal[
    "finished", "max_documents", "suspended", "retry_after", "max_urls", "stopped"
]


def list_counters(run: Run, checkpoints: Checkpoints) -> list[CrawlerCounters]:
    return [
        checkpoint.crawler_counters.get(run.crawler) or CrawlerCounters()
        for checkpoint in checkpoints
    ]


def has_fetchable_urls(run: Run, checkpoints: Checkpoints, quota: CrawlQuota) -> bool:
    is_index_full = quota.remaining_documents <= 0
    return any(
        counters.queued_count > (counters.new_count if is_index_full else 0)
        for counters in list_counters(run, checkpoints)
    )


def update_run_stats(
    editor: CrawlStateEditor, state: CrawlerState, checkpoints: Checkpoints, elapsed_seconds: float
) -> None:
    """`elapsed_seconds` is since the last update. An idle continuous run does not change."""
    run = state.run
    partition_stats = [
        astuple(counters.run_stats)
        for counters in list_counters(run, checkpoints)
        if counters.run_number == run.number
    ]
    totals = map(sum, zip(*partition_stats, strict=True))
    stats = RunStats(**dict(zip(RunStats.__struct_fields__, totals, strict=False)))
    quota = CrawlQuota(editor.crawl_state, editor.policy, checkpoints, FrontierMode.CRAWL)
    has_work = not state.is_paused and has_fetchable_urls(run, checkpoints, quota)
    if has_work or stats != run.stats or not (run.is_continuous or state.is_paused):
        lease_seconds = max(stats.lease_seconds - run.stats.lease_seconds, 0.0)
        run.crawling_seconds += elapsed_seconds if has_work else min(lease_seconds, elapsed_seconds)
        run.running_seconds += 0.0 if state.is_paused else elapsed_seconds
        run.stats, run.counted_at = stats, editor.now


def is_out_of_time(editor: CrawlStateEditor, state: CrawlerState, uncounted_seconds: float) -> bool:
    run = state.run
    limit = run.options.time_limit or editor.policy.get_crawler(run.crawler).settings.time_limit
    running_seconds = run.running_seconds + (0.0 if state.is_paused else uncounted_seconds)
    has_window_closed = 0 < run.window_end <= editor.now
    return not run.is_continuous and (has_window_closed or 0 < limit <= running_seconds)


def find_end_reason(
    state: CrawlerState, revision: int, checkpoints: Checkpoints, quota: CrawlQuota
) -> EndReason | None:
    """The result holds only if no event is in transit. `revision` is the crawl state's."""
    run = state.run
    if not all(checkpoint.is_run_quiescent(run) for checkpoint in checkpoints):
        return None
    # A run does not wait for OCR, which would delay the crawler's next run.
    is_reconciled = not any(
        checkpoint.has_background_work(revision) or checkpoint.extraction_queue.length
        for checkpoint in checkpoints
    )
    all_counters = list_counters(run, checkpoints)
    has_queued = any(counters.queued_count for counters in all_counters)
    has_suspended = any(counters.suspended_count for counters in all_counters)
    is_empty = is_reconciled and not (has_queued or has_suspended)
    if run.state == "stopping":
        may_complete = not state.is_stopped and state.kind != "full" and not run.is_continuous
        return "finished" if is_empty and may_complete else "stopped"
    if not is_reconciled or (run.is_continuous and state.stage == "done"):
        return None
    if is_empty:
        return "finished"
    if any(counters.probe_entry_count for counters in all_counters):
        return None
    if quota.get_remaining_fetches(run.crawler) <= 0:
        return "max_urls"
    if has_fetchable_urls(run, checkpoints, quota):
        return None
    if not has_queued:
        is_postponed = any(counters.postponed_host_count for counters in all_counters)
        return "retry_after" if is_postponed else "suspended"
    # Another crawler's leases may yet add fewer documents than they have reserved.
    has_reservations = any(checkpoint.in_flight_new_count for checkpoint in checkpoints)
    return None if has_reservations else "max_documents"


def apply_end_reason(editor: CrawlStateEditor, state: CrawlerState, reason: EndReason) -> None:
    """Ends the run, or moves a full generation to its next stage."""
    run = state.run
    if reason in ("stopped", "max_urls"):
        editor.end_run(state, "stopped", run.stopped_by or reason)
    elif reason == "finished" and state.kind == "full" and state.stage == "fetching":
        state.stage, state.marked_at = "marking", editor.now
        editor.increment_revision()
    elif reason == "finished" and state.stage == "marking":
        state.stage = "dropping"
        editor.increment_revision()
    else:
        # The generation ends even if some URLs must wait, so that the next run refreshes the
        # others. It then drops nothing.
        was_dropping, state.stage = state.stage == "dropping", "done"
        if run.is_continuous:
            if was_dropping:
                editor.start_round()
        elif reason == "finished":
            editor.end_run(state, "complete", "")
        else:
            run.is_blocked = True
            editor.end_run(state, "stopped", "operator" if reason == "suspended" else reason)
