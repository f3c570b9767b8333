"""Parses an HTML page once, and reads its directives, links, metadata and text from the tree."""

import copy
from html import escape
from string import printable
from urllib.parse import quote

import turbohtml
from turbohtml import Element

from ...common.policy.snippets import NOSNIPPET_SELECTOR, read_robots_meta
from ...common.settings.schema import CrawlerSettings, ExtractionRule
from ...extraction.googleoff import apply_googleoff
from ...extraction.html_limits import HtmlTooLargeError
from ...extraction.html_tree import HtmlPage
from ...extraction.main_content.page_parts import PageParts, detach_element
from ...extraction.page_content import extract_content
from ...extraction.page_links import collect_links
from ...extraction.page_metadata import read_fields, read_metadata
from ...extraction.plain_text import read_headings, read_labels, render_text, render_texts
from ...extraction.rules import find_extraction_rule
from .base import ArchiveLimits, Content, ParseError, Parser, ParseRequest
from .media_types import HTML, HTML_TYPES, XHTML

_SHORT_TEXT_LENGTH = 1500
_CANONICAL = "head > [rel~=canonical i][href]"


class HtmlParser(Parser):
    media_types = HTML_TYPES
    extensions = {"html": HTML, "htm": HTML, "shtml": HTML, "xhtml": XHTML}
    is_binary = False
    requires_sandbox = False

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        content_type = request.headers.get("content-type")
        return parse_html(request.body, content_type, request.url, request.settings)


def parse_html(
    body: bytes, content_type: str | None, url: str, settings: CrawlerSettings
) -> Content:
    try:
        page = HtmlPage(body, content_type, url)
    except HtmlTooLargeError as error:
        raise ParseError("too_large", str(error)) from None
    content = _read_directives(page, settings.robots_token)
    apply_googleoff(page)
    content.has_nosnippet_markup = page.has_nosnippet_markup
    rule = find_extraction_rule(settings, url)
    _add_metadata(content, page, rule)
    links = collect_links(page.document)
    content.hrefs, content.nofollow_hrefs = list(links.followed), list(links.nofollow)
    content.href_texts = links.nofollow | links.followed if links.nofollow else links.followed
    page_headline = " ".join(read_labels(page.elements["h1"]))
    _add_text(content, extract_content(page, rule))
    if len(content.text) < _SHORT_TEXT_LENGTH:
        own_headline = " ".join(read_headings(content.content_root or page.body, ("h1",)))
        content.heading = own_headline or page_headline
    return content


def _read_directives(page: HtmlPage, robots_token: str) -> Content:
    root = page.document.root
    # Only in the head: a link element in the body could come from a visitor's comment.
    canonical = next((link for link in page.elements["link"] if link.matches(_CANONICAL)), None)
    return Content(
        is_html=True,
        title=page.title,
        language=root.attr("lang") if root else None,
        encoding=page.encoding,
        base_url=page.base_url,
        canonical=canonical.attr("href") if canonical else None,
        robots_meta=read_robots_meta(page.elements["meta"], robots_token),
        refresh=page.refresh,
    )


def _add_metadata(content: Content, page: HtmlPage, rule: ExtractionRule | None) -> None:
    metadata = read_metadata(page)
    content.description = metadata.get_description()
    content.modified_at = metadata.get_modified_at()
    content.page_metadata = metadata.values
    if rule and rule.fields:
        content.page_metadata |= read_fields(page.document, rule.fields)


def _add_text(content: Content, parts: PageParts) -> None:
    content.content_method = parts.method
    content.headings = read_headings(parts.content)
    content.text = render_text(parts.content)
    peripheral_text, template_text = render_texts(parts.peripheral), render_texts(parts.template)
    content.boilerplate_text = f"{peripheral_text}\n{template_text}".strip()
    content.peripheral_length = len(peripheral_text)
    if content.has_nosnippet_markup:
        content.snippet_text = _render_snippet_text(parts.content)
    content.content_root = parts.content


def _render_snippet_text(root: Element) -> str | None:
    """Returns None if a snippet may quote all the text of `root`."""
    if root.matches(NOSNIPPET_SELECTOR):
        return ""
    if not root.select_one(NOSNIPPET_SELECTOR):
        return None
    quotable_root = copy.deepcopy(root)
    for element in quotable_root.select(NOSNIPPET_SELECTOR):
        detach_element(element)
    return render_text(quotable_root)


def parse_refresh_header(header: str, url: str) -> tuple[float, str] | None:
    """A Refresh header has the syntax of the meta tag, so the same parser reads it."""
    # Headers are decoded as Latin-1, and browsers request the original bytes.
    content = escape(quote(header.partition("\n")[0], printable, "latin-1", "replace"))
    return turbohtml.parse(f'<meta http-equiv=refresh content="{content}">').meta_refresh(url)
