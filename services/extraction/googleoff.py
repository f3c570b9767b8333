"""Applies comments such as <!--googleoff: index-->, which ignore element boundaries."""

import re

from turbohtml import Comment, Document, Element, Text

from ..common.policy.snippets import NOSNIPPET_ATTRIBUTE
from .html_tree import HtmlPage

_SWITCH = re.compile(r"\s*google(off|on)\s*:\s*(index|anchor|snippet|all)\s*", re.IGNORECASE)
_ALL_FLAGS = frozenset({"index", "anchor", "snippet"})
# Their values become anchor text, metadata or an image's description.
_TEXT_ATTRIBUTES = ("alt", "title", "aria-label", "content")


def apply_googleoff(page: HtmlPage) -> None:
    """Erases the text that must not be indexed, and marks the text that no snippet may quote.

    Links stay. Read the page's robots meta tags first, since this can erase their content.
    """
    if not _has_switch(page.document):
        return
    nodes = list(page.document.descendants)
    disabled_flags: frozenset[str] = frozenset()
    for node in nodes:
        if isinstance(node, Comment):
            disabled_flags = _apply_switch(node.data, disabled_flags)
        elif disabled_flags and isinstance(node, Element | Text):
            _restrict_node(node, disabled_flags)


def _has_switch(document: Document) -> bool:
    comments = document.xpath_iter("//comment()")
    return any(isinstance(node, Comment) and _SWITCH.fullmatch(node.data) for node in comments)


def _apply_switch(comment: str, disabled_flags: frozenset[str]) -> frozenset[str]:
    switch = _SWITCH.fullmatch(comment)
    if not switch:
        return disabled_flags
    state, flag = switch[1].lower(), switch[2].lower()
    flags = _ALL_FLAGS if flag == "all" else {flag}
    return disabled_flags | flags if state == "off" else disabled_flags - flags


def _restrict_node(node: Element | Text, disabled_flags: frozenset[str]) -> None:
    element = node if isinstance(node, Element) else node.parent
    if not isinstance(element, Element):
        return
    is_erased = "index" in disabled_flags or (
        "anchor" in disabled_flags and element.closest("a, area") is not None
    )
    if isinstance(node, Element):
        for name in _TEXT_ATTRIBUTES if is_erased else ():
            node.attrs.pop(name, None)
        if node.tag in ("meta", "script") and "snippet" in disabled_flags:
            node.attrs[NOSNIPPET_ATTRIBUTE] = ""
    elif is_erased:
        node.data = " "
    elif "snippet" in disabled_flags and not node.data.isspace():
        node.wrap(Element("span", {NOSNIPPET_ATTRIBUTE: ""}))
