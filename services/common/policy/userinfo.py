"""Strips user names and passwords from URLs, so that no message, rule or report contains them."""

import re

_USER = r"[^/?#:\[]*"
# Users leave a /, ? or # in a password unescaped. Text that starts like a port, or like a regular
# expression for a port, is not treated as such a password.
_PASSWORD = r":(?:[^/?#]*|(?![\d*]*[/?#]|[\\\[(.]).*?)"
_AFTER_SCHEME = re.compile(rf"\A([^/?#]*//{_USER}){_PASSWORD}@")
_ANYWHERE = re.compile(rf"//{_USER}(?:{_PASSWORD})?@")
_WITHOUT_SCHEME = re.compile(rf"(?i)\A(?!-?\s*(?:regexp|contains))(-?\^?)[^/?#:\[\s]*{_PASSWORD}@")


def strip_password(url: str) -> str:
    """`url` is absolute, with any scheme. The user name stays, as it may distinguish documents."""
    return _AFTER_SCHEME.sub(r"\1@", url)


def strip_userinfo(text: str) -> str:
    """`text` is user input: a URL with or without a scheme, a pattern, or a line with several."""
    return _WITHOUT_SCHEME.sub(r"\1", _ANYWHERE.sub("//", text)) if "@" in text else text


def contains_password(text: str) -> bool:
    return "@" in text and bool(_AFTER_SCHEME.match(text) or _WITHOUT_SCHEME.match(text))
