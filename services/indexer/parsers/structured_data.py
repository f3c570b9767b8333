"""XML and JSON of no known vocabulary. Their values are the text.

No URL in them is followed, so the pages of an API never extend a crawl. Files that describe a site
to a program are not indexed: a search index repeats the text of every page, even a noindex one.
"""

import json
import re
from typing import TYPE_CHECKING

from ...common.policy.html_parsing import decode_body
from ...extraction.markdown_text import normalize_lines
from .base import ArchiveLimits, Content, ParseError, Parser, ParseRequest
from .media_types import FLAT_OFFICE, JSON, XML

if TYPE_CHECKING:
    from .xml_tree import Element

# The same as the limit of the XML parser.
_MAX_DEPTH = 256
_INDEX_OR_MANIFEST_URL = re.compile(
    r"/(?:(?:search|lunr|fuse)[\w.-]*|[\w.-]*(?:manifest|-lock|search[_-]?index))\.json(?:$|\?)"
    r"|/wp-json/|[?&]rest_route=|\.map(?:$|\?)",
    re.IGNORECASE,
)
# MkDocs, Sphinx, Lunr, a web app manifest, a source map, and a JSON Feed.
_INDEX_OR_MANIFEST_KEYS = [
    {"config", "docs"},
    {"docnames", "terms"},
    {"invertedIndex"},
    {"start_url", "icons"},
    {"mappings", "sources"},
    {"feed_url", "items"},
]
_LISTING_OR_MANIFEST_ROOTS = frozenset(
    {"urlset", "sitemapindex", "rss", "feed", "oembed", "rsd", "OpenSearchDescription"}
    | {"browserconfig", "cross-domain-policy", "ListBucketResult", "svg"}
)
_UNINDEXED_DETAIL = "a search index, manifest, feed or site API is not a document"
_ENCODING_DECLARATION = re.compile(rb"<\?xml[^>]{0,50}\sencoding\b")
_XML_PROLOG = rb"(?:\xef\xbb\xbf)?\s*+(?:<\?[^>]*+>\s*+)++"


class JsonParser(Parser):
    media_types = frozenset({JSON})
    extensions = {"json": JSON}
    is_binary = False
    requires_sandbox = False

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        # The first charset applies, so UTF-8 is the default.
        content_type = request.headers.get("content-type", JSON) + "; charset=utf-8"
        encoding, source = decode_body(request.body, content_type)
        value = _decode_json(source)
        fields = value if isinstance(value, dict) else {}
        is_index = any(keys <= fields.keys() for keys in _INDEX_OR_MANIFEST_KEYS)
        if not request.is_from_feed and (is_index or _INDEX_OR_MANIFEST_URL.search(request.url)):
            raise ParseError("unsupported_type", _UNINDEXED_DETAIL)
        lines: list[str] = []
        _collect_json_lines(value, "", 0, lines)
        title = fields.get("title")
        return Content(
            text=normalize_lines("\n".join(lines)),
            title=normalize_lines(title) if isinstance(title, str) else "",
            encoding=encoding,
        )


def _decode_json(source: str) -> object:
    """Numbers stay strings, so they keep their spelling."""
    try:
        return json.loads(source, parse_int=str, parse_float=str, parse_constant=str, strict=False)
    except json.JSONDecodeError as error:
        detail = f"the JSON is malformed at line {error.lineno}, column {error.colno}"
        raise ParseError("conversion_failed", detail) from None
    except RecursionError:
        raise _create_depth_error("JSON") from None


def _collect_json_lines(value: object, key: str, depth: int, lines: list[str]) -> None:
    """Appends "key: value" for each scalar. An array has its key on a line before its items."""
    if depth > _MAX_DEPTH:
        raise _create_depth_error("JSON")
    if isinstance(value, dict):
        lines.append(key)
        for child_key, child in value.items():
            _collect_json_lines(child, child_key, depth + 1, lines)
    elif isinstance(value, list):
        lines.append(key)
        for child in value:
            _collect_json_lines(child, "", depth + 1, lines)
    elif value not in (None, ""):
        text = value if isinstance(value, str) else json.dumps(value)
        lines.append(f"{key}: {text}" if key else text)


def _create_depth_error(format_name: str) -> ParseError:
    return ParseError("too_large", f"the {format_name} is nested over {_MAX_DEPTH} levels deep")


class XmlParser(Parser):
    media_types = frozenset({XML, "text/xml"})
    extensions = {"xml": XML}
    is_binary = False
    requires_sandbox = False

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from .xml_tree import get_local_name

        root = _parse_xml(request)
        if get_local_name(root) in _LISTING_OR_MANIFEST_ROOTS:
            raise ParseError("unsupported_type", _UNINDEXED_DETAIL)
        title = next(root.iterfind("{*}title"), None)
        if title is None:
            title = root.find("*/{*}title") if len(root.findall("*/{*}title")) == 1 else None
        text_parts: list[str] = []
        _collect_xml_text(root, text_parts, is_inline=False)
        return Content(
            text=normalize_lines("".join(text_parts)),
            title="" if title is None else "".join(map(str, title.itertext())),
            language=root.get("{http://www.w3.org/XML/1998/namespace}lang"),
        )


def _parse_xml(request: ParseRequest) -> Element:
    from lxml import etree

    from .xml_tree import declares_entities, parse_xml

    body, encoding = request.body.lstrip(b" \t\r\n"), None
    content_type = request.headers.get("content-type", "")
    # A declaration is more often right than a charset, which may be the server's default.
    if "charset=" in content_type.lower() and not _ENCODING_DECLARATION.match(body):
        body, encoding = decode_body(body, content_type)[1].encode(), "utf-8"
    try:
        root = parse_xml(body, encoding)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise _create_depth_error("XML") from None
        raise ParseError(
            "conversion_failed", f"the XML is malformed at line {error.lineno}"
        ) from None
    if declares_entities(root):  # Reading an attribute would expand them.
        for element in root.iter("{*}*"):
            element.attrib.clear()
    etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def _collect_xml_text(element: Element, text_parts: list[str], is_inline: bool) -> None:
    """An element among text is inline. Any other starts a line, with its attribute values."""
    if not is_inline:
        values = (str(value) for key, value in element.items() if not str(key).startswith("{"))
        text_parts.append(f"\n{' '.join(values)}\n")
    text_parts.append(element.text or "")
    if len(element):
        own_texts = [element.text, *(child.tail for child in element)]
        has_own_text = any(text and not text.isspace() for text in own_texts)
        for child in element:
            _collect_xml_text(child, text_parts, has_own_text)
            text_parts.append(child.tail or "")
    if not is_inline:
        text_parts.append("\n")


class FlatOfficeParser(Parser):
    """Office documents that are one XML file, which are sandboxed like their zipped forms."""

    media_types = frozenset({FLAT_OFFICE})
    extensions = dict.fromkeys(["fodt", "fods", "fodp"], FLAT_OFFICE)
    signatures = {
        _XML_PROLOG + rb"<(?:pkg:package|w:wordDocument|office:document)\s": FLAT_OFFICE,
        _XML_PROLOG + rb"<(?:\w+:)?Workbook\s[^>]*office:spreadsheet": FLAT_OFFICE,
    }

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from .office.flat_xml import parse_flat_xml

        return parse_flat_xml(request.body.lstrip(), limits)
