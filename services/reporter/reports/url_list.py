"""Lists URL records in any sort order, starting from any sort key."""

import heapq
import json
from collections.abc import Callable, Iterable
from itertools import chain
from sqlite3 import Cursor
from typing import Any

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord, decode_record
from ...common.model.urls import PREFIX_END
from ..projection.keys import get_containing_prefix, get_parent_prefix
from ..projection.snapshot import ProjectionSnapshot
from ..projection.tables import ROOT_PARENT
from .definition import ListReport
from .filters import UrlFilter, require_known
from .pagination import KeyedRows, SortKey, decode_cursor
from .parameters import UrlListParameters
from .sort_keys import INDEXED_SORTS, SORT_FIELDS, UNINDEXED_SORTS
from .url_rows import UrlRow, describe_record

# Above this many linking pages, filtering an index scan is faster than a lookup by row id.
_MAX_ID_LOOKUPS = 10_000


def list_urls(snapshot: ProjectionSnapshot, parameters: UrlListParameters) -> KeyedRows[UrlRow]:
    url_filter = UrlFilter(snapshot, parameters)
    after = decode_cursor(parameters.after, object, str)
    records = iterate_records(url_filter, parameters.sort or "url", after)
    return ((key, describe_record(snapshot, record)) for key, record in records)


def iterate_records(
    url_filter: UrlFilter, sort: str = "url", after: SortKey | None = None
) -> KeyedRows[UrlRecord]:
    """A record's key is its value of the sort field, and its URL."""
    require_known("sort field", [sort], SORT_FIELDS)
    if sort in UNINDEXED_SORTS:
        records = _sort_in_memory(url_filter, sort, after)
    else:
        text_after = (str(after[0]), after[1]) if after else ("", "")
        records = _iterate_indexed_sort(url_filter, sort, text_after)
    return ((key, record) for key, record in records if url_filter.accepts_record(record))


def _sort_in_memory(
    url_filter: UrlFilter, sort: str, after: SortKey | None
) -> KeyedRows[UrlRecord]:
    snapshot = url_filter.snapshot
    get_value = UNINDEXED_SORTS[sort]
    keys: list[SortKey] = sorted(
        (get_value(snapshot, record), record.url) for _, record in iterate_records(url_filter)
    )
    if after and keys:
        is_comparable = isinstance(after[0], str if isinstance(keys[0][0], str) else int | float)
        keys = [key for key in keys if is_comparable and key > after]
    return _load_records(snapshot, keys)


def _load_records(snapshot: ProjectionSnapshot, keys: Iterable[SortKey]) -> KeyedRows[UrlRecord]:
    for key in keys:
        record = snapshot.get_record(key[1])
        if record:
            yield key, record


def _iterate_indexed_sort(
    url_filter: UrlFilter, sort: str, after: tuple[str, str]
) -> KeyedRows[UrlRecord]:
    get_value = INDEXED_SORTS[sort]
    urls = _list_enumerated_urls(url_filter)
    if urls is not None:
        keys = sorted((get_value(url), url) for url in urls)
        yield from _load_records(url_filter.snapshot, (key for key in keys if key > after))
    elif sort == "url":
        for prefix in url_filter.prefixes:
            yield from _scan_url_range(url_filter, "", prefix, prefix + PREFIX_END, after[1])
    elif sort == "folder":
        yield from _scan_by_directory(url_filter, after)
    else:
        yield from _scan_by_origin(url_filter, get_value, after)


def _list_enumerated_urls(url_filter: UrlFilter) -> list[str] | None:
    """Returns the candidate URLs if the filter enumerates a small set, and otherwise None."""
    page_ids = url_filter.linking_page_ids
    values: list[int] | list[str]
    if url_filter.reasons == {"in_flight"} and page_ids is None:
        column, values = "url", list(url_filter.snapshot.in_flight_urls)
    elif page_ids is not None and len(page_ids) <= _MAX_ID_LOOKUPS:
        column, values = "id", list(page_ids)
    else:
        return None
    prefix_condition, bounds = url_filter.build_prefix_condition("+url")
    rows = url_filter.snapshot.execute_query(
        f"""SELECT url FROM json_each(?) AS given CROSS JOIN urls ON urls.{column} = given.value
            WHERE +class IN ({url_filter.class_ids}) AND {prefix_condition}""",
        [json.dumps(values), *bounds],
    )
    return [url for (url,) in rows]


def _merge_cursors(cursors: list[Cursor]) -> Iterable[Any]:
    """An abandoned merge closes its last input, which fails after the snapshot has closed.

    `chain` has no close method, so it shields the cursor.
    """
    return heapq.merge(*map(chain, cursors))


