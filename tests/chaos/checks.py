"""The invariants that must hold after any fault. Each check returns a list of violations."""

from collections import Counter
from contextlib import closing
from itertools import combinations
from typing import NamedTuple

import tantivy

from crawlsight.reporter.projection.search_index import get_index_directory, open_index
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports import url_list
from crawlsight.reporter.reports.counts import COUNT_FIELDS
from crawlsight.reporter.reports.parameters import UrlListParameters
from crawlsight.reporter.reports.status import get_status
from crawlsight.reporter.search import full_text
from tests.chaos.generated_web import COMMON_WORD

# The other fields of a record hold times, or depend on which link was discovered first.
_FIELDS = (
    *("status", "reason", "detail", "indexed", "crawler", "http_status", "redirect_to"),
    *("duplicate_of", "canonical", "title", "size", "inlinks", "outlinks"),
)
# Within this time after SIGCONT, a fetcher sends the request that it was about to send.
_RESUME_WINDOW_SECONDS = 5.0


class CrawlOutcome(NamedTuple):
    # By URL, and the totals under "counts".
    records: dict
    # By URL: the fingerprint of each of its entries, and whether a search finds it.
    index: dict


def load_outcome(data_directory):
    with closing(ProjectionSnapshot(data_directory)) as snapshot:
        rows = [row for _, row in url_list.list_urls(snapshot, UrlListParameters())]
        totals = get_status(snapshot)
        hits = full_text.search_index(snapshot, full_text.SearchParameters(q=COMMON_WORD))
        found_urls = {hit.url for _, hit in hits}
    records = {row.url: {field: getattr(row, field) for field in _FIELDS} for row in rows}
    records["counts"] = {name: getattr(totals, name) for name in (*COUNT_FIELDS, "reasons")}
    # Search hides a duplicate entry, so the index itself is read too.
    index_directory = get_index_directory(data_directory.reports_directory, secured=False)
    searcher = open_index(index_directory).searcher()
    index = {}
    for _, address in searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1).hits:
        entry = searcher.doc(address)
        url = entry["url"][0]
        index.setdefault(url, {"entries": [], "found": url in found_urls})
        index[url]["entries"].append(entry["fingerprint"][0])
    return CrawlOutcome(records, index)


def list_differences(expected, actual):
    violations = [f"{key} is missing" for key in sorted(expected.keys() - actual.keys())]
    violations += [f"{key} is extra" for key in sorted(actual.keys() - expected.keys())]
    for key in sorted(expected.keys() & actual.keys()):
        violations += [
            f"{key} has {field} {actual[key][field]!r}, not {value!r}"
            for field, value in expected[key].items()
            if actual[key][field] != value
        ]
    return violations


def list_repeated_requests(expected, urls):
    """`expected` counts the baseline crawl's requests, which include retries of broken pages."""
    return [
        f"{url} was requested {count} times, not {expected[url]}"
        for url, count in Counter(urls).items()
        if count > expected[url]
    ]


def list_politeness_violations(requests, limit, resumed_at=None):
    """A resumed fetcher is allowed one extra request for each lease that it can have held."""
    violations = _find_violations(requests, limit)
    if violations and resumed_at is not None:
        candidates = [
            request
            for request in requests
            if 0 <= request.started_at - resumed_at <= _RESUME_WINDOW_SECONDS
        ]
        for excused in combinations(candidates, min(limit.load, len(candidates))):
            if not _find_violations(
                [request for request in requests if request not in excused], limit
            ):
                return []
    return violations


def _find_violations(requests, limit):
    """The delay counts from the end of one request to the start of the next."""
    violations, recent_requests = [], []
    for request in sorted(requests, key=lambda request: request.started_at):
        recent_requests = [
            other
            for other in recent_requests
            if request.started_at < _get_end_time(other) + limit.delay
        ]
        in_flight_count = sum(
            request.started_at < _get_end_time(other) for other in recent_requests
        )
        if in_flight_count >= limit.load:
            violations.append(
                f"{request.path} made {in_flight_count + 1} requests at once, over {limit.load}"
            )
        elif limit.delay and recent_requests:
            gap = request.started_at - max(map(_get_end_time, recent_requests))
            violations.append(f"{request.path} came after {gap:.3f} s, not {limit.delay}")
        recent_requests.append(request)
    return violations


def _get_end_time(request):
    return request.ended_at or float("inf")
