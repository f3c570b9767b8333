"""Chooses the text that a search result quotes."""

import tantivy
from tantivy import SnippetGenerator

from ...common.model.document import Document, normalize_whitespace
from ...common.model.feeds import MetadataFields, join_metadata_values
from ..projection.search_index import (
    TOKEN_SEPARATOR,
    insert_token_separators,
    join_page_metadata,
    split_boilerplate,
)

_SNIPPET_LENGTH = 200


class SnippetBuilder:
    def __init__(
        self, searcher: tantivy.Searcher, query: tantivy.Query, schema: tantivy.Schema
    ) -> None:
        self._searcher, self._query, self._schema = searcher, query, schema
        self._generators: dict[str, SnippetGenerator] = {}

    def build_snippet(
        self, document: Document, metadata: MetadataFields, *, is_boilerplate_only: bool
    ) -> str:
        """Quotes the first source that has a term, or else the start of the main content."""
        texts = [document.get_snippet_source(), join_metadata_values(metadata)]
        if not document.has_snippet_exclusions:
            headings = "; ".join(document.headings)
            texts += [document.description, join_page_metadata(document), headings]
        sources = [("text", text) for text in texts]
        if is_boilerplate_only and not document.has_snippet_exclusions:
            sources[:0] = split_boilerplate(document).items()
        fragments = (self._find_fragment(field, text) for field, text in sources if text)
        snippet = next(filter(None, fragments), "")
        if not snippet:
            first_text = next(filter(None, texts), "")
            snippet = normalize_whitespace(first_text)[:_SNIPPET_LENGTH]
        return snippet[: document.max_snippet_length]

    def _find_fragment(self, field: str, text: str) -> str:
        """Looks for the terms that the query has in `field`."""
        if field not in self._generators:
            generator = SnippetGenerator.create(self._searcher, self._query, self._schema, field)
            generator.set_max_num_chars(_SNIPPET_LENGTH)
            self._generators[field] = generator
        entry = tantivy.Document()
        entry.add_text(field, insert_token_separators(normalize_whitespace(text)))
        fragment = self._generators[field].snippet_from_doc(entry).fragment()
        return fragment.replace(TOKEN_SEPARATOR, "")
