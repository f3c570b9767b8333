"""Stores a file's properties under the same names for every format."""

from datetime import UTC, datetime

from ...common.model.document import normalize_whitespace
from ...extraction.markdown_text import remove_invisible
from .base import Content

_MAX_VALUE_LENGTH = 2000
_MAX_VALUE_COUNT = 100
_MAX_TIMESTAMP = 253402300799  # The end of the year 9999, the last date that can be formatted.


def set_properties(
    content: Content,
    *,
    title: str | None = None,
    description: str | None = None,
    author: str | None = None,
    subject: str | None = None,
    keywords: str | None = None,
    created_at: float | None = None,
    modified_at: float | None = None,
) -> None:
    """`keywords` is separated by commas or semicolons. The description defaults to `subject`."""
    content.title = title or ""
    content.description = _normalize_value(description) or _normalize_value(subject)
    content.modified_at = modified_at or created_at
    add_metadata(content, "author", author)
    add_metadata(content, "subject", subject)
    add_metadata(content, "keywords", *(keywords or "").replace(";", ",").split(","))
    add_metadata(content, "published", _format_timestamp(created_at))
    add_metadata(content, "modified", _format_timestamp(modified_at))


def add_metadata(content: Content, name: str, *values: str | None) -> None:
    """Ignores empty values."""
    normalized_values = list(filter(None, map(_normalize_value, values[:_MAX_VALUE_COUNT])))
    if normalized_values:
        content.page_metadata[name] = normalized_values


def _normalize_value(value: str | None) -> str:
    return normalize_whitespace(remove_invisible((value or "")[:_MAX_VALUE_LENGTH]))


def _format_timestamp(timestamp: float | None) -> str:
    if not timestamp or timestamp > _MAX_TIMESTAMP:
        return ""
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
