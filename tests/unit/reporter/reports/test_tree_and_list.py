"""Tree counts equal list counts, and pagination loses no row, after any replay and filter."""

import random
from collections import Counter

import pytest

from crawlsight.common.errors import UsageError
from crawlsight.reporter.reports import url_list
from crawlsight.reporter.reports.content_types import count_content_types
from crawlsight.reporter.reports.counts import COUNT_FIELDS, get_count_increments
from crawlsight.reporter.reports.filters import UrlFilter
from crawlsight.reporter.reports.pagination import build_page
from crawlsight.reporter.reports.parameters import UrlListParameters
from crawlsight.reporter.reports.sort_keys import INDEXED_SORTS
from crawlsight.reporter.reports.status import get_status
from crawlsight.reporter.reports.tree import SORT_FIELDS, list_tree_level
from tests.support.projection import create_record, create_snapshot

HOSTS = ["http://b.test", "https://b.test", "http://a.b.test:81", "http://a.zz", "http://127.0.0.1"]
UNUSUAL_URLS = ["mailto:a@b.test", "tel:1", "//[bad", "http://[bad", "http://b.test/" + "d/" * 40]
SOME_REASONS = ["waiting", "indexed", "duplicate", "not_found", "timeout", "robots"]
COLLECTIONS = (
    '[collections.x]\ninclude = ["/x"]\n[collections.y]\ninclude = ["b.test/"]\nexclude = ["/y/"]'
)
FILTERS = [
    {},
    {"status": ["error", "queued"]},
    {"not_status": ["crawled"], "not_reason": ["robots"]},
    {"reason": ["indexed"], "collection": "x"},
    {"collection": "y"},
    {"public": True},
    {"prefix": "b.test/x"},
    {"prefix": "http://b.test/x/"},
    {"prefix": "http://a."},
]


@pytest.fixture(params=range(4))
def replayed(request, tmp_path):
    """Replays record versions shuffled and twice. Yields the snapshot and the newest records."""
    rng = random.Random(request.param)
    parts = ["x", "x/", "y/", "xy", "/", "?q=/", "%25"]
    paths = ("".join(rng.choices(parts, k=rng.randrange(5))) for _ in range(150))
    urls = sorted({f"{rng.choice(HOSTS)}/{path}" for path in paths} | {*UNUSUAL_URLS})
    changes = [
        create_record(url, rng.choice(SOME_REASONS), version, rng.randrange(10**5))
        for version in range(1, 4)
        for url in urls
    ]
    stream = rng.sample(changes * 2, len(changes) * 2)
    snapshot = create_snapshot(
        tmp_path,
        [stream[offset : offset + 50] for offset in range(0, len(stream), 50)],
        COLLECTIONS,
    )
    yield snapshot, changes[-len(urls) :]
    snapshot.close()


def list_rows(report, snapshot, **parameters):
    return [row for _, row in report(snapshot, UrlListParameters(**parameters))]


def list_rows_by_page(report, snapshot, **parameters):
    cursor, rows = "", []
    while cursor is not None:
        page = build_page(report(snapshot, UrlListParameters(**parameters, after=cursor)), 7)
        rows += page.rows
        cursor = page.next
    return rows


def sum_counts(url_rows):
    counts = Counter()
    for row in url_rows:
        counts.update(get_count_increments(row.reason, row.indexed, 1))
    return [counts[name] for name in COUNT_FIELDS]


def test_the_newest_version_wins_and_the_totals_follow(replayed):
    snapshot, newest = replayed
    url_rows = list_rows(url_list.list_urls, snapshot)
    assert [(row.url, row.reason) for row in url_rows] == [
        (record.url, record.reason) for record in newest
    ]
    assert [getattr(get_status(snapshot), name) for name in COUNT_FIELDS] == sum_counts(url_rows)
    [html] = count_content_types(snapshot, UrlListParameters()).types
    assert html.bytes == sum(record.metadata.size for record in newest if record.metadata)
    assert count_content_types(snapshot, UrlListParameters(prefix="h")).types[0].bytes == sum(
        record.metadata.size for record in newest if record.metadata and record.url.startswith("h")
    )


