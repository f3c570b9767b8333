"""The result of separating a page's main content from its boilerplate."""

from typing import NamedTuple

from turbohtml import Element, Text

from ...common.model.document import ContentMethod
from .blocks import CONTENT_LANDMARKS, Block, is_link_block
from .hints import Hint

# Outside CONTENT_LANDMARKS, the links within one of these are template.
_MENU_HINTS = Hint.SIDEBAR | Hint.HEADER_LANDMARK | Hint.ASIDE_LANDMARK | Hint.NAVIGATION


class PageParts(NamedTuple):
    """Each text node of the body is in exactly one part."""

    content: Element
    # Navigation, banners, footers and the like, which say nothing about this page.
    template: list[Element]
    # Not main content, but possibly particular to this page: comments, teasers, or a mistake.
    peripheral: list[Element]
    method: ContentMethod

    def add_boilerplate(self, block: Block) -> None:
        """Detaches `block`, which must have text."""
        element = detach_block(block)
        (self.template if _is_template_block(block) else self.peripheral).append(element)


def detach_block(block: Block) -> Element:
    first_node = block.nodes[0]
    if block.tag and isinstance(first_node, Element):
        return detach_element(first_node)
    return detach_element(first_node.wrap_siblings(Element("div"), until=block.nodes[-1]))


def detach_element(element: Element) -> Element:
    """Leaves a space, so that the words before and after `element` do not join."""
    if element.parent is not None:
        element.replace_with(Text(" "))
    return element


def _is_template_block(block: Block) -> bool:
    hints = block.inherited_hints
    if hints & CONTENT_LANDMARKS or block.tag == "h1":
        return False
    return bool(hints & Hint.FOOTER or (hints & _MENU_HINTS and is_link_block(block)))
