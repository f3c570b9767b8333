"""The index's mapping, and the conversion of a page to a document that matches it."""

from typing import Any

from ...common.model.document import normalize_whitespace
from ...common.model.feeds import choose_title, join_metadata_values
from ...common.model.urls import get_authority
from ..interface import SinkPage

# Increase it when the same page gives a different document, so that the index is backfilled.
DOCUMENT_FORMAT = 3
_ANALYZED_TEXT = {"type": "text", "analyzer": "words"}
# Lucene rejects a term of over 32,766 bytes, and a character can take four.
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_DATE = {"type": "date", "format": "strict_date_optional_time||epoch_millis"}

ANALYSIS = {
    "analyzer": {
        "words": {
            "tokenizer": "standard",
            "filter": ["cjk_width", "lowercase", "asciifolding", "cjk_bigram"],
        }
    }
}
FIELDS = {
    "url": _KEYWORD | {"fields": {"words": {"type": "text", "analyzer": "simple"}}},
    "display_url": _KEYWORD,
    "host": _KEYWORD,
    "title": _ANALYZED_TEXT,
    "text": _ANALYZED_TEXT,
    "description": _ANALYZED_TEXT,
    "headings": _ANALYZED_TEXT,
    "page_metadata": _ANALYZED_TEXT,
    "boilerplate_text": _ANALYZED_TEXT,
    "metadata": _ANALYZED_TEXT,
    "datasource": _KEYWORD,
    "language": _KEYWORD,
    "content_type": _KEYWORD,
    "size": {"type": "long"},
    "last_modified": _DATE | {"ignore_malformed": True},
    "last_crawled": _DATE,
    "crawler": _KEYWORD,
    "collections": _KEYWORD,
    "secured": {"type": "boolean"},
}


def build_source(page: SinkPage, max_text_length: int) -> dict[str, Any]:
    """Returns the `_source` of the page's document."""
    record, metadata, document = page.record, page.metadata, page.document
    source: dict[str, Any] = {"url": record.url, "size": metadata.size, "secured": record.secured}
    optional_fields = {
        "display_url": record.display_url,
        "host": get_authority(record.url),
        "title": choose_title(document, page.metadata_fields),
        "text": normalize_whitespace(document.text)[:max_text_length],
        "description": document.description[:max_text_length],
        "headings": "\n".join(document.headings)[:max_text_length],
        "page_metadata": join_metadata_values(document.page_metadata)[:max_text_length],
        "boilerplate_text": normalize_whitespace(document.boilerplate_text)[:max_text_length],
        "language": metadata.language,
        "content_type": metadata.content_type,
        "last_modified": round(metadata.modified_at * 1000),
        "last_crawled": record.outcome and round(record.outcome.at * 1000),
        "crawler": record.crawler,
        "datasource": record.feed_attributes and record.feed_attributes.datasource,
    }
    source |= {name: value for name, value in optional_fields.items() if value}
    snippet_text = document.get_restricted_snippet_text()
    if snippet_text is not None:
        source["snippet_text"] = snippet_text[:max_text_length]
    source["collections"] = page.collections
    if page.metadata_fields:
        source["metadata"] = join_metadata_values(page.metadata_fields)[:max_text_length]
    return source
