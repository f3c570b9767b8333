"""The sort fields of the URL list, each with the function that computes a record's value."""

from collections.abc import Callable

from ...common.model.record import UrlRecord
from ...common.model.urls import PREFIX_END, get_authority, get_hostname
from ..projection.keys import get_containing_prefix
from ..projection.record_writer import get_type_and_size
from ..projection.snapshot import ProjectionSnapshot


def _get_host_key(url: str) -> str:
    return get_authority(get_containing_prefix(url)) or PREFIX_END


def _get_domain_key(url: str) -> str:
    """A domain sorts directly before its subdomains. An IP address is not reversed."""
    hostname = get_hostname(get_containing_prefix(url))
    if not hostname or hostname[-1] in "0123456789]":
        return _get_host_key(url)
    reversed_labels = " ".join(reversed(hostname.split(".")))
    return f"{reversed_labels}  {get_authority(url)}"


def _get_pagerank_key(snapshot: ProjectionSnapshot, record: UrlRecord) -> float:
    node = snapshot.graph.get_node(record.url)
    return -node.pagerank if node else 0.0


def _get_inlinks_key(snapshot: ProjectionSnapshot, record: UrlRecord) -> int:
    node = snapshot.graph.get_node(record.url)
    return -len(node.linking_row_ids) if node else 0


# In these orders, a page costs the same at any offset.
INDEXED_SORTS: dict[str, Callable[[str], str]] = {
    "url": lambda url: "",
    "domain": _get_domain_key,
    "host": _get_host_key,
    "folder": get_containing_prefix,
}
# These read and sort every selected record. Amounts and times are negated, to sort descending.
UNINDEXED_SORTS: dict[str, Callable[[ProjectionSnapshot, UrlRecord], float | str]] = {
    "status": lambda _, record: record.status,
    "reason": lambda _, record: record.reason,
    "depth": lambda _, record: record.depth,
    "title": lambda _, record: (record.metadata and record.metadata.title.casefold()) or PREFIX_END,
    "size": lambda _, record: -get_type_and_size(record)[1],
    "last_crawled": lambda _, record: -record.outcome.at if record.outcome else 0,
    "last_modified": lambda _, record: -record.metadata.modified_at if record.metadata else 0,
    "download_ms": lambda _, record: -record.outcome.download_ms if record.outcome else 0,
    "pagerank": _get_pagerank_key,
    "inlinks": _get_inlinks_key,
}
SORT_FIELDS = [*INDEXED_SORTS, *UNINDEXED_SORTS]
