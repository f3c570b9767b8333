"""Evaluates a policy on one known URL, for the cost of a rule change and for its forecast."""

from typing import NamedTuple

from ...common.policy.crawl_policy import CrawlPolicy


class UrlDecision(NamedTuple):
    crawler: str
    is_admitted: bool
    matches_no_index: bool


def get_fetch_url(url: str, *, is_member: bool) -> str:
    """Returns `url`, or for an archive member, the URL of the outermost archive."""
    return url.partition("!/")[0] if is_member else url


def evaluate_url(
    policy: CrawlPolicy, url: str, depth: int, *, is_sitemap: bool, is_member: bool
) -> UrlDecision:
    """As in the frontier, an archive member inherits the crawler and scope of its archive."""
    fetch_url = get_fetch_url(url, is_member=is_member)
    crawler, rejection = policy.check_admission(fetch_url, depth, is_sitemap)
    if is_member and not rejection:
        _, rejection = policy.check_admission(url, depth, ignore_scope=True)
    matches_no_index = policy.find_no_index_pattern(url, crawler) is not None
    return UrlDecision(crawler, not rejection, matches_no_index)
