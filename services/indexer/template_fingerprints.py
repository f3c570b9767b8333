"""Fingerprints of a page's text without the parts that are generated from its URL."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from cachetools import FIFOCache

from ..common.model.fingerprints import (
    MAX_GENERATED_PAGE_LENGTH,
    fingerprint_text,
    remove_url_and_numbers,
)
from ..common.model.urls import get_directory_prefix, get_request_target
from .data_values import DATE_WORDS, extract_data_values

_MAY_BE_GENERATED = re.compile(r"[0-9?]|/([^/]+)/(?:.*/)?\1(?:/|$)")
_CALENDAR_URL = re.compile(
    r"(?<![a-z])(?:cal|[ck]alend[a-z]+|agenda|events?|month|week|day|date|year)(?![a-z])"
    r"|(?<!\d)(?:19|2\d)\d\d[-/_](?:0?[1-9]|1[0-2])(?!\d)",
    re.IGNORECASE,
)
_CALENDAR_WORDS = {"calendar", "month", "week", "events"} | {
    word for word in DATE_WORDS if len(word) > 3
}
_WORD = re.compile(r"[^\W\d]\w*")
_WORD_OR_NUMBER = re.compile(r"[^\W_]+")

_MAX_CACHED_DIRECTORIES = 10_000
# Directories without a relative-link loop. One page is checked per directory, to save time.
_loop_free_directories: FIFOCache[str, bool] = FIFOCache(_MAX_CACHED_DIRECTORIES)


def compute_template_fingerprints(text: str, url: str, links: list[str]) -> str:
    """Returns a "kind:hash" for each kind of URL trap that may apply, separated by spaces."""
    fingerprints = _fingerprint_text_template(text, url)
    loop_links = _find_relative_loop(url, links)
    if loop_links:
        fingerprints.append(_hash_parts("nested", loop_links))
    return " ".join(fingerprints)


def _hash_parts(kind: str, parts: Iterable[str]) -> str:
    return f"{kind}:{fingerprint_text(','.join(sorted(parts)))[:16]}"


def _fingerprint_text_template(text: str, url: str) -> list[str]:
    """Equal for the pages of an empty calendar, a counter, or filters with equal results."""
    target = get_request_target(url)
    if len(text) > MAX_GENERATED_PAGE_LENGTH or not _MAY_BE_GENERATED.search(target):
        return []
    template_text = remove_url_and_numbers(text, url)
    opening_words = _WORD.findall(text[:60].lower())
    if _CALENDAR_URL.search(target) or not _CALENDAR_WORDS.isdisjoint(opening_words):
        # As a set, since months differ in how many days and weeks they list.
        words = set(_WORD.findall(template_text.lower())) - DATE_WORDS
        data_values = extract_data_values(text, url)
        if data_values:
            fingerprints = [
                _hash_parts("dated", [*words, ";".join(data_values)]),
                _hash_parts("numbered", words),
            ]
        else:
            fingerprints = [_hash_parts("dated", words)]
    else:
        fingerprints = [_hash_parts("numbered", [template_text])]
    query = target.partition("?")[2]
    if "&" in query:
        # Numbers are kept, or all the pages of a long list would be equal.
        query_words = _WORD.findall(unquote_plus(query).lower().replace("_", " "))
        page_words = set(_WORD_OR_NUMBER.findall(text.lower()))
        fingerprints.append(_hash_parts("filtered", page_words - set(query_words)))
    return fingerprints


def _find_relative_loop(url: str, links: list[str]) -> list[str]:
    """Returns the links under the page's directory, if one of them repeats that directory.

    A menu of relative links causes that on a server that responds to any path.
    """
    if not links:
        return []
    directory = get_directory_prefix(url)
    if directory in _loop_free_directories:
        return []
    relative_links = [link.removeprefix(directory) for link in links if link.startswith(directory)]
    for link in relative_links:
        subdirectory = get_directory_prefix(link)
        if subdirectory and directory.endswith(f"/{subdirectory}"):
            return relative_links
    _loop_free_directories[directory] = True
    return []
