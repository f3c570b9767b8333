"""The store interface. A store holds rows and blobs, and contains no crawl logic."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Protocol

# The partition of the rows that `insert_row` and `put_rows` write.
UNPARTITIONED = -1
PAGE_ROWS = 1000
# Blobs whose keys are equal up to this separator form a bucket, and are written and read together.
BUCKET_SEPARATOR = "/"
# Each page has two blobs, so one page of a Cassandra scan meets under 100,000 row tombstones.
PAGES_PER_BUCKET = 50


class Table(StrEnum):
    """Each table maps a text key to a JSON value. The enum's values are the released names."""

    URLS = "urls"
    HOSTS = "hosts"
    QUEUE = "queue"
    ROBOTS = "robots"
    DUPLICATES = "twins"
    URL_LISTS = "rosters"
    TEMPLATES = "shapes"
    INSPECTIONS = "inspections"
    REMOVALS = "removals"
    MARKS = "marks"
    RANKS = "ranks"
    PARTITION_CHECKPOINTS = "ledgers"
    RUNS = "runs"
    RULES = "rules"
    SINKS = "sinks"
    ACLS = "acls"
    FEEDS = "feeds"
    DATASOURCES = "datasources"


# A value of None deletes the row.
Writes = Mapping[Table, Mapping[str, str | None]]


def compute_version(epoch: int, step: int) -> int:
    """Orders all writes to a partition without a clock: a later `epoch` always wins."""
    return epoch << 40 | step


class Store(Protocol):
    def __hash__(self) -> int: ...

    def get_format(self) -> int:
        """Returns the format number; see `migrations`."""

    def set_format(self, store_format: int) -> None:
        """Returns once `store_format` and all earlier writes are durable."""

    def create_table(self, table: Table) -> None:
        """Does nothing if `table` exists."""

    def read_rows(self, table: Table, keys: Sequence[str]) -> dict[str, str]:
        """Omits the keys that have no row."""

    def scan_rows(self, table: Table, partition: int | None = None) -> Iterator[dict[str, str]]:
        """Yields pages of all rows, or those of `partition`, lazily and in no defined order."""

    def insert_row(self, table: Table, key: str, value: str) -> bool:
        """Adds an immutable, unpartitioned row. Returns False if `key` exists."""

    def put_rows(self, table: Table, rows: Mapping[str, str]) -> None:
        """Replaces unpartitioned rows. Of two concurrent writers, either may win."""

    def claim_partition(self, partition: int) -> int:
        """Fences the previous owner of `partition`, and returns the new epoch."""

    def save_step(self, partition: int, epoch: int, step: int, writes: Writes) -> None:
        """The next owner sees all of `writes` or none. Raises FencedError for an old `epoch`."""

    def put_blobs(self, blobs: Mapping[str, bytes]) -> None:
        """Idempotent, because a key identifies its content. Thread-safe."""

    def get_blobs(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Omits the keys that have no blob."""

    def scan_blobs(self) -> Iterator[list[str]]:
        """Yields pages of all blob keys."""

    def delete_blobs(self, keys: Sequence[str], put_before: float) -> None:
        """Keeps each blob whose latest put is after the time `put_before`."""

    def erase_deleted_data(self) -> Iterator[bool]:
        """Erases deleted data from the data directory's files. Yields False while it waits."""

    def close(self) -> None: ...
