"""Reads the markup that limits a page's snippets: robots meta tags and data-nosnippet."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

import turbohtml

from ..model.document import Document

NOSNIPPET_ATTRIBUTE = "data-nosnippet"
NOSNIPPET_SELECTOR = f"[{NOSNIPPET_ATTRIBUTE}]"
# In `exclude_from_snippets`, a page with more such elements gets no snippet, which keeps the time
# linear in its size.
MAX_NOSNIPPET_ELEMENTS = 200
_INVISIBLE_ELEMENTS = "script, style, title, iframe, noframes, noembed, template"


def read_robots_meta(meta_elements: Iterable[turbohtml.Element], token: str) -> list[str]:
    """Returns the contents of the meta tags that are named "robots" or `token`."""
    return [
        meta.attr("content") or ""
        for meta in meta_elements
        if (meta.attr("name") or "").strip().lower() in ("robots", token)
    ]


def extract_directive_markup(source: str, token: str) -> tuple[list[str], list[str]]:
    """Returns the contents of a page's robots meta tags, and its data-nosnippet elements' texts."""
    tree = turbohtml.parse(source, positions=False).remove(_INVISIBLE_ELEMENTS)
    hidden_elements = tree.select(f"{NOSNIPPET_SELECTOR}:not({NOSNIPPET_SELECTOR} *)")
    return read_robots_meta(tree.iter_elements("meta"), token), [
        element.text for element in hidden_elements
    ]


def exclude_from_snippets(document: Document, hidden_texts: list[str]) -> None:
    """Sets the snippet text of a document from version 0.1, whose text has no tree behind it.

    The search ignores whitespace, so it does not depend on how the page's text was joined.
    """
    distinct_texts = {"".join(text.replace("\xad", "").split()) for text in hidden_texts}
    if not distinct_texts:
        return
    words = document.get_snippet_source().split()
    if len(distinct_texts) > MAX_NOSNIPPET_ELEMENTS:
        words = []
    document.snippet_text = " ".join(_remove_words(words, distinct_texts))


def _remove_words(words: list[str], hidden_texts: set[str]) -> list[str]:
    """Returns no words if an element's text is not found, since a part of it may be there."""
    joined_text = "".join(words)
    end_offsets = list(accumulate(map(len, words)))
    excluded_indexes: set[int] = set()
    for hidden_text in filter(None, hidden_texts):
        start = joined_text.find(hidden_text)
        if start < 0:
            return []
        while start >= 0:
            end = start + len(hidden_text)
            first_index = bisect_right(end_offsets, start)
            last_index = bisect_left(end_offsets, end)
            excluded_indexes.update(range(first_index, last_index + 1))
            start = joined_text.find(hidden_text, end)
    return [word for index, word in enumerate(words) if index not in excluded_indexes]
