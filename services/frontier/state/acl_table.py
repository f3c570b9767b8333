"""The access control lists of one partition."""

from collections.abc import Iterable

from ...common.model.feeds import Acl
from ...common.model.record import UrlRecord
from ...common.store.interface import Store, Table
from .checkpoint import PartitionCheckpoint
from .write_back_cache import WriteBackCache


class AclTable(WriteBackCache[Acl]):
    """Most crawls have no ACL, so `checkpoint.has_acls` saves them a read for each URL."""

    def __init__(self, store: Store, partition_number: int, checkpoint: PartitionCheckpoint):
        super().__init__(store, partition_number, Table.ACLS, Acl)
        self._checkpoint = checkpoint

    def prefetch_acls(self, urls: Iterable[str]) -> None:
        if self._checkpoint.has_acls:
            self.prefetch_rows(urls)

    def find_acl(self, url: str) -> Acl | None:
        """Returns None for a deleted ACL too."""
        acl = self.get_row(url) if self._checkpoint.has_acls else None
        return None if not acl or acl.is_deleted else acl

    def put_acl(self, url: str, acl: Acl) -> None:
        self._checkpoint.has_acls = True
        self.put_row(url, acl)

    def has_acl(self, record: UrlRecord) -> bool:
        """Whether its own ACL, or that of its archive, applies to `record`."""
        if not self._checkpoint.has_acls:
            return False
        acl = self.find_acl(record.url)
        if acl and acl.applies_to_record(record):
            return True
        return bool(record.container and self.find_acl(record.container))

    def is_secured_by_feed(self, record: UrlRecord) -> bool:
        return record.is_marked_secured or self.has_acl(record)
