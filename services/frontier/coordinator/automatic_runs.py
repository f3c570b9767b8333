"""Starts runs without a command: by mode, by schedule, and for newly queued URLs."""

import math

from msgspec import json
from xxhash import xxh64_hexdigest

from ...common.model.crawl_state import CrawlerState
from ...common.policy.crawler_policy import CrawlerPolicy
from .schedule_windows import GRACE_SECONDS
from .state_editor import CrawlStateEditor, get_schedule_key


def apply_mode(editor: CrawlStateEditor, state: CrawlerState) -> None:
    run = state.run
    crawler = editor.policy.get_crawler(run.crawler)
    _detect_schedule_change(state, crawler, editor.now)
    if state.is_paused:
        return
    if crawler.schedule.periods:
        if not state.is_schedule_off and not (run.is_active and run.options.is_foreground):
            _apply_open_windows(editor, state, crawler)
    elif not run.is_active and not state.is_stopped:
        has_unfinished_crawl = run.options.is_foreground and state.stage != "done"
        if crawler.is_continuous or not state.generation or has_unfinished_crawl:
            editor.start_run(state, "mode")


def _detect_schedule_change(state: CrawlerState, crawler: CrawlerPolicy, now: float) -> None:
    schedule_hash = xxh64_hexdigest(json.encode(get_schedule_key(crawler)))
    if schedule_hash != state.schedule:
        state.schedule, state.schedule_since = schedule_hash, now
        if not state.run.is_active and not state.is_stopped:
            state.last_window_start = 0.0


def _apply_open_windows(
    editor: CrawlStateEditor, state: CrawlerState, crawler: CrawlerPolicy
) -> None:
    """Each window is applied once, so a crawl that completes early waits for the next."""
    new_windows = [
        window
        for window in crawler.schedule.list_occurrences(editor.now)
        if state.last_window_start < window.start <= editor.now < window.end
        if window.end < math.inf or window.start >= state.schedule_since - GRACE_SECONDS
    ]
    run = state.run
    if not new_windows or run.state == "stopping":
        return
    state.last_window_start = new_windows[-1].start
    if run.is_active and not run.window_end:
        return  # The run has no time limit, and restarts could keep it from ever completing.
    actions = {crawler.schedule.periods[window.period_index].action for window in new_windows}
    if not run.is_active or "restart" in actions:
        editor.stop_run(state, "time_limit")
        if "restart" in actions:
            editor.start_generation(state, "full")
        elif state.stage == "done":
            editor.start_generation(state, "updates" if "resume" in actions else "modified")
        run = editor.start_run(state, "schedule")
    end = max(window.end for window in new_windows)
    run.window_end = max(run.window_end, end) if end < math.inf else 0.0


def start_run_for_new_work(
    editor: CrawlStateEditor, state: CrawlerState, *, is_serving: bool
) -> None:
    """For a crawler whose run has ended, and that has queued URLs which it could fetch."""
    last_run = state.run
    if state.is_paused or state.is_stopped:
        return
    if last_run.state != "complete" and not last_run.is_blocked:
        return
    if not is_serving:
        if last_run.options.is_foreground:
            run = editor.start_run(state, "new_work", last_run.options)
            run.request_id = last_run.request_id
    elif not editor.policy.get_crawler(last_run.crawler).schedule.periods:
        editor.start_run(state, "new_work")
    elif editor.now < last_run.window_end:
        run = editor.start_run(state, "new_work")
        run.window_end = last_run.window_end


def join_foreground_crawl(editor: CrawlStateEditor, state: CrawlerState) -> None:
    """For a crawler that was added during a foreground crawl."""
    if state.generation or state.is_paused or state.is_stopped:
        return
    for other_state in editor.crawl_state.crawlers.values():
        other_run = other_state.run
        if other_run.state == "running" and other_run.options.is_foreground:
            run = editor.start_run(state, "operator", other_run.options)
            run.request_id = other_run.request_id
            return
