"""The owner of partition 0 applies commands, follows schedules, and ends runs."""

import logging
import math

from ...common.bus.codec import encode_event
from ...common.bus.routing import publish_events
from ...common.bus.topics import Topic
from ...common.model.commands import Command, Recrawl
from ...common.model.crawl_state import CrawlerState, CrawlState
from ...common.model.events import DeadLetter, Discovery
from ...common.runtime.backend import Backend
from ...common.store.shared_rows import load_latest_rules, load_policy
from ..scheduler.crawl_quota import CrawlQuota
from ..state.checkpoint import read_checkpoints
from ..state.mode import FrontierMode
from . import automatic_runs, commands, run_completion
from .run_completion import Checkpoints, EndReason
from .state_editor import CrawlStateEditor
from .termination import TerminationDetector

log = logging.getLogger(__name__)

_MAX_REVIEW_INTERVAL_SECONDS = 1.0
_STATS_INTERVAL_SECONDS = 1.0


class Coordinator:
    def __init__(self, backend: Backend, mode: FrontierMode) -> None:
        self._bus, self._store = backend
        self._mode = mode
        self._termination = TerminationDetector(self._bus)
        self._has_caught_up = False
        self._reviewed_at = -math.inf
        self._idle_since = math.inf
        # For each crawler, its run's number and when that run's statistics were last updated.
        self._stats_times: dict[str, tuple[int, float]] = {}
        # The seconds until `review_runs` should be called again.
        self.review_interval = _MAX_REVIEW_INTERVAL_SECONDS

    def has_consumed_commands(self) -> bool:
        """Until then the crawl state may be a crashed crawl's, whose options no longer apply."""
        if not self._has_caught_up:
            lag = self._bus.get_consumer_lag([Topic.COMMANDS], "frontier")
            self._has_caught_up = not lag.message_count
        return self._has_caught_up

    def apply_request(self, editor: CrawlStateEditor, event: Command | Recrawl) -> list[Discovery]:
        """Returns the URLs to recrawl. An invalid request becomes a dead letter."""
        if not editor.register_request(event.request_id):
            return []
        editor.upgrade_security()
        editor.upgrade_extractor()
        if isinstance(event, Command) and event.action not in ("move", "locate", "relink"):
            rules = load_latest_rules(self._store)
            if rules and rules.version != editor.crawl_state.rules_version:
                editor.apply_policy(load_policy(self._store, rules.version))
            self._update_all_stats(editor, self._read_checkpoints(), min_interval=0.0)
        self._reviewed_at, self._idle_since = -math.inf, math.inf
        try:
            if isinstance(event, Recrawl):
                return commands.apply_recrawl(editor, event)
            commands.apply_command(editor, event)
        except ValueError as error:
            log.warning("A command went to %s: %s", Topic.DEAD_LETTERS, error)
            body = encode_event(event)
            letter = DeadLetter(
                topic=Topic.COMMANDS, error=str(error), body=body, at=editor.now, size=len(body)
            )
            publish_events(self._bus, [letter])
        return []

    def review_runs(self, editor: CrawlStateEditor, own_checkpoints: Checkpoints) -> None:
        """`own_checkpoints` are this frontier's. While one works on a run, that cannot be over."""
        crawl_state, now = editor.crawl_state, editor.now
        editor.upgrade_security()
        editor.upgrade_extractor()
        is_idle = _may_have_completion(crawl_state, own_checkpoints)
        self._idle_since = min(self._idle_since, now) if is_idle else math.inf
        # A run is likeliest to end just after it becomes idle, while the last commits arrive.
        self.review_interval = min(abs(now - self._idle_since), _MAX_REVIEW_INTERVAL_SECONDS)
        has_timeout = bool(self._list_timed_out(editor))
        if now < self._reviewed_at + self.review_interval / 2 and not has_timeout:
            return
        self._reviewed_at = now

        checkpoints = self._read_checkpoints()
        reconciled_revision = min(checkpoint.reconciled_revision for checkpoint in checkpoints)
        crawl_state.reconciled_revision = reconciled_revision
        crawl_state.bulk_operations = [
            operation
            for operation in crawl_state.bulk_operations
            if operation.revision > reconciled_revision
        ]
        crawl_state.pending_extraction_count = sum(
            checkpoint.extraction_queue.length for checkpoint in checkpoints
        )
        crawl_state.pending_ocr_count = sum(
            checkpoint.ocr_queue.length for checkpoint in checkpoints
        )
        self._update_all_stats(editor, checkpoints, min_interval=_STATS_INTERVAL_SECONDS)
        if self._mode.is_crawling:
            self._start_runs(editor, checkpoints)
        for state in self._list_timed_out(editor):
            editor.stop_run(state, "time_limit")
        quota = CrawlQuota(crawl_state, editor.policy, checkpoints, self._mode)
        for state in crawl_state.crawlers.values():
            if state.run.is_active:
                self._end_run_if_over(editor, state, checkpoints, quota)

    def _start_runs(self, editor: CrawlStateEditor, checkpoints: Checkpoints) -> None:
        is_serving = self._mode is FrontierMode.SERVE
        quota = CrawlQuota(editor.crawl_state, editor.policy, checkpoints, self._mode)
        for state in editor.crawl_state.crawlers.values():
            if is_serving:
                automatic_runs.apply_mode(editor, state)
            automatic_runs.join_foreground_crawl(editor, state)
            run = state.run
            if not run.is_active and run_completion.has_fetchable_urls(run, checkpoints, quota):
                automatic_runs.start_run_for_new_work(editor, state, is_serving=is_serving)

    def _end_run_if_over(
        self,
        editor: CrawlStateEditor,
        state: CrawlerState,
        checkpoints: Checkpoints,
        quota: CrawlQuota,
    ) -> None:
        crawl_state, run = editor.crawl_state, state.run
        reason = run_completion.find_end_reason(state, crawl_state.revision, checkpoints, quota)
        if not reason:
            return
        if run.options.is_foreground and reason == "finished":
            # Crawlers find URLs for each other, so those of one foreground crawl finish together.
            are_all_ending = all(
                run_completion.find_end_reason(other, crawl_state.revision, checkpoints, quota)
                for other in crawl_state.crawlers.values()
                if other.run.is_active and other.run.request_id == run.request_id
            )
            if crawl_state.has_pending_feeds or not are_all_ending:
                return

        def create_current_reading() -> object:
            return _create_reading(crawl_state, state, reason, self._read_checkpoints())

        reading = _create_reading(crawl_state, state, reason, checkpoints)
        if self._termination.has_terminated(run.crawler, reading, create_current_reading):
            self._update_stats(editor, state, checkpoints)
            run_completion.apply_end_reason(editor, state, reason)
            self._idle_since = math.inf

    def _list_timed_out(self, editor: CrawlStateEditor) -> list[CrawlerState]:
        return [
            state
            for state in editor.crawl_state.crawlers.values()
            if state.run.state == "running"
            if run_completion.is_out_of_time(
                editor, state, self._get_uncounted_seconds(state, editor.now)
            )
        ]

    def _get_uncounted_seconds(self, state: CrawlerState, now: float) -> float:
        """Time during which no coordinator was crawling does not count."""
        run = state.run
        run_number, counted_at = self._stats_times.get(run.crawler, (-1, 0.0))
        if run_number != run.number:
            self._stats_times[run.crawler] = run.number, now
            return 0.0
        return now - counted_at if self._mode.is_crawling else 0.0

    def _update_all_stats(
        self, editor: CrawlStateEditor, checkpoints: Checkpoints, min_interval: float
    ) -> None:
        if not self._mode.is_crawling:
            return
        for state in editor.crawl_state.crawlers.values():
            is_due = self._get_uncounted_seconds(state, editor.now) >= min_interval
            if state.run.is_active and is_due:
                self._update_stats(editor, state, checkpoints)

    def _update_stats(
        self, editor: CrawlStateEditor, state: CrawlerState, checkpoints: Checkpoints
    ) -> None:
        elapsed_seconds = self._get_uncounted_seconds(state, editor.now)
        run_completion.update_run_stats(editor, state, checkpoints, elapsed_seconds)
        self._stats_times[state.run.crawler] = state.run.number, editor.now

    def _read_checkpoints(self) -> Checkpoints:
        return read_checkpoints(self._store, range(self._bus.get_partition_count(Topic.RESULTS)))


