"""Groups a site's pages that have the same fingerprint, and selects the one that is indexed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...common.model.record import UrlRecord
from ...common.model.urls import get_site
from ..state.record_table import RecordTable
from ..state.tables import DuplicateGroup
from ..state.url_lists import UrlLists
from ..state.write_back_cache import WriteBackCache

type Precedence = tuple[bool, int, str]


def compute_precedence(url: str, *, has_canonical: bool) -> Precedence:
    """The page with the least value represents a set of pages, whatever the crawl order.

    Duplicates and canonicals both defer only to a lesser value, so no cycle can form.
    """
    return has_canonical, len(url), url


def compute_record_precedence(record: UrlRecord) -> Precedence:
    has_canonical = bool(record.metadata and record.metadata.canonical)
    return compute_precedence(record.url, has_canonical=has_canonical)


def format_group_key(url: str, fingerprint: str, is_secured: bool) -> str:
    return f"{get_site(url)} {fingerprint}{' secured' if is_secured else ''}"


def compute_group_key(record: UrlRecord, has_acl: bool) -> str:
    """Returns "" for a page that no other may represent: it has its own ACL or metadata."""
    assert record.metadata
    has_feed_metadata = record.feed_attributes and record.feed_attributes.metadata_key
    has_connector_metadata = record.connector and record.connector.has_metadata
    if has_acl or record.source == "feed" or has_feed_metadata or has_connector_metadata:
        return ""
    key = format_group_key(record.url, record.metadata.fingerprint, record.secured)
    if record.metadata.ocr_state in ("pending", "failed"):
        # Files with the same text layer may differ in the scanned pages that are not read.
        key += f" {record.metadata.body_key} {record.metadata.size}"
    # A secret URL must not appear as the `duplicate_of` of a page whose URL is not secret.
    return f"{key} target" if record.is_secured_target else key


@dataclass(slots=True)
class DuplicateGroups:
    records: RecordTable
    groups: WriteBackCache[DuplicateGroup]
    url_lists: UrlLists
    # The groups whose representative must be selected again before the step ends.
    _stale_keys: set[str] = field(default_factory=set, init=False)

    def assign_group(self, record: UrlRecord, key: str) -> None:
        """An empty `key` removes the record from its group."""
        if key == record.duplicate_group:
            return
        if record.duplicate_group and not record.duplicate_of:
            self._stale_keys.add(record.duplicate_group)
        record.duplicate_group, record.duplicate_of = key, ""
        if not key:
            return
        group = self.groups.get_row(key)
        if group is None:
            self.groups.put_row(key, DuplicateGroup(representative=record.url))
            return
        self._append_member(key, group, record.url)
        self.groups.put_row(key, group)
        representative = self.records.get_row(group.representative)
        if representative is not record:
            record.duplicate_of = group.representative
        precedence = compute_record_precedence(record)
        if not representative or precedence <= compute_record_precedence(representative):
            self._stale_keys.add(key)

    def select_representatives(self) -> Iterator[UrlRecord]:
        """Yields each record whose `duplicate_of` changes, and the caller updates its status.

        It runs once a step and not once a change, since a new representative rewrites its group.
        """
        while self._stale_keys:
            key = self._stale_keys.pop()
            group = self.groups.get_row(key)
            if not group:
                continue
            members = self._list_members(key, [group.representative, *self._read_urls(key, group)])
            self.url_lists.delete_chunks(_format_list_name(key), 0, group.list_length)
            if not members:
                self.groups.put_row(key, None)
                continue
            group = DuplicateGroup(representative=min(members, key=compute_record_precedence).url)
            for member in members:
                duplicate_of = "" if member.url == group.representative else group.representative
                if duplicate_of:
                    self._append_member(key, group, member.url)
                if member.duplicate_of != duplicate_of:
                    member.duplicate_of = duplicate_of
                    yield member
            self.groups.put_row(key, group)

    def list_duplicates(self, record: UrlRecord) -> list[UrlRecord]:
        """Returns the pages that `record` represents, one of which would succeed it."""
        key = record.duplicate_group
        group = self.groups.get_row(key) if key and not record.duplicate_of else None
        if not group:
            return []
        other_urls = [url for url in self._read_urls(key, group) if url != record.url]
        return self._list_members(key, other_urls)

    def _read_urls(self, key: str, group: DuplicateGroup) -> list[str]:
        return self.url_lists.read_urls(_format_list_name(key), 0, group.list_length)

    def _list_members(self, key: str, urls: list[str]) -> list[UrlRecord]:
        """A page that left the group stays in its list until the next selection rewrites that."""
        records = self.records.list_rows(dict.fromkeys(urls))
        return [record for record in records if record.duplicate_group == key]

    def _append_member(self, key: str, group: DuplicateGroup, url: str) -> None:
        list_name = _format_list_name(key)
        group.list_length = self.url_lists.append_url(list_name, group.list_length, url)


def _format_list_name(group_key: str) -> str:
    return f"twins {group_key}"
