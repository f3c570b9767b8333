"""One level of the URL tree: the hosts, or the directories and files under a prefix."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Annotated

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from ...common.model.record import UrlRecord, decode_record
from ...common.model.urls import PREFIX_END
from ..projection.keys import get_containing_prefix, get_parent_prefix
from ..projection.snapshot import ProjectionSnapshot, UrlClass
from .counts import COUNT_FIELDS, get_count_increments
from .definition import ListReport
from .filters import UrlFilter, require_known
from .pagination import KeyedRows, SortKey, decode_cursor
from .parameters import PREFIX_HELP, Option, UrlListParameters
from .url_list import count_urls, iterate_records
from .url_rows import describe_record

SORT_FIELDS = ("name", *COUNT_FIELDS)
# A sort key is the negated count of the sort field, then one of these, then the prefix or URL.
_DIRECTORY, _FILE = 0, 1

# A directory's counts, or a file's record.
_Entry = Counter[str] | UrlRecord


class TreeParameters(UrlListParameters, kw_only=True):
    prefix: Annotated[str, Option(PREFIX_HELP, "P", "flag_or_positional")] = ""


class TreeRow(Struct):
    prefix: str
    # "folder" or "file".
    kind: str
    found: int
    crawled: int
    errors: int
    excluded: int
    queued: int
    indexed: int
    # Only a file has the remaining fields.
    status: str | UnsetType = UNSET
    reason: str | UnsetType = UNSET
    detail: str | UnsetType | None = UNSET
    pagerank: float | UnsetType | None = UNSET
    last_crawled: str | UnsetType | None = UNSET
    title: str | UnsetType | None = UNSET


def list_tree_level(snapshot: ProjectionSnapshot, parameters: TreeParameters) -> KeyedRows[TreeRow]:
    sort = parameters.sort or "name"
    require_known("sort field", [sort], SORT_FIELDS)
    url_filter = _create_level_filter(snapshot, parameters)
    after = decode_cursor(parameters.after, int, int, str)
    streams: list[KeyedRows[_Entry]] = []
    for prefix in url_filter.prefixes:
        if url_filter.can_use_stored_counts:
            streams.append(_scan_directories(url_filter, prefix, sort, after))
            streams += _scan_files_by_class(url_filter, prefix, sort, after)
        else:
            streams.append(_aggregate_records(url_filter, prefix, sort))
    return (
        (key, _describe_entry(snapshot, key[2], entry))
        for key, entry in heapq.merge(*streams, key=itemgetter(0))
        if not after or key > after
    )


def count_level_urls(snapshot: ProjectionSnapshot, parameters: TreeParameters) -> int:
    return count_urls(_create_level_filter(snapshot, parameters))


def _create_level_filter(snapshot: ProjectionSnapshot, parameters: TreeParameters) -> UrlFilter:
    """A prefix that is exactly a known host selects the host's root directory."""
    url_filter = UrlFilter(snapshot, parameters)
    if any(snapshot.has_host(f"{prefix}/") for prefix in url_filter.prefixes):
        return UrlFilter(snapshot, replace(parameters, prefix=f"{parameters.prefix.strip()}/"))
    return url_filter


def _describe_entry(snapshot: ProjectionSnapshot, prefix: str, entry: _Entry) -> TreeRow:
    if isinstance(entry, Counter):
        return _create_row(prefix, "folder", entry)
    counts = Counter(get_count_increments(entry.reason, entry.indexed, 1))
    url_row = describe_record(snapshot, entry)
    return replace(
        _create_row(prefix, "file", counts),
        status=url_row.status,
        reason=url_row.reason,
        detail=url_row.detail,
        pagerank=url_row.pagerank,
        last_crawled=url_row.last_crawled,
        title=url_row.title,
    )


def _create_row(prefix: str, kind: str, counts: Counter[str]) -> TreeRow:
    found, crawled, errors, excluded, queued, indexed = (counts[name] for name in COUNT_FIELDS)
    return TreeRow(prefix, kind, found, crawled, errors, excluded, queued, indexed)


def _get_sort_increment(url_class: UrlClass, sort: str) -> int:
    """Returns 1 if a URL of this class counts in the sort field, and otherwise 0."""
    return get_count_increments(url_class.reason, url_class.is_indexed, 1).get(sort, 0)