def _may_have_completion(crawl_state: CrawlState, own_checkpoints: Checkpoints) -> bool:
    """Whether a reconciliation scan or a run may be about to end."""
    if crawl_state.reconciled_revision != crawl_state.revision:
        return True
    for state in crawl_state.crawlers.values():
        run = state.run
        is_only_revisiting = run.is_continuous and state.stage == "done"
        can_end = run.state == "stopping" or (run.is_active and not is_only_revisiting)
        if can_end and all(checkpoint.is_run_quiescent(run) for checkpoint in own_checkpoints):
            return True
    return False


def _create_reading(
    crawl_state: CrawlState, state: CrawlerState, reason: EndReason, checkpoints: Checkpoints
) -> object:
    """Includes the queues of ended runs, to which this run's last links may have added URLs."""
    all_counters = run_completion.list_counters(state.run, checkpoints)
    if reason == "stopped":
        return all_counters
    background_work = [
        checkpoint.has_background_work(crawl_state.revision) for checkpoint in checkpoints
    ]
    ended_runs = [other.run for other in crawl_state.crawlers.values() if not other.run.is_active]
    queued_counts = [
        [counters.queued_count for counters in run_completion.list_counters(run, checkpoints)]
        for run in ended_runs
    ]
    return all_counters, background_work, queued_counts
