"""Parses a search query. It has words, "phrases", -exclusions and v:path, and no other syntax."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from tantivy import Occur, Query, Schema

from ...common.errors import UsageError
from ..projection.search_index import create_analyzer, insert_token_separators

MAX_QUERY_LENGTH = 2000
_TERM = re.compile(r'(-?)(v:)?(?:["“”]([^"“”]*)["“”]?|(\S+))')
_TEXT_BOOSTS = {"title": 3.0, "text": 1.0}
_PATH_BOOSTS = {"path": 1.0}


class QueryTerm(NamedTuple):
    # More than one token is a phrase.
    tokens: list[str]
    is_excluded: bool
    is_path: bool


def parse_terms(text: str) -> list[QueryTerm]:
    if len(text) > MAX_QUERY_LENGTH:
        raise UsageError(f"q has {len(text):,} characters, and the limit is {MAX_QUERY_LENGTH}")
    analyzer = create_analyzer()
    terms = []
    for minus_sign, path_marker, phrase, word in _TERM.findall(text):
        term = unquote(phrase or word) if path_marker else phrase or word
        tokens = analyzer.analyze(insert_token_separators(term))
        if tokens:
            terms.append(QueryTerm(tokens, bool(minus_sign), bool(path_marker)))
    return terms


def build_query(terms: Sequence[QueryTerm], schema: Schema) -> Query:
    """The query ignores boilerplate."""
    clauses = [
        (Occur.MustNot if term.is_excluded else Occur.Must, build_term_query(term, schema))
        for term in terms
    ]
    return Query.boolean_query(clauses)


def build_term_query(term: QueryTerm, schema: Schema) -> Query:
    boosts = _PATH_BOOSTS if term.is_path else _TEXT_BOOSTS
    alternatives = [
        (Occur.Should, Query.boost_query(build_field_query(schema, field, term.tokens), boost))
        for field, boost in boosts.items()
    ]
    return Query.boolean_query(alternatives)


def build_field_query(schema: Schema, field: str, tokens: list[str]) -> Query:
    if len(tokens) == 1:
        return Query.term_query(schema, field, tokens[0])
    return Query.phrase_query(schema, field, [*tokens])


def restrict_to_urls(query: Query, urls: list[str], schema: Schema) -> Query:
    """Matches only these URLs and their archive members, and leaves the scores unchanged."""
    alternatives = [
        (Occur.Should, Query.term_set_query(schema, field, [*urls]))
        for field in ("url", "container")
    ]
    url_query = Query.const_score_query(Query.boolean_query(alternatives), 0.0)
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, url_query)])
