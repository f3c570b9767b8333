"""Parses a page into the tree that a browser renders: one tree, with what is embedded in it.

A selector with a single tag name makes turbohtml index the whole tree, and again after each
modification. That takes three times as long as `iter_elements`, so the per-page path avoids it.
"""

import re
from collections import defaultdict
from functools import cached_property

from turbohtml import Axis, Document, Element, Namespace, Node

from ..common.model.urls import WEB_SCHEMES, canonicalize_url
from ..common.policy.html_parsing import get_document_encoding, parse_html
from ..common.policy.snippets import NOSNIPPET_SELECTOR
from .html_limits import HtmlTooLargeError, check_source, check_tag_count, check_tree

_EMBEDDING_TAGS = ("noscript", "noframes", "iframe", "template")
_INDEXED_TAGS = ("base", "meta", "title", "link", "script", "h1", *_EMBEDDING_TAGS)
# Markup that is embedded deeper than this stays unparsed.
_MAX_EMBEDDING_DEPTH = 4
_MAX_TEMPLATE_ELEMENTS = 1_000_000
_SHADOW_ROOT_MODES = ("open", "closed")
_UTF_8_HTML = "text/html; charset=utf-8"
_MAX_NOTICE_LENGTH = 400
# Markup that has no other tags than these, and no attributes, has no links or directives.
_PLAIN_MARKUP = re.compile(r"(?:[^<]|</?(?:div|p|span|b|strong|br)>)*+")
# In XHTML, <script/> is an empty element. In HTML it would hide the rest of the page.
_SELF_CLOSING_TAG = re.compile(rb"<(?!br\b)([a-z][a-z0-9]*+)(\s[^<>]*+(?<=/)|/)>")


class HtmlPage:
    """A parsed page. Extraction modifies its tree."""

    def __init__(self, body: bytes, content_type: str | None, url: str) -> None:
        """Raises HtmlTooLargeError."""
        self.element_count = 0
        self._template_element_count = 0
        if content_type and "xhtml" in content_type.lower():
            body = _SELF_CLOSING_TAG.sub(rb"<\1\2></\1>", body)
        self.document = self._parse_within_limits(body, content_type)
        self.encoding = get_document_encoding(self.document, body)
        # The elements of _INDEXED_TAGS by tag, in document order, until the tree is taken apart.
        self.elements = _index_elements(self.document)
        self.base_url = self._get_base_url(url)
        # The delay in seconds and the target URL. Read first, as one in `noscript` does not apply.
        self.refresh = self._read_refresh(url)
        if self._clear_plain_notices():
            self._expand_embedded_markup(self.document, 0)
            self.elements = _index_elements(self.document)
        # An SVG image has `title` elements too.
        titles = (each for each in self.elements["title"] if each.namespace is Namespace.HTML)
        self.title = next((title.text for title in titles), "")
        # A frameset document has no body.
        self.body = self.document.find("body") or Element("body")
        for noscript in reversed(self.elements["noscript"]):
            # Without scripts, a browser would end the head at this text.
            if noscript.matches("head > *") and noscript.to_text():
                self.body.insert(0, noscript)

    @cached_property
    def has_nosnippet_markup(self) -> bool:
        """Read it after `apply_googleoff`, which can add such markup."""
        return self.document.select_one(NOSNIPPET_SELECTOR) is not None

    def _get_base_url(self, url: str) -> str:
        if all(base.attr("href") is None for base in self.elements["base"]):
            return url
        base_url = canonicalize_url(self.document.base_url(url), url)
        return base_url if base_url and base_url.startswith(WEB_SCHEMES) else url

    def _read_refresh(self, url: str) -> tuple[float, str] | None:
        pragmas = (meta.attr("http-equiv") or "" for meta in self.elements["meta"])
        if not any("refresh" in pragma.lower() for pragma in pragmas):
            return None
        refresh = self.document.meta_refresh(url)
        # A refresh without a target reloads the page, and not its base URL.
        has_target = refresh and refresh[1] != url
        return self.document.meta_refresh(self.base_url) if has_target else refresh

    def _clear_plain_notices(self) -> bool:
        """Spares parsing "enable JavaScript". Returns whether other embedded markup remains."""
        notices = list(filter(_is_plain_notice, self.elements["noscript"]))
        for notice in notices:
            notice.clear()
        return sum(len(self.elements[tag]) for tag in _EMBEDDING_TAGS) > len(notices)

    def _parse_within_limits(self, body: bytes, content_type: str | None) -> Document:
        """The page and the markup that it embeds share one limit on their number of elements."""
        check_source(body)
        document = parse_html(body, content_type)
        self.element_count += check_tree(document, body)
        check_tag_count(self.element_count)
        return document

    def _expand_embedded_markup(self, root: Node, depth: int) -> None:
        # In reverse, so that a nested shadow root is flattened before the one that holds it.
        for element in reversed(list(root.iter_elements(_EMBEDDING_TAGS))):
            if element.tag == "template":
                self._check_template(element)
                _flatten_template(element)
                continue
            markup = element.attr("srcdoc") if element.tag == "iframe" else element.text
            element.clear()
            if markup and depth < _MAX_EMBEDDING_DEPTH:
                self._insert_markup(element, markup, depth + 1)

    def _check_template(self, template: Element) -> None:
        """The parser's depth limit does not span templates, and each outer one repeats the work."""
        self._template_element_count += len(template.select("*"))
        if self._template_element_count > _MAX_TEMPLATE_ELEMENTS:
            raise HtmlTooLargeError(
                f"HTML with over {_MAX_TEMPLATE_ELEMENTS} elements in templates, "
                "counted once for each template around them"
            )

    def _insert_markup(self, element: Element, markup: str, depth: int) -> None:
        document = self._parse_within_limits(b"<body>" + markup.encode(), _UTF_8_HTML)
        self._expand_embedded_markup(document, depth)
        body = document.find("body") or Element("body")
        if element.tag == "iframe":
            # The embedded document's directives and metadata are not the page's.
            body.remove("title, meta, link, base, script")
            body.tag = "div"
            element.insert_after(body)
            return
        element.extend(body.children)
        if element.tag == "noscript" and _is_script_notice(element):
            # Like `noframes`, it then gives links but no text.
            element.tag = "noframes"


