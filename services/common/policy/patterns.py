"""Lists of URL patterns, with exceptions. `pattern_syntax` compiles each pattern."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from .pattern_prefilter import PatternPrefilter
from .pattern_syntax import (
    PatternTimeoutError,
    Span,
    compile_pattern,
    get_required_hostname,
    get_required_substring,
)

# A longer list is matched through a PatternPrefilter.
_MAX_LINEAR_SCAN_PATTERNS = 40


class PatternMatch(NamedTuple):
    """The pattern as written, and the range of the URL that it matched."""

    pattern: str
    span: Span


class PatternList:
    """Matches a URL if a pattern does and no exception does. Their order is irrelevant."""

    def __init__(self, lines: Iterable[str]) -> None:
        entries = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
        self._patterns = _PatternSet([(line, line) for line in entries if line[0] != "-"])
        self._exceptions = _PatternSet(
            [(line, line[1:].strip()) for line in entries if line[0] == "-"]
        )

    def __bool__(self) -> bool:
        return bool(self._patterns.matchers)

    def match_url(self, url: str) -> PatternMatch | None:
        """Raises PatternTimeoutError."""
        match = self._patterns.find_first_match(url)
        return None if match is None or self.match_exception(url) else match

    def find_pattern(self, url: str) -> str | None:
        """Returns the pattern that matches `url`. A pattern that times out counts as matching."""
        if not self._patterns.matchers:
            return None
        try:
            match = self.match_url(url)
        except PatternTimeoutError as timeout:
            return timeout.pattern
        return match.pattern if match else None

    def match_exception(self, url: str) -> PatternMatch | None:
        return self._exceptions.find_first_match(url)


class _PatternSet:
    def __init__(self, entries: list[tuple[str, str]]) -> None:
        """Each entry has the line as written, and its pattern without an exception's minus sign."""
        self.matchers = [(line, compile_pattern(pattern)) for line, pattern in entries]
        self._patterns = [pattern for _, pattern in entries]

    @cached_property
    def _prefilter(self) -> PatternPrefilter:
        required_substrings = [
            (get_required_substring(pattern), get_required_hostname(pattern))
            for pattern in self._patterns
        ]
        return PatternPrefilter(required_substrings)

    def find_first_match(self, url: str) -> PatternMatch | None:
        matchers = self.matchers
        if len(matchers) > _MAX_LINEAR_SCAN_PATTERNS:
            matchers = [matchers[index] for index in self._prefilter.find_candidates(url)]
        for line, matcher in matchers:
            span = matcher(url)
            if span:
                return PatternMatch(line, span)
        return None
