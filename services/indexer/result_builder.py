"""Turns a parser's output into a document and its metadata: directives, links and canonical."""

import re
from functools import lru_cache

from ..common.model.attempt import Rejection
from ..common.model.document import Document, normalize_whitespace
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.timestamps import parse_date
from ..common.model.urls import WEB_SCHEMES, canonicalize_url
from ..common.policy.login_prompts import has_login_prompt
from ..common.policy.parameter_stripping import ParameterStripper
from ..common.policy.robots_directives import apply_serving_directives, parse_directives
from ..common.policy.session_ids import (
    SessionId,
    detect_session_id,
    remove_session_parameter,
    strip_session_id,
)
from .href_resolution import resolve_each_href, resolve_hrefs
from .language import get_language
from .parse_result import ParseResult
from .parsers.base import Content, ParseRequest
from .parsers.download_names import get_download_name
from .parsers.html import parse_refresh_header
from .soft_404 import find_error_headline

_MAX_TITLE_LENGTH = 300
_MAX_WARNING_LENGTH = 300
_MAX_SHELL_TEXT_LENGTH = 150
# Whole phrases, because a short main content may have "Loading dock" or "JavaScript" as its topic.
_SHELL_PLACEHOLDER = re.compile(
    r"\bloading\b(?:.*(?:\.\.\.|…)|\W*$)|\bplease wait\b"
    r"|\b(?:enable|activate|turn on|requires?|needs?|without|support) javascript\b"
    r"|\bjavascript (?:is |must be )?(?:required|needed|disabled|(?:not )?enabled)\b",
    re.IGNORECASE | re.MULTILINE,
)
_CANONICAL_HEADER = re.compile(r"<([^<>]+)>[^,<]*;\s*rel=\"?canonical\b", re.IGNORECASE)
# Cached, because a site's files often have the same Last-Modified.
_parse_date_cached = lru_cache(maxsize=256)(parse_date)


def build_result(request: ParseRequest, content: Content) -> ParseResult:
    """Modifies `content`."""
    content.url = request.url
    content.title = normalize_whitespace(content.title)[:_MAX_TITLE_LENGTH]
    if not content.is_html:
        content.text = content.text.strip()
    result = ParseResult(
        document=content.to_document(),
        metadata=_build_metadata(request, content),
        error_headline=find_error_headline(content),
    )
    if not (content.title or content.is_html):
        _set_download_name(result.document, request)
    robots_header = request.headers.get("x-robots-tag", "")
    directives = parse_directives(robots_header, content.robots_meta, request.settings.robots_token)
    apply_serving_directives(result.document, directives)
    _add_links(result, request, content, nofollow=bool(directives.nofollow))
    if directives.noindex:
        result.rejection = Rejection(
            reason="noindex", detail=directives.noindex, cause=directives.noindex_cause
        )
    return result


def _set_download_name(document: Document, request: ParseRequest) -> None:
    download_name = get_download_name(request.url, request.headers)
    document.title = normalize_whitespace(download_name)[:_MAX_TITLE_LENGTH]
    document.is_title_file_name = bool(document.title)


def _build_metadata(request: ParseRequest, content: Content) -> DocumentMetadata:
    headers, body = request.headers, request.body
    declared_language = content.language or headers.get("content-language", "")
    return DocumentMetadata(
        document_key="",
        content_type=content.media_type or request.media_type,
        size=len(body),
        language=get_language(content.text, declared_language),
        encoding=content.encoding or "",
        modified_at=_parse_date_cached(headers.get("last-modified")) or content.modified_at or 0.0,
        is_script_shell=content.is_html and _is_script_shell(content.text, body),
        has_login_prompt=content.is_html and has_login_prompt(content, body, content.heading),
        scanned_page_count=content.scanned_page_count,
        extraction_warning="; ".join(dict.fromkeys(content.warnings))[:_MAX_WARNING_LENGTH],
    )


