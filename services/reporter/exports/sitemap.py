"""Sitemaps in the protocol of sitemaps.org: for each host, numbered files and their index."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from xml.sax.saxutils import escape

from ...common.model.record import UrlRecord
from ...common.model.urls import get_origin
from ...common.policy import revisits
from ...common.policy.disclosure import may_disclose_text
from ..projection.snapshot import ProjectionSnapshot
from ..reports.filters import UrlFilter
from ..reports.url_list import iterate_records
from ..reports.url_rows import format_rfc3339
from .files import ExportFile, build_file_stem, get_host_and_port

MAX_URLS_PER_FILE = 10_000
MAX_BYTES_PER_FILE = 10_000_000
# The protocol's schema allows only these lengths.
_VALID_URL_LENGTHS = range(12, 2048)
_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_FREQUENCY_HOURS = {"hourly": 1, "daily": 24, "weekly": 168, "monthly": 730, "yearly": 8766}
_EXTRA_ENTITIES = {"'": "&apos;"}


def generate_sitemap_files(url_filter: UrlFilter) -> Iterator[ExportFile]:
    """Lists indexed URLs, unless the filter names a status or a reason."""
    if not (url_filter.parameters.status or url_filter.parameters.reason):
        url_filter.url_classes = [each for each in url_filter.url_classes if each.is_indexed]
    records = (record for _, record in iterate_records(url_filter) if _is_listable(record))
    for origin, host_records in groupby(records, lambda record: get_origin(record.url)):
        stem = build_file_stem(url_filter.collection, get_host_and_port(f"{origin}/"))
        url_entries = (_encode_url_entry(url_filter.snapshot, record) for record in host_records)
        index_entries = []
        for file_number, file_entries in enumerate(_split_into_files(url_entries), start=1):
            name = f"{stem}{file_number}.xml"
            index_entries.append(
                f"<sitemap><loc>{escape(origin)}/{name}</loc></sitemap>\n".encode()
            )
            yield ExportFile(name, _encode_document("urlset", file_entries))
        yield ExportFile(f"{stem}index.xml", _encode_document("sitemapindex", index_entries))


def _is_listable(record: UrlRecord) -> bool:
    """A secured or withheld page is never listed."""
    is_web_page = record.source == "web" and record.reason != "invalid_url"
    is_valid_location = bool(get_origin(record.url)) and len(record.url) in _VALID_URL_LENGTHS
    return may_disclose_text(record) and is_web_page and is_valid_location


def _split_into_files(entries: Iterable[bytes]) -> Iterator[list[bytes]]:
    empty_file_size = len(b"".join(_encode_document("urlset", [])))
    file_entries: list[bytes] = []
    file_size = empty_file_size
    for entry in entries:
        if len(file_entries) == MAX_URLS_PER_FILE or file_size + len(entry) > MAX_BYTES_PER_FILE:
            yield file_entries
            file_entries, file_size = [], empty_file_size
        file_entries.append(entry)
        file_size += len(entry)
    yield file_entries


def _encode_document(root_tag: str, entries: list[bytes]) -> Iterator[bytes]:
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<{root_tag} xmlns="{_NAMESPACE}">\n'.encode()
    yield b"".join(entries)
    yield f"</{root_tag}>\n".encode()


def _encode_url_entry(snapshot: ProjectionSnapshot, record: UrlRecord) -> bytes:
    elements = [f"<loc>{escape(record.url, _EXTRA_ENTITIES)}</loc>"]
    modified_at = record.metadata.modified_at if record.metadata else 0.0
    fetched_at = record.outcome.at if record.outcome else 0.0
    if modified_at or fetched_at:
        elements.append(f"<lastmod>{format_rfc3339(modified_at or fetched_at)}</lastmod>")
    if record.revisit_state and record.revisit_state.change_count:
        elements.append(f"<changefreq>{_estimate_change_frequency(snapshot, record)}</changefreq>")
    elements.append(f"<priority>{_compute_priority(snapshot, record.url):.2f}</priority>")
    return f"<url>{''.join(elements)}</url>\n".encode()


def _estimate_change_frequency(snapshot: ProjectionSnapshot, record: UrlRecord) -> str:
    """Returns the nearest key of _FREQUENCY_HOURS, on a logarithmic scale."""
    crawler = snapshot.policy.get_crawler(record.crawler)
    hours = max(revisits.estimate_change_interval(record, crawler), 1.0) / 3600
    return min(_FREQUENCY_HOURS, key=lambda name: abs(math.log(hours / _FREQUENCY_HOURS[name])))


def _compute_priority(snapshot: ProjectionSnapshot, url: str) -> float:
    """The scale is logarithmic: 1 for the highest PageRank, and 0.5 for the average."""
    graph = snapshot.graph
    node = graph.get_node(url)
    max_relative_rank = graph.max_pagerank * graph.crawled_count
    if not node or not node.pagerank or max_relative_rank < 1.001:
        return 0.5
    relative_rank = node.pagerank * graph.crawled_count
    return max(0.5 + 0.5 * math.log(relative_rank) / math.log(max_relative_rank), 0.1)
