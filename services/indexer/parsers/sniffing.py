"""Determines a body's media type, which its Content-Type and its extension may both misstate.

This runs for every page, outside the sandbox, so it only inspects the leading bytes.
"""

import re

from ...common.model.document import DIRECTORY_CONTENT_TYPE
from ...common.model.urls import FILE_SCHEME, get_path
from ...common.settings.schema import CrawlerSettings
from .base import ParseRequest
from .download_names import get_disposition_name
from .media_types import (
    DOC,
    GZIP,
    HTML,
    JSON,
    MHTML,
    PDF,
    RTF,
    TEXT,
    UNKNOWN,
    XHTML,
    XML,
    XML_TYPES,
    ZIP,
)
from .registry import HEAD_BYTES, load_parser_table

_ALIASES = {
    "application/x-pdf": PDF,
    "application/x-zip-compressed": ZIP,
    "application/x-gzip": GZIP,
    "application/vnd.ms-word": DOC,
    "application/x-rss+xml": "application/rss+xml",
    "application/x-mimearchive": MHTML,
    "text/json": JSON,
    "text/rtf": RTF,
    "text/x-markdown": "text/markdown",
}
_GENERIC_TYPE = re.compile(r"[^/]*$|.*(?:octet-stream|download|unknown|binary|\*)$")
_PDF_HEADER = re.compile(rb"%PDF-\d\.\d[\r\n]")
_HTML_PAGE = re.compile(rb"\s*+<(?:!doctype html|html)[\s>]", re.IGNORECASE)
_FIRST_TAG = re.compile(
    rb"(?:\s++|<\?.*?>|<!--.*?-->|<!doctype (?!html)[^>]*>)*+<(?:\w+:)?(!doctype|\w+)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
# The tags of WHATWG MIME Sniffing, plus those that open a page which omits <head>.
_HTML_TAG = re.compile(
    rb"!doctype|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta|link"
)
_SITEMAP_ROOTS = frozenset({b"urlset", b"sitemapindex", b"rss", b"feed"})
# Control bytes that do not occur in text. Shift and escape bytes are omitted: ISO 2022 uses them.
_CONTROL_BYTES = bytes([*range(0x08), *range(0x10, 0x1A), *range(0x1C, 0x20)])


def create_parse_request(
    url: str, body: bytes, headers: dict[str, str], settings: CrawlerSettings
) -> ParseRequest:
    content_type = headers.get("content-type", "").partition("\n")[0]
    if content_type == DIRECTORY_CONTENT_TYPE and url.startswith(FILE_SCHEME):
        media_type = DIRECTORY_CONTENT_TYPE
    else:
        path = get_disposition_name(headers) or get_path(url)
        media_type = sniff_media_type(body, content_type, path)
    return ParseRequest(url, body, headers, settings, media_type)


def sniff_media_type(body: bytes, content_type: str | None, path: str) -> str:
    """`content_type` is the header's value, and `path` is a URL path or a file name."""
    if content_type and content_type.startswith(HTML) and _HTML_PAGE.match(body):
        return HTML

    table = load_parser_table()
    header_types, _, parameters = (content_type or "").lower().partition(";")
    header_type = header_types.partition(",")[0].strip()  # A proxy may join repeated headers.
    declared_type = _ALIASES.get(header_type, header_type)
    if _GENERIC_TYPE.match(header_type):
        declared_type = ""
    _, dot, extension = path.rpartition(".")
    extension_type = table.types_by_extension.get(extension.lower(), "") if dot else ""
    expected_type = declared_type or extension_type
    head = body[:HEAD_BYTES]

    signature_type = table.match_signature(head)
    if signature_type:
        subtypes = table.types_by_container.get(signature_type, ())
        for candidate in declared_type, extension_type:
            if candidate != signature_type and candidate in subtypes:
                return candidate
        return signature_type
    # PDF viewers accept bytes before the header, such as a warning from the serving script.
    if expected_type in (PDF, "") and _PDF_HEADER.search(head):
        return PDF
    if not head:
        return expected_type or TEXT
    text_type = _sniff_text(_transcode_head(head, parameters), declared_type, expected_type)
    # A format such as mail is text without a signature, so only its type or name identifies it.
    subtypes = table.types_by_container.get(text_type, ())
    return next((name for name in (extension_type, declared_type) if name in subtypes), text_type)


def _transcode_head(head: bytes, parameters: str) -> bytes:
    """Removes the byte-order mark, and converts UTF-16 so that an ASCII character is one byte."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return head.decode("utf-16", "replace").encode()
    if "utf-16" in parameters:
        codec = "utf-16-be" if "16be" in parameters else "utf-16-le"
        return head.decode(codec, "replace").encode()
    return head.removeprefix(b"\xef\xbb\xbf")


def _sniff_text(head: bytes, declared_type: str, expected_type: str) -> str:
    match = _FIRST_TAG.match(head)
    tag = match[1].lower() if match else b""
    if tag in _SITEMAP_ROOTS:  # Scripts often send sitemaps with their default type, text/html.
        return declared_type if declared_type in XML_TYPES else XML
    expects_text = expected_type.startswith("text/") or expected_type == XHTML
    if _HTML_TAG.fullmatch(tag):
        if expected_type in XML_TYPES:
            return XHTML if tag in (b"!doctype", b"html") else expected_type
        # Markup that is served as text is meant to be read as source, and browsers show it so.
        return expected_type if expects_text else HTML
    if _is_binary(head):
        if expects_text or expected_type in XML_TYPES:
            return UNKNOWN
        return expected_type or UNKNOWN
    if expected_type and expected_type not in load_parser_table().binary_types:
        return expected_type
    start = head.lstrip()
    if start.startswith(b"<?xml"):
        return XML
    return HTML if start.startswith(b"<!--") else TEXT


def _is_binary(head: bytes) -> bool:
    # One random byte in twelve is a control byte. Real pages contain an occasional one.
    control_count = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return control_count * 40 > len(head)
