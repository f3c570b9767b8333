"""Builds the query for the pages that match only with the help of their boilerplate."""

from collections.abc import Sequence

from tantivy import Occur, Query, Schema, Searcher

from ..projection.search_index import BOILERPLATE_FIELDS
from .query_parser import QueryTerm, build_field_query, build_query, build_term_query

# A term on fewer pages of a site is not taken for part of its template.
_MIN_TEMPLATE_PAGE_COUNT = 3
_MAX_SITE_COUNT = 10_000


def build_boilerplate_query(
    terms: Sequence[QueryTerm], searcher: Searcher, schema: Schema, *, include_templates: bool
) -> Query:
    """Without include_templates, a term does not count on a site whose template has it."""
    clauses = [(Occur.MustNot, build_query(terms, schema))]
    for term in terms:
        query = build_term_query(term, schema)
        for field in () if term.is_excluded or term.is_path else BOILERPLATE_FIELDS:
            field_query = build_field_query(schema, field, term.tokens)
            if not include_templates:
                sites = _find_template_sites(field_query, searcher, schema)
                site_query = Query.term_set_query(schema, "site", [*sites])
                field_query = field_query.and_must_not_match(site_query)
            query = query.or_should_match(field_query)
        clauses.append((Occur.MustNot if term.is_excluded else Occur.Must, query))
    return Query.boolean_query(clauses)


def _find_template_sites(query: Query, searcher: Searcher, schema: Schema) -> list[str]:
    """Returns the sites on which `query` matches most pages."""
    match_counts = _count_pages_by_site(query, searcher)
    sites = [site for site, count in match_counts.items() if count >= _MIN_TEMPLATE_PAGE_COUNT]
    page_counts = _count_pages_by_site(Query.term_set_query(schema, "site", [*sites]), searcher)
    return [site for site in sites if 2 * match_counts[site] > page_counts[site]]


def _count_pages_by_site(query: Query, searcher: Searcher) -> dict[str, int]:
    aggregation = {"sites": {"terms": {"field": "site", "size": _MAX_SITE_COUNT}}}
    buckets = searcher.aggregate(query, aggregation)["sites"]["buckets"]
    return {bucket["key"]: bucket["doc_count"] for bucket in buckets}
