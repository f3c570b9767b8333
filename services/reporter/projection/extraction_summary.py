"""What `why` shows of a public document. The projection holds it, so `why` needs no store."""

import msgspec
from msgspec import Struct

from ...common.model.document import Document, normalize_whitespace

_EXCERPT_LENGTH = 300
# Whitespace is normalized in only this many characters.
_SOURCE_LENGTH = 3 * _EXCERPT_LENGTH
_MAX_VALUE_LENGTH = 200
_MAX_METADATA_LENGTH = 1500


class ExtractionSummary(Struct, array_like=True):
    """It quotes only what a snippet may quote."""

    # Shows whether the summary is as new as its record.
    document_key: str
    content_method: str
    text_length: int
    boilerplate_length: int
    heading_count: int
    is_snippet_restricted: bool
    text_excerpt: str
    boilerplate_excerpt: str
    description: str
    page_metadata: dict[str, list[str]]


_encoder = msgspec.msgpack.Encoder()
decode_summary = msgspec.msgpack.Decoder(ExtractionSummary).decode


def encode_summary(document_key: str, document: Document) -> bytes:
    max_length = document.max_snippet_length
    is_restricted = document.has_snippet_exclusions or max_length is not None
    summary = ExtractionSummary(
        document_key=document_key,
        content_method=document.content_method,
        text_length=len(document.text),
        boilerplate_length=len(document.boilerplate_text),
        heading_count=len(document.headings),
        is_snippet_restricted=is_restricted,
        text_excerpt=_build_excerpt(document.get_snippet_source())[:max_length],
        boilerplate_excerpt="" if is_restricted else _build_excerpt(document.boilerplate_text),
        description="" if is_restricted else _build_excerpt(document.description),
        page_metadata={} if is_restricted else _truncate_metadata(document.page_metadata),
    )
    return _encoder.encode(summary)


def _build_excerpt(text: str) -> str:
    excerpt = normalize_whitespace(text[:_SOURCE_LENGTH])
    if len(excerpt) <= _EXCERPT_LENGTH and len(text) <= _SOURCE_LENGTH:
        return excerpt
    return f"{excerpt[:_EXCERPT_LENGTH]}…"


def _truncate_metadata(metadata: dict[str, list[str]]) -> dict[str, list[str]]:
    truncated: dict[str, list[str]] = {}
    total_length = 0
    for name, values in metadata.items():
        for value in values:
            if total_length >= _MAX_METADATA_LENGTH:
                return truncated
            if len(value) > _MAX_VALUE_LENGTH:
                value = f"{value[:_MAX_VALUE_LENGTH]}…"
            truncated.setdefault(name, []).append(value)
            total_length += len(name) + len(value)
    return truncated
