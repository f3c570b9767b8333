"""For a URL that was never seen: the pages that probably link to it, and the dead ends near it.

A dead end is a known page whose links the crawl could not extract.
"""

import re
from os.path import commonprefix

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import PREFIX_END, get_origin, get_request_target
from ..projection.keys import get_containing_prefix, get_parent_prefix
from ..projection.snapshot import ProjectionSnapshot
from .lookup import get_final_record

_MAX_DEAD_ENDS = 10
_MAX_LIKELY_PARENTS = 5
_MAX_SIBLINGS = 3
_NEIGHBOURS_PER_DIRECTION = 10
_INDEX_FILES = ("", "index.html", "index.htm", "index.php", "default.aspx")
# An excluded image and an invalid URL have no links, so they are no dead ends.
_DEAD_END_REASONS = {
    reason for reason, info in REASONS.items() if info.status in ("error", "excluded")
} - {"file_type", "invalid_url"}
# Such pages are gone, are excluded on purpose, or are seldom the only path to another page.
_UNLIKELY_REASONS = (
    "not_found",
    "out_of_scope",
    "infinite_space",
    "conversion_failed",
    "too_large",
)
_WORD = re.compile(r"[a-z]{3,}")
_GENERIC_WORDS = {"html", "php", "index"}


def is_dead_end(record: UrlRecord) -> bool:
    is_script_shell = bool(record.metadata and record.metadata.is_script_shell)
    return is_script_shell or record.reason in _DEAD_END_REASONS


def find_ancestor_pages(snapshot: ProjectionSnapshot, url: str) -> list[UrlRecord]:
    """Returns the known pages of the URL's ancestor directories, nearest first, after redirects.

    A redirect to another scheme, such as mailto:, gives no page.
    """
    candidate_urls = [url.partition("?")[0]]
    prefix = get_containing_prefix(url)
    while get_origin(prefix):
        candidate_urls += [prefix + name for name in _INDEX_FILES]
        candidate_urls += [prefix[:-1], f"{prefix[:-1]}.html"]
        prefix = get_parent_prefix(prefix)
    known_urls = {record.url for record in snapshot.tables.get_records(candidate_urls)} - {url}
    pages = (
        get_final_record(snapshot, candidate_url)
        for candidate_url in dict.fromkeys(candidate_urls)
        if candidate_url in known_urls
    )
    return list({page.url: page for page in pages if page and get_origin(page.url)}.values())


def filter_blocking_ancestors(ancestors: list[UrlRecord]) -> list[UrlRecord]:
    """An out-of-scope ancestor of a crawled directory blocks nothing: the scope ends there."""
    blocking_pages = []
    has_crawled_descendant = False
    for page in ancestors:
        if not is_dead_end(page):
            has_crawled_descendant |= page.status == "crawled"
        elif not (has_crawled_descendant and page.reason == "out_of_scope"):
            blocking_pages.append(page)
    return blocking_pages


def find_dead_ends(
    snapshot: ProjectionSnapshot, url: str, ancestors: list[UrlRecord]
) -> list[UrlRecord]:
    """Returns the blocking ancestors, and then the host's dead ends with the most similar URLs."""

    def get_sort_key(record: UrlRecord) -> tuple[bool, float]:
        return record.reason in _UNLIKELY_REASONS, -compute_url_similarity(url, record.url)

    class_ids = [each.id for each in snapshot.url_classes if each.reason in _DEAD_END_REASONS]
    ancestor_urls = {page.url for page in ancestors}
    neighbours = _find_neighbours(snapshot, url, class_ids)
    others = [record for record in neighbours if record.url not in ancestor_urls]
    others.sort(key=get_sort_key)
    return (filter_blocking_ancestors(ancestors) + others)[:_MAX_DEAD_ENDS]


def find_likely_parents(
    snapshot: ProjectionSnapshot, url: str, ancestors: list[UrlRecord]
) -> list[UrlRecord]:
    """Returns crawled or queued pages: the URL's ancestors, and the referrers of its siblings."""
    class_ids = [
        each.id for each in snapshot.url_classes if REASONS[each.reason].status == "crawled"
    ]
    prefix = get_containing_prefix(url)
    neighbours = _find_neighbours(snapshot, url, class_ids)
    siblings = [record for record in neighbours if get_containing_prefix(record.url) == prefix]
    siblings.sort(key=lambda sibling: -compute_url_similarity(url, sibling.url))
    referrers = (snapshot.get_record(sibling.referrer) for sibling in siblings[:_MAX_SIBLINGS])
    pages = [*ancestors[:1], *filter(None, referrers), *ancestors[1:]]
    pages_by_url = {page.url: page for page in pages if page.status in ("crawled", "queued")}
    return list(pages_by_url.values())[:_MAX_LIKELY_PARENTS]


def compute_url_similarity(url: str, other_url: str) -> float:
    """Shared directories weigh most, then shared words, then shared leading characters."""
    target = get_request_target(url).lower()
    other_target = get_request_target(other_url).lower()
    shared_prefix = commonprefix([target, other_target])
    shared_words = set(_WORD.findall(target)) & set(_WORD.findall(other_target)) - _GENERIC_WORDS
    return shared_prefix.count("/") + len(shared_words) / 2 + len(shared_prefix) / 100


def _find_neighbours(
    snapshot: ProjectionSnapshot, url: str, class_ids: list[int]
) -> list[UrlRecord]:
    """Reads the host's nearest URLs in each direction, so the cost is constant in its size."""
    root_url = f"{get_origin(url)}/"
    select = f"""SELECT url FROM urls INDEXED BY urls_by_class
                 WHERE class = ? AND url >= ? AND url < ?
                 ORDER BY url %s LIMIT {_NEIGHBOURS_PER_DIRECTION}"""
    rows: list[tuple[str]] = []
    for class_id in class_ids:
        rows += snapshot.execute_query(select % "DESC", [class_id, root_url, url])
        rows += snapshot.execute_query(
            select % "ASC", [class_id, url + "\0", root_url + PREFIX_END]
        )
    return snapshot.tables.get_records([neighbour_url for (neighbour_url,) in rows])
