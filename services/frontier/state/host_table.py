"""The hosts of one partition, all of which stay in memory."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from ...common.model.host import Host
from ...common.model.record import UrlRecord
from ...common.model.urls import get_origin
from ...common.store.interface import Store, Table


class HostTable:
    def __init__(self, store: Store, partition_number: int) -> None:
        self.by_origin = {
            origin: msgspec.json.decode(encoded_host, type=Host)
            for page in store.scan_rows(Table.HOSTS, partition_number)
            for origin, encoded_host in page.items()
        }
        # The hosts that the current step has changed, by origin.
        self.changed_hosts: dict[str, Host] = {}
        # The origins with a manual recrawl waiting, which are served before all others.
        self.manual_recrawl_origins: set[str] = set()
        # By origin, the crawlers that have had URLs there since the last policy revision.
        self.seen_crawlers: dict[str, set[str]] = defaultdict(set)

    def __iter__(self) -> Iterator[Host]:
        return iter(self.by_origin.values())

    def get_host(self, record: UrlRecord) -> Host:
        """Creates it on first use."""
        origin = record.file_root or get_origin(record.url)
        host = self.by_origin.get(origin)
        if host is None:
            host = self.by_origin[origin] = Host(origin=origin)
        return host

    def mark_changed(self, host: Host) -> None:
        self.by_origin[host.origin] = self.changed_hosts[host.origin] = host
