"""Executes the reporter's part of each purge, for a limited time in each step."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from ..common.bus.topics import Topic
from ..common.model.changes import HostStatus
from ..common.model.crawl_state import CrawlState, Purge
from ..common.runtime.backend import Backend
from .projection.tables import ProjectionTables
from .projector import Projector
from .purge_progress import PURGE_PROGRESS_KEY, PurgeProgress, save_purge_progress

_SECONDS_PER_STEP = 0.5


@dataclass
class PurgeRunner:
    """Progress is saved only after each phase, and a phase can be repeated after a crash.

    Each generator yields True after a unit of work, and False while it waits.
    """

    backend: Backend
    tables: ProjectionTables
    projector: Projector
    delete_purged_blobs: Callable[[tuple[str, ...]], Iterator[bool]]
    sink_groups: Sequence[str]
    _job: Iterator[bool] | None = None
    _job_revision: int = 0

    def advance_purges(self, crawl_state: CrawlState) -> None:
        """Call it after the changes up to `crawl_state` are committed."""
        # The frontiers have deleted the records of these purges.
        purges = [
            purge
            for purge in crawl_state.purges
            if purge.revision <= crawl_state.reconciled_revision
        ]
        if purges and purges[-1].revision > self._job_revision:
            # A new job also covers the purges of an unfinished one.
            self._job_revision = purges[-1].revision
            self._job = self._run_job(purges)
        deadline = time.monotonic() + _SECONDS_PER_STEP
        while self._job and time.monotonic() < deadline:
            can_continue = next(self._job, None)
            if can_continue is None:
                self._job = None
            elif not can_continue:
                return

    def _run_job(self, purges: list[Purge]) -> Iterator[bool]:
        revision = purges[-1].revision
        progress = self.tables.get_property(PURGE_PROGRESS_KEY, PurgeProgress) or PurgeProgress()
        pending_purges = [purge for purge in purges if purge.revision > progress.deleted]
        if pending_purges:
            prefixes = tuple(prefix for purge in pending_purges for prefix in purge.prefixes)
            yield from self._delete_content(prefixes)
            progress.deleted = revision
            self._save_progress(progress)
        if progress.erased < revision:
            yield from self._erase_deleted_data()
            progress.erased = revision
            self._save_progress(progress)

    def _delete_content(self, prefixes: tuple[str, ...]) -> Iterator[bool]:
        while self._has_purged_url_in_flight(prefixes):
            yield False
        yield from self.delete_purged_blobs(prefixes)
        yield from self.projector.rewrite_derived_files()

    def _has_purged_url_in_flight(self, prefixes: tuple[str, ...]) -> bool:
        """The response to such a request will still be stored as a blob."""
        with self.tables.database.borrow_connection() as db:
            rows = db.execute("SELECT status FROM hosts WHERE is_busy").fetchall()
        statuses = [msgspec.json.decode(status, type=HostStatus) for (status,) in rows]
        urls = [url for status in statuses for url in status.in_flight if url.startswith(prefixes)]
        return len(self.tables.get_records(urls)) < len(set(urls))

    def _erase_deleted_data(self) -> Iterator[bool]:
        bus, store = self.backend
        for group in self.sink_groups:
            # The embedded bus keeps old changes, with their titles, until each sink has read them.
            lag = bus.get_consumer_lag([Topic.CHANGES], group)
            while not bus.get_consumer_lag([Topic.CHANGES], group).has_caught_up_with(lag):
                yield False
        yield from self.tables.database.erase_deleted_data()
        yield from store.erase_deleted_data()

    def _save_progress(self, progress: PurgeProgress) -> None:
        save_purge_progress(self.backend.store, progress)
        self.tables.set_properties(purge_progress=progress)
