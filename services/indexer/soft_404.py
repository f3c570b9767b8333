"""Detects error pages with status 200, by an error headline that the content confirms."""

import re

from ..common.model.document import normalize_whitespace
from ..common.policy.content_comparison import TITLE_SEPARATOR
from ..common.policy.error_pages import NOT_FOUND_PHRASES
from .parsers.base import Content

_SHORT_TEXT_LENGTH, _MAX_TEXT_LENGTH = 1500, 10_000
_SUBJECT = (
    r"(?:(?:this|that|the|requested) )*"
    r"(?:page|file|document|article|product|content|seite|p[aá]gina|страница|ページ|페이지|页面)"
    r"(?: you (?:requested|are looking for|were looking for))?(?: (?:was|is))?"
)
_ERROR_PREFIX = r"(?:(?:sorry|oops|whoops|http|error|erreur|fehler|404|410)\W*)"
_HEADLINE = re.compile(
    rf"{_ERROR_PREFIX}{{0,4}}"
    rf"(?:(?:{_SUBJECT} ?)?(?:{NOT_FOUND_PHRASES})|404(?: error)?)\W*(?:404\W*)?",
    re.IGNORECASE,
)
_PAGE_MISSING = re.compile(
    rf"{_ERROR_PREFIX}{{0,4}}{_SUBJECT} ?(?:{NOT_FOUND_PHRASES})\W*", re.IGNORECASE
)
_MISSING_PHRASE = re.compile(NOT_FOUND_PHRASES, re.IGNORECASE)

_NON_PROSE_ELEMENTS = "a, nav, footer, aside, h1, noscript"
# Scripts without spaces have about two characters to a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\W\d_]+")
# An error message has at most this many words of prose, and the page has no others.
_MAX_MESSAGE_WORDS = 50
# The limit where the headline is ambiguous: a bare 404, or a title that also names a topic.
_MAX_WORDS_IF_AMBIGUOUS = 15
_MIN_TOPIC_WORDS = 4


def find_error_headline(page: Content) -> str:
    """Returns "" if the page has prose of its own, because it is then an article.

    Modifies `page.content_root`.
    """
    headline = _match_headline(page.title, page.heading, page.text)
    if not headline:
        return ""
    root = page.content_root
    prose = root.remove(_NON_PROSE_ELEMENTS).to_text() if root else page.text
    prose_word_count = _count_prose_words(prose)
    title_parts = TITLE_SEPARATOR.split(page.title)
    other_parts = (part for part in title_parts if not _HEADLINE.fullmatch(part))
    names_topic = any(len(part.split()) >= _MIN_TOPIC_WORDS for part in other_parts)
    is_bare_number = not _MISSING_PHRASE.search(f"{headline} {page.text}")
    is_ambiguous = is_bare_number or (names_topic and headline != page.heading)
    max_word_count = _MAX_WORDS_IF_AMBIGUOUS if is_ambiguous else _MAX_MESSAGE_WORDS
    return headline if prose_word_count <= max_word_count else ""


def _count_prose_words(text: str) -> int:
    """Skips capitalized words, which are typical of a menu without markup."""
    return sum(not word.istitle() for word in _WORD.findall(text))


def _match_headline(title: str, heading: str, text: str) -> str | None:
    """The whole headline must match, so that articles about errors are not reported."""
    if len(text) >= _MAX_TEXT_LENGTH:
        return None
    parts = TITLE_SEPARATOR.split(title)
    if len(text) >= _SHORT_TEXT_LENGTH:
        # Menus can make an error page this long. Then only an unambiguous title counts.
        explicit_parts = (part for part in parts if "page" in part.lower() or not part.isascii())
        return next(filter(_PAGE_MISSING.fullmatch, explicit_parts), None)
    # After the first part of a title, a bare 404 is as likely a room or model number.
    title_candidates = parts[:1] + [part for part in parts[1:] if part != "404"]
    candidates = [*title_candidates, heading, normalize_whitespace(text[:300])]
    lines = (line for line in candidates if len(line) < 100)
    return next(filter(_HEADLINE.fullmatch, lines), None)
