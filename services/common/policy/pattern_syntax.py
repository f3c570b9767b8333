"""Compiles one URL pattern, in the syntax of the Google Search Appliance."""

import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches

from ..model.urls import (
    canonicalize_url,
    get_authority,
    get_hostname,
    get_origin,
    normalize_escapes,
)

REGEXP_TIMEOUT_SECONDS = 0.05

# The start and end offsets of a match in a URL.
Span = tuple[int, int]
Matcher = Callable[[str], Span | None]

_PREFIXES = ("contains", "regexp", "regexpCase", "regexpIgnoreCase")
_PREFIXED_PATTERN = re.compile(r"([A-Za-z]+):(?!//)(.*)", re.DOTALL)
_LEADING_PORT = re.compile(r"(\d+|\*)(/|$)")
_HOST_PATTERN = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<dot>\.)?(?P<host>\[[^\]]+\]|[^/:?\s]+)"
    r"(?::(?P<port>\d+|\*))?(?P<target>[/?].*)?",
    re.IGNORECASE,
)


class PatternError(ValueError):
    """The pattern is invalid."""


class PatternTimeoutError(Exception):
    """The regular expression of `pattern` exceeded REGEXP_TIMEOUT_SECONDS on one URL."""

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.pattern = pattern


def compile_pattern(pattern: str) -> Matcher:
    """Raises PatternError."""
    prefixed = _PREFIXED_PATTERN.match(pattern)
    if prefixed:
        prefix, operand = prefixed.groups()
        if prefix in _PREFIXES:
            return _compile_prefixed(pattern, prefix, operand.strip())
        if not _LEADING_PORT.match(operand):
            raise PatternError(
                f"{pattern!r} has the unknown prefix '{prefix}:'; "
                f"did you mean '{_suggest_prefix(prefix)}:'?"
            )
    if pattern.startswith("</>"):
        return _compile_path_prefix("/" + _normalize_literal(pattern[3:]).removeprefix("/"))
    if pattern.startswith("^") or pattern.endswith("$"):
        return _compile_anchored(pattern)
    if pattern.startswith("/"):
        return _compile_path_substring(_normalize_literal(pattern))
    if pattern.endswith("://") or pattern.startswith("file:"):
        return _compile_anchored(f"^{pattern}")
    return _compile_host_pattern(pattern)


def get_required_substring(pattern: str) -> str:
    """Returns text that occurs in every URL that the valid `pattern` matches. It may be empty."""
    pattern = pattern.strip()
    prefix, _, operand = pattern.partition(":")
    if prefix in _PREFIXES:
        return _normalize_literal(operand.strip()) if prefix == "contains" else ""
    if pattern.startswith("</>"):
        return _normalize_literal(pattern[3:])
    if pattern.startswith(("^", "/", "file:")) or pattern.endswith(("$", "://")):
        return _normalize_literal(pattern.removeprefix("^").removesuffix("$"))
    parts = _HOST_PATTERN.fullmatch(pattern)
    return _normalize_target(parts) if parts else ""


def get_required_hostname(pattern: str) -> str:
    """Returns the canonical host name in the valid `pattern`, or "" if it is not a host pattern."""
    has_other_syntax = pattern.startswith(("<", "^", "/", "file:")) or pattern.endswith(
        ("$", "://")
    )
    if has_other_syntax or pattern.partition(":")[0] in _PREFIXES:
        return ""
    parts = _HOST_PATTERN.fullmatch(pattern)
    return get_hostname(canonicalize_url(f"http://{parts['host']}/") or "") if parts else ""


def _suggest_prefix(unknown_prefix: str) -> str:
    prefixes = {prefix.lower(): prefix for prefix in _PREFIXES}
    return prefixes[get_close_matches(unknown_prefix.lower(), prefixes, n=1, cutoff=0)[0]]


def _normalize_literal(text: str) -> str:
    """Escapes `text` as in a canonical URL. Brackets around an IPv6 address stay unescaped."""
    return re.sub(r"//%5B([0-9a-f:]+)%5D", r"//[\1]", normalize_escapes(text))


def _normalize_target(parts: re.Match[str]) -> str:
    return _normalize_literal((parts["target"] or "").partition("#")[0])


def _compile_prefixed(pattern: str, prefix: str, operand: str) -> Matcher:
    if not operand:
        raise PatternError(f"{pattern!r} has nothing after its colon")
    if prefix == "contains":
        return _compile_substring(_normalize_literal(operand))
    return _compile_regexp(pattern, operand, ignore_case=prefix == "regexpIgnoreCase")


