"""Renders the pending previews, on a thread that exists only while there are any."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path

from ...common.errors import CrawlsightError, format_internal_error
from ...common.policy.preview_formats import PDF, get_preview_key
from ...common.runtime.backend import Backend
from ...common.store.interface import Store
from ...common.store.serialization import decompress_blob
from ..projection.tables import PROJECTION_FORMAT, ProjectionTables, get_database_path
from .preview_queue import IS_UNFINISHED_SQL, PreviewEntry, PreviewState
from .worker_lock import acquire_worker_lock

log = logging.getLogger(__name__)

_RETRY_DELAY_SECONDS = 15.0

# Takes an entry and its file. Returns a PNG, an error message, or None after a cancellation.
_Converter = Callable[[PreviewEntry, bytes], bytes | str | None]


class PreviewWorker:
    """Its own errors are logged and retried. They never reach the caller, or fail a preview."""

    def __init__(
        self, directory: Path, open_backend: Callable[[], AbstractContextManager[Backend]]
    ) -> None:
        self._directory, self._open_backend = directory, open_backend
        self._thread: threading.Thread | None = None
        self._stop_event = threading.Event()
        self._retry_at = 0.0
        self._has_checked_libreoffice = False

    def start_if_pending(self, tables: ProjectionTables) -> None:
        """Does not block."""
        is_running = self._thread and self._thread.is_alive()
        if is_running or time.monotonic() < self._retry_at:
            return
        condition = IS_UNFINISHED_SQL
        if not self._has_checked_libreoffice:
            condition += f" OR state = '{PreviewState.BLOCKED}'"
        with tables.database.borrow_connection() as db:
            if not db.execute(f"SELECT 1 FROM previews WHERE {condition}").fetchone():
                return
        self._thread = threading.Thread(target=self._run_thread, name="previews", daemon=True)
        self._thread.start()

    def _run_thread(self) -> None:
        try:
            with acquire_worker_lock(self._directory) as lock_descriptor:
                # Opening a projection while it is being replaced would create an empty file.
                if lock_descriptor is None or not get_database_path(self._directory).exists():
                    return
                with closing(ProjectionTables(self._directory)) as tables:
                    if tables.database.format_version == PROJECTION_FORMAT:
                        self._drain_queue(tables, lock_descriptor)
        except Exception as error:
            self._retry_at = time.monotonic() + _RETRY_DELAY_SECONDS
            is_expected = isinstance(error, CrawlsightError | OSError)
            cause = error if is_expected else format_internal_error(error)
            log.warning("Previews are retried in %g s: %s", _RETRY_DELAY_SECONDS, cause)

    def _drain_queue(self, tables: ProjectionTables, lock_descriptor: int) -> None:
        from .converter_supervisor import ConverterSupervisor
        from .libreoffice import find_libreoffice_problem

        office_problem = find_libreoffice_problem()
        # This process holds the lock, so a worker that left an entry converting has exited.
        _requeue_entries(tables, PreviewState.CONVERTING)
        if not office_problem:
            _requeue_entries(tables, PreviewState.BLOCKED)
        self._has_checked_libreoffice = True
        with (
            self._open_backend() as backend,
            closing(ConverterSupervisor(self._directory, lock_descriptor)) as supervisor,
        ):

            def convert_file(entry: PreviewEntry, body: bytes) -> bytes | str | None:
                def is_cancelled() -> bool:
                    return self._stop_event.is_set() or not _is_converting(tables, entry)

                limits = entry.timeout, entry.memory_limit
                return supervisor.convert_file(body, entry.file_format, *limits, is_cancelled)

            while not self._stop_event.is_set() and (entry := _claim_next_entry(tables)):
                outcome = PreviewState.PENDING, ""
                try:
                    outcome = _store_preview(backend.store, entry, office_problem, convert_file)
                finally:
                    _finish_entry(tables, entry, *outcome)

    def close(self) -> None:
        """Cancels a running conversion, whose entry stays pending."""
        self._stop_event.set()
        if self._thread:
            self._thread.join()


def _store_preview(
    store: Store, entry: PreviewEntry, office_problem: str, convert_file: _Converter
) -> tuple[PreviewState, str]:
    """Returns the new state and detail of `entry`."""
    key = get_preview_key(entry.body_key)
    result: bytes | str | None = store.get_blobs([key]).get(key)
    if not result:
        if office_problem and entry.file_format != PDF:
            return PreviewState.BLOCKED, office_problem
        compressed_body = store.get_blobs([entry.body_key]).get(entry.body_key)
        if not compressed_body:
            return PreviewState.FAILED, "the store has no copy of the file"
        result = convert_file(entry, decompress_blob(compressed_body))
    if not isinstance(result, bytes):
        return (PreviewState.FAILED, result) if result else (PreviewState.PENDING, "")
    # An existing image is put again, because garbage collection may just have found it unused.
    store.put_blobs({key: result})
    return PreviewState.READY, ""


def _requeue_entries(tables: ProjectionTables, state: PreviewState) -> None:
    with tables.database.begin_transaction() as db:
        update = "UPDATE previews SET state = ?, detail = '' WHERE state = ?"
        db.execute(update, [PreviewState.PENDING, state])


def _claim_next_entry(tables: ProjectionTables) -> PreviewEntry | None:
    """Takes PDFs first, because one office file takes as long as dozens of them."""
    select = f"SELECT * FROM previews WHERE state = ? ORDER BY kind != '{PDF}', rowid LIMIT 1"
    with tables.database.begin_transaction() as db:
        row = db.execute(select, [PreviewState.PENDING]).fetchone()
        if not row:
            return None
        db.execute("UPDATE previews SET state = ? WHERE url = ?", [PreviewState.CONVERTING, row[0]])
    return PreviewEntry(*row)


def _is_converting(tables: ProjectionTables, entry: PreviewEntry) -> bool:
    with tables.database.borrow_connection() as db:
        select = "SELECT 1 FROM previews WHERE url = ? AND state = ?"
        return bool(db.execute(select, [entry.url, PreviewState.CONVERTING]).fetchone())


def _finish_entry(
    tables: ProjectionTables, entry: PreviewEntry, state: PreviewState, detail: str
) -> None:
    """Has no effect if PreviewQueue has changed or cancelled the entry in the meantime."""
    with tables.database.begin_transaction() as db:
        update = "UPDATE previews SET state = ?, detail = ? WHERE url = ? AND state = ?"
        db.execute(update, [state, detail, entry.url, PreviewState.CONVERTING])
