"""The embedded store: SQLite, in the same file as the embedded bus."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...errors import FencedError
from ...model.clock import CLOCK_TOLERANCE_SECONDS
from ...store.interface import PAGE_ROWS, Table, Writes
from ...system.database import Database, select_by_keys

_CREATE_ROW_TABLE = "CREATE TABLE IF NOT EXISTS {} (key TEXT PRIMARY KEY, part INT, value TEXT);"
SCHEMA = """
CREATE TABLE owners (part INTEGER PRIMARY KEY, epoch INT);
CREATE TABLE blobs (key TEXT PRIMARY KEY, put_at REAL, value BLOB);
""" + "\n".join(map(_CREATE_ROW_TABLE.format, Table))


class SqliteStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get_format(self) -> int:
        return self._database.format_version

    def set_format(self, store_format: int) -> None:
        with self._database.begin_transaction(synced=True) as db:
            db.execute(f"PRAGMA user_version = {store_format}")

    def create_table(self, table: Table) -> None:
        with self._database.begin_transaction() as db:
            db.execute(_CREATE_ROW_TABLE.format(table))

    def read_rows(self, table: Table, keys: Sequence[str]) -> dict[str, str]:
        return self._select_values(table, keys)

    def get_blobs(self, keys: Sequence[str]) -> dict[str, bytes]:
        return self._select_values("blobs", keys)

    def _select_values(self, table: str, keys: Sequence[str]) -> dict[str, Any]:
        with self._database.borrow_connection() as db:
            return dict(select_by_keys(db, f"SELECT key, value FROM {table} WHERE key", keys))

    def scan_rows(self, table: Table, partition: int | None = None) -> Iterator[dict[str, str]]:
        last_rowid = 0
        while True:
            with self._database.borrow_connection() as db:
                rows = db.execute(
                    f"""SELECT rowid, key, value FROM {table}
                        WHERE rowid > ? AND coalesce(part = ?, 1) ORDER BY rowid LIMIT ?""",
                    [last_rowid, partition, PAGE_ROWS],
                ).fetchall()
            if not rows:
                return
            last_rowid = rows[-1][0]
            yield {key: value for _, key, value in rows}

    def insert_row(self, table: Table, key: str, value: str) -> bool:
        with self._database.begin_transaction() as db:
            cursor = db.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, -1, ?)", [key, value])
            return cursor.rowcount == 1

    def put_rows(self, table: Table, rows: Mapping[str, str]) -> None:
        with self._database.begin_transaction() as db:
            db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, -1, ?)", rows.items())

    def claim_partition(self, partition: int) -> int:
        # Synced, so that a power loss cannot cause an epoch to be reused.
        with self._database.begin_transaction(synced=True) as db:
            db.execute(
                "INSERT INTO owners VALUES (?, 1) ON CONFLICT DO UPDATE SET epoch = epoch + 1",
                [partition],
            )
            [(epoch,)] = db.execute("SELECT epoch FROM owners WHERE part = ?", [partition])
        return int(epoch)

    def save_step(self, partition: int, epoch: int, step: int, writes: Writes) -> None:
        with self._database.begin_transaction() as db:
            [(owner_epoch,)] = db.execute("SELECT epoch FROM owners WHERE part = ?", [partition])
            if owner_epoch != epoch:
                raise FencedError(f"Another frontier now owns partition {partition}")
            for table, rows in writes.items():
                db.executemany(
                    f"""INSERT INTO {table} VALUES (?, ?, ?)
                        ON CONFLICT DO UPDATE SET value = excluded.value""",
                    [(key, partition, value) for key, value in rows.items() if value is not None],
                )
                deleted_keys = [(key,) for key, value in rows.items() if value is None]
                db.executemany(f"DELETE FROM {table} WHERE key = ?", deleted_keys)

    def put_blobs(self, blobs: Mapping[str, bytes]) -> None:
        with self._database.begin_transaction() as db:
            db.executemany(
                "INSERT INTO blobs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET put_at = ?2",
                [(key, time.time(), value) for key, value in blobs.items()],
            )

    def scan_blobs(self) -> Iterator[list[str]]:
        query = "SELECT key FROM blobs WHERE key > ? ORDER BY key LIMIT ?"
        last_key = ""
        while True:
            with self._database.borrow_connection() as db:
                keys = [key for (key,) in db.execute(query, [last_key, PAGE_ROWS])]
            if not keys:
                return
            last_key = keys[-1]
            yield keys

    def delete_blobs(self, keys: Sequence[str], put_before: float) -> None:
        with self._database.begin_transaction() as db:
            # All writers share one clock, so a future put_at predates a clock correction.
            future_time = max(time.time(), put_before) + CLOCK_TOLERANCE_SECONDS
            rows = [(key, put_before, future_time) for key in keys]
            db.executemany("DELETE FROM blobs WHERE key = ? AND (put_at < ? OR put_at > ?)", rows)

    def erase_deleted_data(self) -> Iterator[bool]:
        # VACUUM keeps the rowids of a table with an index, so scans in progress stay valid.
        return self._database.erase_deleted_data()

    def close(self) -> None:
        self._database.close()
