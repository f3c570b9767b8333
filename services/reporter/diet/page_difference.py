"""Computes the words by which one page differs from the page that would be retained for it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ...common.policy.page_text import NEGATIONS, PRINT_VIEW_WORDS, has_digit, split_parts
from .stored_text import StoredText
from .word_order import find_moved_words, find_substitutes

# A negation among at most this many added or removed words is not part of a notice or a menu.
_MAX_NEGATED_PHRASE_LENGTH = 3
_LISTING_WORDS = """
    sort sorted sorting order ordered by asc desc ascending descending filter filters filtered
    showing results result items matches found of in and for all clear remove selected
    next previous prev
"""
_NAVIGATION_WORDS = PRINT_VIEW_WORDS | frozenset(_LISTING_WORDS.split())


class PagePair(NamedTuple):
    page: int
    retained_page: int
    # The part of the page's URL that differs, such as the value of a parameter.
    variant: str = ""


def list_added_words(pair: PagePair, page: StoredText, retained: StoredText) -> Iterable[str]:
    """Includes each additional occurrence of a word that both pages have."""
    return (page.word_counts - retained.word_counts).elements()


def list_changed_words(pair: PagePair, page: StoredText, retained: StoredText) -> Iterable[str]:
    """Also lists removed words, prefixed with "-". In a mirror, a missing "not" matters too."""
    removed_words = (
        f"-{word}"
        for word in (retained.word_counts - page.word_counts).elements()
        if not (retained.is_url_word(word) or word in retained.volatile_words)
    )
    return chain(list_added_words(pair, page, retained), removed_words)


@dataclass(frozen=True)
class ComparisonOptions:
    list_additions: Callable[[PagePair, StoredText, StoredText], Iterable[str]] = list_added_words
    # Whether pair.variant may be the page's subject, so that it counts as content in the text.
    is_variant_content: Callable[[PagePair], bool] = lambda pair: False
    allows_boilerplate: bool = True
    # The variant sorts a list, so the order of words is not significant.
    allows_reordering: bool = False
    # The variant has another page layout, so only numbers count as substituted or moved.
    allows_substitution: bool = False


class PageDifference(NamedTuple):
    pair: PagePair
    # Without URL words and volatile words. A word in brackets can never be boilerplate.
    words: list[str]
    # The label and start index of each run of volatile words, and the words in those runs.
    volatile_runs: set[tuple[str, int]]
    volatile_words: list[str]


def compute_difference(
    pair: PagePair, page: StoredText, retained: StoredText, options: ComparisonOptions
) -> PageDifference:
    difference = PageDifference(pair, [], set(), [])
    variant_parts = set(split_parts(pair.variant))
    is_content = options.is_variant_content(pair) or _replaces_number(variant_parts, page, retained)
    content_parts = variant_parts if is_content else set()
    ignored_words = () if options.list_additions is list_changed_words else _NAVIGATION_WORDS
    difference.words.extend(f"[{word}]" for word in _find_edits(page, retained, options))
    for word in options.list_additions(pair, page, retained):
        if not content_parts.isdisjoint(split_parts(word)):
            difference.words.append(f"[{word}]")
        elif word.startswith("-"):
            difference.words.append(word)
        elif page.is_url_word(word) or word in retained.title or word in ignored_words:
            continue
        elif word in page.volatile_words:
            difference.volatile_runs.add(page.volatile_words[word])
            difference.volatile_words.append(word)
        else:
            difference.words.append(word)
    return difference


def _find_edits(page: StoredText, retained: StoredText, options: ComparisonOptions) -> list[str]:
    """Returns the words that change the meaning of `retained`, even if many pages have them."""
    if options.list_additions not in (list_added_words, list_changed_words):
        return []
    only_numbers = options.allows_substitution
    substitutes = find_substitutes(page, retained)
    edits = sorted(word for word in substitutes if has_digit(word) or not only_numbers)
    if not options.allows_reordering:
        edits += find_moved_words(page, retained, only_numbers=only_numbers)
    for text, other in (page, retained), (retained, page):
        unique_words = list_unique_words(text, other)
        if len(unique_words) <= _MAX_NEGATED_PHRASE_LENGTH:
            edits += [word for word in unique_words if word in NEGATIONS]
    return edits


def _replaces_number(variant_parts: set[str], page: StoredText, retained: StoredText) -> bool:
    """Whether the variant is a number that replaces another, as in "Chapter 2" for "Chapter 1"."""
    if len(variant_parts) != 1:
        return False
    [number] = variant_parts
    if not number.isdecimal() or number not in page.word_counts:
        return False
    return any(
        word.isdecimal() and word not in retained.volatile_words and not retained.is_url_word(word)
        for word in retained.word_counts - page.word_counts
    )


def list_unique_words(text: StoredText, other: StoredText) -> list[str]:
    """Returns the words of `text` that `other`, a page of the same template, does not have."""
    return [
        word
        for word in (text.word_counts - other.word_counts).elements()
        if not (text.is_url_word(word) or (has_digit(word) and word in text.volatile_words))
    ]
