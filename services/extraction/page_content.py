"""Chooses a page's main content, by its extraction rule or automatically."""

from collections.abc import Sequence

from turbohtml import Element

from ..common.policy.snippets import NOSNIPPET_ATTRIBUTE, NOSNIPPET_SELECTOR
from ..common.settings.schema import ExtractionRule
from .cleaning import clean_body
from .html_tree import HtmlPage
from .main_content.blocks import is_link_list
from .main_content.page_parts import PageParts, detach_element
from .main_content.splitter import split_around_content, split_large_page, split_page
from .relative_times import replace_ages_with_dates

# The analysis of a larger page would take seconds.
_MAX_ANALYZED_ELEMENTS = 100_000
_HEADER_PROSE = ":is(h2, h3, p):not(:is(nav, a, h2, h3, p) *)"


def extract_content(page: HtmlPage, rule: ExtractionRule | None) -> PageParts:
    """Takes the page's body apart, so read its links and metadata first."""
    body = page.body
    # Before any element is removed, so that the selectors see the page as it was written.
    selected_elements = _select_outermost(body, [rule.content_selector] if rule else [])
    excluded_elements = _select_outermost(body, rule.exclude_selectors if rule else [])
    if page.has_nosnippet_markup:
        _propagate_nosnippet(body)
    template_controls, other_controls = clean_body(body)
    for element in excluded_elements:
        detach_element(element)
    parts = _split_by_selection(body, selected_elements)
    if parts is None and page.element_count > _MAX_ANALYZED_ELEMENTS:
        parts = split_large_page(body)
    elif parts is None:
        parts = split_page(body, page.title)
    parts.peripheral.extend(_detach_header_prose(parts.template))
    parts.template.extend(template_controls)
    if other_controls and not excluded_elements and not parts.content.text.strip():
        # A page of only a form or a drawing has that as its content.
        parts.content.extend(control.wrap(Element("div")) for control in other_controls)
    else:
        parts.peripheral.extend(other_controls + excluded_elements)
    replace_ages_with_dates(parts.content)
    return parts


def _detach_header_prose(template: list[Element]) -> list[Element]:
    """A `header` with a heading that is not a link may introduce this page, and not the site."""
    prose_elements: list[Element] = []
    for header in (element for element in template if element.tag == "header"):
        candidates = header.select(_HEADER_PROSE)
        elements = [each for each in candidates if each.text.strip() and not is_link_list(each)]
        if any(element.tag != "p" for element in elements):
            prose_elements += map(detach_element, elements)
    return prose_elements


def _select_outermost(body: Element, selectors: Sequence[str]) -> list[Element]:
    """Returns the matches, in document order, that are not within another match."""
    selector = ", ".join(filter(None, selectors))
    if not selector:
        return []
    if body.closest(selector):
        return [body.wrap_children(Element("div"))]
    matches = body.select(selector)
    match_set = set(matches)
    return [element for element in matches if match_set.isdisjoint(element.ancestors)]


def _split_by_selection(body: Element, selected_elements: list[Element]) -> PageParts | None:
    """Returns None if the elements that remain in `body` have no text."""
    elements = [element for element in selected_elements if body in element.ancestors]
    if not any(element.text.strip() for element in elements):
        return None
    content = Element("div")
    body.append(content)
    for element in elements:
        detach_element(element)
        # The wrapper keeps two inline matches from joining their words.
        wrapper = Element("div")
        content.append(wrapper)
        wrapper.append(element)
    return split_around_content(body, content.extract(), "selector")


def _propagate_nosnippet(body: Element) -> None:
    """Marks each descendant too, since the content may be detached from a marked ancestor."""
    if body.closest(NOSNIPPET_SELECTOR):
        body.attrs[NOSNIPPET_ATTRIBUTE] = ""
    for element in body.select(f"{NOSNIPPET_SELECTOR} *"):
        element.attrs[NOSNIPPET_ATTRIBUTE] = ""
