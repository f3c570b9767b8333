"""The list of the URLs in this partition that each datasource's feeds have named."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..state.acl_table import AclTable
from ..state.checkpoint import PartitionCheckpoint
from ..state.record_table import RecordTable
from ..state.url_lists import UrlLists

_URLS_PER_PAGE = 1000


@dataclass(slots=True)
class DatasourceUrls:
    checkpoint: PartitionCheckpoint
    records: RecordTable
    acls: AclTable
    url_lists: UrlLists

    def add_url(self, datasource: str, url: str) -> None:
        lengths, list_name = self.checkpoint.datasource_lengths, self._format_list_name(datasource)
        lengths[datasource] = self.url_lists.append_url(list_name, lengths.get(datasource, 0), url)

    def scan_urls(self, datasource: str) -> Iterator[list[str]]:
        """Yields pages of URLs, whose records and ACLs it has prefetched."""
        length = self.checkpoint.datasource_lengths.get(datasource, 0)
        for start in range(0, length, _URLS_PER_PAGE):
            stop = min(start + _URLS_PER_PAGE, length)
            urls = self.url_lists.read_urls(self._format_list_name(datasource), start, stop)
            self.records.prefetch_rows(urls)
            self.acls.prefetch_rows(urls)
            yield urls

    def scan_listed_urls(self) -> Iterator[list[str]]:
        """Yields pages of the URLs that any feed has listed for crawling."""
        for datasource in list(self.checkpoint.datasource_lengths):
            for urls in self.scan_urls(datasource):
                records = self.records.list_rows(urls)
                yield [record.url for record in records if record.is_listed_by_feed]

    def _format_list_name(self, datasource: str) -> str:
        return f"fed {self.url_lists.partition_number} {datasource}"
