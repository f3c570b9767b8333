"""Parses sitemaps in every form that sitemaps.org allows, and common malformed variants."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5
from urllib.parse import urljoin

from lxml import etree
from msgspec import Struct

from ...common.model.timestamps import parse_date
from .base import ParseError
from .decompression import SizeBudget, decompress_layer
from .media_types import GZIP
from .registry import load_parser_table

_MAX_GZIP_LAYERS = 2
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_ROOT = re.compile(
    r"(?:\s++|<\?.*?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>)*+"
    r"(?P<tag><(?:[\w.-]+:)?(?P<name>urlset|sitemapindex|rss|feed))[\s/>]",
    re.DOTALL,
)
_HTML_PAGE = re.compile(r"<(?:!doctype html|html)", re.IGNORECASE)
_CDATA_OR_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?:(#\d{1,7};|#x[0-9a-fA-F]{1,6};)|(\w{1,32};))?", re.DOTALL
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ABSOLUTE_URL = re.compile(r"https?://[^\s/]+(?:/[^\t<>]*)?", re.IGNORECASE)
_ENTRY_TAGS = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "feed": "entry"}
_DATE_TAGS = ("lastmod", "updated", "modified", "pubDate", "published", "issued")


class SitemapEntry(Struct, frozen=True):
    href: str  # As written, so possibly relative or invalid.
    modified_at: float | None = None


class Sitemap(Struct, frozen=True):
    entries: list[SitemapEntry]
    is_index: bool = False  # The entries are further sitemaps.
    warning: str | None = None  # The defect of a file that could still be parsed.


def parse_sitemap(body: bytes, max_size: int, allow_text: bool) -> Sitemap | None:
    """Returns None for a non-sitemap. Raises ParseError for corrupt gzip or over `max_size`."""
    for _ in range(_MAX_GZIP_LAYERS):
        if load_parser_table().match_signature(body) == GZIP:
            body = decompress_layer(body, GZIP, SizeBudget(max_size))
    text = _decode_text(body[: max_size + 1])
    declaration_offset = text.find("<?xml ", 0, 4096)
    root = _ROOT.match(text)
    # A script's warnings can precede the declaration, but HTML that quotes one is not a sitemap.
    if not root and declaration_offset > 0 and not _HTML_PAGE.search(text, 0, declaration_offset):
        root = _ROOT.match(text, declaration_offset)
    text_sitemap = _parse_text_sitemap(text) if allow_text and not root else None
    if (root or text_sitemap) and len(body) > max_size:
        raise ParseError("too_large", f"the sitemap is larger than {max_size} bytes")
    if not root:
        return text_sitemap

    # Parsing starts at the root, so a DOCTYPE's entities and files are never processed.
    tree, warning = _parse_xml(text[root.start("tag") :])
    if 0 < declaration_offset < root.start("tag") and not warning:
        warning = "there is text or white space before the XML declaration"
    entries = [] if tree is None else list(_iter_entries(tree, _ENTRY_TAGS[root["name"]]))
    return Sitemap(entries, root["name"] == "sitemapindex", warning)


def _decode_text(body: bytes) -> str:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    # UTF-8 first: the protocol requires it, and other encodings are hardly ever valid as it.
    with suppress(UnicodeError):
        return body.decode("utf-8-sig")
    declaration = _DECLARED_ENCODING.match(body)
    if declaration:
        with suppress(LookupError, UnicodeError):
            codec = declaration[1].decode()
            if b"<".decode(codec) == "<":
                return body.decode(codec, "replace")
    return body.decode("utf-8-sig", "replace")


def _parse_text_sitemap(text: str) -> Sitemap | None:
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    entries = [SitemapEntry(line) for line in lines if _ABSOLUTE_URL.fullmatch(line)]
    skipped_count = len(lines) - len(entries)
    if not entries or skipped_count > len(entries):
        return None
    return Sitemap(
        entries, warning=f"lines that are not URLs: {skipped_count}" if skipped_count else None
    )


def _parse_xml(xml: str) -> tuple[etree._Element | None, str | None]:
    def build_tree(source: str, recover: bool) -> etree._Element:
        parser = etree.XMLParser(
            recover=recover, resolve_entities=False, remove_comments=True, remove_pis=True
        )
        return etree.fromstring(source.encode(errors="replace"), parser)

    try:
        return build_tree(xml, recover=False), None
    except etree.XMLSyntaxError as error:
        # No line number: it would count from the root, not from the top of the file.
        warning = f"the XML is ill-formed: {error.msg.partition(', line')[0].strip()}"
    # A truncated file must not yield a partial URL.
    xml = _CONTROL_CHARACTERS.sub("", xml[: xml.rfind(">") + 1])
    try:
        return build_tree(_CDATA_OR_AMPERSAND.sub(_repair_reference, xml), recover=True), warning
    except etree.XMLSyntaxError:
        return None, warning


def _repair_reference(match: re.Match[str]) -> str:
    """Recovery drops bare ampersands and named entities, even &amp;, but keeps numeric ones."""
    if match[1] or match[0][0] == "<":
        return match[0]
    # Only with its semicolon is a name an entity: "&copy=1" is a query parameter.
    characters = html5.get(match[2] or "")
    if characters:
        return "".join(f"&#{ord(character)};" for character in characters)
    return "&#38;" + match[0][1:]


def _iter_entries(root: etree._Element, tag: str) -> Iterator[SitemapEntry]:
    # Recovery leaves an undeclared prefix in the name, and nests what follows an unclosed tag.
    tags = {f"{{*}}{tag}", root.tag.rpartition("}")[2].rpartition(":")[0] + f":{tag}"}
    for element in root.iter(*tags):
        # Only children in the entry's own namespace: image:loc and the like are not pages.
        namespace = element.tag.removesuffix(tag)
        fields = {child.tag.removeprefix(namespace): child for child in element}
        if tag == "entry":
            href = _get_atom_link(element, namespace)
        else:
            href = _get_rss_link(fields) if tag == "item" else _get_text(fields.get("loc"))
        if href:
            date = next((fields[name].text for name in _DATE_TAGS if name in fields), None)
            yield SitemapEntry(href, parse_date(date))


def _get_rss_link(fields: dict[str, etree._Element]) -> str:
    link = _get_text(fields.get("link"))
    if link:
        return link
    guid = fields.get("guid")
    if guid is None or guid.get("isPermaLink") == "false":
        return ""
    return _get_text(guid) if _ABSOLUTE_URL.fullmatch(_get_text(guid)) else ""


def _get_atom_link(entry: etree._Element, namespace: str) -> str:
    for link in entry:
        if link.tag == f"{namespace}link" and link.get("rel", "alternate") == "alternate":
            href = link.get("href", "").strip()
            with suppress(ValueError):
                return href and urljoin(link.base or "", href)
            return href
    return ""


def _get_text(element: etree._Element | None) -> str:
    return "" if element is None else (element.text or "").strip()
