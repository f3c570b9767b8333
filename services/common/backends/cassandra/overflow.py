"""Keeps a row's value in a chunked blob when it is too large for one Cassandra mutation.

The row then holds a reference to the blob. All versions of one row share a partition of `blobs`
and carry the row's write timestamp, so one tombstone deletes the older ones, and a late write by a
fenced owner changes nothing.
"""

from collections.abc import Mapping

from ...store.interface import BUCKET_SEPARATOR
from ...store.serialization import compress_blob, compute_blob_key, decompress_blob
from .blob_store import CassandraBlobStore

# A quarter of Cassandra's default max_mutation_size.
MAX_INLINE_BYTES = 4 * 1024 * 1024
OVERFLOW_KEY_PREFIX = "row "
# No JSON starts with this.
_REFERENCE_PREFIX = "\0"


class OverflowValues:
    def __init__(self, blob_store: CassandraBlobStore) -> None:
        self._blob_store = blob_store
        # The (table, key) of each row in which this process has read or written a reference.
        self._overflowed_rows: set[tuple[str, str]] = set()

    def encode_value(self, table: str, key: str, value: str, timestamp: int) -> str:
        """Returns what to write to the row: `value`, or a reference to the blob that now has it."""
        # A character takes up to 4 bytes.
        if len(value) * 4 <= MAX_INLINE_BYTES or len(value.encode()) <= MAX_INLINE_BYTES:
            return value
        blob = compress_blob(value.encode())
        blob_key = f"{_format_partition_key(table, key)}{BUCKET_SEPARATOR}{compute_blob_key(blob)}"
        self._blob_store.write_blobs({blob_key: blob}, timestamp)
        self._overflowed_rows.add((table, key))
        return _REFERENCE_PREFIX + blob_key

    def resolve_references(self, table: str, rows: dict[str, str]) -> list[str]:
        """Replaces references in `rows`. Returns the keys whose blob a newer write has deleted."""
        stale_keys = []
        for key in [key for key, value in rows.items() if value.startswith(_REFERENCE_PREFIX)]:
            self._overflowed_rows.add((table, key))
            blob_key = rows.pop(key).removeprefix(_REFERENCE_PREFIX)
            blob = self._blob_store.get_blobs([blob_key]).get(blob_key)
            if blob:
                rows[key] = decompress_blob(blob).decode()
            else:
                stale_keys.append(key)
        return stale_keys

    def delete_older_versions(
        self, table: str, rows: Mapping[str, str | None], timestamp: int
    ) -> None:
        """`rows` are the encoded values that have just been written with `timestamp`."""
        keys = [key for name, key in list(self._overflowed_rows) if name == table and key in rows]
        for key in keys:
            self._blob_store.delete_partitions([_format_partition_key(table, key)], timestamp - 1)
            if not (rows[key] or "").startswith(_REFERENCE_PREFIX):
                self._overflowed_rows.discard((table, key))


def _format_partition_key(table: str, key: str) -> str:
    return f"{OVERFLOW_KEY_PREFIX}{table} {compute_blob_key(key.encode())}"
