"""The requests transport adapter, whose connections obey the current lease's context.

It is used without a Session, which would read redirect bodies whole, keep cookies, and take
logins and proxies from the environment.
"""

import re
import threading
from contextlib import suppress
from email.message import Message
from http.cookiejar import CookieJar
from typing import Any, cast, override

import requests
from cachetools import FIFOCache
from requests.adapters import BaseAdapter
from requests.cookies import MockRequest, MockResponse

from ...common.model.urls import get_hostname, get_origin
from ..errors import FetchError
from ..transport.connection import Connection, Fields, WireRequest, WireResponse
from ..transport.connector import Connector, admit_proxied_request
from ..transport.context import FetchContext, current_context
from ..transport.errors import (
    FetchCancelledError,
    Http1RequiredError,
    ProtocolError,
    RequestNotProcessedError,
)

_MAX_DISCARDED_BYTES = 64 * 1024
_MAX_HTTP1_ORIGINS = 10_000
# These would terminate a header line. A site's ETag or cookie can contain them.
_LINE_BREAKS = re.compile(r"[\r\n\0]")


class SiteResponse(requests.Response):
    """`raw` yields the body in chunks, before its Content-Encoding is decoded."""

    def __init__(self, request: requests.PreparedRequest, wire_response: WireResponse) -> None:
        super().__init__()
        self.request, self.url = request, cast(str, request.url)
        self.status_code, self.reason = wire_response.status, wire_response.phrase
        self.fields: Fields = wire_response.fields
        self.raw = wire_response.body
        # Only the login handlers read `headers`, and only those of a challenge.
        if 400 <= self.status_code < 500:
            values: dict[str, list[str]] = {}
            for name, value in self.fields:
                values.setdefault(name, []).append(value)
            self.headers.update({name: ", ".join(parts) for name, parts in values.items()})

    def extract_cookies(self, jar: CookieJar) -> None:
        message = Message()
        for name, value in self.fields:
            if name == "set-cookie":
                message.set_raw(name, value)
        jar.extract_cookies(cast(Any, MockResponse(message)), cast(Any, MockRequest(self.request)))

    def discard_body(self) -> None:
        """Reads a small body, so that the connection can be reused. Errors are ignored."""
        size = 0
        with suppress(OSError, EOFError, ProtocolError, FetchCancelledError):
            for chunk in self.raw:
                size += len(chunk)
                if size > _MAX_DISCARDED_BYTES:
                    break
        self.close()

    @property
    def content(self) -> bytes:
        """Only the digest handler reads this, to skip the body of a challenge."""
        self.discard_body()
        return b""


def forward_challenge_cookies(response: requests.Response, **_: Any) -> requests.Response:
    """A response hook. A load balancer's cookie keeps a login's requests on one server."""
    if response.status_code == 401:
        jar = CookieJar()
        cast(SiteResponse, response).extract_cookies(jar)
        existing_pairs = str(response.request.headers.get("Cookie", "")).split("; ")
        cookies = {pair.partition("=")[0]: pair for pair in existing_pairs if pair}
        cookies |= {cookie.name: f"{cookie.name}={cookie.value or ''}" for cookie in jar}
        if cookies:
            response.request.headers["Cookie"] = "; ".join(cookies.values())
    return response


class SiteAdapter(BaseAdapter):
    """Sends canonical URLs unmodified. Thread-safe. Adapters never share a connection."""

    def __init__(
        self, ca_file: str, proxy: str, identity: tuple[str, str] | None, *, use_http2: bool
    ) -> None:
        super().__init__()
        self._connector = Connector(ca_file, proxy, identity)
        self._use_http2 = use_http2
        self._http1_origins: FIFOCache[str, bool] = FIFOCache(_MAX_HTTP1_ORIGINS)
        self._http1_origins_lock = threading.Lock()

    @override
    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> SiteResponse:
        """Must run inside `FetchContext.run_fetch`, which replaces the other parameters."""
        origin = get_origin(request.url or "")
        if not origin:
            raise FetchError("out_of_scope", "only http and https URLs are requested")
        wire_request = self._build_wire_request(request, origin)
        try:
            wire_response = self._send_single_request(origin, wire_request, may_reuse=True)
        except RequestNotProcessedError as error:
            if isinstance(error, Http1RequiredError):
                with self._http1_origins_lock:
                    self._http1_origins[origin] = True
            wire_response = self._send_single_request(origin, wire_request, may_reuse=False)
        response = SiteResponse(request, wire_response)
        response.connection = cast(Any, self)
        return response

    def close(self) -> None:
        """The connections belong to the fetcher's pool."""

    def _build_wire_request(self, request: requests.PreparedRequest, origin: str) -> WireRequest:
        url = cast(str, request.url)
        headers = cast(dict[str, str], request.headers)
        fields = [
            (name, _LINE_BREAKS.sub(" ", value).strip(" ")) for name, value in headers.items()
        ]
        target = url.removeprefix(origin)
        if self._connector.proxy and origin.startswith("http:"):
            target = url
            if "Proxy-Authorization" not in headers:
                fields += self._connector.proxy_fields
        body = cast(str, request.body or "").encode()
        return WireRequest(request.method or "GET", origin.partition("//")[2], target, fields, body)

    def _send_single_request(
        self, origin: str, request: WireRequest, *, may_reuse: bool
    ) -> WireResponse:
        context = current_context.get()
        context.wait_for_delay()
        host = get_hostname(f"{origin}/").strip("[]")
        if self._connector.proxy:
            admit_proxied_request(context, host)
        is_http1_only = origin in self._http1_origins or request.method != "GET"
        offer_http2 = self._use_http2 and origin.startswith("https:") and not is_http1_only
        key = self, origin, offer_http2
        connection = _take_idle_connection(context, key) if may_reuse else None
        if not connection:
            context.release_connection()
            connection = context.connection = self._connector.open_connection(
                context, origin, key, offer_http2=offer_http2
            )
        elif not self._connector.proxy:
            # A lease with a more permissive address policy may have opened this connection.
            context.address_policy.filter_addresses(host, [connection.address])
            context.acquire_slot(connection.address)
            context.address_policy.record_connection(connection.address)
        context.record_request()
        return connection.send_request(request)


def _take_idle_connection(context: FetchContext, key: object) -> Connection | None:
    """Prefers the connection of the fetch's previous request, which NTLM depends on."""
    if context.connection and context.connection.key != key:
        context.release_connection()
    connection = context.connection or context.resources.pool.take_connection(key)
    while connection and not connection.is_usable():
        connection.close()
        connection = context.resources.pool.take_connection(key)
    context.connection = connection
    return connection
