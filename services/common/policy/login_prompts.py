"""Heuristics for a login prompt that is served with 200, or that a redirect leads to."""

import re
from urllib.parse import unquote

from ..model.document import Document
from ..model.urls import get_origin, get_path

# In characters. Menus make even a login page long.
_MAX_TEXT_LENGTH = 10_000
_PASSWORD_TYPE = re.compile(rb"""type\s{0,9}=\s{0,9}["']?password""", re.IGNORECASE)
_LOGIN_HEADLINE = re.compile(
    r"\b(?:(?:log|sign)[- ]?[io]n|unauthori[sz]ed|forbidden|permission error"
    r"|(?:access|permission) denied|(?:authentication|authori[sz]ation) required"
    r"|anmeld(?:en|ung)|connexion|iniciar sesión|inloggen|accedi|вход)\b|ログイン|로그인|登录"
)


def has_login_prompt(document: Document, body: bytes, heading: str = "") -> bool:
    """Only a hint: the frontier compares the page with its previous version."""
    if len(document.text) + len(document.boilerplate_text) > _MAX_TEXT_LENGTH:
        return False
    if _LOGIN_HEADLINE.search(f"{document.title}\n{heading}".lower()):
        return True
    # The substring tests let nearly every page skip the slower regular expression.
    mentions_password = b"assword" in body or b"ASSWORD" in body
    return mentions_password and _PASSWORD_TYPE.search(body) is not None


def has_return_address(target_url: str, source_url: str) -> bool:
    """Whether the query of a redirect's target names its source, as a login page's does."""
    query = unquote(target_url.partition("?")[2])
    return f"={unquote(get_path(source_url))}" in query or get_origin(source_url) in query
