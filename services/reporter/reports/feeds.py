"""Each datasource: its indexed documents, its problems and its latest feeds."""

from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Struct

from ...common.model.feeds import Datasource, Feed
from ...common.policy.feeds.groups import DATASOURCE_PREFIX
from ..projection.snapshot import ProjectionSnapshot
from .counts import sum_class_counts
from .definition import ListReport
from .filters import UrlFilter
from .pagination import KeyedRows, decode_cursor
from .parameters import FilterParameters, ListParameters, Option
from .url_list import iterate_records
from .url_rows import format_rfc3339

_MAX_PROBLEMS = 5


class DatasourceParameters(ListParameters, kw_only=True):
    datasource: Annotated[str, Option(metavar="DATASOURCE", style="optional_positional")] = ""


class FeedRow(Struct):
    datasource: str
    feed_type: str | None
    state: str
    received_at: str | None
    ended_at: str | None
    added: int
    deleted: int
    acls: int
    # None unless it is a group feed.
    groups: int | None
    bytes: int
    error: str | None
    warnings: list[str]


class FeedProblem(Struct):
    """A fed document that is not in the index."""

    url: str
    reason: str
    detail: str | None


class DatasourceRow(Struct):
    datasource: str
    found: int
    crawled: int
    errors: int
    excluded: int
    queued: int
    indexed: int
    secured: int
    deleted: int
    problems: list[FeedProblem]
    feeds: list[FeedRow]


def list_datasources(
    snapshot: ProjectionSnapshot, parameters: DatasourceParameters
) -> KeyedRows[DatasourceRow]:
    (last_name,) = decode_cursor(parameters.after, str) or ("",)
    select = "SELECT datasource FROM datasources WHERE name > ? AND ? IN ('', name) ORDER BY name"
    rows = snapshot.execute_query(select, [last_name, parameters.datasource]).fetchall()
    for (datasource_json,) in rows:
        datasource = msgspec.json.decode(datasource_json, type=Datasource)
        yield (datasource.name,), _describe_datasource(snapshot, datasource)


def _describe_datasource(snapshot: ProjectionSnapshot, datasource: Datasource) -> DatasourceRow:
    url_classes = [each for each in snapshot.url_classes if each.datasource == datasource.name]
    not_indexed = FilterParameters(datasource=datasource.name, not_reason=["indexed", "deleted"])
    problems = islice(iterate_records(UrlFilter(snapshot, not_indexed)), _MAX_PROBLEMS)
    return DatasourceRow(
        datasource=datasource.name,
        **sum_class_counts(url_classes),
        secured=sum(each.url_count for each in url_classes if each.is_indexed and each.is_secured),
        deleted=sum(each.url_count for each in url_classes if each.reason == "deleted"),
        problems=[
            FeedProblem(record.url, record.reason, record.detail or None) for _, record in problems
        ],
        feeds=[describe_feed(feed) for feed in reversed(datasource.feeds)],
    )


def describe_feed(feed: Feed) -> FeedRow:
    is_group_feed = feed.datasource.startswith(DATASOURCE_PREFIX)
    return FeedRow(
        datasource=feed.datasource,
        feed_type=feed.feed_type or None,
        state=feed.state,
        received_at=format_rfc3339(feed.received_at),
        ended_at=format_rfc3339(feed.ended_at),
        added=feed.added_count,
        deleted=feed.deleted_count,
        acls=0 if is_group_feed else feed.acl_count,
        groups=feed.acl_count if is_group_feed else None,
        bytes=feed.size,
        error=feed.error or None,
        warnings=feed.warnings,
    )


DATASOURCES = ListReport(
    description="show each datasource's documents, errors and latest feeds",
    parameter_type=DatasourceParameters,
    row_type=DatasourceRow,
    function=list_datasources,
    template="feeds.html",
    menu_label="Feeds",
)
