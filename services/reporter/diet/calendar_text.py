"""Separates the dates on a calendar page from its events."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ...common.policy.page_text import DATE_WORDS, MONTHS, has_digit
from .page_difference import PagePair
from .stored_text import StoredText

_YEAR = re.compile(r"[12]\d{3}")
_DATE = re.compile(r"\d{4}([-/.]\d\d?){1,2}|(\d\d?[-/.]){1,2}\d{4}|[12]\d{3}[01]\d([0-3]\d)?")
_DAY_OR_WEEK = re.compile(r"([0-4]?\d|5[0-3])(?:st|nd|rd|th)?")
_DAYS_OF_ANY_MONTH = frozenset(map(str, range(10, 29)))


def has_varying_dates(texts: Iterable[StoredText]) -> bool:
    return len(set(map(_extract_dates, texts))) > 2


def _extract_dates(text: StoredText) -> frozenset[str]:
    dates = frozenset(
        word
        for word in text.word_counts
        if (word in MONTHS or _DATE.fullmatch(word) or _YEAR.fullmatch(word))
        and word not in text.volatile_words
    )
    dates |= {word for unit, word in pairwise(text.words) if unit == "week" and word.isdecimal()}
    # A year without a month may be any other number, such as the page's id.
    has_only_years = not get_undated_fingerprint(text) and all(map(_YEAR.fullmatch, dates))
    return frozenset() if has_only_years else dates


def get_undated_fingerprint(text: StoredText) -> str:
    """Returns the indexer's hash of the text without date names in several languages, or ""."""
    fingerprints = text.metadata.template_fingerprint.split()
    return next((value for value in fingerprints if value.startswith("dated:")), "")


def get_undated_words(text: StoredText) -> str:
    """Returns a non-empty key for the set of words that are not dates, numbers or URL words."""
    words = sorted(
        word
        for word in text.word_counts
        if word not in DATE_WORDS and not has_digit(word) and not text.is_url_word(word)
    )
    return f"words: {words}"


def list_event_words(pair: PagePair, page: StoredText, empty_page: StoredText) -> Iterator[str]:
    """Yields the words of `page` that are neither dates nor on `empty_page`."""
    fingerprint = get_undated_fingerprint(page)
    has_same_words = fingerprint and fingerprint == get_undated_fingerprint(empty_page)
    has_month_grid = _DAYS_OF_ANY_MONTH.issubset(page.word_counts)
    for index, word in enumerate(page.words):
        if word in empty_page.word_counts or word in DATE_WORDS or _DATE.fullmatch(word):
            continue
        if has_digit(word):
            if not _is_date_number(page, index, has_month_grid):
                yield word
        elif not has_same_words:
            yield word


def _is_date_number(page: StoredText, index: int, has_month_grid: bool) -> bool:
    number = page.words[index]
    neighbors = [*page.words[max(index - 1, 0) : index], *page.words[index + 1 : index + 2]]
    is_next_to_date = any(
        word in DATE_WORDS or word == "week" or _YEAR.fullmatch(word) for word in neighbors
    )
    if _YEAR.fullmatch(number):
        nearby_years = (str(int(number) + offset) for offset in (-1, 0, 1))
        return is_next_to_date or any(map(page.is_url_word, nearby_years))
    return bool(_DAY_OR_WEEK.fullmatch(number)) and (has_month_grid or is_next_to_date)
