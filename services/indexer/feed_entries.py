"""Parses the content of a feed entry. A feed is trusted, so fewer checks apply than to a page."""

import time
from urllib.parse import quote

from msgspec.structs import replace

from ..common.model.attempt import Attempt, Rejection
from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.feeds import FeedEntry, FeedResult
from ..common.model.fingerprints import fingerprint_text
from ..common.settings.schema import CrawlerSettings
from ..common.store.serialization import compute_document_key, decompress_blob, pack_document
from .attachments import get_markdown
from .parse_result import ParseFunction, ParseResult
from .parsers.sniffing import create_parse_request


def parse_feed_entry(
    entry: FeedEntry, body_blob: bytes | None, settings: CrawlerSettings, parse: ParseFunction
) -> tuple[FeedResult, dict[str, bytes]]:
    """Returns the result, and the blobs that it refers to."""
    attempt = Attempt(at=time.time(), auth_method=entry.auth_method)
    result = FeedResult(entry=entry, attempt=attempt)
    if entry.size and not body_blob:
        limit = settings.max_download_size
        attempt.reason, attempt.detail = "too_large", f"over max_download_size = {limit} bytes"
        return result, {}
    # The parsers require a web URL. It keeps the file name, whose extension may give the type.
    file_name = entry.url.rpartition("/")[2][-200:]
    placeholder_url = f"http://feed.invalid/{quote(file_name, safe='%?')}"
    headers = {"content-type": entry.content_type} if entry.content_type else {}
    body = decompress_blob(body_blob) if body_blob else b""
    request = create_parse_request(placeholder_url, body, headers, settings)
    request.is_from_feed = True
    parsed, *members = parse(request) if body else [_create_empty_result(entry)]
    if parsed.error:
        reason = parsed.error.reason
        attempt.reason = "unsupported_type" if reason == "file_type" else reason
        attempt.detail, attempt.cause = parsed.error.detail, parsed.error.cause
        attempt.content_type, attempt.size = parsed.metadata.content_type, parsed.metadata.size
        return result, {}
    # Links in feed content are not followed, and an archive is one document with one ACL.
    document = replace(
        parsed.document,
        url=entry.url,
        headers=headers,
        body_key=entry.body_key,
        links={},
        anchor_texts={},
    )
    member_documents = [member.document for member in members if not member.rejection]
    _merge_documents(document, [parsed.document, *member_documents])
    result.metadata = _build_metadata(entry, document, parsed)
    return result, {result.metadata.document_key: pack_document(document)}


def _build_metadata(entry: FeedEntry, document: Document, parsed: ParseResult) -> DocumentMetadata:
    metadata = replace(
        parsed.metadata,
        document_key=compute_document_key(document),
        body_key=entry.body_key,
        title="" if entry.is_secured or entry.acl else document.title,
        modified_at=entry.modified_at or parsed.metadata.modified_at,
        # Includes the URL, so that no two entries are duplicates: their ACLs may differ.
        fingerprint=fingerprint_text(f"{entry.url}\n{document.get_own_title()}\n{document.text}"),
        # These three apply only to crawled pages.
        canonical="",
        is_script_shell=False,
        has_login_prompt=False,
    )
    if parsed.rejection and parsed.rejection.reason == "noindex":
        metadata.set_noindex(Rejection(reason="noindex", detail="a robots meta tag"))
    elif not (document.text or document.get_own_title() or entry.metadata_key):
        metadata.set_noindex(Rejection(reason="no_text", detail="it has neither text nor metadata"))
    return metadata


def _merge_documents(merged: Document, parts: list[Document]) -> None:
    """Joins the texts of `parts`, under the strictest of their serving directives."""
    if len(parts) > 1 and any(part.markdown for part in parts):
        merged.markdown = "\n\n".join(map(get_markdown, parts)).strip()
    merged.text = "\n".join(part.text for part in parts).strip()
    boilerplate_texts = [part.boilerplate_text for part in parts if part.boilerplate_text]
    merged.boilerplate_text = "\n".join(boilerplate_texts)
    if any(part.snippet_text is not None for part in parts):
        merged.snippet_text = "\n".join(part.get_snippet_source() for part in parts).strip()
    limits = [part.max_snippet_length for part in parts if part.max_snippet_length is not None]
    merged.max_snippet_length = min(limits, default=None)
    merged.has_nosnippet_markup = any(part.has_nosnippet_markup for part in parts)
    merged.no_archive = any(part.no_archive for part in parts)
    merged.has_serving_directives = True


def _create_empty_result(entry: FeedEntry) -> ParseResult:
    metadata = DocumentMetadata(document_key="", content_type=entry.content_type.partition(";")[0])
    return ParseResult(document=Document(url=entry.url), metadata=metadata)
