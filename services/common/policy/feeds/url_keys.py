"""Converts the URLs in a feed, which may have any scheme, to record keys."""

from ...model.urls import MAX_KEY_LENGTH, canonicalize_url
from ..userinfo import strip_password
from .grammar import MalformedFeedError


def parse_feed_url(text: str) -> str:
    """Keeps the fragment, which connectors use to distinguish documents and ACLs."""
    base_url, separator, fragment = text.partition("#")
    url = canonicalize_url(base_url)
    if not url:
        raise MalformedFeedError(
            f"{text[:100]!r} is not an absolute URL, such as https://example.com/a"
        )
    # `get_storage_key` may percent-encode each byte of the fragment as three characters.
    if len(url) + 3 * len(fragment.encode()) >= MAX_KEY_LENGTH:
        raise MalformedFeedError(f"a URL may have {MAX_KEY_LENGTH - 1:,} characters at most")
    return strip_password(url) + separator + fragment


def get_storage_key(url: str) -> str:
    """A key has no fragment, so `#` is escaped and the fragment becomes part of the URL."""
    if "#" not in url:
        return url
    return canonicalize_url(url.replace("#", "%23")) or url
