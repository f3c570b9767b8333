"""Why a URL is, or is not, in the index."""

import json

from msgspec.structs import asdict

from ...common.model.attempt import Attempt
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES
from ...common.policy.disclosure import may_disclose_text
from ..projection.snapshot import ProjectionSnapshot
from .cached_copies import has_public_copy
from .checklist import build_checklist, evaluate_rule_steps
from .dead_ends import (
    filter_blocking_ancestors,
    find_ancestor_pages,
    find_dead_ends,
    find_likely_parents,
)
from .definition import Report
from .explanation import build_explanation, has_crawl_ended_early
from .extracted_content import describe_extraction
from .lookup import find_near_matches, get_final_record, resolve_record
from .parameters import UrlParameters
from .permissions import Permissions, describe_chain
from .previews import get_preview_status, has_no_archive_directive
from .url_rows import describe_record, format_rfc3339
from .why_rows import AttemptRow, DeadEnd, LikelyParent, NearMatch, UrlExplanation

_MAX_PATH_LENGTH = 10_000


def explain_url(snapshot: ProjectionSnapshot, parameters: UrlParameters) -> UrlExplanation:
    record = resolve_record(snapshot, parameters.url)
    is_unseen = record.status == "unseen"
    dead_ends, likely_parents = _diagnose_unseen_url(snapshot, record) if is_unseen else ([], [])
    row = describe_record(snapshot, record)
    if is_unseen:
        row.depth = None
    final_record = get_final_record(snapshot, record.url) if row.redirect_to else None
    near_records = find_near_matches(snapshot, record.url)
    acl_chain = Permissions(snapshot).get_acl_chain(record)
    has_copy = has_public_copy(snapshot, record) and not has_no_archive_directive(snapshot, record)
    result = UrlExplanation(
        **asdict(row),
        blocked_by=dead_ends,
        likely_parents=likely_parents,
        checklist=build_checklist(snapshot, record),
        final_url=final_record.url if final_record else None,
        script_shell=bool(record.metadata and record.metadata.is_script_shell),
        removal_held=record.removal_state == "held",
        has_copy=has_copy,
        source=record.source,
        metadata=_load_metadata(snapshot, record),
        extraction=describe_extraction(snapshot, record),
        acl=describe_chain(acl_chain, include_principals=snapshot.is_operator),
        acl_problem=acl_chain.problem or None,
        preview_detail=get_preview_status(snapshot, record).detail,
        crawl_ended_early=has_crawl_ended_early(snapshot, record),
        near_matches=[NearMatch(each.url, each.status, each.reason) for each in near_records],
        path=[] if is_unseen else _trace_referrers(snapshot, record),
        history=[_describe_attempt(attempt) for attempt in record.attempts],
        explanation="",
        fix=None,
    )
    result.explanation, result.fix = build_explanation(snapshot, record, result, acl_chain)
    return result


def _diagnose_unseen_url(
    snapshot: ProjectionSnapshot, record: UrlRecord
) -> tuple[list[DeadEnd], list[LikelyParent]]:
    """Also sets the reason and the detail of `record`, which is a placeholder."""
    is_web_url = record.url.startswith(WEB_SCHEMES)
    ancestors = find_ancestor_pages(snapshot, record.url) if is_web_url else []
    dead_ends = find_dead_ends(snapshot, record.url, ancestors) if is_web_url else []
    failed_checks = [check for check in evaluate_rule_steps(snapshot, record) if not check.passed]
    if failed_checks:
        record.reason, record.detail = failed_checks[0].reason, failed_checks[0].detail
    elif filter_blocking_ancestors(ancestors):
        record.reason = "blocked_parent"
    parents = find_likely_parents(snapshot, record.url, ancestors)
    return (
        [_describe_dead_end(page) for page in dead_ends],
        [_describe_parent(snapshot, page) for page in parents],
    )


def _describe_dead_end(page: UrlRecord) -> DeadEnd:
    is_script_shell = page.status == "crawled"
    detail = "an empty JavaScript shell" if is_script_shell else page.detail
    return DeadEnd(page.url, page.reason, detail or None)


def _describe_parent(snapshot: ProjectionSnapshot, page: UrlRecord) -> LikelyParent:
    row = describe_record(snapshot, page)
    return LikelyParent(row.url, row.reason, row.last_crawled, row.next_crawl)


def _load_metadata(snapshot: ProjectionSnapshot, record: UrlRecord) -> dict[str, list[str]]:
    select = "SELECT metadata FROM metadata WHERE url = ?"
    row = snapshot.execute_query(select, [record.url]).fetchone()
    return dict(json.loads(row[0])) if row and may_disclose_text(record) else {}


def _trace_referrers(snapshot: ProjectionSnapshot, record: UrlRecord) -> list[str]:
    select = "SELECT json_extract(record, '$.referrer') FROM urls WHERE url = ?"
    visited_urls = {record.url: None}
    referrer = record.referrer
    while referrer and referrer not in visited_urls and len(visited_urls) < _MAX_PATH_LENGTH:
        visited_urls[referrer] = None
        (referrer,) = snapshot.execute_query(select, [referrer]).fetchone() or ("",)
    return list(reversed(visited_urls))


def _describe_attempt(attempt: Attempt) -> AttemptRow:
    return AttemptRow(
        time=format_rfc3339(attempt.at),
        reason=attempt.reason or None,
        detail=attempt.detail or None,
        http_status=attempt.http_status or None,
        download_ms=attempt.download_ms,
        change=attempt.change or None,
    )


WHY = Report(
    description="explain why a URL is, or is not, in the index",
    parameter_type=UrlParameters,
    row_type=UrlExplanation,
    function=explain_url,
    template="why.html",
)
