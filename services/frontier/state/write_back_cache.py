"""A write-back cache of one table, for the one frontier that owns the partition's rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

import msgspec

from ...common.store.interface import Store, Table

_encode_row = msgspec.json.Encoder().encode


class WriteBackCache[T]:
    """Callers change a row in place and then call `put_row`.

    They hold rows across calls, so eviction happens only between steps, in `flush_writes`.
    """

    def __init__(self, store: Store, partition_number: int, table: Table, row_type: type[T]):
        self.table = table
        self.partition_number = partition_number
        # The current step's writes. None is a deletion.
        self.writes: dict[str, T | None] = {}
        # Whether the cache holds every row of the partition, so that a miss needs no read.
        self.is_complete = False
        self._store = store
        self._decode_row = msgspec.json.Decoder(row_type).decode
        # None records that the row does not exist.
        self._cache: dict[str, T | None] = {}

    def __len__(self) -> int:
        return len(self._cache)

    @property
    def changed_rows(self) -> list[T]:
        """The rows in `writes`, without deletions."""
        return [row for row in self.writes.values() if row is not None]

    def prefetch_rows(self, keys: Iterable[str]) -> None:
        """Reads in one batch what `get_row` would read one at a time."""
        if self.is_complete:
            return
        missing_keys = list({key for key in keys if key not in self._cache})
        if not missing_keys:
            return
        self.cache_stored_rows(self._store.read_rows(self.table, missing_keys))
        for key in missing_keys:
            self._cache.setdefault(key, None)

    def cache_stored_rows(self, encoded_rows: Mapping[str, str]) -> None:
        """A row that is cached already may be newer, so it is kept."""
        for key, encoded_row in encoded_rows.items():
            if key not in self._cache:
                self._cache[key] = self._decode_row(encoded_row)

    def get_row(self, key: str) -> T | None:
        if key not in self._cache:
            self.prefetch_rows([key])
        return self._cache.get(key)

    def list_rows(self, keys: Collection[str]) -> list[T]:
        """Returns the rows that exist, in the order of `keys`, with at most one read."""
        self.prefetch_rows(keys)
        return [row for row in map(self._cache.get, keys) if row is not None]

    def read_foreign_rows(self, keys: Collection[str]) -> list[T]:
        """Returns the rows that exist. Another partition's rows may change, so none is cached."""
        encoded_rows = self._store.read_rows(self.table, list(keys)) if keys else {}
        return list(map(self._decode_row, encoded_rows.values()))

    def scan_stored_rows(self) -> Iterable[Mapping[str, str]]:
        """Returns pages of the partition's encoded rows, which lack the current step's writes."""
        return self._store.scan_rows(self.table, self.partition_number)

    def put_row(self, key: str, row: T | None) -> None:
        """None deletes the row."""
        self._cache[key] = self.writes[key] = row

    def mark_changed(self, keys: Sequence[str]) -> None:
        self.prefetch_rows(keys)
        self.writes |= {key: self._cache.get(key) for key in keys}

    def flush_writes(self, capacity: int) -> dict[str, str | None]:
        """Returns the encoded writes. Over `capacity`, only the newest `capacity / 2` rows stay."""
        encoded_writes = {
            key: None if row is None else _encode_row(row).decode()
            for key, row in self.writes.items()
        }
        self.writes = {}
        if len(self._cache) > capacity:
            self.is_complete = False
            evicted_count = len(self._cache) - capacity // 2
            self._cache = dict(islice(self._cache.items(), evicted_count, None))
        return encoded_writes
