"""Renders the main content of a stored HTML response as GitHub-flavoured Markdown."""

import re
from itertools import islice
from urllib.parse import quote

from turbohtml import Element, Markdown, Text

from ..common.model.urls import canonicalize_url
from ..common.settings.schema import CrawlerSettings
from .cleaning import PERMALINK_MARKS
from .googleoff import apply_googleoff
from .html_tree import HtmlPage
from .markdown_tables import convert_layout_tables, render_table
from .page_content import extract_content
from .plain_text import UNRECOGNIZED_BLOCK_TAGS, normalize_characters, separate_inline_elements
from .rules import find_extraction_rule

_OPTIONS = Markdown(converters={"table": render_table})
# Any other scheme may run code, as javascript: does, or hold a whole file, as data: does.
_LINK_SCHEMES = ("http:", "https:", "ftp:", "file:", "mailto:", "tel:")
_FRAGMENT_CHARACTERS = "%!$&'()*+,;=:@/?"
_LANGUAGE_CLASS = re.compile(
    r"(?:\b(?:language|lang)-|(?<!\S)highlight-(?:source-)?|\bbrush: ?|\bsourceCode )([\w+#.]+)"
)
_NON_LANGUAGES = frozenset({"default", "none", "text", "plaintext"})
# Highlighters name the language on a wrapper of the `pre` element.
_MAX_WRAPPER_COUNT = 3


def render_markdown(
    body: bytes, content_type: str | None, url: str, settings: CrawlerSettings
) -> str:
    """Renders the content that a crawl with `settings` indexes. Raises HtmlTooLargeError.

    It performs no access check.
    """
    page = HtmlPage(body, content_type, url)
    apply_googleoff(page)
    content = extract_content(page, find_extraction_rule(settings, url)).content
    return render_element(content, page.base_url)


def render_element(content: Element, base_url: str) -> str:
    """Modifies `content`."""
    # A wrapper lets the steps below treat `content` like any of its descendants.
    content = content.wrap(Element("div"))
    separate_inline_elements(content)
    _replace_special_characters(content)
    _resolve_urls(content, base_url)
    for code_block in content.select("pre"):
        _set_code_language(code_block)
    convert_layout_tables(content)
    for element in content.iter_elements(UNRECOGNIZED_BLOCK_TAGS):
        element.tag = "div"
    return content.to_markdown(_OPTIONS)


def _replace_special_characters(content: Element) -> None:
    """Markdown would spell a no-break space as a character reference."""
    for node in content.descendants:
        if isinstance(node, Text) and not node.data.isascii():
            node.data = normalize_characters(node.data)


def _resolve_urls(content: Element, base_url: str) -> None:
    """An image or a link without a usable URL becomes text."""
    for image in content.select("img"):
        # If a script loads the image from `data-src`, then `src` is a placeholder.
        source = image.attr("data-src") or image.attr("src") or None
        image.attrs["src"] = _resolve_url(source, base_url)
        if not image.attr("src"):
            image.tag = "span"
            image.text = f" {image.attr('alt') or ''} "
    for link in content.select("a"):
        if link.text.strip() in PERMALINK_MARKS and "#" in (link.attr("href") or ""):
            link.clear()
        link.attrs["href"] = _resolve_url(link.attr("href"), base_url)
        link.attrs.pop("title", None)
        is_empty = not link.text.strip() and link.find("img") is None
        if is_empty or not link.attr("href"):
            link.tag = "span"


def _resolve_url(href: str | None, base_url: str) -> str:
    """Returns "" if `href` is absent or invalid, or has none of _LINK_SCHEMES."""
    url = None if href is None else canonicalize_url(href, base_url)
    if href is None or not url or not url.startswith(_LINK_SCHEMES):
        return ""
    fragment = href.strip().partition("#")[2]
    return f"{url}#{quote(fragment, _FRAGMENT_CHARACTERS)}" if fragment else url


def _set_code_language(code_block: Element) -> None:
    """Rewrites `code_block` as <pre><code class="language-NAME">, with only text in it."""
    language = _find_code_language(code_block)
    for line_break in code_block.select("br"):
        line_break.tag = "span"
        line_break.text = "\n"
    code = Element("code", {"class": f"language-{language}"} if language else None)
    code.text = code_block.text
    code_block.attrs.clear()
    code_block.clear()
    code_block.append(code)


def _find_code_language(code_block: Element) -> str:
    wrappers = islice(code_block.ancestors, _MAX_WRAPPER_COUNT)
    for element in (code_block.find("code"), code_block, *wrappers):
        if not isinstance(element, Element) or element.tag in ("body", "html"):
            continue
        class_match = _LANGUAGE_CLASS.search(element.attr("class") or "")
        language = element.attr("data-language") or element.attr("data-lang")
        language = language or (class_match[1] if class_match else "")
        if language:
            return "" if language in _NON_LANGUAGES else language
    return ""
