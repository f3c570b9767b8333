"""Renders elements as plain text: a line for each block, and no bullets, numbers or padding."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from turbohtml import Element, Text

# A browser renders these as blocks, but turbohtml as inline elements.
UNRECOGNIZED_BLOCK_TAGS = (
    *("center", "dialog", "dir", "fieldset", "form", "hgroup", "legend", "marquee", "search"),
    *("optgroup", "option", "datalist", "text"),
)
# turbohtml would add layout to these, and it drops the text of deeply nested tables.
_LAYOUT_TAGS = ("table", "caption", "tr", "ul", "ol", "menu", "blockquote")
_BLOCK_TAGS = frozenset(UNRECOGNIZED_BLOCK_TAGS + _LAYOUT_TAGS + ("listing", "plaintext", "xmp"))
_SEPARATED_TAGS = ("td", "th", "img", "input")
_PREPARED_TAGS = (*_BLOCK_TAGS, *_SEPARATED_TAGS)
_BLANK_LINES = re.compile("\n\n+")
_SOFT_HYPHEN = "\xad"
_NO_BREAK_SPACE = "\xa0"
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
MAX_HEADING_COUNT = 1000
_MAX_HEADING_LENGTH = 300


def render_text(root: Element) -> str:
    """Modifies `root`, whose lists and tables lose their tags."""
    separate_inline_elements(root)
    for element in root.iter_elements(_PREPARED_TAGS, True):
        if element.tag in _BLOCK_TAGS:
            element.tag = "div"
        elif element != root:
            element.insert_after(Text(" "))
    text = _BLANK_LINES.sub("\n", root.to_text())
    return normalize_characters(text).strip()


def normalize_characters(text: str) -> str:
    return text.replace(_SOFT_HYPHEN, "").replace(_NO_BREAK_SPACE, " ")


def render_texts(roots: Sequence[Element]) -> str:
    """Moves the detached `roots` into one element, which is faster than rendering each."""
    if not roots:
        return ""
    holder = roots[0].wrap(Element("div"))
    for root in roots:
        root.tag = "div"
    holder.extend(roots[1:])
    return render_text(holder)


def separate_inline_elements(root: Element) -> None:
    """Inserts a space where adjacent inline elements are almost never parts of one word."""
    for element in root.select("a + a, a + span:has(> a), label + label, sup"):
        previous = element.previous_sibling
        if previous is None:
            continue
        if element.tag != "sup":
            is_separate = isinstance(previous, Element)
        else:
            # A footnote's number, or an exponent, which would turn 10³ into 103.
            is_exponent = previous.text[-1:].isdigit() and element.text[:1].isdigit()
            is_separate = is_exponent or element.find("a") is not None
        if is_separate:
            element.insert_before(Text(" "))


def read_headings(root: Element, tags: tuple[str, ...] = _HEADING_TAGS) -> list[str]:
    return read_labels(root.iter_elements(tags))


def read_labels(headings: Iterable[Element]) -> list[str]:
    elements = islice(headings, MAX_HEADING_COUNT)
    labels = (read_label(element, _MAX_HEADING_LENGTH) for element in elements)
    return list(filter(None, labels))


def read_label(element: Element, max_length: int) -> str:
    """Returns the text of a heading, a link or the like on one line, without modifying it."""
    text = element.to_text()
    # A printable text has no soft hyphen, and no whitespace but collapsed spaces.
    if not text.isprintable():
        text = " ".join(normalize_characters(text[: 2 * max_length]).split())
    return text[:max_length]
