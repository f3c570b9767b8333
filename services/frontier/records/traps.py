"""Detects URL traps by their content: chains of pages that repeat the template of other pages."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...common.model import causes
from ...common.model.attempt import Rejection
from ...common.model.record import UrlRecord
from ...common.model.urls import get_directory_prefix, get_site
from ...common.policy.url_traps import count_components, find_exceeded_limit
from ..state.context import StepContext
from ..state.record_table import RecordTable
from ..state.write_back_cache import WriteBackCache

MAX_QUERY_GROWTH = 20
# These apply while each page has distinct content, so that random text cannot sustain a trap.
MAX_DISTINCT_QUERY_GROWTH = 100
DISTINCT_LIMIT_FACTOR = 2
# Pages that differ only in their numbers may be data, so their limit is this times max_repeats.
NUMBERED_LIMIT_FACTOR = 100
_TEMPLATE_DESCRIPTIONS = {
    "same": "identical pages",
    "dated": "pages that differ only in their dates",
    "filtered": "pages that differ only in the words of their query",
    "nested": "pages whose relative links lead ever deeper",
}


def list_template_keys(url: str, template_fingerprint: str) -> list[str]:
    site = get_site(url)
    return [f"{site} {template}" for template in template_fingerprint.split()]


def compute_query_growth(page: UrlRecord, url: str) -> int:
    """Returns how many links in a row have made the query longer, up to `page`'s link to `url`."""
    has_grown = len(url.partition("?")[2]) > len(page.url.partition("?")[2])
    return page.query_growth + 1 if has_grown else 0


