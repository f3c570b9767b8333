"""Verifies that a page duplicates another, as its canonical link or its URL indicates.

A ratio of equal words is not enough: unrelated pages in a large template share most of theirs.
"""

import re
from collections import Counter
from functools import cached_property

from ..model.document import Document
from ..model.urls import get_authority, get_request_target
from .page_text import (
    NEGATIONS,
    PRINT_VIEW_WORDS,
    PageText,
    has_digit,
    is_quoted_from,
    split_url_parts,
    split_words,
)

TITLE_SEPARATOR = re.compile(r"\s[-–—|·:»]\s")
_HOME_PAGE_TARGET = re.compile(r"/(?:(?:index|default)\.\w+)?", re.IGNORECASE)

# Longer texts match only if they are identical.
_MAX_TEXT_LENGTH = 500_000
# An inserted notice, such as "Redirected from PTO".
_MAX_NOTICE_WORDS = 10
_MAX_NOTICE_RATIO = 0.1
# Pages have different templates if they differ in this many words at both ends.
_EDGE_WORD_COUNT = 3
_MAX_TEMPLATE_RATIO = 0.2


class ComparedPage:
    """Tokenizes a document once, however many others it is compared with."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.title = document.get_own_title()
        self.distinctive_text = document.get_distinctive_text()

    @cached_property
    def text(self) -> PageText:
        return PageText(self.document.url, "", self.distinctive_text)

    @cached_property
    def query_parts(self) -> frozenset[str]:
        return split_url_parts(self.document.url.partition("?")[2])

    @cached_property
    def main_title(self) -> str:
        return TITLE_SEPARATOR.split(self.title)[0]


def has_same_content(page: ComparedPage, original: ComparedPage) -> bool:
    """Whether indexing only `original` loses nothing of `page`."""
    if page.distinctive_text.split() == original.distinctive_text.split():
        return True
    is_too_long = max(len(page.distinctive_text), len(original.distinctive_text)) > _MAX_TEXT_LENGTH
    if is_too_long or _has_own_title(page, original):
        return False
    added_words = _subtract_words(page, original)
    removed_words = _subtract_words(original, page)
    changed_words = added_words + removed_words
    if len(changed_words) <= _MAX_NOTICE_WORDS and not NEGATIONS.isdisjoint(changed_words):
        return False
    if not added_words:
        return True
    if _HOME_PAGE_TARGET.fullmatch(get_request_target(original.document.url)):
        # A home page may be little more than the template, so any added word is content.
        return False
    added_ratio = len(added_words) / len(page.text.words)
    if removed_words:
        return added_ratio <= _MAX_TEMPLATE_RATIO and _is_in_other_template(page, original)
    is_notice = len(added_words) <= _MAX_NOTICE_WORDS and added_ratio <= _MAX_NOTICE_RATIO
    return is_notice and not any(map(has_digit, added_words))


def is_similar(page: ComparedPage, other: ComparedPage) -> bool:
    """Whether the title and most words are equal, as with a rotating banner or a large template."""
    if page.title != other.title:
        return False
    shared_word_count = (page.text.word_counts & other.text.word_counts).total()
    return shared_word_count > len(page.text.words) / 2


def _has_own_title(page: ComparedPage, original: ComparedPage) -> bool:
    if page.main_title == original.main_title and _has_other_host(page, original):
        return False
    own_words = set(split_words(page.title)) - set(split_words(original.title))
    return any(_is_significant(word, page) for word in own_words)


def _has_other_host(page: ComparedPage, original: ComparedPage) -> bool:
    return get_authority(page.document.url) != get_authority(original.document.url)


def _subtract_words(page: ComparedPage, other: ComparedPage) -> list[str]:
    extra_words: Counter[str] = page.text.word_counts - other.text.word_counts
    significant_words = (word for word in extra_words.elements() if _is_significant(word, page))
    return [word for word in significant_words if word not in page.text.volatile_words]


def _is_significant(word: str, page: ComparedPage) -> bool:
    return word not in PRINT_VIEW_WORDS and not is_quoted_from(word, page.query_parts)


def _is_in_other_template(page: ComparedPage, original: ComparedPage) -> bool:
    """If so, the words that the pages share are their content, as in a syndicated article."""
    words, original_words = page.text.words, original.text.words
    return (
        bool(page.main_title)
        and page.main_title == original.main_title
        and words[:_EDGE_WORD_COUNT] != original_words[:_EDGE_WORD_COUNT]
        and words[-_EDGE_WORD_COUNT:] != original_words[-_EDGE_WORD_COUNT:]
    )