def _is_script_shell(text: str, html: bytes) -> bool:
    if len(text) >= _MAX_SHELL_TEXT_LENGTH or b"<script" not in html.lower():
        return False
    return not text or _SHELL_PLACEHOLDER.search(text) is not None


def _add_links(
    result: ParseResult, request: ParseRequest, content: Content, *, nofollow: bool
) -> None:
    url, links = request.url, result.document.links
    base_url = content.base_url or url
    follow_urls = resolve_hrefs(content.hrefs, base_url, content.encoding)
    nofollow_urls = []
    if content.nofollow_hrefs:
        nofollow_urls = resolve_hrefs(content.nofollow_hrefs, base_url, content.encoding)
    content_location = request.headers.get("content-location", "")
    session_id = detect_session_id(url, follow_urls + nofollow_urls, content_location)
    if session_id:
        follow_urls = strip_session_id(follow_urls, session_id)
        nofollow_urls = strip_session_id(nofollow_urls, session_id)
    result.document.anchor_texts = _resolve_anchor_texts(content, base_url, session_id)

    refresh = _find_refresh(request, content)
    if refresh:
        delay, target_url = refresh
        # A long delay on a page with content is a slide show or a session timeout, not a redirect.
        if delay <= 1 or (delay <= 30 and len(content.text) < 500):
            result.redirect_to = target_url
            links["redirect"] = [target_url]
        else:
            follow_urls.append(target_url)
    if nofollow:
        follow_urls, nofollow_urls = [], follow_urls + nofollow_urls
    if nofollow_urls:
        followed = set(follow_urls)
        links["nofollow"] = [link for link in dict.fromkeys(nofollow_urls) if link not in followed]
    follow_urls = [link for link in follow_urls if link != url]
    if follow_urls:
        links["link"] = follow_urls

    canonical_urls = _list_canonicals(request, content, base_url, session_id)
    if canonical_urls:
        links["canonical"] = canonical_urls
        web_urls = (link for link in canonical_urls if link.startswith(WEB_SCHEMES))
        result.metadata.canonical = next(web_urls, "")


def _resolve_anchor_texts(
    content: Content, base_url: str, session_id: SessionId | None
) -> dict[str, str]:
    urls = resolve_each_href(content.href_texts, base_url, content.encoding)
    anchor_texts: dict[str, str] = {}
    for url, text in zip(urls, content.href_texts.values(), strict=True):
        if url and text and url not in anchor_texts and url != content.url:
            anchor_texts[url] = text
    if not session_id:
        return anchor_texts
    return {
        stripped_url: text
        for url, text in reversed(anchor_texts.items())
        for stripped_url in strip_session_id([url], session_id)
    }


def _list_canonicals(
    request: ParseRequest, content: Content, base_url: str, session_id: SessionId | None
) -> list[str]:
    header_match = _CANONICAL_HEADER.search(request.headers.get("link", ""))
    href = content.canonical or (header_match and header_match[1])
    if not href and session_id and session_id.is_certain:
        # The frontier then compares the page with the one at the URL without the session ID.
        href = remove_session_parameter(request.url)
    if not href:
        return []
    urls = resolve_hrefs([href], base_url)
    urls = strip_session_id(urls, session_id) if session_id else urls
    return [url for url in urls if url != request.url]


def _find_refresh(request: ParseRequest, content: Content) -> tuple[float, str] | None:
    """Returns the delay and the target of a Refresh header, or else of a meta refresh."""
    refresh = content.refresh
    if "refresh" in request.headers:
        refresh = parse_refresh_header(request.headers["refresh"], request.url) or refresh
    if not refresh:
        return None
    delay, href = refresh
    target_url = canonicalize_url(href)
    if not target_url:
        return None
    # A page that reloads itself, with or without a tracking parameter, does not redirect.
    stripped_url = ParameterStripper(request.settings.strip_parameters).strip_parameters(target_url)
    if request.url in (stripped_url, remove_session_parameter(stripped_url)):
        return None
    return delay, target_url