def _scan_url_range(
    url_filter: UrlFilter, sort_value: str, start: str, end: str, after_url: str
) -> KeyedRows[UrlRecord]:
    select = f"""SELECT url, record FROM urls INDEXED BY urls_by_class
                 WHERE class = ? AND url >= ? AND url < ? AND {url_filter.links_to_condition}
                 ORDER BY url"""
    if after_url:
        start = max(start, after_url + "\0")
    cursors = [
        url_filter.snapshot.execute_query(select, [url_class.id, start, end])
        for url_class in url_filter.url_classes
    ]
    for url, record_json in _merge_cursors(cursors):
        yield (sort_value, url), decode_record(record_json)


def _scan_by_directory(url_filter: UrlFilter, after: tuple[str, str]) -> KeyedRows[UrlRecord]:
    """A prefix covers some files of its containing directory, and some whole directories."""
    select = f"""SELECT folder, url, record FROM urls INDEXED BY urls_by_folder
                 WHERE class = ? AND (folder, url) >= (?, ?) AND (folder, url) < (?, ?)
                   AND {url_filter.links_to_condition} ORDER BY folder, url"""
    after_directory, after_url = after
    first_key = after_directory, after_url + "\0" if after_url else ""
    key_ranges = []
    for prefix in url_filter.prefixes:
        key_ranges.append(((prefix, ""), (prefix + PREFIX_END, "")))
        directory = get_containing_prefix(prefix)
        if directory != prefix:
            key_ranges.append(((directory, prefix), (directory, prefix + PREFIX_END)))
    cursors = [
        url_filter.snapshot.execute_query(select, [url_class.id, *max(start, first_key), *end])
        for url_class in url_filter.url_classes
        for start, end in key_ranges
    ]
    for directory, url, record_json in _merge_cursors(cursors):
        yield (directory, url), decode_record(record_json)


def _scan_by_origin(
    url_filter: UrlFilter, get_sort_value: Callable[[str], str], after: tuple[str, str]
) -> KeyedRows[UrlRecord]:
    """Scans one host at a time, in URL order. URLs without a host come last."""
    snapshot = url_filter.snapshot
    class_condition = f"class IN ({url_filter.class_ids})"
    root_urls = snapshot.execute_query(
        f"SELECT DISTINCT folder FROM folders WHERE parent = '' AND {class_condition}"
    )
    # An invalid URL can be any text, so it is in no directory and needs a range of its own.
    hostless_urls = snapshot.execute_query(
        f"SELECT url FROM urls INDEXED BY urls_by_folder WHERE {class_condition} AND folder = ''"
    )
    url_ranges = [(get_sort_value(url), url, url + PREFIX_END) for (url,) in root_urls]
    url_ranges += [(PREFIX_END, url, url + "\0") for (url,) in hostless_urls]
    for sort_value, range_start, range_end in sorted(url_ranges):
        if sort_value < after[0]:
            continue
        after_url = after[1] if sort_value == after[0] else ""
        for prefix in url_filter.prefixes:
            start = max(range_start, prefix)
            end = min(range_end, prefix + PREFIX_END)
            if start < end:
                yield from _scan_url_range(url_filter, sort_value, start, end, after_url)


def count_urls(url_filter: UrlFilter) -> int:
    page_ids = url_filter.linking_page_ids
    has_all_classes = len(url_filter.url_classes) == len(url_filter.snapshot.url_classes)
    has_all_reasons = url_filter.reasons == REASONS.keys()
    if page_ids is not None and url_filter.prefixes == [""] and has_all_classes and has_all_reasons:
        return len(page_ids)
    has_many_linking_pages = page_ids is not None and len(page_ids) > _MAX_ID_LOOKUPS
    if not url_filter.can_use_stored_counts and not has_many_linking_pages:
        return sum(1 for _ in iterate_records(url_filter))
    return sum(_count_prefix_urls(url_filter, prefix) for prefix in url_filter.prefixes)


def _count_prefix_urls(url_filter: UrlFilter, prefix: str) -> int:
    class_condition = f"class IN ({url_filter.class_ids})"
    if get_containing_prefix(prefix) == prefix and url_filter.linking_page_ids is None:
        select = f"""SELECT total(urls) FROM folders
                     WHERE parent = ? AND folder = ? AND {class_condition}"""
        values = [get_parent_prefix(prefix) if prefix else ROOT_PARENT, prefix]
    else:
        select = f"""SELECT count(*) FROM urls INDEXED BY urls_by_class WHERE {class_condition}
                     AND url >= ? AND url < ? AND {url_filter.links_to_condition}"""
        values = [prefix, prefix + PREFIX_END]
    [(count,)] = url_filter.snapshot.execute_query(select, values)
    return int(count)


URLS = ListReport(
    description="list URL records",
    parameter_type=UrlListParameters,
    row_type=UrlRow,
    function=list_urls,
    count_total=lambda snapshot, parameters: count_urls(UrlFilter(snapshot, parameters)),
    template="urls.html",
    menu_label="List",
)
