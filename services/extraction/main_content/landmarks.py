"""Finds the main content of a page whose markup leaves no doubt, without visiting each element."""

from functools import reduce
from itertools import compress
from operator import or_

from turbohtml import Axis, Element

from ...common.model.document import ContentMethod
from .blocks import (
    CONTENT_MARKERS,
    TEMPLATE_CANDIDATES,
    PageBlocks,
    divide_page,
    is_link_list,
    is_template,
)
from .hints import BOILERPLATE_HINTS, Hint, get_element_hints, get_name_hints
from .page_parts import PageParts, detach_element

_MAIN_LANDMARK = "main:not([hidden]), [role=main]"
_CONTENT_CONTAINER = "#content, #main, #main-content, div.content, div.contents"
_BOILERPLATE_TAGS = ("nav", "aside", "footer", "dialog")
_BOILERPLATE_ROLES = """[role=banner], [role=navigation], [role=search], [role=complementary],
    [role=contentinfo], [role=dialog], [role=alertdialog], #comments"""
_HINTED_TAGS = ("div", "section", "ul", "ol", "table", "form")
# The third link of a row or a column of links.
_THIRD_LINK = "a + a + a, a + br + a + br + a, :is(li, td, tr) + * + :is(li, td, tr) a:only-child"
# A container is the whole content only if it has this many times the other text of the page.
_MIN_CONTAINER_RATIO = 3
# Text within one of these does not count against the container.
_LAYOUT_HINTS = Hint.NAVIGATION | Hint.HEADER | Hint.FOOTER | Hint.SIDEBAR | Hint.ASIDE_LANDMARK
# Past these limits, the classifier is the cheaper way to decide.
_MAX_HINTED_CLASSES = 6
_MAX_HINTED_ELEMENTS = 500
_MAX_LINK_LIST_CANDIDATES = 20
# In a container with this much text, hinted elements stay if they are a small share of it.
_LONG_TEXT_LENGTH = 10_000
_MAX_HINTED_SHARE = 0.1


def split_by_landmarks(body: Element) -> PageParts | None:
    """Returns None, with `body` unchanged, if the classifier must decide."""
    containers = body.select(_MAIN_LANDMARK) or body.select(_CONTENT_CONTAINER)
    if len(containers) > 1:
        return None
    container = containers[0] if containers else body
    # Within a container, the ids are those of sections, and name their subjects.
    hinted_elements = _find_hinted_elements(container, include_ids=not containers)
    if hinted_elements is None:
        return None
    template_elements = _select_template(container, hinted_elements)
    if template_elements is None:
        return None
    if not containers and _has_other_link_list(body, template_elements):
        return None
    method: ContentMethod = "landmark" if template_elements else "whole_page"
    parts = _detach_container(body, container) if containers else PageParts(body, [], [], method)
    if parts:
        parts.template.extend(map(detach_element, template_elements))
    return parts


def collect_boilerplate(content: Element, page: PageBlocks, method: ContentMethod) -> PageParts:
    """`page` has the blocks that remain in the body once `content` is detached."""
    parts = PageParts(content, list(map(detach_element, page.template_elements)), [], method)
    for block in page.blocks:
        if block.text:
            parts.add_boilerplate(block)
    return parts


def _find_hinted_elements(container: Element, include_ids: bool) -> list[Element] | None:
    """Returns the descendants that may be boilerplate, or None if there are many."""
    candidates = list(container.iter_elements(_HINTED_TAGS))
    names = [element.attr("class") or "" for element in candidates]
    if include_ids:
        names = [
            f"{name} {each.attr('id') or ''}" for name, each in zip(names, candidates, strict=True)
        ]
    hinted_names = {name for name in set(names) if get_name_hints(name) & BOILERPLATE_HINTS}
    if len(hinted_names) > _MAX_HINTED_CLASSES:
        return None
    hinted = compress(candidates, map(hinted_names.__contains__, names))
    role_holders = container.select("[role], #comments")
    landmarks = [each for each in role_holders if each.matches(_BOILERPLATE_ROLES)]
    landmarks += container.iter_elements(_BOILERPLATE_TAGS)
    if container.tag == "body":
        landmarks += container.find_all("header", axis=Axis.CHILDREN)
    elements = list(dict.fromkeys([*hinted, *landmarks]))
    return elements if len(elements) <= _MAX_HINTED_ELEMENTS else None


def _select_template(container: Element, hinted_elements: list[Element]) -> list[Element] | None:
    """Returns those that are template, or None if the others need the classifier."""
    if not hinted_elements:
        return []
    template_elements = [element for element in hinted_elements if _is_certain_template(element)]
    template_set = set(template_elements)
    outermost = [each for each in hinted_elements if template_set.isdisjoint(each.ancestors)]
    template_length = sum(len(each.text.strip()) for each in outermost if each in template_set)
    doubtful_length = sum(len(each.text.strip()) for each in outermost if each not in template_set)
    content_length = len(container.text.strip()) - template_length
    max_doubtful_length = _MAX_HINTED_SHARE * content_length * (content_length > _LONG_TEXT_LENGTH)
    if doubtful_length > max_doubtful_length or content_length < template_length:
        return None
    return [element for element in outermost if element in template_set]


def _is_certain_template(element: Element) -> bool:
    hints = get_element_hints(element, element.tag)
    if not hints & TEMPLATE_CANDIDATES:
        return False
    if element.matches(CONTENT_MARKERS) or element.select_one(CONTENT_MARKERS):
        return False
    ancestors = [each for each in element.ancestors if isinstance(each, Element)]
    parent_hints = reduce(or_, (get_element_hints(each, each.tag) for each in ancestors), 0)
    return is_template(element, hints, parent_hints)


def _has_other_link_list(body: Element, template_elements: list[Element]) -> bool:
    """Detects a menu that has no telling tag or class."""
    links = body.select(_THIRD_LINK)
    if len(links) > _MAX_LINK_LIST_CANDIDATES:
        return True
    template_set = set(template_elements)
    for link in links:
        link_list = link.closest(":not(a, li, td, tr)")
        if link_list and template_set.isdisjoint(link.ancestors) and is_link_list(link_list):
            return True
    return False


def _detach_container(body: Element, container: Element) -> PageParts | None:
    """Returns None if much of the page's text is outside `container`, and is not template."""
    placeholder = Element("main")
    container.replace_with(placeholder)
    page = divide_page(body)
    other_length = sum(
        len(block.text) for block in page.blocks if not block.inherited_hints & _LAYOUT_HINTS
    )
    if len(container.text.strip()) <= _MIN_CONTAINER_RATIO * other_length:
        placeholder.replace_with(container)
        return None
    return collect_boilerplate(container, page, "landmark")
