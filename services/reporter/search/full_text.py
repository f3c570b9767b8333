"""Full-text search over the public index and the secured index."""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

import tantivy
from msgspec import Struct

from ...common.model.feeds import choose_title
from ...common.model.record import UrlRecord
from ...common.policy.disclosure import may_disclose_text
from ...common.store.serialization import unpack_document, unpack_metadata
from ..projection.record_writer import get_content_keys
from ..projection.search_index import get_index_directory, open_index
from ..projection.snapshot import ProjectionSnapshot
from ..reports.definition import ListReport
from ..reports.filters import UrlFilter
from ..reports.pagination import KeyedRows, paginate_by_offset
from ..reports.parameters import CollectionName, FilterParameters, ListParameters, Option, Prefix
from ..reports.permissions import Identity, Permissions
from .boilerplate import build_boilerplate_query
from .query_parser import QueryTerm, build_query, parse_terms, restrict_to_urls
from .snippets import SnippetBuilder

SEARCH_AS_IDENTITY = "search as a user or a group"
# A page with ten times the average PageRank scores about a tenth more.
_PAGERANK_WEIGHT = 0.15
_FIRST_BATCH_SIZE = 100
# Beyond this many hits by text score, PageRank reorders hits only within each batch.
_MAX_RERANKED_HITS = 500


class SearchParameters(ListParameters, kw_only=True):
    q: Annotated[str, Option('words, "a phrase", v:path', "QUERY", "words")] = ""
    collection: CollectionName = ""
    prefix: Prefix = ""
    user: Annotated[str, Option("also what this user may read", "U")] = ""
    group: Annotated[list[str], Option("also what this group may read", "G")] = []


class SearchHit(Struct):
    url: str
    display_url: str | None
    title: str | None
    snippet: str
    score: float
    secured: bool
    metadata: dict[str, list[str]]
    # A word of the query is only outside the main content. Such hits come last, and score 0.
    boilerplate_only: bool


class _Match(NamedTuple):
    score: float
    record: UrlRecord
    entry: tantivy.Document
    snippet_builder: SnippetBuilder
    is_boilerplate_only: bool


def search_index(
    snapshot: ProjectionSnapshot, parameters: SearchParameters
) -> KeyedRows[SearchHit]:
    """Lists public pages, and the secured pages that `user` or `group` may read, best first."""
    has_identity = parameters.user or parameters.group
    if has_identity:
        snapshot.require_operator(SEARCH_AS_IDENTITY)
    filters = FilterParameters(prefix=parameters.prefix, collection=parameters.collection)
    url_filter = UrlFilter(snapshot, filters)
    terms = parse_terms(parameters.q)
    searches = [_IndexSearch(url_filter, terms, None)]
    if has_identity:
        permissions = Permissions(snapshot, Identity(parameters.user, parameters.group))
        directory = get_index_directory(snapshot.data_directory.reports_directory, secured=True)
        if (directory / "meta.json").exists():
            searches.append(_IndexSearch(url_filter, terms, permissions))
    matches = _drop_duplicates(_list_all_matches(searches))
    keyed_matches = paginate_by_offset(matches, parameters.after)
    return ((key, _describe_match(match)) for key, match in keyed_matches)


def _list_all_matches(searches: list[_IndexSearch]) -> Iterator[_Match]:
    """A word in the boilerplate of most of a site's pages counts only if nothing else matches."""
    has_content_match = False
    for match in _merge_by_score(search.list_content_matches() for search in searches):
        has_content_match = True
        yield match
    yield from _merge_by_score(
        search.list_boilerplate_matches(include_templates=not has_content_match)
        for search in searches
    )


def _merge_by_score(streams: Iterable[Iterator[_Match]]) -> Iterable[_Match]:
    return heapq.merge(*streams, key=lambda match: -match.score)


def _drop_duplicates(matches: Iterable[_Match]) -> Iterator[_Match]:
    """Identical pages on different sites are all indexed, and only the best one is listed."""
    seen_keys: set[object] = set()
    for match in matches:
        fingerprint = match.record.duplicate_group and match.entry["fingerprint"][0]
        key = fingerprint or match.record.url
        if key not in seen_keys:
            seen_keys.add(key)
            yield match


