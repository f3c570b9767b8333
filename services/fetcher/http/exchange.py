"""Sends one request and reads its response. Converts every transport error to a FetchError."""

import io
import ssl
from collections.abc import Iterator
from http.cookiejar import CookieJar
from typing import NamedTuple, cast
from urllib.parse import quote

import requests
from requests.auth import AuthBase
from requests.cookies import get_cookie_header
from requests.hooks import dispatch_hook
from requests.structures import CaseInsensitiveDict

from ...common.model.urls import canonicalize_url
from ...common.policy.feeds.connector_headers import CONNECTOR_HEADERS
from ...common.policy.file_types import is_excluded_response
from ..errors import FetchError
from ..transport.connection import Fields, list_tokens, parse_content_length
from ..transport.context import current_context
from ..transport.decoding import decode_body
from ..transport.errors import DecodingError, DnsError, ProtocolError, ProxyError
from .adapter import SiteAdapter, SiteResponse, forward_challenge_cookies

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_MAX_HEADER_LENGTH = 8192
_PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))
_TRANSPORT_ERRORS = (OSError, EOFError, DecodingError, DnsError, ProtocolError, ProxyError)


class HttpRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    max_bytes: int
    # For robots.txt: truncate the body at max_bytes, where any other body fails as too_large.
    allow_truncation: bool = False
    allow_any_type: bool = True
    form: dict[str, str] | None = None


class HttpResponse(NamedTuple):
    url: str
    status: int
    phrase: str
    # Names in lower case. Repeated headers are joined by newlines, as commas are ambiguous.
    headers: dict[str, str]
    body: bytes
    sets_cookie: bool = False

    @property
    def location(self) -> str | None:
        """The redirect target. Like browsers, percent-encodes the header's original bytes."""
        if self.status not in REDIRECT_STATUSES or "location" not in self.headers:
            return None
        raw_location = self.headers["location"].partition("\n")[0].encode("latin-1")
        return canonicalize_url(quote(raw_location, _PRINTABLE), self.url)


def execute_request(
    adapter: SiteAdapter,
    request: HttpRequest,
    auth: AuthBase | None = None,
    jar: CookieJar | None = None,
) -> HttpResponse:
    """Must run inside `FetchContext.run_fetch`."""
    prepared_request = _prepare_request(request, auth, jar)
    status = 0
    headers: dict[str, str] = {}
    try:
        response = adapter.send(prepared_request)
        if auth:
            response = cast(
                SiteResponse, dispatch_hook("response", prepared_request.hooks, response)
            )
        with response:
            status, headers = response.status_code, _join_fields(response.fields)
            http_response = _read_response(response, request, headers)
    # ValueError is for a host name that TLS cannot encode, and KeyError for a digest challenge.
    except (*_TRANSPORT_ERRORS, ValueError, KeyError, FetchError) as error:
        fetch_error = error if isinstance(error, FetchError) else _convert_error(error, status)
        fetch_error.headers = headers if status < 300 else {}
        raise fetch_error from fetch_error.__cause__
    if jar is not None:
        response.extract_cookies(jar)
    return http_response


def _prepare_request(
    request: HttpRequest, auth: AuthBase | None, jar: CookieJar | None
) -> requests.PreparedRequest:
    """Does not call `PreparedRequest.prepare`, which would rewrite the URL."""
    prepared_request = requests.PreparedRequest()
    prepared_request.method = "GET" if request.form is None else "POST"
    prepared_request.url = request.url
    prepared_request.headers = CaseInsensitiveDict(request.headers)
    if request.form is not None:
        prepared_request.prepare_body(request.form, None)
    cookies = get_cookie_header(jar, prepared_request) if jar else None
    if cookies:
        prepared_request.headers["Cookie"] = cookies
    if auth:
        prepared_request.prepare_cookies(None)
        prepared_request.register_hook("response", forward_challenge_cookies)
        auth(prepared_request)
    return prepared_request


def _join_fields(fields: Fields) -> dict[str, str]:
    """Never truncates a connector header, because an ACL lists its deny entries last."""
    values_by_name: dict[str, list[str]] = {}
    for name, value in fields:
        values_by_name.setdefault(name[:100], []).append(value)
    return {
        name: "\n".join(values)[: None if name in CONNECTOR_HEADERS else _MAX_HEADER_LENGTH]
        for name, values in values_by_name.items()
    }


def _read_response(
    response: SiteResponse, request: HttpRequest, headers: dict[str, str]
) -> HttpResponse:
    sets_cookie = headers.pop("set-cookie", None) is not None
    status, body = response.status_code, b""
    if 200 <= status < 300:
        content_type = headers.get("content-type", "")
        if not request.allow_any_type and is_excluded_response(request.url, content_type):
            raise FetchError("file_type", f"Content-Type is {content_type[:100]}", status)
        body = _read_body(response, request)
    else:
        response.discard_body()
    return HttpResponse(
        request.url, status, (response.reason or "")[:100], headers, body, sets_cookie
    )


def _read_body(response: SiteResponse, request: HttpRequest) -> bytes:
    """Counts decoded bytes, so that a compression bomb is stopped like any large file."""
    context, status = current_context.get(), response.status_code

    def create_size_error() -> FetchError:
        return FetchError(
            "too_large", f"over max_download_size = {request.max_bytes} bytes", status
        )

    def limit_size(chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            context.get_wait_seconds()
            size += len(chunk)
            if size > request.max_bytes:
                raise create_size_error()
            yield chunk

    if not request.allow_truncation:
        content_length = parse_content_length(response.fields) or 0
        if content_length > request.max_bytes:
            raise create_size_error()
    # One buffer, because a list of one-byte chunks would take many times the body's size.
    body = io.BytesIO()
    codings = list_tokens(response.fields, "content-encoding")
    for chunk in decode_body(response.raw, codings, limit_size):
        body.write(chunk)
        if body.tell() > request.max_bytes:
            if not request.allow_truncation:
                raise create_size_error()
            return _remove_partial_line(body.getvalue()[: request.max_bytes])
        context.reserve_memory(body.tell())
    if status == 206:
        raise EOFError
    return body.getvalue()


def _remove_partial_line(text: bytes) -> bytes:
    """Removes the last line, which may be an incomplete robots.txt rule."""
    return text[: max(text.rfind(b"\n"), text.rfind(b"\r"), 0)]


def _convert_error(error: BaseException, status: int) -> FetchError:
    cause = (error.__cause__ or error) if isinstance(error, ProxyError) else error
    message = _describe_error(cause)
    if isinstance(cause, TimeoutError):
        return FetchError("timeout", "response incomplete", status)
    if isinstance(cause, DecodingError):
        detail = f"the compressed body is damaged: {message}"
        return FetchError("conversion_failed", detail, status)
    if status and isinstance(cause, EOFError):
        return FetchError("truncated", "the response body is incomplete", status)
    if status:
        return FetchError("truncated", f"the response was interrupted: {message}", status)
    if isinstance(cause, DnsError):
        return FetchError("dns", message)
    if isinstance(cause, ssl.SSLError):
        return FetchError("tls", message)
    if isinstance(error, ProxyError):
        return FetchError("connection", f"the proxy failed: {message}")
    if isinstance(cause, ProtocolError):
        return FetchError("http_error", f"the response is not valid HTTP: {message}")
    return FetchError("connection", message)


def _describe_error(error: BaseException) -> str:
    if isinstance(error, EOFError):
        return "the server closed the connection without a complete response"
    message = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
    return (message or str(error) or type(error).__name__)[:300]
