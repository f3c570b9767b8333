"""Schedules the link graph's batch job on a background thread."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path

from ...common.store.interface import Store
from ..projection.integrity import compute_graph_signature, is_graph_intact, list_graph_files
from ..projection.tables import ProjectionTables

_RANK_ORDER_INTERVAL_SECONDS = 3600.0
# During a run, the pause between builds is this, or ten times the last build's duration.
_MIN_INTERVAL_SECONDS = 30.0


class GraphJob:
    def __init__(self, directory: Path, store: Store) -> None:
        self._directory, self._store = directory, store
        self._executor = ThreadPoolExecutor(1)
        self._last_build: Future[None] | None = None
        self._next_build_at = time.monotonic() + _MIN_INTERVAL_SECONDS
        self._rank_order_published_at = -math.inf
        # Whether records have changed since the last build started.
        self.is_stale = False
        self._is_preloaded = False

    def preload_modules(self) -> None:
        """Imports NumPy in the background, so that the end of a run does not wait for it."""
        if not self._is_preloaded:
            self._is_preloaded = True
            self._executor.submit(import_module, ".link_graph", __package__)

    def start_if_due(self) -> None:
        if self.is_stale and time.monotonic() >= self._next_build_at:
            self._submit_build(self._build_graph)

    def discard_if_damaged(self) -> bool:
        """Returns True if it deleted the files. The caller must then call start_final_build."""
        is_running = self._last_build is not None and not self._last_build.done()
        if is_running or is_graph_intact(self._directory):
            return False
        self._set_properties(final_graph_version="")
        for path in list_graph_files(self._directory):
            path.unlink()
        return True

    def start_final_build(self, version: str) -> Future[None]:
        """For an idle crawl. Does nothing if the last build was a final one of this `version`."""
        return self._submit_build(partial(self._build_unless_current, version))

    def _submit_build(self, build: Callable[[], None]) -> Future[None]:
        if self._last_build and self._last_build.done():
            self._last_build.result()  # Raises the error of a failed build.
        self.is_stale = False
        self._next_build_at = math.inf
        self._last_build = self._executor.submit(build)
        return self._last_build

    def _build_unless_current(self, version: str) -> None:
        with closing(ProjectionTables(self._directory)) as tables:
            is_current = tables.get_property("final_graph_version", str) == version
        if is_current:
            self._next_build_at = time.monotonic() + _MIN_INTERVAL_SECONDS
            return
        self._rank_order_published_at = -math.inf
        self._build_graph()
        self._set_properties(final_graph_version=version)

    def _set_properties(self, **properties: str) -> None:
        with closing(ProjectionTables(self._directory)) as tables:
            tables.set_properties(synced=True, **properties)

    def _build_graph(self) -> None:
        started_at = time.monotonic()
        try:
            from .link_graph import build_graph_files
            from .rank_order import publish_rank_order

            self._set_properties(final_graph_version="")
            build_graph_files(self._directory)
            self._set_properties(graph_signature=compute_graph_signature(self._directory))
            if started_at >= self._rank_order_published_at + _RANK_ORDER_INTERVAL_SECONDS:
                self._rank_order_published_at = started_at
                publish_rank_order(self._directory, self._store)
        finally:
            duration = time.monotonic() - started_at
            self._next_build_at = time.monotonic() + max(_MIN_INTERVAL_SECONDS, 10 * duration)

    def close(self) -> None:
        self._executor.shutdown()