@dataclass(slots=True)
class TrapDetector:
    context: StepContext
    records: RecordTable
    # The number of pages for each site and template fingerprint.
    template_counts: WriteBackCache[int]

    def prefetch_counts(self, template_keys: list[str], fetched_urls: Iterable[str]) -> None:
        """Reads those rows, and the rows of the referrers of the new pages, in two batches."""
        records = self.records
        fetched_records = filter(None, map(records.get_row, fetched_urls))
        referrers = {record.referrer for record in fetched_records if not record.metadata} - {""}
        referring_pages = records.list_rows(list(filter(records.is_owned, referrers)))
        referrer_keys = [key for page in referring_pages for key in _list_count_keys(page)]
        self.template_counts.prefetch_rows(template_keys + referrer_keys)

    def count_page(self, record: UrlRecord) -> None:
        """For a page's first document. New content resets the counts of the page's referrer."""
        is_novel = record.indexed
        for key in _list_count_keys(record):
            count = self._get_count(key) + 1
            self.template_counts.put_row(key, count)
            is_novel = is_novel and count == 1
        referrer = self._find_referring_page(record) if is_novel else None
        for key in _list_count_keys(referrer) if referrer else ():
            if self._get_count(key) > 1:
                self.template_counts.put_row(key, 1)

    def uncount_page(self, record: UrlRecord) -> None:
        """For a purged page, which would otherwise count twice if it is crawled again."""
        for key in _list_count_keys(record):
            count = self._get_count(key) - 1
            self.template_counts.put_row(key, count if count > 0 else None)

    def check_link(self, page: UrlRecord, url: str, query_growth: int) -> Rejection | None:
        """Returns why the link from `page` to `url` is not followed, if it is part of a trap."""
        detail = self._check_query_growth(page, query_growth) or self._check_url_growth(page, url)
        if detail:
            return Rejection(reason="infinite_space", detail=detail)
        rejection = self._check_repetition(page)
        if not rejection:
            return None
        # It takes two repetitive pages in a row, because a thousand similar pages under one hub
        # may each lead to new content. One suffices for filters, as each multiplies the URLs.
        referrer = self._find_referring_page(page)
        if _adds_filter(page.url, url) or (referrer and self._check_repetition(referrer)):
            return rejection
        return None

    def may_reject_links(self, page: UrlRecord, urls: Iterable[str]) -> bool:
        """False if `check_link` gives the same results whatever the page's content."""
        if "&" in page.url or self._find_referring_page(page):
            return True
        return any(map(find_exceeded_limit, urls))

    def _check_query_growth(self, page: UrlRecord, growth: int) -> str | None:
        if growth <= MAX_QUERY_GROWTH:
            return None
        limit = MAX_DISTINCT_QUERY_GROWTH if self._has_distinct_content(page) else MAX_QUERY_GROWTH
        return f"the query grew over more than {limit} links in a row" if growth > limit else None

    def _check_url_growth(self, page: UrlRecord, url: str) -> str | None:
        """A long or repetitive `url` is suspect only if it grew out of the linking page's."""
        if count_components(url) <= count_components(page.url):
            return None
        exceeded_limit = find_exceeded_limit(url)
        if not exceeded_limit or self.context.policy.matches_download_anyway(url, page.crawler):
            return None
        if self._has_distinct_content(page):
            return find_exceeded_limit(page.url, DISTINCT_LIMIT_FACTOR)
        is_derived = url.startswith(get_directory_prefix(page.url)) or find_exceeded_limit(page.url)
        return exceeded_limit if is_derived else None

    def _has_distinct_content(self, page: UrlRecord) -> bool:
        """True for a redirect, which has no content. The limit on redirects ends such a chain."""
        if page.duplicate_of or page.reason == "soft_404":
            return False
        text_keys = (key for key in _list_count_keys(page) if " nested:" not in key)
        return all(self._get_count(key) <= 1 for key in text_keys)

    def _check_repetition(self, page: UrlRecord) -> Rejection | None:
        """Returns a rejection if `page` is an error page, or its template exceeds max_repeats."""
        if page.reason == "soft_404":
            detail = "linked only from error pages that are served with 200"
            return Rejection(reason="infinite_space", detail=detail)
        max_repeats = self.context.policy.get_crawler(page.crawler).settings.max_repeats
        for key in _list_count_keys(page):
            kind = key.partition(" ")[2].partition(":")[0]
            factor = 1 if kind in _TEMPLATE_DESCRIPTIONS else NUMBERED_LIMIT_FACTOR
            if self._get_count(key) > max_repeats * factor:
                detail = _describe_repetition(kind, max_repeats)
                return Rejection(reason="infinite_space", detail=detail, cause=causes.MAX_REPEATS)
        return None

    def _find_referring_page(self, record: UrlRecord) -> UrlRecord | None:
        """Returns the page on the same site whose link led to `record`, through any redirects."""
        for _ in range(record.redirect_count + 1):
            is_same_site = get_site(record.referrer) == get_site(record.url)
            referrer = self.records.get_row(record.referrer) if is_same_site else None
            if not referrer:
                return None
            record = referrer
        return record

    def _get_count(self, key: str) -> int:
        return self.template_counts.get_row(key) or 0


def _list_count_keys(record: UrlRecord) -> list[str]:
    """An exact text is counted only from its second page on, which saves a row for most pages."""
    metadata = record.metadata
    if not metadata:
        return []
    keys = list_template_keys(record.url, metadata.template_fingerprint)
    if not record.indexed:
        keys.append(f"{get_site(record.url)} same:{metadata.fingerprint}")
    return keys


def _describe_repetition(template_kind: str, max_repeats: int) -> str:
    description = _TEMPLATE_DESCRIPTIONS.get(template_kind)
    if description:
        return f"after more than max_repeats = {max_repeats} {description}"
    return (
        f"after more than {NUMBERED_LIMIT_FACTOR} times max_repeats = {max_repeats} pages "
        "that differ only in their numbers"
    )


def _adds_filter(page_url: str, url: str) -> bool:
    page_address, _, page_query = page_url.partition("?")
    address, _, query = url.partition("?")
    page_filters, filters = set(page_query.split("&")), set(query.split("&"))
    return address == page_address and len(page_filters) > 1 and page_filters < filters
