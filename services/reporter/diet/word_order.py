"""Differences between two pages that a bag of words does not show: substitutions and moves."""

from collections.abc import Iterator

from ...common.policy.page_text import has_digit
from .stored_text import StoredText

# A substitution is recognized by this many equal words before it.
_CONTEXT_LENGTH = 4


def find_substitutes(page: StoredText, retained: StoredText) -> set[str]:
    """Returns the words that `page` has where `retained` has a word that `page` lacks."""
    removed_contexts = {context for context, _ in _find_surplus(retained, page)}
    if not removed_contexts:
        return set()
    return {word for context, word in _find_surplus(page, retained) if context in removed_contexts}


def _find_surplus(text: StoredText, other: StoredText) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each word that `text` has more often than `other`, with the words before it."""
    extra_words = text.word_counts - other.word_counts
    surplus = {word for word in extra_words if not _is_noise(word, text, other)}
    if not surplus:
        return
    words = _remove_noise(text, other)
    for index, word in enumerate(words):
        if word in surplus:
            yield tuple(words[max(index - _CONTEXT_LENGTH, 0) : index]), word


def find_moved_words(
    page: StoredText, retained: StoredText, *, only_numbers: bool = False
) -> list[str]:
    """Of the words that both pages have equally often, returns those in a different order."""
    shared_words = {
        word
        for word, count in page.word_counts.items()
        if retained.word_counts[word] == count
        and not (word in page.volatile_words or word in retained.volatile_words)
        and (has_digit(word) or not only_numbers)
    }
    page_order = [word for word in page.words if word in shared_words]
    retained_order = [word for word in retained.words if word in shared_words]
    return [word for word, other in zip(page_order, retained_order, strict=True) if word != other]


def _remove_noise(text: StoredText, other: StoredText) -> list[str]:
    noise = {
        word
        for word, count in text.word_counts.items()
        if count != other.word_counts[word] and _is_noise(word, text, other)
    }
    return [word for word in text.words if word not in noise]


def _is_noise(word: str, text: StoredText, other: StoredText) -> bool:
    return word in text.volatile_words or text.is_url_word(word) or other.is_url_word(word)
