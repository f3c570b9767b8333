"""A SQLite file that several processes and threads share."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any

from .disk_errors import translate_disk_errors

_BUSY_TIMEOUT_SECONDS = 60
_MAX_KEYS_PER_QUERY = 500


class Database:
    """A commit survives any process crash.

    A power loss can roll back the latest unsynced commits, but only whole and newest first, so the
    file is then in a consistent earlier state.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock_path = f"{path}-turn"
        self._is_closed = False
        self._thread_lock = threading.RLock()
        with self._translate_errors():
            self._db = sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._db.executescript(
                """PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000;
                   PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 64000000;
                   PRAGMA secure_delete = OFF;"""
            )

    def _translate_errors(self) -> AbstractContextManager[None]:
        return translate_disk_errors(self._path, sqlite3.DatabaseError)

    @property
    def format_version(self) -> int:
        """0 until `create_schema` has run."""
        with self.borrow_connection() as db:
            return int(db.execute("PRAGMA user_version").fetchone()[0])

    def create_schema(self, schema: str, format_version: int, page_size: int = 8192) -> None:
        with self._hold_writer_lock():
            if not self.format_version:
                self._db.executescript(
                    f"""PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL;
                        BEGIN; {schema} PRAGMA user_version = {format_version}; COMMIT;"""
                )

    @contextmanager
    def borrow_connection(self) -> Iterator[sqlite3.Connection]:
        with self._thread_lock, self._translate_errors():
            yield self._db

    @contextmanager
    def _hold_writer_lock(self) -> Iterator[None]:
        """A file lock wakes the next writer immediately, whereas SQLite's busy handler polls."""
        with self.borrow_connection(), open(self._lock_path, "ab", buffering=0) as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def begin_transaction(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Commits on exit, or rolls back on an exception. With `synced`, the commit fsyncs."""
        with self._hold_writer_lock():
            if synced:
                self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield self._db
            if synced:
                self._db.execute("PRAGMA synchronous = NORMAL")

    def sync_to_disk(self) -> None:
        """A synced commit also flushes all earlier commits, provided that it writes something."""
        with self.begin_transaction(synced=True) as db:
            db.execute(f"PRAGMA user_version = {self.format_version}")

    def run_idle_checkpoint(self) -> None:
        """Runs a WAL checkpoint, which would otherwise delay a later commit or `close`."""
        with self.borrow_connection() as db, self._lock_for_checkpoint(blocking=False) as is_locked:
            if is_locked:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def erase_deleted_data(self) -> Iterator[bool]:
        """Rewrites the file and truncates its WAL. Yields False while a reader blocks that."""
        with self._hold_writer_lock():
            self._db.execute("VACUUM")
        while not self._truncate_wal():
            yield False

    def _truncate_wal(self) -> bool:
        with self._hold_writer_lock():
            # A short timeout, because other writers are blocked in the meantime.
            self._db.execute("PRAGMA busy_timeout = 100")
            try:
                is_busy, _, _ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            finally:
                self._db.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000}")
        return not is_busy

    def close(self) -> None:
        """The last connection to close runs a checkpoint. Only a writer waits for the lock."""
        with self._thread_lock:
            if self._is_closed:
                return
            self._is_closed = True
            with self._lock_for_checkpoint(blocking=self._db.total_changes > 0) as is_locked:
                self._db.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, not is_locked)
                self._db.close()

    @contextmanager
    def _lock_for_checkpoint(self, *, blocking: bool) -> Iterator[bool]:
        """Yields whether it has the writers' lock, without which no checkpoint may run.

        Before SQLite 3.51.3, a checkpoint that overlaps another connection's write can corrupt
        the file. Automatic checkpoints are part of a commit, so they have the lock already.
        """
        with ExitStack() as stack:
            is_locked = True
            try:
                # A file that has never had a writer has no lock file, and needs none.
                with suppress(FileNotFoundError):
                    lock_file = stack.enter_context(open(self._lock_path, "rb", buffering=0))
                    fcntl.flock(lock_file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
            except OSError:
                is_locked = False
            yield is_locked


def select_by_keys(db: sqlite3.Connection, query_prefix: str, keys: Sequence[str]) -> list[Any]:
    """`query_prefix` is a SELECT statement that ends with "WHERE key_column"."""
    rows: list[Any] = []
    for batch in batched(keys, _MAX_KEYS_PER_QUERY, strict=False):
        placeholders = ",".join("?" * len(batch))
        rows += db.execute(f"{query_prefix} IN ({placeholders})", batch)
    return rows