def _scan_directories(
    url_filter: UrlFilter, prefix: str, sort: str, after: SortKey | None
) -> KeyedRows[_Entry]:
    snapshot = url_filter.snapshot
    parent = get_containing_prefix(prefix)
    classes_by_id = {url_class.id: url_class for url_class in url_filter.url_classes}
    condition = f"parent = ? AND folder >= ? AND folder < ? AND +class IN ({url_filter.class_ids})"
    select = f"SELECT folder, class, urls FROM folders WHERE {condition} ORDER BY folder"

    def sum_counts(rows: Iterable[tuple[str, int, int]]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for _, class_id, url_count in rows:
            url_class = classes_by_id[class_id]
            counts.update(get_count_increments(url_class.reason, url_class.is_indexed, url_count))
        return counts

    if sort == "name":
        start = prefix
        if after:
            start = PREFIX_END if after[1] == _FILE else max(prefix, after[2])
        rows = snapshot.execute_query(select, [parent, start, prefix + PREFIX_END])
        for directory, directory_rows in groupby(rows, itemgetter(0)):
            yield (0, _DIRECTORY, directory), sum_counts(directory_rows)
        return
    counted_ids = [each.id for each in url_filter.url_classes if _get_sort_increment(each, sort)]
    ranked_directories = snapshot.execute_query(
        f"""SELECT -sum(urls * (class IN ({", ".join(map(str, counted_ids))}))) AS rank, folder
            FROM folders WHERE {condition} GROUP BY folder ORDER BY rank, folder""",
        [parent, prefix, prefix + PREFIX_END],
    )
    for rank, directory in ranked_directories:
        key = rank, _DIRECTORY, directory
        if not after or key > after:
            rows = snapshot.execute_query(select, [parent, directory, directory + "\0"])
            yield key, sum_counts(rows)


def _scan_files_by_class(
    url_filter: UrlFilter, prefix: str, sort: str, after: SortKey | None
) -> Iterator[KeyedRows[_Entry]]:
    """Yields one sorted stream for each class, because a file's class determines its rank."""
    select = """SELECT url, record FROM urls INDEXED BY urls_by_folder
                WHERE class = ? AND folder = ? AND url >= ? AND url < ? ORDER BY url"""
    for url_class in url_filter.url_classes:
        rank = -_get_sort_increment(url_class, sort)
        if after and (rank, _FILE) < after[:2]:
            continue
        start = max(prefix, after[2]) if after and (rank, _FILE) == after[:2] else prefix
        values = [url_class.id, get_containing_prefix(prefix), start, prefix + PREFIX_END]
        yield _decode_files(rank, url_filter.snapshot.execute_query(select, values))


def _decode_files(rank: int, rows: Iterable[tuple[str, str]]) -> KeyedRows[_Entry]:
    return (((rank, _FILE, url), decode_record(record_json)) for url, record_json in rows)


def _aggregate_records(url_filter: UrlFilter, prefix: str, sort: str) -> KeyedRows[_Entry]:
    """Reads every selected record, for a filter that the stored counts cannot serve."""
    parent = get_containing_prefix(prefix)
    directory_counts: dict[str, Counter[str]] = defaultdict(Counter)
    entries: list[tuple[SortKey, _Entry]] = []
    for _, record in iterate_records(url_filter):
        if not record.url.startswith(prefix):
            continue
        directory = get_containing_prefix(record.url)
        increments = get_count_increments(record.reason, record.indexed, 1)
        if directory == parent:
            entries.append(((-increments.get(sort, 0), _FILE, record.url), record))
            continue
        while directory and get_parent_prefix(directory) != parent:
            directory = get_parent_prefix(directory)
        directory_counts[directory].update(increments)
    for directory, counts in directory_counts.items():
        entries.append(((-counts[sort], _DIRECTORY, directory), counts))
    return iter(sorted(entries, key=itemgetter(0)))


TREE = ListReport(
    description="show one level: hosts, or the directories and files under a prefix",
    parameter_type=TreeParameters,
    row_type=TreeRow,
    function=list_tree_level,
    count_total=count_level_urls,
    template="tree.html",
    menu_label="Tree",
)