def _index_elements(document: Document) -> dict[str, list[Element]]:
    elements: dict[str, list[Element]] = {tag: [] for tag in _INDEXED_TAGS}
    for element in document.iter_elements(_INDEXED_TAGS):
        elements[element.tag].append(element)
    return elements


def _is_plain_notice(noscript: Element) -> bool:
    """`noscript` still holds its markup as text."""
    return _is_script_notice(noscript) and _PLAIN_MARKUP.fullmatch(noscript.text) is not None


def _is_script_notice(noscript: Element) -> bool:
    """Detects "enable JavaScript". Other text is the content for clients that run no scripts."""
    text = noscript.to_text()
    return len(text) <= _MAX_NOTICE_LENGTH and "javascript" in text.lower()


def _flatten_template(template: Element) -> None:
    """Removes an inert template. A declarative shadow root replaces its host's children."""
    host = template.parent
    mode = (template.attr("shadowrootmode") or "").lower()
    # A host has one shadow root, and its later ones are inert.
    is_first = host and template == host.find("template", axis=Axis.CHILDREN, shadowrootmode=True)
    template.extract()
    if mode not in _SHADOW_ROOT_MODES or not is_first or not isinstance(host, Element):
        return
    nodes_by_slot: dict[str, list[Node]] = defaultdict(list)
    for child in host.children:
        slot_name = child.attr("slot") if isinstance(child, Element) else None
        nodes_by_slot[slot_name or ""].append(child.extract())
    for slot in template.select("slot"):
        assigned_nodes = nodes_by_slot.pop(slot.attr("name") or "", None)
        if assigned_nodes:
            slot.clear()
            slot.extend(assigned_nodes)
    for fragment in template.children:
        host.extend(fragment.children)
    for unassigned_nodes in nodes_by_slot.values():
        # A browser shows neither these nor a datalist, whose text counts as boilerplate.
        holder = Element("datalist")
        host.append(holder)
        holder.extend(unassigned_nodes)
