"""Opens the cached tables of one partition, and sizes their caches."""

from functools import partial

from msgspec import field

from ...common.model.document_metadata import Removal
from ...common.model.events import FetchResult
from ...common.model.feeds import Datasource, Feed
from ...common.model.value import Value
from ...common.store.interface import Store, Table
from .acl_table import AclTable
from .checkpoint import PartitionCheckpoint
from .host_table import HostTable
from .record_table import RecordTable
from .url_lists import UrlLists
from .write_back_cache import WriteBackCache

# Cache capacities in rows, for all of a frontier's partitions together.
MAX_CACHED_RECORDS = 120_000
# Most duplicate groups and template counts are read for one page, and never again.
_MAX_CACHED_COUNTS = 40_000
_MAX_CACHED_CHUNKS = 4000
# In addition to `_MAX_CACHED_CHUNKS`, for the first and last chunks of each host's queues.
_CACHED_CHUNKS_PER_HOST, _MAX_CACHED_HOST_CHUNKS = 4, 40_000
_MAX_CACHED_FEEDS = 2


class DuplicateGroup(Value, kw_only=True):
    representative: str = field(name="leader")
    # The length of the group's URL list, which is empty while the group has one member.
    list_length: int = field(default=0, name="enrolled")


class PartitionTables:
    """For the journal, which saves them together. Other components get single tables."""

    def __init__(
        self, store: Store, number: int, partition_count: int, checkpoint: PartitionCheckpoint
    ) -> None:
        open_table = partial(WriteBackCache, store, number)
        self.hosts = HostTable(store, number)
        self.queue_chunks = UrlLists(store, number, Table.QUEUE)
        self.url_lists = UrlLists(store, number, Table.URL_LISTS)
        self.records = RecordTable(store, number, partition_count, self.url_lists)
        self.acls = AclTable(store, number, checkpoint)
        self.duplicate_groups = open_table(Table.DUPLICATES, DuplicateGroup)
        self.template_counts = open_table(Table.TEMPLATES, int)
        self.robots_files = open_table(Table.ROBOTS, str)
        self.inspections = open_table(Table.INSPECTIONS, FetchResult)
        self.removals = open_table(Table.REMOVALS, Removal)
        self.marks = open_table(Table.MARKS, int)
        self.queued_feeds = open_table(Table.FEEDS, Feed)
        self.datasources = open_table(Table.DATASOURCES, Datasource)
        for cache in self.records, self.duplicate_groups, self.template_counts:
            cache.is_complete = not checkpoint.has_records

    def flush_writes(self, cache_share: float) -> dict[Table, dict[str, str | None]]:
        """`cache_share`, from 0 to 1, is this partition's part of the frontier's caches."""
        count_capacity = int(_MAX_CACHED_COUNTS * cache_share)
        chunk_capacity = int(_MAX_CACHED_CHUNKS * cache_share)
        host_chunk_capacity = min(
            len(self.hosts.by_origin) * _CACHED_CHUNKS_PER_HOST,
            int(_MAX_CACHED_HOST_CHUNKS * cache_share),
        )
        return {
            Table.URLS: self.records.flush_writes(int(MAX_CACHED_RECORDS * cache_share)),
            Table.DUPLICATES: self.duplicate_groups.flush_writes(count_capacity),
            Table.TEMPLATES: self.template_counts.flush_writes(count_capacity),
            Table.QUEUE: self.queue_chunks.flush_writes(chunk_capacity + host_chunk_capacity),
            Table.URL_LISTS: self.url_lists.flush_writes(chunk_capacity),
            Table.ACLS: self.acls.flush_writes(0),
            Table.FEEDS: self.queued_feeds.flush_writes(_MAX_CACHED_FEEDS),
            Table.DATASOURCES: self.datasources.flush_writes(0),
            Table.REMOVALS: self.removals.flush_writes(0),
            Table.MARKS: self.marks.flush_writes(0),
            Table.ROBOTS: self.robots_files.flush_writes(0),
            Table.INSPECTIONS: self.inspections.flush_writes(0),
        }
