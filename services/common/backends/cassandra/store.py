"""The cluster's store: Cassandra, through cassandra-driver."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import batched
from string import Template
from typing import Any

import msgspec

from ...errors import CrawlsightError, FencedError, NotInitializedError, UnavailableError
from ...settings.connections import CassandraSettings
from ...store.interface import UNPARTITIONED, Table, Writes, compute_version
from ...store.migrations import get_current_format
from ...store.serialization import compress_blob, decompress_blob
from .blob_store import CHUNK_BYTES, KEYS_PER_READ, CassandraBlobStore, get_timestamp
from .overflow import OVERFLOW_KEY_PREFIX, OverflowValues
from .query_executor import QueryExecutor
from .write_batches import RowWrite, batch_by_replicas

# A journal too large for its row is stored as a blob with this prefix, until its step is written.
_JOURNAL_KEY_PREFIX = "journal "
_MAX_TIMESTAMP = 2**63 - 1
_MAX_READ_ATTEMPTS = 10


class CassandraStore(CassandraBlobStore):
    def __init__(self, name: str, settings: CassandraSettings, *, create: bool = False) -> None:
        executor = QueryExecutor(settings)
        super().__init__(executor)
        self._settings = settings
        self._session = executor.session
        self._execute_query = executor.execute_query
        self._overflow = OverflowValues(self)
        try:
            with executor.translate_errors():
                self._open_keyspace(name, create)
        except BaseException:
            self.close()
            raise

    def _open_keyspace(self, name: str, create: bool) -> None:
        keyspace = f'"{name}"'
        list_tables = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s"
        format_row = None
        if ("format",) in list(self._session.execute(list_tables, [name])):
            format_row = self._session.execute(f"SELECT version FROM {keyspace}.format").one()
        if not format_row and create:
            self._create_keyspace(keyspace)
        elif not format_row:
            raise NotInitializedError(
                f"Cassandra has no keyspace {name} yet: run `crawlsight apply`"
            )
        self._session.set_keyspace(name)
        # Without schema metadata, the driver knows no replicas and cannot route by token.
        self._session.cluster.refresh_keyspace_metadata(name, max_schema_agreement_wait=0)

    def _create_keyspace(self, keyspace: str) -> None:
        hosts = self._session.cluster.metadata.all_hosts()
        datacenter = self._settings.datacenter or hosts[0].datacenter
        node_count = sum(host.datacenter == datacenter for host in hosts)
        replica_count = self._settings.replication_factor or min(node_count, 3)
        if replica_count > node_count:
            # Cassandra would create the keyspace, and then fail its writes.
            raise CrawlsightError(
                f"cassandra.replication_factor is {replica_count}, "
                f"but the node count of {datacenter} is {node_count}"
            )
        self._session.execute(
            f"CREATE KEYSPACE IF NOT EXISTS {keyspace} WITH replication = %s",
            [{"class": "NetworkTopologyStrategy", datacenter: str(replica_count)}],
        )
        self._create_tables(keyspace, list(Table))
        # Written last, so that the format row implies that all tables exist.
        insert_format = f"INSERT INTO {keyspace}.format (id, version) VALUES (0, %s)"
        self._session.execute(insert_format, [get_current_format()])

    def _create_tables(self, keyspace: str, tables: Sequence[Table]) -> None:
        script = (files("crawlsight.schemas") / "tables.cql").read_text()
        for template in map(Template, script.split(";")[:-1]):
            statements = (template.substitute(keyspace=keyspace, table=table) for table in tables)
            for statement in dict.fromkeys(statements):
                self._session.execute(statement)

    def create_table(self, table: Table) -> None:
        with self._executor.translate_errors():
            self._create_tables(f'"{self._session.keyspace}"', [table])

    def get_format(self) -> int:
        [store_format] = self._execute_query("SELECT version FROM format WHERE id = 0", []).one()
        return int(store_format)

    def set_format(self, store_format: int) -> None:
        # The wall clock may be behind that of the machine that last wrote the row.
        select_timestamp = "SELECT writetime(version) FROM format WHERE id = 0"
        [written_at] = self._execute_query(select_timestamp, []).one()
        update = "UPDATE format USING TIMESTAMP ? SET version = ? WHERE id = 0"
        self._execute_query(update, [written_at + 1, store_format])

    def read_rows(self, table: Table, keys: Sequence[str]) -> dict[str, str]:
        return self._resolve_rows(table, self._select_column(table, "value", keys))

    def _select_column(self, table: Table, selector: str, keys: Sequence[str]) -> dict[str, Any]:
        query = f"SELECT key, {selector} FROM {table} WHERE key IN ?"
        statements = ((query, [batch]) for batch in batched(keys, KEYS_PER_READ, strict=False))
        return dict(self._executor.execute_statements(statements))

    def _resolve_rows(self, table: Table, rows: dict[str, str]) -> dict[str, str]:
        """Reads a row again if it was replaced between the reads of its reference and its blob."""
        stale_keys = self._overflow.resolve_references(table, rows)
        for _ in range(_MAX_READ_ATTEMPTS):
            if not stale_keys:
                return rows
            newer_rows = self._select_column(table, "value", stale_keys)
            stale_keys = self._overflow.resolve_references(table, newer_rows)
            rows |= newer_rows
        raise UnavailableError(f"Cassandra lacks the blob of a large row in the table {table}")

    def scan_rows(self, table: Table, partition: int | None = None) -> Iterator[dict[str, str]]:
        where_clause = "" if partition is None else " WHERE part = ? ALLOW FILTERING"
        values = [] if partition is None else [partition]
        pages = self._executor.fetch_pages(f"SELECT key, value FROM {table}{where_clause}", values)
        return (self._resolve_rows(table, dict(page)) for page in pages)

    def insert_row(self, table: Table, key: str, value: str) -> bool:
        query = f"INSERT INTO {table} (key, part, value) VALUES (?, -1, ?) IF NOT EXISTS"
        encoded_value = self._overflow.encode_value(table, key, value, get_timestamp())
        return bool(self._execute_query(query, [key, encoded_value]).was_applied)

    def put_rows(self, table: Table, rows: Mapping[str, str]) -> None:
        # The rows' last writer may have had a clock that was ahead of this one.
        last_timestamps = self._select_column(table, "writetime(value)", list(rows)).values()
        timestamp = max([get_timestamp(), *(last + 1 for last in last_timestamps)])
        self._apply_writes(UNPARTITIONED, timestamp, {table: rows})

    def claim_partition(self, partition: int) -> int:
        insert = "INSERT INTO owners (part, epoch) VALUES (?, 0) IF NOT EXISTS"
        select = "SELECT epoch, version, journal FROM owners WHERE part = ?"
        update = "UPDATE owners SET epoch = ? WHERE part = ? IF epoch = ? AND version = ?"
        self._execute_query(insert, [partition])
        while True:
            epoch, version, journal = self._execute_query(select, [partition]).one()
            if self._execute_query(update, [epoch + 1, partition, epoch, version]).was_applied:
                break
        journal_key = _format_journal_key(partition, version)
        if version and not journal:
            journal = self.get_blobs([journal_key]).get(journal_key)
        if journal:
            # The previous owner may have crashed mid-step. If it was only paused, it will write
            # the same values with the same timestamp, which changes nothing.
            writes = msgspec.msgpack.decode(decompress_blob(journal))
            self._apply_writes(partition, version, writes)
            self.delete_partitions([journal_key], _MAX_TIMESTAMP)
        return int(epoch + 1)

    def save_step(self, partition: int, epoch: int, step: int, writes: Writes) -> None:
        version = compute_version(epoch, step)
        journal = compress_blob(msgspec.msgpack.encode(writes))
        journal_key = _format_journal_key(partition, version)
        is_journal_in_blob = len(journal) > CHUNK_BYTES
        if is_journal_in_blob:
            self.put_blobs({journal_key: journal})
            journal = b""
        query = "UPDATE owners SET version = ?, journal = ? WHERE part = ? IF epoch = ?"
        is_owner = self._execute_query(query, [version, journal, partition, epoch]).was_applied
        if is_owner:
            self._apply_writes(partition, version, writes)
        if is_journal_in_blob:
            self.delete_partitions([journal_key], _MAX_TIMESTAMP)
        if not is_owner:
            raise FencedError(f"Another frontier now owns partition {partition}")

    def _apply_writes(self, partition: int, version: int, writes: Writes) -> None:
        encode_value = self._overflow.encode_value
        encoded_writes = {
            table: {
                key: value and encode_value(table, key, value, version)
                for key, value in rows.items()
            }
            for table, rows in writes.items()
        }
        row_writes = self._build_row_writes(partition, version, encoded_writes)
        self._executor.execute_statements(batch_by_replicas(self._session, row_writes))
        for table, rows in encoded_writes.items():
            self._overflow.delete_older_versions(table, rows, version)

    def _build_row_writes(self, partition: int, version: int, writes: Writes) -> Iterator[RowWrite]:
        prepare_query = self._executor.prepare_query
        for table, rows in writes.items():
            insert = f"INSERT INTO {table} (key, part, value) VALUES (?, ?, ?) USING TIMESTAMP ?"
            delete = f"DELETE FROM {table} USING TIMESTAMP ? WHERE key = ?"
            for key, value in rows.items():
                if value is None:
                    yield RowWrite(key, 0, prepare_query(delete), [version, key])
                else:
                    values = [key, partition, value, version]
                    yield RowWrite(key, len(value.encode()), prepare_query(insert), values)

    def scan_blobs(self) -> Iterator[list[str]]:
        internal_prefixes = (_JOURNAL_KEY_PREFIX, OVERFLOW_KEY_PREFIX)
        for keys in super().scan_blobs():
            yield [key for key in keys if not key.startswith(internal_prefixes)]

    def erase_deleted_data(self) -> Iterator[bool]:
        """A no-op: Cassandra's compaction erases deleted data from its own files."""
        return iter(())

    def close(self) -> None:
        self._executor.close()


def _format_journal_key(partition: int, version: int | None) -> str:
    return f"{_JOURNAL_KEY_PREFIX}{partition} {version}"
