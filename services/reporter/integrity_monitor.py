"""Checks, while the reporter runs, that its projection is intact and has missed no change."""

import time
from collections.abc import Callable

from ..common.bus.topics import Topic
from ..common.runtime.backend import Backend
from .projection.integrity import DamagedReportsError, find_fault
from .projection.store_checkpoint import find_store_mismatch, get_consumer_group
from .projection.tables import ProjectionTables

_FILE_CHECK_INTERVAL_SECONDS = 2.0


class IntegrityMonitor:
    def __init__(
        self,
        backend: Backend,
        tables: ProjectionTables,
        repair_graph: Callable[[], None],
        *,
        is_rebuilt: bool,
    ) -> None:
        self._bus, self._store = backend
        self._tables, self._repair_graph = tables, repair_graph
        self._group = get_consumer_group(tables)
        self._files_checked_at = time.monotonic()
        # The bus reports missed messages until the next commit, even after a rebuild.
        self._ignores_missed_messages = is_rebuilt

    def verify_projection(self, *, has_changes: bool) -> None:
        """Raises DamagedReportsError if the projection must be rebuilt from the store."""
        is_due = time.monotonic() >= self._files_checked_at + _FILE_CHECK_INTERVAL_SECONDS
        if not is_due and not has_changes:
            return
        if is_due and find_fault(self._tables.directory):
            raise DamagedReportsError
        if find_store_mismatch(self._tables, self._store):
            raise DamagedReportsError
        may_have_gap = has_changes and not self._ignores_missed_messages
        if may_have_gap and self._bus.has_missed_messages(Topic.CHANGES, self._group):
            raise DamagedReportsError
        if is_due:
            self._files_checked_at = time.monotonic()
            self._repair_graph()

    def record_commit(self) -> None:
        """Call it after the offsets of a non-empty batch are committed."""
        self._ignores_missed_messages = False
