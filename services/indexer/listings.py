"""Parses files that list URLs with their dates: sitemaps and directory listings.

They are selected by the request's purpose or source, so they are not in the parser registry.
"""

import msgspec

from ..common.model import causes
from ..common.model.attempt import Rejection
from ..common.model.document import DIRECTORY_CONTENT_TYPE, Document, LinkKind
from ..common.model.document_metadata import DocumentMetadata
from ..common.store.serialization import compute_blob_key
from .href_resolution import resolve_hrefs
from .parse_result import ParseResult
from .parsers import media_types
from .parsers.base import Content, ParseError, ParseRequest
from .result_builder import build_result

# The limit that sitemaps.org sets.
MAX_SITEMAP_BYTES = 50 * 1024 * 1024


def parse_directory_listing(request: ParseRequest) -> ParseResult:
    """The body is the fetcher's JSON object, which maps entry URLs to modification times."""
    dates = msgspec.json.decode(request.body, type=dict[str, float])
    metadata = DocumentMetadata(
        document_key="",
        content_type=DIRECTORY_CONTENT_TYPE,
        size=len(request.body),
        fingerprint=compute_blob_key(request.url.encode() + request.body),
    )
    return ParseResult(
        document=Document(url=request.url, links={"entry": list(dates)}, link_dates=dates),
        metadata=metadata,
        rejection=Rejection(reason="no_text", detail=f"a directory of {len(dates)} entries"),
    )


def parse_if_sitemap(request: ParseRequest) -> ParseResult | None:
    media_type = request.media_type
    allow_text = request.is_sitemap or (
        media_type == media_types.TEXT and (request.is_seed or "sitemap" in request.url.lower())
    )
    if not (allow_text or media_type in media_types.XML_TYPES or media_type == media_types.GZIP):
        return None
    from .parsers.sitemaps import parse_sitemap

    try:
        sitemap = parse_sitemap(request.body, MAX_SITEMAP_BYTES, allow_text=allow_text)
    except ParseError:
        if request.is_sitemap:
            raise
        # A gzip file that is too large or corrupt may not be a sitemap. Other limits apply then.
        return None
    if not sitemap:
        return None
    result = build_result(request, Content())
    urls: list[str] = []
    for entry in sitemap.entries:
        entry_urls = resolve_hrefs([entry.href], request.url)
        urls += entry_urls
        if entry_urls and entry.modified_at:
            result.document.link_dates[entry_urls[0]] = entry.modified_at
    kind: LinkKind = "sitemap" if sitemap.is_index else "listed"
    result.document.links = {kind: list(dict.fromkeys(urls))}
    warning = f"; {sitemap.warning}" if sitemap.warning else ""
    detail = f"a sitemap of {len(sitemap.entries)} URLs{warning}"
    result.rejection = Rejection(reason="no_text", detail=detail, cause=causes.SITEMAP)
    result.metadata.fingerprint = compute_blob_key(request.body)
    return result
