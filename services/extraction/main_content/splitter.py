"""Separates a page's main content from its boilerplate, by that page alone.

Landmarks decide where they are unambiguous, which is the case on most generated sites and costs
almost nothing. On other pages a classifier decides for each block of text.
"""

from collections.abc import Iterable, Sequence

from turbohtml import Element

from ...common.model.document import ContentMethod
from .blocks import CONTENT_MARKERS, Block, divide_page
from .hints import BOILERPLATE_HINTS, Hint
from .landmarks import collect_boilerplate, split_by_landmarks
from .page_parts import PageParts, detach_block, detach_element

# Inside the main landmark, the classifier may drop only a block that has one of these.
_DROPPABLE_HINTS = (
    BOILERPLATE_HINTS | Hint.CARD | Hint.FORM | Hint.TABLE_OF_CONTENTS | Hint.HIDDEN_CLASS
)
_MAX_PLAIN_LINK_DENSITY = 0.2


def split_page(body: Element, title: str) -> PageParts:
    """Detaches the boilerplate from `body`, which must have no scripts or styles."""
    parts = split_by_landmarks(body)
    if parts:
        return parts
    page = divide_page(body)
    if not any(block.text for block in page.blocks):
        # A page of only navigation, such as a site map, has that as its content.
        return PageParts(body, [], [], "whole_page")
    parts = PageParts(body, list(map(detach_element, page.template_elements)), [], "classifier")
    _detach_blocks(page.blocks, _select_content(page.blocks, title), parts)
    return parts


def split_around_content(body: Element, content: Element, method: ContentMethod) -> PageParts:
    """Sorts all that remains in `body` into template and peripheral text."""
    return collect_boilerplate(content, divide_page(body), method)


def split_large_page(body: Element) -> PageParts:
    """Detaches only the landmarks that are always template, without visiting other elements."""
    landmarks = body.select("nav:not(nav *), body > footer")
    template = [each for each in landmarks if not each.select_one(CONTENT_MARKERS)]
    if 2 * sum(len(element.text) for element in template) > len(body.text) or not template:
        return PageParts(body, [], [], "whole_page")
    return PageParts(body, list(map(detach_element, template)), [], "landmark")


def _select_content(blocks: Sequence[Block], title: str) -> Iterable[int]:
    """Yields the index of each text block that is main content."""
    # NumPy takes 50 ms to import, and many sites never need it.
    from .classifier import classify_blocks

    predictions = iter(classify_blocks(blocks, title))
    # The hints of each block and of its ancestors, from the main landmark down.
    main_hints = [0]
    wrapper_indexes = _find_headline_wrappers(blocks)
    for index in range(1, len(blocks)):
        block = blocks[index]
        parent_hints = main_hints[block.parent_index]
        is_inner_block = parent_hints and index not in wrapper_indexes
        hints = parent_hints | (block.hints if is_inner_block else block.hints & Hint.MAIN_LANDMARK)
        main_hints.append(hints)
        is_protected = hints and not hints & _DROPPABLE_HINTS
        if block.text and (next(predictions) or is_protected or _is_plain_text(block)):
            yield index


def _find_headline_wrappers(blocks: Sequence[Block]) -> set[int]:
    """Returns the first `h1` in the main landmark and its ancestors.

    A class of theirs, such as `grid`, describes the layout of the content and not boilerplate.
    """
    headline_indexes = (
        index
        for index, block in enumerate(blocks)
        if block.tag == "h1" and block.inherited_hints & Hint.MAIN_LANDMARK
    )
    index = next(headline_indexes, 0)
    wrapper_indexes = set()
    while index:
        wrapper_indexes.add(index)
        index = blocks[index].parent_index
    return wrapper_indexes


def _is_plain_text(block: Block) -> bool:
    """Text that has few links and no hint against it is content, whatever the classifier says."""
    has_hints = block.inherited_hints & (_DROPPABLE_HINTS | Hint.HEADER | Hint.HEADER_LANDMARK)
    return not has_hints and block.link_length < _MAX_PLAIN_LINK_DENSITY * len(block.text)


def _detach_blocks(
    blocks: Sequence[Block], content_indexes: Iterable[int], parts: PageParts
) -> None:
    kept_indexes = {0}
    for index in content_indexes:
        while index not in kept_indexes:
            kept_indexes.add(index)
            index = blocks[index].parent_index
    first_index = len(parts.template)
    has_text = [bool(block.text) for block in blocks]
    # In reverse, so that a container is detached after its blocks, with only its images left.
    for index in range(len(blocks) - 1, 0, -1):
        block = blocks[index]
        if index in kept_indexes or not has_text[index]:
            continue
        has_text[block.parent_index] = True
        if block.text:
            parts.add_boilerplate(block)
        else:
            detach_block(block)
    parts.template[first_index:] = reversed(parts.template[first_index:])
    parts.peripheral.reverse()
