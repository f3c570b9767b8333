"""Decides whether a hyphen at the end of a line belongs to its word."""

import re
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ..language import get_language

if TYPE_CHECKING:
    from spellchecker import SpellChecker

# Stands for a hyphen and the line break after it. PDFium uses the same character.
LINE_END_HYPHEN = "\ufffe"

_BROKEN_WORD = re.compile(rf"\b(\w+){LINE_END_HYPHEN}(?=(\w+))")
_WORD = re.compile(rf"[\w{LINE_END_HYPHEN}-]+")
# These languages hyphenate ordinary compounds. Others, such as German, write them as one word.
_LEXICON_LANGUAGES = frozenset({"en", "fr", "pt", "ru"})
# After a suspended hyphen, as in "Ein- und Ausgang".
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw", "sowie", "och", "eller", "og"})
# The lexicons have these as words, but at the start of a line they end a longer word.
_SUFFIXES = frozenset({"ing", "able", "less", "ness", "ment", "mente", "ism", "ise", "ate", "ed"})
_MIN_FIRST_WORD_LENGTH = 3
_MIN_DETECTION_LENGTH = 50


class Dehyphenator:
    """Goes by the document's own spelling, then by capitalization, then by a lexicon."""

    def __init__(self, document_text: str) -> None:
        self._document_text = document_text

    def join_broken_words(self, text: str) -> str:
        if LINE_END_HYPHEN not in text:
            return text
        return _BROKEN_WORD.sub(self._replace_break, text).replace(LINE_END_HYPHEN, "-")

    def _replace_break(self, match: re.Match[str]) -> str:
        return match[1] + self._choose_separator(match[1], match[2])

    def _choose_separator(self, left: str, right: str) -> str:
        first, second = left.lower(), right.lower()
        if first + second in self._spellings:
            return ""
        if f"{first}-{second}" in self._spellings:
            return "-"
        changes_case = right.istitle() or left.isupper() != right.isupper()
        if changes_case or len(left) == 1:
            return "-"
        if left[-1].isdigit() or right[0].isdigit():
            return "-"
        if self._lexicon and first + second in self._lexicon:
            return ""
        if right in _CONJUNCTIONS:
            return "- "
        return "-" if self._is_compound(first, second) else ""

    def _is_compound(self, first: str, second: str) -> bool:
        if not self._lexicon or len(first) < _MIN_FIRST_WORD_LENGTH or second in _SUFFIXES:
            return False
        return first in self._lexicon and second in self._lexicon

    @cached_property
    def _spellings(self) -> set[str]:
        """The document's unbroken words, and each pair of words that it joins by a hyphen."""
        spellings: set[str] = set()
        for token in set(self._document_text.lower().split()):
            for word in _WORD.findall(token):
                parts = word.split("-")
                spellings.update(parts, map("{}-{}".format, parts, parts[1:], strict=False))
        return spellings

    @cached_property
    def _lexicon(self) -> SpellChecker | None:
        text = self._document_text.replace(LINE_END_HYPHEN, "")
        # The declared language is often only that of the program that wrote the file.
        detected_language = get_language(text, "") if len(text) >= _MIN_DETECTION_LENGTH else ""
        language = detected_language or "en"
        return _load_lexicon(language) if language in _LEXICON_LANGUAGES else None


@cache
def _load_lexicon(language: str) -> SpellChecker:
    from spellchecker import SpellChecker

    return SpellChecker(language=language)
