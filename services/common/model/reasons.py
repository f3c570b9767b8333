"""Every reason code that a URL can have, with its status and its description for users."""

from typing import NamedTuple

STATUSES = ("queued", "crawled", "error", "excluded")


class ReasonInfo(NamedTuple):
    status: str
    description: str


REASONS = {
    "waiting": ReasonInfo("queued", "waiting in the queue"),
    "in_flight": ReasonInfo("queued", "being fetched now"),
    "indexed": ReasonInfo("crawled", "in the index"),
    "redirect": ReasonInfo("crawled", "redirects to another URL"),
    "noindex": ReasonInfo("crawled", "marked not to be indexed"),
    "duplicate": ReasonInfo("crawled", "same text as another page"),
    "canonical": ReasonInfo("crawled", "names another page as canonical"),
    "soft_404": ReasonInfo("crawled", "an error page served with 200"),
    "no_text": ReasonInfo("crawled", "no text to index"),
    "unsupported_type": ReasonInfo("crawled", "a file type that cannot be parsed"),
    "deleted": ReasonInfo("crawled", "no longer in its source"),
    "not_found": ReasonInfo("error", "not found"),
    "auth_required": ReasonInfo("error", "needs a login"),
    "http_error": ReasonInfo("error", "the server returned an error"),
    "timeout": ReasonInfo("error", "took too long"),
    "connection": ReasonInfo("error", "the connection failed"),
    "dns": ReasonInfo("error", "the host name is unknown"),
    "tls": ReasonInfo("error", "the secure connection failed"),
    "truncated": ReasonInfo("error", "the response was truncated"),
    "too_large": ReasonInfo("error", "over a size limit"),
    "redirect_loop": ReasonInfo("error", "redirects in a loop"),
    "robots_unreachable": ReasonInfo("error", "robots.txt could not be read"),
    "conversion_failed": ReasonInfo("error", "damaged, encrypted or too slow to read"),
    "out_of_scope": ReasonInfo("excluded", "outside the scope"),
    "do_not_crawl": ReasonInfo("excluded", "matches do_not_crawl"),
    "robots": ReasonInfo("excluded", "forbidden by robots.txt"),
    "file_type": ReasonInfo("excluded", "a file type that is not downloaded"),
    "nofollow": ReasonInfo("excluded", "linked only with nofollow"),
    "too_deep": ReasonInfo("excluded", "too many links from a start URL"),
    "url_too_long": ReasonInfo("excluded", "the URL is too long"),
    "infinite_space": ReasonInfo("excluded", "part of a URL trap"),
    "blocked_address": ReasonInfo("excluded", "on a private address"),
    "invalid_url": ReasonInfo("excluded", "not a valid URL"),
}

# These errors do not show that the page is gone, so its last good document stays indexed.
TRANSIENT_FAILURES = frozenset(
    reason for reason, info in REASONS.items() if info.status == "error"
) - {"not_found", "redirect_loop"}
