"""Refuses HTML whose tree would take too much time or memory.

The parser's time is linear in the number of elements, at any depth and with any stray end tags.
"""

import re
from collections import Counter, defaultdict

from turbohtml import Document, XPath

MAX_NESTING_DEPTH = 20_000
MAX_TAG_COUNT = 3_000_000
# Any smaller body is parsed in about a second, so it is checked afterwards, which is cheaper.
_MIN_PRECHECKED_BYTES = 1_000_000
_COUNT_ELEMENTS = XPath("count(//*)")
# Like a browser, the parser nests elements 512 deep at most, and makes deeper ones their siblings.
_SELECT_DEEP_ELEMENTS = XPath("/*" * 500)

_TAG = re.compile(rb"</?[A-Za-z][A-Za-z0-9-]*")
_VOID_ELEMENTS = frozenset(b"area base br col embed hr img input link meta source wbr".split())
# Maps each element that needs no end tag to the elements that its start tag closes.
_IMPLICITLY_CLOSED = {
    name.encode(): frozenset(closed.encode().split())
    for name, closed in {
        "a": "a",
        "p": "p",
        "option": "option",
        "li": "li p",
        "dt": "dt dd p",
        "dd": "dt dd p",
        "td": "td th p",
        "th": "td th p",
        "tr": "tr td th p",
    }.items()
}
_NON_NESTING_ELEMENTS = _VOID_ELEMENTS | _IMPLICITLY_CLOSED.keys()
# An end tag does not close past an element that comes later in this list than its own.
_BARRIERS = (b"div", b"td", b"tr", b"table")
_BARRIERS_BY_ELEMENT = {name: _BARRIERS[index + 1 :] for index, name in enumerate(_BARRIERS)}
_CHUNK_BYTES = 32_768
# The parser reopens each unclosed formatting element in every later block, up to this many.
_MAX_REOPENED_ELEMENTS = 16
_FORMATTING_ELEMENTS = b"b big code em font i nobr s small strike strong tt u".split()
# A table cell reopens nothing from outside it.
_TABLE_ELEMENTS = frozenset(b"table tbody td th tr".split())


class HtmlTooLargeError(Exception):
    """The message names the limit, and does not quote the page."""


def check_source(body: bytes) -> None:
    """Call it before parsing `body`."""
    if _is_prechecked(body):
        check_tag_count(body.count(b"<"))
        _check_unclosed_elements(body)


def _is_prechecked(body: bytes) -> bool:
    """With fewer tags, the tree stays under MAX_TAG_COUNT even if each tag reopens elements."""
    min_tag_count = MAX_TAG_COUNT // (_MAX_REOPENED_ELEMENTS + 1)
    return len(body) >= _MIN_PRECHECKED_BYTES and body.count(b"<") > min_tag_count


def check_tree(document: Document, body: bytes) -> int:
    """Call it after parsing `body`. Returns the number of elements in `document`."""
    element_count = _COUNT_ELEMENTS(document)
    assert isinstance(element_count, float)
    is_unchecked = element_count > MAX_NESTING_DEPTH and not _is_prechecked(body)
    if is_unchecked and _SELECT_DEEP_ELEMENTS(document):
        _check_element_stack(body)
    return int(element_count)


def check_tag_count(tag_count: int) -> None:
    if tag_count > MAX_TAG_COUNT:
        raise HtmlTooLargeError(f"HTML with over {MAX_TAG_COUNT} tags")


def _check_unclosed_elements(body: bytes) -> None:
    """Counts tags per chunk, because a tag-by-tag scan would take longer than the parse."""
    unclosed: Counter[bytes] = Counter()
    reopened_count = 0
    is_depth_checked = False
    for start in range(0, len(body), _CHUNK_BYTES):
        block_count = 0
        for tag, count in Counter(_TAG.findall(body, start, start + _CHUNK_BYTES)).items():
            name, is_end_tag = tag.lstrip(b"</").lower(), tag.startswith(b"</")
            unclosed[name] += -count if is_end_tag else count
            if not (is_end_tag or name in _TABLE_ELEMENTS or name in _FORMATTING_ELEMENTS):
                block_count += count
        unclosed = +unclosed
        depth = sum(count for name, count in unclosed.items() if name not in _NON_NESTING_ELEMENTS)
        formatting_count = sum(unclosed[name] for name in _FORMATTING_ELEMENTS)
        reopened_count += block_count * min(formatting_count, _MAX_REOPENED_ELEMENTS)
        if reopened_count > MAX_TAG_COUNT:
            raise HtmlTooLargeError(
                f"HTML whose unclosed formatting tags repeat over {MAX_TAG_COUNT} times"
            )
        if depth > MAX_NESTING_DEPTH and not is_depth_checked:
            _check_element_stack(body)
            is_depth_checked = True


def _check_element_stack(body: bytes) -> None:
    """Closes elements with their parent, as the parser does for unclosed <font> tags in a table."""
    stack: list[bytes] = []
    stack_indexes: dict[bytes, list[int]] = defaultdict(list)
    for match in _TAG.finditer(body):
        name = match[0].lstrip(b"</").lower()
        own_indexes = stack_indexes.get(name)
        if not match[0].startswith(b"</"):
            while stack and stack[-1] in _IMPLICITLY_CLOSED.get(name, ()):
                stack_indexes[stack.pop()].pop()
            if name not in _VOID_ELEMENTS:
                stack_indexes[name].append(len(stack))
                stack.append(name)
        elif own_indexes and all(
            stack_indexes[other][-1:] < own_indexes[-1:]
            for other in _BARRIERS_BY_ELEMENT.get(name, _BARRIERS)
        ):
            for _ in range(len(stack) - own_indexes[-1]):
                stack_indexes[stack.pop()].pop()
        if len(stack) > MAX_NESTING_DEPTH:
            raise HtmlTooLargeError(f"HTML nested over {MAX_NESTING_DEPTH} elements deep")
