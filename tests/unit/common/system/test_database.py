"""SQLite before 3.51.3 can corrupt a file if a checkpoint overlaps another connection's write."""

import fcntl
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from crawlsight.common.system.database import Database


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "test.db"
    with closing(Database(path)) as database:
        database.create_schema("CREATE TABLE items (value);", 1)
    return path


def open_with_row_in_log(path):
    database = Database(path)
    with database.begin_transaction() as connection:
        connection.execute("INSERT INTO items VALUES (1)")
    return database


def count_checkpointed_rows(path):
    """Reads a copy of the main file, without its write-ahead log."""
    with closing(sqlite3.connect(shutil.copy(path, path.with_name("copy.db")))) as connection:
        return connection.execute("SELECT count(*) FROM items").fetchone()[0]


@contextmanager
def hold_writer_lock(path):
    with open(f"{path}-turn", "ab") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield


def test_an_idle_checkpoint_is_skipped_while_a_writer_has_the_lock(path):
    with closing(open_with_row_in_log(path)) as database:
        with hold_writer_lock(path):
            database.run_idle_checkpoint()
        assert count_checkpointed_rows(path) == 0
        database.run_idle_checkpoint()
        assert count_checkpointed_rows(path) == 1


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_reader_checkpoints_at_its_close_only_if_the_lock_is_free(path, is_locked):
    reader = Database(path)
    assert reader.format_version == 1
    open_with_row_in_log(path).close()
    with hold_writer_lock(path if is_locked else path.with_name("other.db")):
        reader.close()
    assert count_checkpointed_rows(path) == (0 if is_locked else 1)
    with closing(Database(path)) as database, database.borrow_connection() as connection:
        assert connection.execute("SELECT value FROM items").fetchall() == [(1,)]


def test_a_writer_waits_for_the_lock_to_checkpoint_at_its_close(path):
    closer = threading.Thread(target=open_with_row_in_log(path).close)
    with hold_writer_lock(path):
        closer.start()
        closer.join(0.2)
        assert closer.is_alive()
    closer.join()
    assert count_checkpointed_rows(path) == 1
