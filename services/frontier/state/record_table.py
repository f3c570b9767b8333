"""The URL records of one partition, and read access to those of other partitions."""

from ...common.bus.topics import compute_partition
from ...common.model.record import UrlRecord
from ...common.model.urls import get_site
from ...common.store.interface import Store, Table
from .url_lists import UrlLists
from .write_back_cache import WriteBackCache

# At this many changed records, a step starts no further work of its own, such as failing the
# queues of a host that is down.
MAX_STEP_RECORDS = 5000


class RecordTable(WriteBackCache[UrlRecord]):
    def __init__(
        self, store: Store, partition_number: int, partition_count: int, url_lists: UrlLists
    ) -> None:
        super().__init__(store, partition_number, Table.URLS, UrlRecord)
        self._partition_count = partition_count
        self._url_lists = url_lists

    @property
    def is_step_full(self) -> bool:
        return len(self.writes) >= MAX_STEP_RECORDS

    def is_owned(self, url: str) -> bool:
        if self._partition_count == 1:
            return True
        return compute_partition(get_site(url), self._partition_count) == self.partition_number

    def put_record(self, record: UrlRecord) -> None:
        self._cache[record.url] = self.writes[record.url] = record

    def find_in_any_partition(self, url: str) -> UrlRecord | None:
        if not url:
            return None
        if self.is_owned(url):
            return self.get_row(url)
        return next(iter(self.read_foreign_rows([url])), None)

    def list_in_any_partition(self, urls: set[str]) -> list[UrlRecord]:
        owned_urls = set(filter(self.is_owned, urls))
        return self.list_rows(owned_urls) + self.read_foreign_rows(urls - owned_urls)

    def get_fetched_record(self, record: UrlRecord) -> UrlRecord:
        """Returns the archive that contains `record`, or `record` if it is no archive member."""
        archive = self.get_row(record.container) if record.source == "archive" else None
        return self.get_fetched_record(archive) if archive else record

    def list_members(self, archive: UrlRecord) -> list[UrlRecord]:
        if not archive.archive_member_count:
            return []
        list_name = _format_member_list_name(archive)
        urls = self._url_lists.read_urls(list_name, 0, archive.archive_member_count)
        return self.list_rows(dict.fromkeys(urls))

    def add_member(self, archive: UrlRecord, url: str) -> None:
        archive.archive_member_count = self._url_lists.append_url(
            _format_member_list_name(archive), archive.archive_member_count, url
        )
        self.put_record(archive)

    def delete_member_list(self, archive: UrlRecord) -> None:
        """The members' records stay."""
        list_name = _format_member_list_name(archive)
        self._url_lists.delete_chunks(list_name, 0, archive.archive_member_count)
        archive.archive_member_count = 0


def _format_member_list_name(archive: UrlRecord) -> str:
    return f"members {archive.url}"
