"""Makes a new crawl state visible, after updating everything that its readers may then query."""

import time
from collections.abc import Callable

from ..common.model.crawl_state import CrawlState
from .diet.runaway_monitor import RunawayMonitor
from .projection.progress_sampler import write_progress_sample
from .projection.tables import ProjectionTables
from .projector import Projector

# Up to this many URLs, PageRank is recomputed as soon as a feed has been applied.
_MAX_URLS_TO_RANK_AFTER_FEED = 50_000


class CrawlStateWriter:
    def __init__(
        self,
        tables: ProjectionTables,
        projector: Projector,
        runaway_monitor: RunawayMonitor,
        on_run_end: Callable[[], None],
    ) -> None:
        self._tables, self._projector = tables, projector
        self._runaway_monitor, self._on_run_end = runaway_monitor, on_run_end
        # The state that the reports show.
        self.crawl_state = tables.get_property("plan", CrawlState) or CrawlState()

    def write_state(self, new_state: CrawlState) -> None:
        """A client that sees a run end, or new rules applied, may query any report at once."""
        old_state = self.crawl_state
        if new_state.version <= old_state.version:
            return
        if new_state.rules_version > self._projector.policy.version:
            self._projector.apply_latest_rules()
        has_ended = _has_run_ended(old_state, new_state)
        self._runaway_monitor.update_alarms(time.time(), force=has_ended)
        if has_ended:
            self._projector.flush_derived_files()
        else:
            self._flush_finished_work(old_state, new_state)
        if has_ended or new_state.round != old_state.round:
            write_progress_sample(self._tables, new_state.round)
        self._tables.set_properties(plan=new_state)
        self.crawl_state = new_state
        if has_ended:
            self._on_run_end()

    def _flush_finished_work(self, old_state: CrawlState, new_state: CrawlState) -> None:
        """Commits a finished reconciliation or feed, and in an idle crawl updates the graph."""
        is_reconciled = new_state.reconciled_revision > old_state.reconciled_revision
        is_feed_finished = new_state.last_finished_feed > old_state.last_finished_feed
        if not is_reconciled and not is_feed_finished:
            return
        is_idle = not (new_state.is_running or new_state.has_pending_feeds)
        if is_idle and self._projector.is_graph_stale and (is_reconciled or self._is_small_crawl()):
            self._projector.flush_derived_files()
        else:
            self._projector.content.commit_index()

    def _is_small_crawl(self) -> bool:
        with self._tables.database.borrow_connection() as db:
            [(max_row_id,)] = db.execute("SELECT coalesce(max(id), 0) FROM urls")
        return bool(max_row_id <= _MAX_URLS_TO_RANK_AFTER_FEED)


def _has_run_ended(old_state: CrawlState, new_state: CrawlState) -> bool:
    """Whether a crawler's run has ended, or a continuous run has finished a generation."""
    for name, new in new_state.crawlers.items():
        old = old_state.get_crawler_state(name)
        is_inactive = new.run.number and not new.run.is_active
        if is_inactive and (old.run.is_active or new.run.number != old.run.number):
            return True
        if new.stage == "done" and (old.stage != "done" or old.generation != new.generation):
            return True
    return False
