"""Recognizes a login page by its URL alone."""

import re

from ..model.urls import get_hostname, get_path

_LOGIN_VERB = r"(?:log|sign)[-_]?[io]n"
_LOGIN_NAME = rf"(?:(?:wp|user|member|service|admin)[-_]?)?{_LOGIN_VERB}(?:[-_]?(?:page|form))?"
_PROTOCOL = r"sso|saml2?|adfs|oauth2?|authenticate"
# Manuals have directories with these names too, so a later segment must name an endpoint.
_ENDPOINT = rf"{_LOGIN_NAME}|{_PROTOCOL}|auth|authori[sz]e|authorization|start|init|redirect|ls|idp"
_LOGIN_PATH = re.compile(
    rf"/{_LOGIN_NAME}(?:\.\w+)?(?:[/;]|$)"
    rf"|/(?:{_PROTOCOL})(?:\.(?!html?\b)\w+)?(?:/?$|;|/(?:[^/]+/)*?(?:{_ENDPOINT})(?:[/;]|$))"
    r"|/openid-connect/auth|Special:UserLogin",
    re.IGNORECASE,
)
_LOGIN_QUERY = re.compile(
    rf"[?&](?:SAMLRequest=|(?:action|do|mode|view|page|task)={_LOGIN_VERB}(?:&|$)"
    r"|title=Special(?::|%3A)UserLogin)",
    re.IGNORECASE,
)
# These paths are ambiguous, unless the query also has a return URL.
_AMBIGUOUS_PATH = re.compile(rf"/(?:auth|{_PROTOCOL})(?:[/.]|$)", re.IGNORECASE)
_RETURN_PARAMETER = re.compile(
    r"[?&](?:next|rd|continue|service|(?:return|redirect)\w*)=", re.IGNORECASE
)
_LOGIN_HOST_PREFIXES = ("login.", "signin.", "sso.")


def is_login_url(url: str) -> bool:
    path = get_path(url)
    return bool(
        _LOGIN_PATH.search(path)
        or _LOGIN_QUERY.search(url)
        or (_AMBIGUOUS_PATH.search(path) and _RETURN_PARAMETER.search(url))
        or get_hostname(url).startswith(_LOGIN_HOST_PREFIXES)
    )
