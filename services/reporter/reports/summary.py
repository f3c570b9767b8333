"""The summary that `crawl` prints when it ends."""

import re
from collections.abc import Sequence

from msgspec.structs import asdict

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import parse_user_url
from ..projection.snapshot import ProjectionSnapshot
from .filters import UrlFilter
from .hosts import describe_host_delay
from .lookup import get_final_record
from .parameters import FilterParameters, UrlParameters
from .scope_advice import ScopeAdvice, get_scope_advice
from .status import Status, get_status
from .url_list import iterate_records
from .why import explain_url

_MAX_START_URLS = 20


class CrawlSummary(Status):
    scope_advice: list[ScopeAdvice]
    can_resume: bool
    start_problems: list[str]
    slow_hosts: list[str]
    # The error message, if no page could be read.
    failure: str | None
    # The arguments of suggested commands.
    try_next: list[list[str]]


def summarize_crawl(snapshot: ProjectionSnapshot, argument_urls: Sequence[str]) -> CrawlSummary:
    """argument_urls are from the command line. If there are any, other start URLs are ignored."""
    status = get_status(snapshot)
    start_urls = _select_start_urls(snapshot, argument_urls)
    final_records = (get_final_record(snapshot, url) for url in start_urls)
    pages = list({page.url: page for page in final_records if page}.values())
    failed_pages = [page for page in pages if page.status in ("error", "excluded")]
    problems = [_describe_problem(snapshot, page) for page in failed_pages]

    bodyless_count = status.reasons.get("redirect", 0) + status.reasons.get("deleted", 0)
    has_read_nothing = status.crawled == bodyless_count
    if argument_urls and len(failed_pages) == len(pages) and not has_read_nothing:
        has_read_nothing = not _has_indexed_descendant(snapshot, failed_pages)
    has_failed = has_read_nothing and (problems or status.state == "complete")

    advice = (get_scope_advice(snapshot, url) for url in dict.fromkeys(start_urls))
    delay_texts = (describe_host_delay(snapshot, page.url) for page in pages)
    crawler_states = snapshot.crawl_state.crawlers.values()
    return CrawlSummary(
        **asdict(status),
        scope_advice=list(filter(None, advice)),
        can_resume=any(each.stage != "done" and not each.is_paused for each in crawler_states),
        start_problems=problems,
        slow_hosts=list(dict.fromkeys(filter(None, delay_texts))),
        failure="\n".join(["No page could be read.", *problems]) if has_failed else None,
        try_next=_suggest_commands(snapshot, status, pages),
    )


def _select_start_urls(snapshot: ProjectionSnapshot, argument_urls: Sequence[str]) -> list[str]:
    policy = snapshot.policy
    urls = [policy.rewrite_url(parse_user_url(url) or url) for url in argument_urls]
    urls = urls or list(policy.start_urls)
    return [_resolve_scheme_fallback(snapshot, url) for url in urls[:_MAX_START_URLS]]


def _resolve_scheme_fallback(snapshot: ProjectionSnapshot, url: str) -> str:
    """A start URL without a scheme moves to https after a connection failure on http."""
    record = snapshot.get_record(url)
    if record and record.reason == "connection":
        return snapshot.crawl_state.seed_redirects.get(url, url)
    return url


def _find_first_record(
    snapshot: ProjectionSnapshot, reason: str, prefix: str = ""
) -> UrlRecord | None:
    url_filter = UrlFilter(snapshot, FilterParameters(prefix=prefix, reason=[reason]))
    return next((record for _, record in iterate_records(url_filter)), None)


def _has_indexed_descendant(snapshot: ProjectionSnapshot, pages: list[UrlRecord]) -> bool:
    """A sitemap can lead to the pages of a site whose start URL fails."""
    return any(_find_first_record(snapshot, "indexed", page.url) for page in pages)


def _describe_problem(snapshot: ProjectionSnapshot, page: UrlRecord) -> str:
    result = explain_url(snapshot, UrlParameters(url=page.url))
    fix_line = f"\nFix: {result.fix}" if result.fix else ""
    return f"{page.url}: {result.explanation}{fix_line}"


def _suggest_commands(
    snapshot: ProjectionSnapshot, status: Status, pages: list[UrlRecord]
) -> list[list[str]]:
    commands = []
    if status.indexed:
        titles = " ".join(page.metadata.title for page in pages if page.metadata and page.indexed)
        longest_word = max(re.findall(r"\w+", titles) or ["WORDS"], key=len)
        commands.append(["search", longest_word.lower()])
    error_reasons = [reason for reason in status.reasons if REASONS[reason].status == "error"]
    other_reasons = [
        reason for reason in status.reasons if reason not in ("indexed", "out_of_scope")
    ]
    example = _find_first_record(snapshot, [*error_reasons, *other_reasons, "indexed"][0])
    if example:
        commands.append(["why", example.url])
    url_status = "error" if error_reasons else "excluded" if status.excluded else "crawled"
    return [*commands, ["urls", "--status", url_status], ["console"]]