class _IndexSearch:
    """Searches the secured index with `permissions`, and the public index without."""

    def __init__(
        self, url_filter: UrlFilter, terms: list[QueryTerm], permissions: Permissions | None
    ) -> None:
        self._url_filter, self._terms, self._permissions = url_filter, terms, permissions
        reports_directory = url_filter.snapshot.data_directory.reports_directory
        index = open_index(get_index_directory(reports_directory, secured=bool(permissions)))
        self._searcher, self._schema = index.searcher(), index.schema
        self._candidate_urls = permissions.list_candidate_urls() if permissions else None

    def list_content_matches(self) -> Iterator[_Match]:
        return self._list_matches(build_query(self._terms, self._schema), is_boilerplate_only=False)

    def list_boilerplate_matches(self, *, include_templates: bool) -> Iterator[_Match]:
        query = build_boilerplate_query(
            self._terms, self._searcher, self._schema, include_templates=include_templates
        )
        return self._list_matches(query, is_boilerplate_only=True)

    def _list_matches(self, query: tantivy.Query, *, is_boilerplate_only: bool) -> Iterator[_Match]:
        snippet_builder = SnippetBuilder(self._searcher, query, self._schema)
        if self._candidate_urls is not None:
            query = restrict_to_urls(query, self._candidate_urls, self._schema)
        for score, entry in _rank_entries(self._url_filter, self._searcher, query):
            record = self._url_filter.snapshot.get_record(entry["url"][0])
            if record and record.indexed and _is_readable(record, entry, self._permissions):
                yield _Match(score, record, entry, snippet_builder, is_boilerplate_only)


def _is_readable(
    record: UrlRecord, entry: tantivy.Document, permissions: Permissions | None
) -> bool:
    """The index can lag the record, and the record's ACL does not apply to an older text."""
    if not permissions:
        return may_disclose_text(record)
    if not record.secured or entry["texts"][0] != get_content_keys(record).encode():
        return False
    return may_disclose_text(record, is_authorized=permissions.is_permitted(record))


def _rank_entries(
    url_filter: UrlFilter, searcher: tantivy.Searcher, query: tantivy.Query
) -> Iterator[tuple[float, tantivy.Document]]:
    """Yields entries by text score times PageRank boost, and reads as few batches as it can."""
    snapshot = url_filter.snapshot
    graph = snapshot.graph
    prefixes = tuple(url_filter.prefixes)

    def compute_boost(pagerank: float) -> float:
        return 1 + _PAGERANK_WEIGHT * math.log10(1 + pagerank * graph.crawled_count)

    heap: list[tuple[float, str, tantivy.DocAddress]] = []
    offset, batch_size = 0, _FIRST_BATCH_SIZE
    while True:
        hits = searcher.search(query, batch_size, count=False, offset=offset).hits
        for text_score, address in hits:
            url = searcher.doc(address)["url"][0]
            if not url.startswith(prefixes):
                continue
            if url_filter.collection in snapshot.policy.list_collections(url):
                node = graph.get_node(url)
                score = text_score * compute_boost(node.pagerank if node else 0)
                heapq.heappush(heap, (-score, url, address))
        offset += batch_size
        is_last_batch = len(hits) < batch_size
        # No hit of a later batch can score above min_score, even with the maximum boost.
        min_score = 0.0
        if not is_last_batch and offset < _MAX_RERANKED_HITS:
            min_score = hits[-1][0] * compute_boost(graph.max_pagerank)
        while heap and -heap[0][0] >= min_score:
            negated_score, _, address = heapq.heappop(heap)
            yield -negated_score, searcher.doc(address)
        if is_last_batch:
            return
        batch_size *= 4


def _describe_match(match: _Match) -> SearchHit:
    document = unpack_document(match.entry["document"][0])
    packed_metadata = match.entry.get_first("metadata")
    metadata = unpack_metadata(packed_metadata) if packed_metadata else {}
    return SearchHit(
        url=match.record.url,
        display_url=match.record.display_url or None,
        title=choose_title(document, metadata) or None,
        snippet=match.snippet_builder.build_snippet(
            document, metadata, is_boilerplate_only=match.is_boilerplate_only
        ),
        score=0.0 if match.is_boilerplate_only else round(match.score, 4),
        secured=match.record.secured,
        metadata=metadata,
        boilerplate_only=match.is_boilerplate_only,
    )


SEARCH = ListReport(
    description="search the index",
    parameter_type=SearchParameters,
    row_type=SearchHit,
    function=search_index,
    page_size=20,
    default_limit=10,
    template="search.html",
)