def _compile_substring(text: str) -> Matcher:
    def match_url(url: str) -> Span | None:
        start = url.find(text)
        return (start, start + len(text)) if start >= 0 else None

    return match_url


def _compile_anchored(pattern: str) -> Matcher:
    text = _normalize_literal(pattern.removeprefix("^").removesuffix("$"))
    if not text:
        raise PatternError(f"{pattern!r} has no text to match")
    if not pattern.endswith("$"):
        return lambda url: (0, len(text)) if url.startswith(text) else None
    if pattern.startswith("^"):
        return lambda url: (0, len(url)) if url == text else None
    return lambda url: (len(url) - len(text), len(url)) if url.endswith(text) else None


def _compile_path_prefix(text: str) -> Matcher:
    def match_url(url: str) -> Span | None:
        start = len(get_origin(url))
        return (start, start + len(text)) if url.startswith(text, start) else None

    return match_url


def _compile_path_substring(text: str) -> Matcher:
    def match_url(url: str) -> Span | None:
        end = len(url) if "?" in text else len(url.partition("?")[0])
        start = url.find(text, len(get_origin(url)), end)
        return (start, start + len(text)) if start >= 0 else None

    return match_url


def _parse_host_pattern(pattern: str) -> tuple[str, re.Match[str]]:
    """Returns the canonical host name, and the groups of _HOST_PATTERN."""
    parts = _HOST_PATTERN.fullmatch(pattern)
    if parts and "*" in parts["host"]:
        raise PatternError(
            f"{pattern!r}: '*' is not a wildcard here. 'example.com/' matches subdomains, "
            "'.pdf$' matches a suffix, and 'regexp:' takes a regular expression"
        )
    root_url = canonicalize_url(f"http://{parts['host']}/") if parts else None
    if not (parts and root_url):
        raise PatternError(f"{pattern!r} is not a pattern; did you mean 'contains:{pattern}'?")
    hostname = get_hostname(root_url)
    has_url_syntax = parts["target"] or parts["scheme"] or parts["port"]
    if not (has_url_syntax or "." in hostname or hostname == "localhost"):
        raise PatternError(
            f"{pattern!r} is ambiguous: write '{pattern}/' for a host, '{pattern}$' for the end "
            f"of a URL, or 'contains:{pattern}' for text anywhere"
        )
    return hostname, parts


def _compile_host_pattern(pattern: str) -> Matcher:
    hostname, parts = _parse_host_pattern(pattern)
    port = parts["port"]
    subdomains_only = bool(parts["dot"])
    scheme = (parts["scheme"] or "").lower()
    target = "/" + _normalize_target(parts).removeprefix("/")

    def match_url(url: str) -> Span | None:
        path_start = len(get_origin(url))
        if not path_start or not url.startswith(target, path_start):
            return None
        url_hostname = get_hostname(url)
        is_subdomain = url_hostname.endswith(f".{hostname}")
        if not (is_subdomain or (url_hostname == hostname and not subdomains_only)):
            return None
        explicit_port = get_authority(url)[len(url_hostname) + 1 :]
        effective_port = explicit_port or ("443" if url.startswith("https") else "80")
        if port and not (explicit_port if port == "*" else port == effective_port):
            return None
        end = path_start + len(target)
        if scheme:
            return (0, end) if url.startswith(f"{scheme}:") else None
        return url.index("//") + 2 + len(url_hostname) - len(hostname), end

    return match_url


def _compile_regexp(pattern: str, expression: str, *, ignore_case: bool) -> Matcher:
    # Unlike `re`, it supports a timeout. The import is lazy because most crawls do not need it.
    import regex

    try:
        # Appliance lists double their backslashes. No URL contains one, so this loses nothing.
        compiled = regex.compile(expression.replace("\\\\", "\\"), regex.I if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise PatternError(f"{pattern!r} is not a valid regular expression: {error}") from None

    def match_url(url: str) -> Span | None:
        # The timeout counts the CPU time of all threads, so other threads can cause one timeout.
        for _ in range(2):
            with suppress(TimeoutError):
                match = compiled.search(url, concurrent=False, timeout=REGEXP_TIMEOUT_SECONDS)
                return match.span() if match else None
        raise PatternTimeoutError(pattern)

    return match_url
