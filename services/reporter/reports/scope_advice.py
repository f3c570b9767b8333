"""Computes the `follow` setting that would bring a URL into a crawler's scope."""

import json
from collections import Counter
from os.path import commonprefix

from msgspec import Struct

from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, get_directory_prefix, get_origin, get_site
from ...common.policy.patterns import PatternList
from ...common.policy.scope import get_scope_prefix
from ..projection.snapshot import ProjectionSnapshot
from .lookup import get_final_record

_URLS_WITH_CLASSES = "urls JOIN classes ON classes.id = class"
_REFERRER_CONDITION = "json_extract(record, '$.referrer') = ?"
# A line with more patterns is too long to paste.
_MAX_REPEATED_PATTERNS = 200


class ScopeAdvice(Struct):
    problem: str
    follow: str


def build_follow_line(
    snapshot: ProjectionSnapshot, crawler: str, *urls: str, path_prefix: str | None = None
) -> str:
    """`follow` replaces the default scope, so the line repeats the patterns of that scope."""
    policy = snapshot.policy.get_crawler(crawler)
    path_prefix = path_prefix or get_scope_prefix(urls[0])
    if len(policy.scope) > _MAX_REPEATED_PATTERNS:
        omitted = "its present patterns" if policy.follow else "the directory of each start URL"
        return f"follow = [..., {json.dumps(path_prefix, ensure_ascii=False)}]  # with {omitted}"
    patterns = [
        pattern
        for pattern in policy.scope
        if not pattern.startswith(path_prefix) and not _excludes_any_url(pattern, urls)
    ]
    patterns.append(path_prefix)
    # The default scope of /docs/ includes /docs, and the pattern /docs/ does not.
    required_urls = {*urls, *(() if policy.follow else policy.default_scope.seeds)}
    pattern_list = PatternList(patterns)
    patterns += [f"^{url}$" for url in sorted(required_urls) if not pattern_list.match_url(url)]
    return f"follow = {json.dumps(patterns, ensure_ascii=False)}"


def _excludes_any_url(pattern: str, urls: tuple[str, ...]) -> bool:
    return pattern.startswith("-") and any(map(PatternList([pattern]).match_exception, urls))


def get_scope_advice(snapshot: ProjectionSnapshot, start_url: str) -> ScopeAdvice | None:
    """Returns None unless the scope kept the crawl from getting past start_url."""
    start_record = snapshot.get_record(start_url)
    page = get_final_record(snapshot, start_url)
    if not start_record or not page or not page.url.startswith(WEB_SCHEMES):
        return None
    if page.reason == "out_of_scope":
        redirect_text = f"redirects to {page.url}, which " if page.url != start_record.url else ""
        follow_line = build_follow_line(snapshot, start_record.crawler, page.url)
        return ScopeAdvice(f"{start_url} {redirect_text}is outside the scope.", follow_line)
    if not page.metadata or _has_admitted_neighbour(snapshot, page):
        return None
    links = _list_main_external_links(snapshot, page)
    if not links:
        return None
    shared_prefix = commonprefix([get_directory_prefix(url) for url in links])
    path_prefix = get_directory_prefix(shared_prefix)
    follow_line = build_follow_line(snapshot, page.crawler, links[0], path_prefix=path_prefix)
    return ScopeAdvice(f"Every link on {page.url} leads outside the scope.", follow_line)


def _list_main_external_links(snapshot: ProjectionSnapshot, page: UrlRecord) -> list[str]:
    """Returns the out-of-scope links to the most frequent origin, preferring the page's site."""
    rows = snapshot.execute_query(
        f"""SELECT url FROM {_URLS_WITH_CLASSES}
            WHERE reason = 'out_of_scope' AND {_REFERRER_CONDITION}""",
        [page.url],
    )
    links = [url for (url,) in rows if url.startswith(WEB_SCHEMES)]
    if not links:
        return []
    links = [url for url in links if get_site(url) == get_site(page.url)] or links
    [(origin, _)] = Counter(map(get_origin, links)).most_common(1)
    return [url for url in links if get_origin(url) == origin]


def _has_admitted_neighbour(snapshot: ProjectionSnapshot, page: UrlRecord) -> bool:
    """Whether a link of `page` is in scope, or a URL under its prefix that is no redirect."""
    scope = snapshot.policy.get_crawler(page.crawler).default_scope
    prefix = scope.find_prefix(page.url) or get_scope_prefix(page.url)
    select_under_prefix = f"""SELECT 1 FROM {_URLS_WITH_CLASSES}
                              WHERE url > ?1 AND url < ?1 || char(127) AND url != ?2
                              AND reason NOT IN ('out_of_scope', 'redirect') LIMIT 1"""
    if snapshot.execute_query(select_under_prefix, [prefix, page.url]).fetchone():
        return True
    select_linked = f"""SELECT 1 FROM {_URLS_WITH_CLASSES}
                        WHERE crawler != '' AND {_REFERRER_CONDITION} LIMIT 1"""
    return snapshot.execute_query(select_linked, [page.url]).fetchone() is not None
