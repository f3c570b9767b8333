"""Copies an embedded store to one file, and restores it from such a file."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..common.backends.sqlite.store import SqliteStore
from ..common.errors import NotInitializedError, UsageError
from ..common.store.migrations import needs_migration
from ..common.system.data_directory import DataDirectory
from ..common.system.database import Database
from ..common.system.disk_errors import translate_disk_errors

_REQUIRED_TABLES = {"events", "owners", "blobs", "urls", "rules"}


def create_backup(data_directory: DataDirectory, backup_file: Path) -> None:
    """Reads one snapshot of the store and the bus, so it is consistent and blocks no crawl."""
    if not data_directory.crawl_file.is_file():
        raise NotInitializedError(f"There is no crawl in {data_directory.path} yet")
    if backup_file.resolve().is_relative_to(data_directory.path.resolve()):
        raise UsageError(f"{backup_file} is inside the data directory: name a file outside it")
    if backup_file.is_dir():
        raise UsageError(f"{backup_file} is a directory: name a file")
    if backup_file.exists() and backup_file.stat().st_size and not _is_backup(backup_file):
        raise UsageError(f"{backup_file} exists and is not a backup, so it was not replaced")
    with (
        _create_temporary_file(backup_file) as temporary_file,
        closing(sqlite3.connect(data_directory.crawl_file, timeout=60)) as database,
    ):
        # This connection lacks the writers' lock, so it may not run a checkpoint.
        database.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, True)
        # Unlike a copy of the pages, this omits deleted rows that free pages still hold.
        database.execute("VACUUM INTO ?", [str(temporary_file)])
        _enable_write_ahead_log(temporary_file)
        _move_durably(temporary_file, backup_file)


def restore_backup(data_directory: DataDirectory, backup_file: Path) -> Path | None:
    """Changes nothing unless `backup_file` is intact. Returns where the replaced store is kept."""
    if not backup_file.exists():
        raise UsageError(f"There is no file {backup_file}")
    if not _is_backup(backup_file):
        raise UsageError(f"{backup_file} is damaged, or was not written by `crawlsight backup`")
    crawl_file = data_directory.crawl_file
    with data_directory.hold_lock(), _create_temporary_file(crawl_file) as temporary_file:
        shutil.copyfile(backup_file, temporary_file)
        _verify_backup(temporary_file, str(backup_file))
        _enable_write_ahead_log(temporary_file)
        if data_directory.reports_directory.exists():
            shutil.rmtree(data_directory.reports_directory)
        replaced_file = _move_store_aside(data_directory)
        _move_durably(temporary_file, crawl_file)
    return replaced_file


def _is_backup(path: Path) -> bool:
    """A live store is not one: its file lacks the commits that are still in its write-ahead log."""
    if not path.is_file() or Path(f"{path}-wal").exists():
        return False
    uri = f"{path.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(uri, uri=True)) as database:
        names = {name for (name,) in database.execute("SELECT name FROM sqlite_schema")}
        return names >= _REQUIRED_TABLES
    return False


def _verify_backup(path: Path, display_name: str) -> None:
    with closing(Database(path)) as database, database.borrow_connection() as db:
        needs_migration(SqliteStore(database), display_name)
        try:
            [problem] = db.execute("PRAGMA integrity_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            problem = str(error)
        if problem != "ok":
            cause = problem.splitlines()[-1]
            raise UsageError(f"{display_name} is damaged ({cause}). Nothing was changed.")


def _enable_write_ahead_log(path: Path) -> None:
    """VACUUM INTO writes a file without it, whose readers would block a crawl's writers."""
    with closing(sqlite3.connect(path)) as database:
        # An exclusive lock needs no shared memory, which a network file system lacks.
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")


def _move_store_aside(data_directory: DataDirectory) -> Path | None:
    """Also moves the write-ahead log, since SQLite would apply it to the restored file."""
    crawl_file, replaced_file = data_directory.crawl_file, data_directory.replaced_crawl_file
    has_store = crawl_file.exists()
    for suffix in ("", "-wal", "-shm"):
        source, target = Path(f"{crawl_file}{suffix}"), Path(f"{replaced_file}{suffix}")
        if source.exists():
            source.replace(target)
        elif has_store:
            target.unlink(missing_ok=True)
    return replaced_file if has_store else None


@contextmanager
def _create_temporary_file(target: Path) -> Iterator[Path]:
    """An empty file on the file system of `target`, which only its owner can read."""
    with translate_disk_errors(target, sqlite3.DatabaseError):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", f"{target.name}.", target.parent) as directory:
            temporary_file = Path(directory, target.name)
            temporary_file.touch(mode=0o600)
            yield temporary_file


def _move_durably(source: Path, target: Path) -> None:
    _sync_to_disk(source)
    source.replace(target)
    _sync_to_disk(target.parent)


def _sync_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
