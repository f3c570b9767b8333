"""Divides a page into blocks of text, and sets aside the elements that are certainly template."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from turbohtml import Element, Node, Text

from .hints import Hint, get_element_hints

# An element that has one of these as a descendant is divided. A plain list or table is one block.
_BLOCK_TAGS = frozenset(
    """article aside blockquote center details dialog div dl fieldset figure footer form h1 h2 h3
    h4 h5 h6 header main nav ol p pre section table ul""".split()  # noqa: SIM905
)
_UNDIVIDED_TAGS = frozenset({"p", "pre", "h1", "h2", "h3", "h4", "h5", "h6"})
CONTENT_MARKERS = "main, [role=main], h1, article"
# Deeper elements are not divided, so the time stays linear in the size of the page.
_MAX_DEPTH = 60
_MIN_NAVIGATION_LINK_DENSITY = 0.6
_MAX_PAGER_LENGTH = 250

_ALWAYS_TEMPLATE = Hint.NAV_LANDMARK | Hint.DIALOG
_PAGE_LANDMARKS = Hint.HEADER_LANDMARK | Hint.FOOTER_LANDMARK
_LINK_LISTS = Hint.NAVIGATION | Hint.FOOTER
TEMPLATE_CANDIDATES = _ALWAYS_TEMPLATE | _PAGE_LANDMARKS | _LINK_LISTS | Hint.CONSENT
CONTENT_LANDMARKS = Hint.MAIN_LANDMARK | Hint.ARTICLE
# Within these, a header or a footer belongs to that element and not to the page.
_SECTIONING = CONTENT_LANDMARKS | Hint.SECTION | Hint.QUOTATION | Hint.FIGURE


@dataclass(slots=True)
class Block:
    """An element that is divided further, an undivided element, or a run of inline nodes."""

    nodes: list[Node]
    # The index of the enclosing block, which precedes this one. The body has 0, its own.
    parent_index: int
    # Empty for a run of inline nodes.
    tag: str
    hints: int
    # The hints of this block and of all its ancestors.
    inherited_hints: int
    # With normalized whitespace. Empty if the block is divided further.
    text: str = ""
    link_length: int = 0


@dataclass(slots=True)
class PageBlocks:
    # In document order.
    blocks: list[Block] = field(default_factory=list)
    template_elements: list[Element] = field(default_factory=list)


def divide_page(body: Element) -> PageBlocks:
    return _PageDivider(body).page


def measure_link_text(element: Element) -> int:
    """Counts the characters in links, and one for each space within a link."""
    length = 0
    for link in element.iter_elements("a", True):
        length += len(" ".join(link.text.split()))
    return length


class _PageDivider:
    def __init__(self, body: Element) -> None:
        self.page = PageBlocks([Block([body], 0, "body", 0, 0)])
        self._containers = _collect_ancestors(body.iter_elements(_BLOCK_TAGS))
        content_markers = body.select(CONTENT_MARKERS)
        self._content_holders = _collect_ancestors(content_markers).union(content_markers)
        self._add_children(body, 0, 0, is_in_link=False)

    def _add_children(self, element: Element, index: int, depth: int, is_in_link: bool) -> None:
        blocks, containers = self.page.blocks, self._containers
        parent_hints = blocks[index].inherited_hints
        inline_nodes: list[Node] = []
        for child in element:
            if type(child) is not Element:
                if type(child) is Text and (inline_nodes or not child.data.isspace()):
                    inline_nodes.append(child)
                continue
            tag = child.tag
            is_container = child in containers
            if not is_container and tag not in _BLOCK_TAGS:
                inline_nodes.append(child)
                continue
            if inline_nodes:
                self._add_inline_run(inline_nodes, index, is_in_link)
                inline_nodes = []
            is_divided = is_container and tag not in _UNDIVIDED_TAGS and depth < _MAX_DEPTH
            text = "" if is_divided else " ".join(child.text.split())
            if not (is_divided or text):
                continue
            hints = get_element_hints(child, tag)
            if hints & TEMPLATE_CANDIDATES and self._is_template(child, hints, parent_hints):
                self.page.template_elements.append(child)
                continue
            block = Block([child], index, tag, hints, parent_hints | hints, text)
            blocks.append(block)
            if not is_divided:
                block.link_length = len(text) if is_in_link else measure_link_text(child)
                continue
            self._add_children(child, len(blocks) - 1, depth + 1, is_in_link or tag == "a")
            if blocks[-1] is block:
                blocks.pop()
        if inline_nodes:
            self._add_inline_run(inline_nodes, index, is_in_link)

    def _is_template(self, element: Element, hints: int, parent_hints: int) -> bool:
        return element not in self._content_holders and is_template(element, hints, parent_hints)

    def _add_inline_run(self, nodes: list[Node], parent_index: int, is_in_link: bool) -> None:
        text = " ".join("".join([node.text for node in nodes]).split())
        if not text:
            return
        elements = [node for node in nodes if type(node) is Element]
        link_length = len(text) if is_in_link else sum(map(measure_link_text, elements))
        parent_hints = self.page.blocks[parent_index].inherited_hints
        self.page.blocks.append(Block(nodes, parent_index, "", 0, parent_hints, text, link_length))


def is_link_list(element: Element) -> bool:
    link_length = measure_link_text(element)
    text_length = _measure_text(element, limit=2 * link_length)
    return link_length > _MIN_NAVIGATION_LINK_DENSITY * text_length


def _measure_text(element: Element, limit: int) -> int:
    """Returns the length with normalized whitespace. Above `limit` it may be too high."""
    return len(" ".join(element.text.split(maxsplit=limit)))


def is_link_block(block: Block) -> bool:
    return block.link_length > _MIN_NAVIGATION_LINK_DENSITY * len(block.text)


def _collect_ancestors(elements: Iterable[Element]) -> set[Node]:
    ancestors: set[Node] = set()
    for element in elements:
        parent: Node | None = element.parent
        while parent is not None and parent not in ancestors:
            ancestors.add(parent)
            parent = parent.parent
    return ancestors


def is_template(element: Element, hints: int, parent_hints: int) -> bool:
    """Decides for an element that holds none of CONTENT_MARKERS."""
    if hints & _ALWAYS_TEMPLATE:
        return True
    if hints & _PAGE_LANDMARKS and not parent_hints & _SECTIONING:
        return True
    # A class name alone proves nothing: `consent` may be a form, and `footer` a note.
    if hints & Hint.CONSENT and not parent_hints & CONTENT_LANDMARKS:
        return "cookie" in element.text.lower()
    if not hints & _LINK_LISTS:
        return False
    if is_link_list(element):
        return True
    # A pager or a breadcrumb trail also has labels, such as the current page's title.
    is_page_navigation = hints & Hint.NAVIGATION and not parent_hints & CONTENT_LANDMARKS
    has_links = bool(is_page_navigation) and len(element.find_all("a", limit=2)) == 2
    return has_links and _measure_text(element, _MAX_PAGER_LENGTH) < _MAX_PAGER_LENGTH
