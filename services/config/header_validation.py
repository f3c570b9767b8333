"""Validates the setting `request_headers`. No message quotes a value, which may be a secret."""

import re
from collections.abc import Mapping

HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
MAX_TOTAL_LENGTH = 8192

_SET_BY_CRAWLER = (
    *("host", "content-length", "content-type", "transfer-encoding", "te", "trailer", "expect"),
    *("connection", "proxy-connection", "keep-alive", "upgrade", "http2-settings", "range"),
    *("if-match", "if-none-match", "if-modified-since", "if-unmodified-since", "if-range"),
)
# The rules are stored as plain text, and pages fetched with these headers would be public.
_USE_CREDENTIALS = 'can carry a login; use a [[credentials]] entry, such as type = "header"'
_RESERVED_HEADERS = {
    **dict.fromkeys(_SET_BY_CRAWLER, "is set by the crawler itself"),
    "authorization": _USE_CREDENTIALS,
    "cookie": _USE_CREDENTIALS,
    "proxy-authorization": "is set by proxy and proxy_password_env",
    "user-agent": "is set by user_agent",
}


def validate_request_headers(headers: Mapping[str, str]) -> None:
    seen_names: set[str] = set()
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise ValueError(f"request_headers: {name[:100]!r} is not a header name")
        if name.lower() in _RESERVED_HEADERS:
            raise ValueError(f"request_headers: {name} {_RESERVED_HEADERS[name.lower()]}")
        if name.lower() in seen_names:
            raise ValueError(f"request_headers: {name} is given twice; case does not count")
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"request_headers: the value of {name} must be one line of ASCII text")
        seen_names.add(name.lower())
    total_length = sum(len(name) + len(value) for name, value in headers.items())
    if total_length > MAX_TOTAL_LENGTH:
        raise ValueError(f"request_headers: {total_length} characters is over {MAX_TOTAL_LENGTH}")
