"""Blobs in Cassandra. Each bucket is a partition, and a blob in no bucket is its own partition.

The column that holds the bucket has the released name `shelf`.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...model.batching import batch_by_size
from ...store.interface import BUCKET_SEPARATOR
from .query_executor import QueryExecutor
from .write_batches import RowWrite, Statement, batch_by_replicas, create_batch

CHUNK_BYTES = 512 * 1024
KEYS_PER_READ = 20
# A node may load each scanned row's chunk although only its key is selected, so the page size of a
# scan assumes full chunks.
MAX_SCAN_PAGE_BYTES = 32 * 1024 * 1024
_TOMBSTONE_CACHE_SECONDS = 10.0
_DELETE_PARTITION = "DELETE FROM blobs USING TIMESTAMP ? WHERE shelf = ?"


def get_timestamp() -> int:
    """Returns the wall clock in Cassandra's unit, the microsecond."""
    return int(time.time() * 1_000_000)


def _split_key(key: str) -> tuple[str, str]:
    """Returns (bucket, name), whose concatenation is `key`. The name is "" outside a bucket."""
    bucket, separator, name = key.partition(BUCKET_SEPARATOR)
    return bucket, separator + name


def _group_names_by_bucket(keys: Iterable[str]) -> dict[str, list[str]]:
    names_by_bucket = defaultdict(list)
    for bucket, name in map(_split_key, keys):
        names_by_bucket[bucket].append(name)
    return names_by_bucket


def _plan_reads(keys: Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Yields (buckets, names) for about KEYS_PER_READ keys each, without splitting a bucket."""
    buckets: list[str] = []
    names: list[str] = []
    for bucket, bucket_names in _group_names_by_bucket(keys).items():
        if buckets and len(names) + len(bucket_names) > KEYS_PER_READ:
            yield buckets, sorted(set(names))
            buckets, names = [], []
        buckets.append(bucket)
        names += bucket_names
    if buckets:
        yield buckets, sorted(set(names))


def _split_into_chunks(value: bytes) -> list[bytes]:
    """An empty `value` has one empty chunk."""
    return [value[start : start + CHUNK_BYTES] for start in range(0, len(value) or 1, CHUNK_BYTES)]


class CassandraBlobStore:
    def __init__(self, executor: QueryExecutor) -> None:
        self._executor = executor
        self._tombstone_timestamp = 0
        self._tombstone_expires_at = 0.0

    def put_blobs(self, blobs: Mapping[str, bytes]) -> None:
        self.write_blobs(blobs, max(get_timestamp(), self._get_tombstone_timestamp() + 1))

    def write_blobs(self, blobs: Mapping[str, bytes], timestamp: int) -> None:
        self._executor.execute_statements(self._build_inserts(blobs, timestamp), concurrency=16)

    def _get_tombstone_timestamp(self) -> int:
        """Returns the latest deletion timestamp, which a fast clock may have put in the future."""
        if time.monotonic() >= self._tombstone_expires_at:
            row = self._executor.execute_query("SELECT epoch FROM owners WHERE part = -1", []).one()
            self._tombstone_timestamp = row[0] if row else 0
            self._tombstone_expires_at = time.monotonic() + _TOMBSTONE_CACHE_SECONDS
        return self._tombstone_timestamp

    def _build_inserts(self, blobs: Mapping[str, bytes], timestamp: int) -> Iterator[Statement]:
        insert = self._executor.prepare_query(
            """INSERT INTO blobs (shelf, name, chunk, chunks, value) VALUES (?, ?, ?, ?, ?)
               USING TIMESTAMP ?"""
        )
        standalone_writes: list[RowWrite] = []
        writes_by_bucket = defaultdict[str, list[RowWrite]](list)
        for key, value in blobs.items():
            bucket, name = _split_key(key)
            writes = writes_by_bucket[bucket] if name else standalone_writes
            chunks = _split_into_chunks(value)
            for chunk_index, chunk in enumerate(chunks):
                values = [bucket, name, chunk_index, len(chunks), chunk, timestamp]
                writes.append(RowWrite(bucket, len(chunk), insert, values))
        yield from batch_by_replicas(self._executor.session, standalone_writes)
        # Cassandra applies a single-partition batch as one mutation, regardless of its size.
        for writes in writes_by_bucket.values():
            yield from map(create_batch, batch_by_size(writes, lambda write: write.value_bytes))

    def get_blobs(self, keys: Sequence[str]) -> dict[str, bytes]:
        # Only the first chunks, so that no response contains several whole large blobs.
        query = """SELECT shelf, name, chunks, value FROM blobs
                   WHERE shelf IN ? AND name IN ? AND chunk = 0"""
        rows = self._executor.execute_statements((query, values) for values in _plan_reads(keys))
        # A read covers the cross product of its buckets and names, so it can return other blobs.
        requested_keys = set(keys)
        first_chunks = [row for row in rows if row[0] + row[1] in requested_keys]

        query = "SELECT shelf, name, value FROM blobs WHERE shelf = ? AND name = ? AND chunk = ?"
        statements = (
            (query, [bucket, name, chunk_index])
            for bucket, name, chunk_count, _ in first_chunks
            for chunk_index in range(1, chunk_count)
        )
        later_chunks = defaultdict(list)
        for bucket, name, chunk in self._executor.execute_statements(statements, concurrency=8):
            later_chunks[bucket, name].append(chunk)
        # A blob with missing chunks was never acknowledged, so nothing references it yet.
        return {
            bucket + name: b"".join([first_chunk, *later_chunks[bucket, name]])
            for bucket, name, chunk_count, first_chunk in first_chunks
            if len(later_chunks[bucket, name]) == chunk_count - 1
        }

    def scan_blobs(self) -> Iterator[list[str]]:
        page_rows = MAX_SCAN_PAGE_BYTES // CHUNK_BYTES
        for rows in self._executor.fetch_pages("SELECT shelf, name FROM blobs", [], page_rows):
            yield list(dict.fromkeys(bucket + name for bucket, name in rows))

    def delete_blobs(self, keys: Sequence[str], put_before: float) -> None:
        """A tombstone shadows only older writes, so it cannot race with a put."""
        timestamp = int(put_before * 1_000_000)
        names_by_bucket = _group_names_by_bucket(keys)
        if names_by_bucket:
            save_timestamp = "INSERT INTO owners (part, epoch) VALUES (-1, ?) USING TIMESTAMP ?"
            self._executor.execute_query(save_timestamp, [timestamp, timestamp])
            self._tombstone_expires_at = 0.0
        list_chunks = "SELECT shelf, name, chunk FROM blobs WHERE shelf = ?"
        rows = self._executor.execute_statements(
            (list_chunks, [bucket]) for bucket, names in names_by_bucket.items() if names != [""]
        )
        live_buckets = {bucket for bucket, name, _ in rows if name not in names_by_bucket[bucket]}
        # A scan fails at 100,000 row tombstones, but skips any number of partition tombstones.
        self.delete_partitions(names_by_bucket.keys() - live_buckets, timestamp)
        delete_chunk = f"{_DELETE_PARTITION} AND name = ? AND chunk = ?"
        self._executor.execute_statements(
            (delete_chunk, [timestamp, bucket, name, chunk_index])
            for bucket, name, chunk_index in rows
            if bucket in live_buckets and name in names_by_bucket[bucket]
        )

    def delete_partitions(self, partition_keys: Iterable[str], timestamp: int) -> None:
        statements = ((_DELETE_PARTITION, [timestamp, key]) for key in partition_keys)
        self._executor.execute_statements(statements)