@pytest.mark.parametrize("filters", FILTERS, ids=str)
def test_every_tree_level_adds_up_to_its_list(replayed, filters):
    snapshot, _ = replayed
    prefixes = [filters.get("prefix", "")]
    while prefixes:
        parameters = filters | {"prefix": prefixes.pop()}
        level = list_rows(list_tree_level, snapshot, **parameters)
        url_rows = list_rows(url_list.list_urls, snapshot, **parameters)
        assert [sum(getattr(row, name) for row in level) for name in COUNT_FIELDS] == sum_counts(
            url_rows
        )
        assert url_list.count_urls(UrlFilter(snapshot, UrlListParameters(**parameters))) == len(
            url_rows
        )
        prefixes += [row.prefix for row in level if row.kind == "folder"]


@pytest.mark.parametrize("filters", FILTERS, ids=str)
def test_pages_concatenate_to_the_list_in_every_order(replayed, filters):
    snapshot, _ = replayed
    all_urls = [row.url for row in list_rows(url_list.list_urls, snapshot, **filters)]
    for sort in ("url", "domain", "host", "folder", "size", "reason"):
        all_rows = list_rows(url_list.list_urls, snapshot, **filters, sort=sort)
        assert sorted(row.url for row in all_rows) == all_urls
        assert list_rows_by_page(url_list.list_urls, snapshot, **filters, sort=sort) == all_rows
    for sort in SORT_FIELDS:
        all_rows = list_rows(list_tree_level, snapshot, **filters, sort=sort)
        assert list_rows_by_page(list_tree_level, snapshot, **filters, sort=sort) == all_rows
        counts = [getattr(row, sort, 0) for row in all_rows]
        assert counts == sorted(counts, reverse=True)


def test_the_indexed_sort_orders(tmp_path):
    urls = ["http://z.a.test/", "https://a.test/b/c", "https://a.test/b/c/d", "https://a.test/b/e"]
    urls += ["http://m.test/"]
    snapshot = create_snapshot(tmp_path, [map(create_record, urls)])
    orders = {
        sort: [urls.index(row.url) for row in list_rows(url_list.list_urls, snapshot, sort=sort)]
        for sort in INDEXED_SORTS
    }
    assert orders == {
        "url": [4, 0, 1, 2, 3],
        "host": [1, 2, 3, 4, 0],
        "domain": [1, 2, 3, 0, 4],
        "folder": [4, 0, 1, 3, 2],
    }


@pytest.mark.parametrize(
    ("user_prefix", "expected"),
    [
        ("h.test/50%", ["/50%25-off"]),
        ("http://H.test/50%25", ["/50%25-off"]),
        ("h.test/a b", ["/a%20b"]),
        ("h.test/a%20", ["/a%20b"]),
        ("h.test/é", ["/%C3%A9"]),
        ("h.test/%c3", ["/%C3%A9"]),
        ("h.test/5_", []),
        ("/a b", ["/a%20b"]),
        ("mirror.test/500", ["/500"]),
    ],
)
def test_a_prefix_is_canonicalized(tmp_path, user_prefix, expected):
    paths = ["/50%25-off", "/500", "/a%20b", "/%C3%A9"]
    rules = 'start_urls = ["http://h.test/"]\n[duplicate_hosts]\n"h.test" = ["mirror.test"]'
    snapshot = create_snapshot(
        tmp_path, [[create_record(f"http://h.test{path}") for path in paths]], rules
    )
    assert [
        row.url[13:] for row in list_rows(url_list.list_urls, snapshot, prefix=user_prefix)
    ] == expected


def test_an_alias_with_urls_of_its_own_lists_those_that_the_tree_counts(tmp_path):
    urls = ["http://h.test/a", "http://mirror.test/b"]
    snapshot = create_snapshot(
        tmp_path, [map(create_record, urls)], '[duplicate_hosts]\n"h.test" = ["mirror.test"]'
    )
    assert [
        row.url for row in list_rows(url_list.list_urls, snapshot, prefix="mirror.test/")
    ] == urls[1:]


@pytest.mark.parametrize("after", ["x", "e30=", "WzFd", "WyJcdWQ4MDAiLCAiIl0="])
def test_a_wrong_cursor_is_refused(tmp_path, after):
    with pytest.raises(UsageError, match="cursor"):
        list_rows(url_list.list_urls, create_snapshot(tmp_path, []), after=after)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_list_can_be_discarded_after_its_snapshot_closed(tmp_path):
    snapshot = create_snapshot(
        tmp_path, [[create_record("http://h.test/a"), create_record("http://h.test/b")]]
    )
    keyed_rows = url_list.list_urls(snapshot, UrlListParameters())
    assert next(keyed_rows)[1].url == "http://h.test/a"
    snapshot.close()
    del keyed_rows
