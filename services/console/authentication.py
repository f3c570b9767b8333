"""Authentication: the console's tokens, and the role that a request has by them."""

import hmac
import os
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..api.loopback import is_loopback
from ..common.errors import UsageError
from ..common.system.data_directory import DataDirectory
from .operator_token import load_or_generate_token

# "local" is a request without a token, to a loopback console that has no configured token.
Role = Literal["viewer", "local", "operator"]
_TOKEN_VARIABLES: dict[Role, str] = {
    "operator": "CRAWLSIGHT_OPERATOR_TOKEN",
    "viewer": "CRAWLSIGHT_VIEWER_TOKEN",
}
_MIN_TOKEN_LENGTH = 16


def read_configured_tokens(listen_host: str) -> dict[Role, str]:
    """Validates the environment's tokens. A listen_host outside loopback needs at least one."""
    values = {role: os.environ.get(name, "").strip() for role, name in _TOKEN_VARIABLES.items()}
    tokens = {role: token for role, token in values.items() if token}
    if not tokens and not is_loopback(listen_host):
        variables = " and ".join(_TOKEN_VARIABLES.values())
        raise UsageError(f"Others can reach {listen_host}, so it needs tokens: set {variables}")
    for role, token in tokens.items():
        variable = _TOKEN_VARIABLES[role]
        if len(token) < _MIN_TOKEN_LENGTH:
            raise UsageError(f"{variable} needs at least {_MIN_TOKEN_LENGTH} characters")
        if not (token.isascii() and token.isprintable()):
            raise UsageError(f"{variable} may have only printable ASCII characters")
    if len(set(tokens.values())) < len(tokens):
        raise UsageError("The viewer's token must differ from the operator's")
    return tokens


@dataclass(frozen=True)
class Authenticator:
    # Always includes the operator's token.
    tokens: dict[Role, str] = field(repr=False)
    is_token_generated: bool
    allows_local_role: bool

    @classmethod
    def load_tokens(cls, listen_host: str, data_directory: DataDirectory) -> Self:
        tokens = read_configured_tokens(listen_host)
        allows_local_role = not tokens
        is_token_generated = "operator" not in tokens
        if is_token_generated:
            tokens["operator"] = load_or_generate_token(data_directory)
        return cls(tokens, is_token_generated, allows_local_role)

    def build_sign_in_url(self, console_url: str) -> str | None:
        """None for a configured token, which is never printed."""
        if not self.is_token_generated:
            return None
        return f"{console_url}login?token={self.tokens['operator']}"

    def get_token_role(self, token: str) -> Role | None:
        roles = (role for role, expected in self.tokens.items() if _is_equal(token, expected))
        return next(roles, None)

    def build_cookie_value(self, role: Role) -> str:
        """Not the token itself: browsers send a cookie to every port of its host."""
        return hmac.new(self.tokens[role].encode(), b"console", "sha256").hexdigest()

    def get_role(self, request: Request) -> Role | None:
        role = self._authenticate_request(request)
        if role or not self.allows_local_role:
            return role
        # After DNS rebinding, a page's request still has that page's host name.
        host_name, _ = _parse_host_header(request)
        if not is_loopback(host_name):
            raise HTTPException(403, "Open the console as localhost, or give it tokens.")
        return "local"

    def _authenticate_request(self, request: Request) -> Role | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.get_token_role(token.strip())
        cookie = request.cookies.get(get_cookie_name(request), "")
        roles = (role for role in self.tokens if _is_equal(cookie, self.build_cookie_value(role)))
        return next(roles, None)


def get_cookie_name(request: Request) -> str:
    """Includes the port, so that consoles on one host do not overwrite each other's cookie."""
    _, port = _parse_host_header(request)
    return f"crawlsight_{port}" if port else "crawlsight"


def refuse_cross_site(request: Request) -> None:
    """A browser sends a POST's origin. Other clients send none, and have no cookie."""
    site = request.headers.get("sec-fetch-site")
    origin = request.headers.get("origin")
    is_same_origin = site in (None, "same-origin", "none")
    if origin is not None and (site is None or not request.headers.get("x-forwarded-host")):
        is_same_origin = is_same_origin and origin.partition("://")[2] == request.headers.get(
            "host"
        )
    if not is_same_origin:
        raise HTTPException(403, "This request came from another site.")


def _parse_host_header(request: Request) -> tuple[str, int | None]:
    try:
        authority = urlsplit(f"//{request.headers.get('host', '')}")
        return authority.hostname or "", authority.port
    except ValueError:
        return "", None


def _is_equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
