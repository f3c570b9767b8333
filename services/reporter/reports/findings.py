"""Broken links, redirect chains and duplicate groups."""

import json

from msgspec import Struct
from msgspec.structs import asdict

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ..projection.snapshot import ProjectionSnapshot
from .definition import ListReport
from .filters import UrlFilter
from .lookup import get_redirect_chain
from .pagination import KeyedRows, decode_cursor
from .parameters import FilterParameters
from .url_list import iterate_records

_MAX_EXAMPLES = 10
_BROKEN_REASONS = {name for name, info in REASONS.items() if info.status == "error"}
_BROKEN_REASONS.add("invalid_url")
_REDIRECT_REASONS = {"redirect", "redirect_loop", "auth_required"}


class UrlSummary(Struct):
    url: str
    status: str
    reason: str
    detail: str | None
    http_status: int | None


class BrokenLinkRow(UrlSummary):
    inlinks: int
    # A sample of the pages that link to it.
    linked_from: list[str]


class RedirectChainRow(Struct):
    url: str
    hops: list[UrlSummary]


class DuplicateGroupRow(Struct):
    # The group's representative, which is the indexed page.
    url: str
    duplicates: int
    examples: list[UrlSummary]


def _select_records(
    snapshot: ProjectionSnapshot, parameters: FilterParameters, reasons: set[str]
) -> KeyedRows[UrlRecord]:
    url_filter = UrlFilter(snapshot, parameters)
    url_filter.url_classes = [each for each in url_filter.url_classes if each.reason in reasons]
    return iterate_records(url_filter, after=decode_cursor(parameters.after, str, str))


def _summarize_record(record: UrlRecord) -> UrlSummary:
    http_status = record.outcome.http_status if record.outcome else None
    detail = record.detail or None
    return UrlSummary(record.url, record.status, record.reason, detail, http_status or None)


def list_broken_links(
    snapshot: ProjectionSnapshot, parameters: FilterParameters
) -> KeyedRows[BrokenLinkRow]:
    records = _select_records(snapshot, parameters, _BROKEN_REASONS)
    return ((key, _describe_broken_link(snapshot, record)) for key, record in records)


def _describe_broken_link(snapshot: ProjectionSnapshot, record: UrlRecord) -> BrokenLinkRow:
    node = snapshot.graph.get_node(record.url)
    page_ids = node.linking_row_ids if node else []
    rows = snapshot.execute_query(
        "SELECT url FROM json_each(?) AS given CROSS JOIN urls ON urls.id = given.value",
        [json.dumps(list(page_ids[:_MAX_EXAMPLES]))],
    )
    source_urls = sorted(url for (url,) in rows)
    # The graph may be older than the record, and it has no edge for a sitemap's entry.
    if not source_urls and record.referrer:
        source_urls = [record.referrer]
    return BrokenLinkRow(
        **asdict(_summarize_record(record)),
        inlinks=max(len(page_ids), len(source_urls)),
        linked_from=source_urls,
    )


def list_redirect_chains(
    snapshot: ProjectionSnapshot, parameters: FilterParameters
) -> KeyedRows[RedirectChainRow]:
    """Lists each chain from its first hop, which is a link's target or a start URL."""
    for key, record in _select_records(snapshot, parameters, _REDIRECT_REASONS):
        if not record.outcome or record.redirect_count:
            continue
        chain = get_redirect_chain(snapshot, record)
        if len(chain) > 1 or record.reason != "auth_required":
            yield key, RedirectChainRow(record.url, [_summarize_record(hop) for hop in chain])


def list_duplicate_groups(
    snapshot: ProjectionSnapshot, parameters: FilterParameters
) -> KeyedRows[DuplicateGroupRow]:
    """The filters select among the duplicates, not among their representatives."""
    url_filter = UrlFilter(snapshot, parameters)
    (last_url,) = decode_cursor(parameters.after, str) or ("",)
    prefix_condition, bounds = url_filter.build_prefix_condition("+url")
    condition = f"""duplicate_of != '' AND +class IN ({url_filter.class_ids})
                    AND {prefix_condition} AND {url_filter.links_to_condition}"""
    groups = snapshot.execute_query(
        f"""SELECT duplicate_of, count(*) FROM urls INDEXED BY duplicates
            WHERE duplicate_of > ? AND {condition} GROUP BY duplicate_of ORDER BY duplicate_of""",
        [last_url, *bounds],
    )
    select_examples = f"""SELECT url FROM urls INDEXED BY duplicates
                          WHERE duplicate_of = ? AND {condition}
                          ORDER BY url LIMIT {_MAX_EXAMPLES}"""
    for representative_url, duplicate_count in groups:
        rows = snapshot.execute_query(select_examples, [representative_url, *bounds])
        records = snapshot.tables.get_records([url for (url,) in rows])
        examples = sorted(map(_summarize_record, records), key=lambda example: example.url)
        yield (
            (representative_url,),
            DuplicateGroupRow(representative_url, duplicate_count, examples),
        )


BROKEN_LINKS = ListReport(
    description="list broken links, with the pages that contain them",
    parameter_type=FilterParameters,
    row_type=BrokenLinkRow,
    function=list_broken_links,
    template="broken.html",
    menu_label="Broken links",
)
REDIRECT_CHAINS = ListReport(
    description="list redirect chains",
    parameter_type=FilterParameters,
    row_type=RedirectChainRow,
    function=list_redirect_chains,
    template="redirects.html",
    menu_label="Redirects",
)
DUPLICATE_GROUPS = ListReport(
    description="list groups of duplicates",
    parameter_type=FilterParameters,
    row_type=DuplicateGroupRow,
    function=list_duplicate_groups,
    template="duplicates.html",
    menu_label="Duplicates",
)
