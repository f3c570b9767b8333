"""Hashes of a page's text."""

import re
from urllib.parse import unquote, unquote_plus

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from .urls import get_request_target

# In characters. Generated pages are small, so longer text is not tested for a template.
MAX_GENERATED_PAGE_LENGTH = 30_000

# An integer, but not the digits of a word such as "sha256".
_NUMBER = re.compile(r"[0-9](?<!\w[0-9])[0-9]*+(?!\w)", re.ASCII)
# Longer texts rarely differ in whitespace alone, so they skip the second pass for the suffix.
_MAX_SUFFIXED_BYTES = 10_000
_WHITESPACE = b" \t\r\n\f"
_NEITHER_DIGIT_NOR_WHITESPACE = bytes(set(range(256)) - set(b"0123456789" + _WHITESPACE))


def fingerprint_text(text: str) -> str:
    """Hashes `text` without its whitespace."""
    return xxh3_128_hexdigest(text.encode().translate(None, _WHITESPACE))


def fingerprint_page(text: str) -> str:
    """`fingerprint_text`, with a suffix that distinguishes the cells "1 23" from "12 3"."""
    encoded_text = text.encode()
    compact_text = encoded_text.translate(None, _WHITESPACE)
    text_hash = xxh3_128_hexdigest(compact_text)
    if len(compact_text) > _MAX_SUFFIXED_BYTES:
        return text_hash
    numbers = encoded_text.translate(None, _NEITHER_DIGIT_NOR_WHITESPACE).split()
    if len(numbers) < 2:
        return text_hash
    return f"{text_hash}+{xxh3_64_hexdigest(b' '.join(numbers))[:8]}"


def is_same_text(stored_fingerprint: str, new_fingerprint: str) -> bool:
    """A fingerprint that version 0.1 stored has no suffix."""
    return stored_fingerprint in (new_fingerprint, new_fingerprint.partition("+")[0])


def remove_url_and_numbers(text: str, url: str) -> str:
    """Removes what generated pages vary: quotations of the requested `url`, and integers."""
    target = get_request_target(url)
    path, _, query = target.partition("?")
    for url_part in dict.fromkeys((target, path, unquote(path), query, unquote_plus(query))):
        if len(url_part) > 2:
            text = text.replace(url_part, "")
    return _NUMBER.sub("", text)
