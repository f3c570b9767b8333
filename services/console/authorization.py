"""Authorization: every route declares an access level, which is checked before its handler runs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import ip_address, ip_network
from typing import Literal

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..api.console_client import ConsoleClient
from ..api.errors import CrawlsightError, OperatorRequiredError
from .authentication import Authenticator, refuse_cross_site
from .responses import add_security_headers, build_error_response

# A request with one of these comes from a proxy or a browser, so its address proves nothing.
_INDIRECT_HEADERS = (
    *("forwarded", "via", "x-real-ip", "origin"),
    *("x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"),
)


class AccessLevel(Enum):
    # Anyone. The route reveals nothing about the crawl.
    PUBLIC = auto()
    # Any role. The route only reads, and returns no secured text.
    VIEW = auto()
    # The roles "local" and "operator". The route cannot change who reads secured text.
    CONTROL = auto()
    # The operator's token, or a direct connection from an address in feed_addresses.
    FEED = auto()
    # The operator's token. The route can reveal secured text, change who reads it, or purge data.
    OPERATOR = auto()


@dataclass(frozen=True)
class Endpoint:
    """All that the console needs for a route. There is no default for `level`."""

    path: str
    method: Literal["GET", "POST"]
    level: AccessLevel
    handler: Callable[[Request], Awaitable[Response]]
    render_error: Callable[[Request, Exception], Response] = build_error_response


def is_operator(request: Request) -> bool:
    return bool(request.state.role == "operator")


def require_operator(request: Request, action: str) -> None:
    """For a handler in which only some parameters need the token. `action` is a verb phrase."""
    if not is_operator(request):
        raise OperatorRequiredError(action)


class Authorizer:
    def __init__(self, authenticator: Authenticator, client: ConsoleClient) -> None:
        self._authenticator = authenticator
        self._client = client

    def create_route(self, endpoint: Endpoint) -> Route:
        async def handle_request(request: Request) -> Response:
            try:
                await self._authorize_request(request, endpoint.level)
                return add_security_headers(await endpoint.handler(request))
            except (HTTPException, CrawlsightError) as error:
                return add_security_headers(endpoint.render_error(request, error))

        return Route(endpoint.path, handle_request, methods=[endpoint.method])

    async def _authorize_request(self, request: Request, level: AccessLevel) -> None:
        if request.method == "POST":
            refuse_cross_site(request)
        if level is AccessLevel.PUBLIC:
            return
        role = request.state.role = self._authenticator.get_role(request)
        if role == "operator":
            return
        if level is AccessLevel.FEED:
            if not await run_in_threadpool(self._is_feed_address, request):
                require_operator(request, "feed from an address that is not in feed_addresses")
        elif role is None:
            raise HTTPException(401, "This console needs a token.")
        elif level is not AccessLevel.VIEW and (level, role) != (AccessLevel.CONTROL, "local"):
            require_operator(request, "do this")

    def _is_feed_address(self, request: Request) -> bool:
        if not request.client or any(name in request.headers for name in _INDIRECT_HEADERS):
            return False
        networks = self._client.list_feed_addresses()
        address = ip_address(request.client.host)
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in ip_network(network, strict=False) for network in networks)
