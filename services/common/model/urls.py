"""The canonical form of a URL, which is both the key of its record and the URL requested."""

import re
from functools import lru_cache
from string import ascii_letters, digits
from urllib.parse import quote

from ada_url import join_url
from xxhash import xxh3_64_intdigest

WEB_SCHEMES = ("http://", "https://")
FILE_SCHEME = "file:///"
# A longer URL is truncated to this length, so that it fits a key and an event. It is never fetched.
MAX_KEY_LENGTH = 8192
# Sorts after every character of a canonical URL, so `prefix + PREFIX_END` ends a range scan.
PREFIX_END = "\x7f"

_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
# A percent escape, or a character that RFC 3986 does not allow in a path or query.
_ESCAPE_OR_DISALLOWED = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(?:[/?#]|$))")
_NON_PRINTABLE = re.compile(r"[^\x21-\x7e]")


def canonicalize_url(href: str, base: str = "about:blank") -> str | None:
    """Resolves `href` as a browser does, drops fragment and userinfo, and normalizes escapes."""
    try:
        url = join_url(base, href).partition("#")[0]
    except ValueError:
        return None
    if url.startswith(WEB_SCHEMES):
        path_start = url.index("/", 8)
        origin = url[:path_start]
        target = normalize_escapes(url[path_start:])
        if "@" in origin:
            origin = origin[: origin.index("//") + 2] + origin.rpartition("@")[2]
        has_empty_query = target.find("?") == len(target) - 1
        url = origin + (target[:-1] if has_empty_query else target)
    elif url.startswith(FILE_SCHEME):
        url = normalize_escapes(url)
    return url[:MAX_KEY_LENGTH]


def normalize_escapes(text: str) -> str:
    """Gives each character one encoding: `%7e` is `~`, `%2f` is `%2F`, and a bare `%` is `%25`."""
    return _ESCAPE_OR_DISALLOWED.sub(_normalize_escape, text)


def _normalize_escape(match: re.Match[str]) -> str:
    matched_text = match[0]
    if len(matched_text) == 1:
        return quote(matched_text, errors="surrogateescape")
    character = chr(int(matched_text[1:], 16))
    return character if character in _UNRESERVED else matched_text.upper()


def create_invalid_url_key(href: str) -> str:
    """Returns the record key of an `href` that is not a valid URL: its text, made printable."""
    return _NON_PRINTABLE.sub(_normalize_escape, href.strip().partition("#")[0])[:MAX_KEY_LENGTH]


def is_valid_url(key: str) -> bool:
    """Whether a record key is a URL. For http and https, that depends on the origin alone."""
    root_url = key[: key.find("/", 8) + 1]
    if root_url.startswith(WEB_SCHEMES):
        return _is_valid_root_url(root_url)
    return canonicalize_url(key) is not None


@lru_cache(maxsize=4096)
def _is_valid_root_url(root_url: str) -> bool:
    return canonicalize_url(root_url) is not None


def has_scheme(user_input: str) -> bool:
    """False for `localhost:8080/a`, although that parses as a URL with the scheme `localhost`."""
    return _SCHEME.match(user_input.strip()) is not None


def parse_user_url(user_input: str) -> str | None:
    """Canonicalizes a URL that may lack a scheme. The default is http, or https on port 443."""
    url = user_input.strip()
    if not has_scheme(url):
        url = url.removeprefix("//")
        scheme = "https" if url.partition("/")[0].endswith(":443") else "http"
        url = f"{scheme}://{url}"
    return canonicalize_url(url)


def hash_url(url: str) -> int:
    """Identifies `url` in the link graph. One in 4,000 crawls of 10^8 URLs has a collision."""
    return xxh3_64_intdigest(url.encode())


# The functions below require canonical URLs, for which slicing is exact and ten times faster
# than parsing.


def get_origin(url: str) -> str:
    """Returns scheme, host and port, the unit of politeness and robots.txt. "" unless http(s)."""
    return url[: url.find("/", 8)] if url.startswith(WEB_SCHEMES) else ""


def get_authority(url: str) -> str:
    return get_origin(url).partition("//")[2]


def get_hostname(url: str) -> str:
    authority = get_authority(url)
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def get_site(url: str) -> str:
    """Returns the partitioning key, which the http, https and www variants of `url` share."""
    return get_authority(url).removeprefix("www.")


def get_request_target(url: str) -> str:
    """Returns the path and the query."""
    return url[len(get_origin(url)) :]


def get_path(url: str) -> str:
    return get_request_target(url).partition("?")[0]


def get_directory_prefix(url: str) -> str:
    """Returns `url` up to and including the last slash of its path."""
    return url[: url.partition("?")[0].rfind("/") + 1]
