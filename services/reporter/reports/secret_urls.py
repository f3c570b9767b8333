"""Removes secret URLs from a report for a caller who lacks the operator's token.

The target of a secured page's redirect needs no login, so whoever has its URL can read the text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from ...common.model.urls import get_origin, get_request_target
from ..projection.keys import get_containing_prefix, get_parent_prefix
from ..projection.snapshot import ProjectionSnapshot
from ..projection.tables import SECRET_URL

HIDDEN_PATH = "/(hidden)"
_URL = re.compile(r"https?://[^\s\"<>`^]+")
_TRAILING_PUNCTUATION = ".,;:)$'"
_MAX_TRAILING_CHARACTERS = 4
_CACHE_SIZE = 10_000


class UrlRedactor:
    def __init__(self, snapshot: ProjectionSnapshot, known_url: str = "") -> None:
        """The caller supplied known_url, so it is not redacted."""
        self._snapshot = snapshot
        self._known_url = known_url
        self._is_stored_secret = lru_cache(_CACHE_SIZE)(self._query_is_secret)

    def redact_row[RowT](self, row: RowT) -> RowT:
        return row if self._snapshot.is_operator else self.redact_rows([row])[0]

    def redact_rows[RowT](self, rows: list[RowT]) -> list[RowT]:
        """Redacts every string in the rows, at any depth and whatever their type."""
        if self._snapshot.is_operator:
            return rows
        unstored_urls = set(self._find_unstored_targets(rows))
        if not (unstored_urls or self._snapshot.has_secret_urls):
            return rows
        return [
            msgspec.convert(self._redact_value(msgspec.to_builtins(row), unstored_urls), type(row))
            for row in rows
        ]

    def _find_unstored_targets(self, rows: list[Any]) -> Iterator[str]:
        """A target's record can lag its source's, and the target of a redirect loop has none."""
        for row in rows:
            target_url = getattr(row, "redirect_to", None)
            is_secured = getattr(row, "secured", False)
            if target_url and is_secured and not self._snapshot.get_record(target_url):
                yield target_url

    def _redact_value(self, value: Any, unstored_urls: set[str]) -> Any:
        if isinstance(value, str):
            return _URL.sub(lambda match: self._redact_url(match[0], unstored_urls), value)
        if isinstance(value, dict):
            return {key: self._redact_value(item, unstored_urls) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._redact_value(item, unstored_urls) for item in value]
        return value

    def _redact_url(self, text: str, unstored_urls: set[str]) -> str:
        """`text` may end in the punctuation of its sentence."""
        stripped_length = len(text.rstrip(_TRAILING_PUNCTUATION))
        min_length = max(stripped_length, len(text) - _MAX_TRAILING_CHARACTERS)
        for length in range(len(text), min_length - 1, -1):
            url = text[:length]
            if url != self._known_url and (url in unstored_urls or self._is_stored_secret(url)):
                return get_origin(url) + HIDDEN_PATH + text[length:]
        return text

    def _query_is_secret(self, url: str) -> bool:
        """Also true for a prefix in a directory of only secret URLs: a token may be in the path."""
        select = "SELECT min(is_secured) FROM {} CROSS JOIN classes ON classes.id = class WHERE {}"
        [(security,)] = self._snapshot.execute_query(select.format("urls", "url = ?"), [url])
        prefix = get_containing_prefix(url)
        if security is None and get_request_target(prefix) != "/":
            select_prefix = select.format("folders", "parent = ? AND folder = ?")
            values = [get_parent_prefix(prefix), prefix]
            [(security,)] = self._snapshot.execute_query(select_prefix, values)
        return bool(security == SECRET_URL)
