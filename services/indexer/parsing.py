"""Parses a body of any format, recursing into archives. It does no I/O, so it can be sandboxed."""

from urllib.parse import quote

from msgspec.structs import replace

from ..common.model.attempt import Rejection
from ..common.model.document import DIRECTORY_CONTENT_TYPE
from ..common.model.urls import FILE_SCHEME, WEB_SCHEMES, canonicalize_url, get_directory_prefix
from ..common.policy.file_types import PAGE_TYPES, describe_excluded_extension, is_excluded_type
from ..common.policy.patterns import PatternList
from ..common.store.serialization import compute_blob_key
from ..extraction.markdown import render_markdown
from .attachments import append_attachments
from .listings import parse_directory_listing, parse_if_sitemap
from .parse_result import ParseResult, create_error_result
from .parsers.base import ArchiveLimits, ArchiveMember, Content, ParseError, ParseRequest
from .parsers.binary import parse_binary
from .parsers.download_names import get_file_name
from .parsers.media_types import HTML_TYPES
from .parsers.registry import load_parser_table
from .parsers.sniffing import create_parse_request
from .result_builder import build_result


def parse_body(request: ParseRequest) -> list[ParseResult]:
    """Returns the result for the file, followed by one for every file inside it."""
    exclusion = _check_extension(request)
    if exclusion:
        return [create_error_result(request, Rejection(reason="file_type", detail=exclusion))]
    settings = request.settings
    limits = ArchiveLimits(settings.max_archive_size, settings.max_archive_members)
    try:
        return _parse_file(request, settings.max_archive_depth, limits)
    except ParseError as error:
        return [create_error_result(request, error.to_rejection())]


def _check_extension(request: ParseRequest) -> str | None:
    """Describes the URL's excluded extension, unless the body shows that it is a page."""
    exclusion = describe_excluded_extension(request.url)
    if not exclusion or request.is_from_feed or request.is_sitemap:
        return None
    if not request.url.startswith(WEB_SCHEMES):
        return None
    if PatternList(request.settings.download_anyway).find_pattern(request.url):
        return None
    if request.media_type in HTML_TYPES:
        # A generated script often has its server's default type, text/html, but no markup.
        starts_with_tag = b"<" in request.body[:1024].lstrip()[:4]
        ends_with_tag = request.body[-1024:].rstrip().endswith(b">")
        return None if starts_with_tag or ends_with_tag else exclusion
    return None if request.media_type in PAGE_TYPES else exclusion


def _parse_file(
    request: ParseRequest, remaining_depth: int, limits: ArchiveLimits
) -> list[ParseResult]:
    """Reduces `limits` by what it unpacks, so that nested archives share one budget."""
    media_type = request.media_type
    if media_type == DIRECTORY_CONTENT_TYPE and request.url.startswith(FILE_SCHEME):
        return [parse_directory_listing(request)]
    sitemap_result = None if request.is_from_feed else parse_if_sitemap(request)
    if sitemap_result:
        return [sitemap_result]
    if request.is_sitemap_only:
        raise ParseError("unsupported_type", f"declared as a sitemap, but it is {media_type}")
    parser = load_parser_table().parsers_by_type.get(media_type)
    if parser is None:
        if is_excluded_type(media_type):
            rejection = Rejection(reason="file_type", detail=f"the content is {media_type}")
            return [create_error_result(request, rejection)]
        raise ParseError("unsupported_type", f"no parser for the media type {media_type[:100]}")

    if parser.is_binary:
        content = parse_binary(parser, request, limits)
    else:
        content = parser.parse_document(request, limits)
    if content.attachments:
        _parse_attachments(request, content, remaining_depth, limits)
    result = build_result(request, content)
    members = content.members
    if members is None:
        return [result]

    if not remaining_depth:
        max_depth = request.settings.max_archive_depth
        raise ParseError("too_large", f"archives are nested over max_archive_depth = {max_depth}")
    _consume_limits(limits, members)
    result.rejection = Rejection(reason="no_text", detail=f"an archive of {len(members)} files")
    result.metadata.fingerprint = compute_blob_key(request.body)
    results = [result]
    for member in members:
        results += _parse_member(request, member, remaining_depth - 1, limits)
    return results


def _consume_limits(limits: ArchiveLimits, members: list[ArchiveMember]) -> None:
    limits.max_size -= sum(len(member.body) for member in members)
    limits.max_members -= len(members)


def _parse_attachments(
    request: ParseRequest, content: Content, remaining_depth: int, limits: ArchiveLimits
) -> None:
    """Appends them to `content`. One that cannot be read becomes a warning."""
    if not remaining_depth:
        max_depth = request.settings.max_archive_depth
        content.warnings.append(f"attachments are nested over max_archive_depth = {max_depth}")
        return
    _consume_limits(limits, content.attachments)
    # The robots directives of the response apply to the whole document, and so not twice.
    container = replace(request, headers={})
    parsed_attachments = []
    for attachment in content.attachments:
        file_name = get_file_name(attachment.path)
        member = ArchiveMember(f"attachment-{file_name}", attachment.body)
        results = _parse_member(container, member, remaining_depth - 1, limits)
        parsed_attachments.append((file_name, results))
    append_attachments(content, parsed_attachments)


def _parse_member(
    archive: ParseRequest, member: ArchiveMember, remaining_depth: int, limits: ArchiveLimits
) -> list[ParseResult]:
    escaped_path = quote(member.path, errors="replace")
    url = canonicalize_url(f"{archive.url}!/{escaped_path}") or archive.url
    # The archive's robots directives also apply to its members.
    headers = {"x-robots-tag": archive.headers.get("x-robots-tag", "")}
    request = create_parse_request(url, member.body, headers, archive.settings)
    exclusion = describe_excluded_extension(f"http://archive/{escaped_path}")
    if exclusion:
        return [create_error_result(request, Rejection(reason="file_type", detail=exclusion))]
    try:
        if member.error:
            raise member.error
        results = _parse_file(request, remaining_depth, limits)
    except ParseError as error:
        return [create_error_result(request, error.to_rejection())]
    result = results[0]
    result.metadata.modified_at = result.metadata.modified_at or member.modified_at or 0.0
    result.metadata.canonical = result.redirect_to = ""
    # A member has no stored response to render later. In a feed, it has no URL for its links.
    if request.media_type in HTML_TYPES and result.document.text and not archive.is_from_feed:
        result.document.markdown = render_markdown(member.body, None, url, archive.settings)
    # A relative link refers to another member of the archive, which no server can serve.
    archive_directory = get_directory_prefix(archive.url)
    result.document.links = {
        kind: [link for link in links if not link.startswith(archive_directory) or "!/" not in link]
        for kind, links in result.document.links.items()
    }
    return results
