"""Resolves a page's hrefs to canonical URLs. This is a crawl's hottest loop, so it is cached."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from ..common.model.urls import (
    MAX_KEY_LENGTH,
    WEB_SCHEMES,
    canonicalize_url,
    create_invalid_url_key,
    get_directory_prefix,
)

_MAX_CACHED_HREFS = 200_000
# These schemes hold code or content, and are not links.
_NON_LINK_SCHEMES = ("javascript:", "data:", "about:", "blob:", "vbscript:")
_ASCII = "".join(map(chr, range(128)))

# A relative path that needs no escaping and has no dot segments.
_PLAIN_PATH = re.compile(r"[\w-]++(?:[./][\w-]++)*+/?", re.ASCII)
_PARENT_LEVELS = {"../" * count: count for count in range(1, 16)}


class _HrefCache:
    """Resolved hrefs, by the directory URL that they are relative to. "" means not a link.

    It is cleared when full. With lru_cache, pages with many repeated links took 70% longer.
    """

    def __init__(self) -> None:
        self.urls_by_directory: dict[str, dict[str, str]] = defaultdict(dict)
        self.size = 0


_cache = _HrefCache()


def resolve_hrefs(hrefs: list[str], base_url: str, encoding: str | None = None) -> list[str]:
    """Returns distinct URLs in page order. An invalid href yields its invalid-URL key."""
    distinct_hrefs = dict.fromkeys([href.partition("#")[0] for href in hrefs])
    urls = dict.fromkeys(resolve_each_href(distinct_hrefs, base_url, encoding))
    urls.pop("", None)
    return list(urls)


def resolve_each_href(hrefs: Iterable[str], base_url: str, encoding: str | None) -> list[str]:
    """Returns a URL for each href, or "" if it is not a link. `hrefs` must have no fragments."""
    if _cache.size > _MAX_CACHED_HREFS:
        _cache.urls_by_directory.clear()
        _cache.size = 0
    directories = _list_ancestors(get_directory_prefix(base_url))
    cached_urls = _cache.urls_by_directory[directories[0]]
    return [
        cached_urls.get(href) or _resolve_and_cache(href, base_url, directories, encoding)
        for href in hrefs
    ]


def _resolve_and_cache(
    href: str, base_url: str, directories: list[str], encoding: str | None
) -> str:
    remainder = href.lstrip("./")
    dot_prefix = href[: len(href) - len(remainder)]
    if not href.isascii():
        return _resolve_href(_encode_query(href, encoding), base_url)
    parent_levels = _PARENT_LEVELS.get(dot_prefix)
    if parent_levels:
        # "../../a" equals "./a" from the grandparent directory, and shares that cache entry.
        directory, key, path = (
            directories[min(parent_levels, len(directories) - 1)],
            f"./{remainder}",
            remainder,
        )
    elif dot_prefix == "/":
        directory, key, path = directories[-1], href, remainder
    elif href.startswith(WEB_SCHEMES):
        directory, key, path = directories[-1], href, href.removeprefix(directories[-1])
    elif remainder[:1].isalnum() and ":" not in href:
        directory, key, path = directories[0], href, href.removeprefix("./")
    else:
        return _resolve_href(href, base_url)  # It may depend on the whole URL, as "?page=2" does.
    directory_urls = _cache.urls_by_directory[directory]
    url = directory_urls.get(key)
    if url is None:
        is_plain = directory and _PLAIN_PATH.fullmatch(path)
        url = (directory + path)[:MAX_KEY_LENGTH] if is_plain else _resolve_href(href, base_url)
        directory_urls[key] = url
    _cache.urls_by_directory[directories[0]][href] = url
    _cache.size += 2
    return url


@lru_cache(maxsize=1024)
def _list_ancestors(directory: str) -> list[str]:
    """Returns `directory`, followed by its ancestors up to the root."""
    directories, root = [directory], canonicalize_url("/", directory) or directory
    while len(directories[-1]) > len(root):
        directories.append(get_directory_prefix(directories[-1][:-1]))
    return directories


def _resolve_href(href: str, base_url: str) -> str:
    url = canonicalize_url(href, base_url)
    if url is None:
        return create_invalid_url_key(href)
    return "" if url.startswith(_NON_LINK_SCHEMES) else url


def _encode_query(href: str, encoding: str | None) -> str:
    """Browsers write the path in UTF-8, but the query in the page's own encoding."""
    path, separator, query = href.partition("?")
    if not query or not encoding or encoding.startswith("utf"):
        return href
    return path + separator + quote(query, _ASCII, encoding, "xmlcharrefreplace")
