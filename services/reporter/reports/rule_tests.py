"""Evaluates URLs under rules that need not be in force yet."""

from collections.abc import Sequence

from msgspec import Struct

from ...common.errors import UsageError
from ...common.model.urls import parse_user_url
from ...common.policy.crawl_policy import CrawlPolicy
from ..projection.snapshot import ProjectionSnapshot
from .lookup import resolve_record

MAX_TEST_URLS = 200


class RuleTestRow(Struct):
    url: str
    crawler: str | None
    # The start and end index of the part of the URL that an excluding pattern matched.
    span: tuple[int, int] | None
    # "crawled", "not_indexed" or "excluded".
    outcome: str
    reason: str | None
    detail: str


def evaluate_test_urls(
    snapshot: ProjectionSnapshot, policy: CrawlPolicy, lines: Sequence[str]
) -> list[RuleTestRow]:
    user_urls = [line.strip() for line in lines if line.strip()]
    if len(user_urls) > MAX_TEST_URLS:
        raise UsageError(f"test has {len(user_urls):,} URLs, and the limit is {MAX_TEST_URLS}")
    return [_evaluate_url(snapshot, policy, user_url) for user_url in user_urls]


def _evaluate_url(snapshot: ProjectionSnapshot, policy: CrawlPolicy, user_url: str) -> RuleTestRow:
    record = resolve_record(snapshot, user_url)
    # record.url lacks the parameters that the rules in force strip, which `policy` may keep.
    url_with_query = parse_user_url(user_url) if "?" in user_url else None
    url = policy.rewrite_url(url_with_query or record.url)
    checks = policy.list_checks(url, record.depth, record.is_sitemap or bool(record.container))
    owner = policy.find_owner(url)
    crawler = owner.name if owner else None
    for check in checks:
        if not check.passed:
            return RuleTestRow(url, crawler, check.span, "excluded", check.reason, check.detail)
    pattern = policy.find_no_index_pattern(url, crawler or "")
    if pattern:
        return RuleTestRow(url, crawler, None, "not_indexed", "noindex", f"no_index: {pattern}")
    return RuleTestRow(url, crawler, None, "crawled", None, f"in scope: {checks[0].detail}")
