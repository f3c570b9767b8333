"""Opens connections, directly or through a proxy, to addresses that AddressPolicy allows."""

import time
from base64 import b64encode
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from ..errors import FetchError
from .connection import Connection, Fields, WireRequest
from .context import FetchContext
from .errors import DnsError, ProtocolError, ProxyError
from .file_limit import is_caused_by_exhaustion
from .http1 import Http1Connection
from .resolver import is_ip_address
from .streams import Stream, TcpStream
from .tls import TlsClient


class Endpoint(NamedTuple):
    is_tls: bool
    # An IPv6 address has no brackets here.
    host: str
    port: int


def parse_endpoint(url: str) -> Endpoint:
    parts = urlsplit(url)
    is_tls = parts.scheme == "https"
    default_port = 443 if is_tls else 80
    return Endpoint(
        is_tls, parts.hostname or "", default_port if parts.port is None else parts.port
    )


class Connector:
    def __init__(self, ca_file: str, proxy: str, identity: tuple[str, str] | None) -> None:
        self.proxy = parse_endpoint(proxy) if proxy else None
        self.proxy_fields = _build_proxy_fields(proxy)
        self._tls = TlsClient(ca_file, identity)
        self._proxy_tls = TlsClient(ca_file)

    def open_connection(
        self, context: FetchContext, origin: str, key: object, *, offer_http2: bool
    ) -> Connection:
        endpoint = parse_endpoint(origin)
        with ExitStack() as on_failure:
            if self.proxy:
                stream, address = self._connect_to_proxy(context, self.proxy, endpoint)
            else:
                stream, address = _connect_directly(context, endpoint)
            on_failure.callback(stream.close)
            connection_class: type[Connection] = Http1Connection
            if endpoint.is_tls:
                stream = self._tls.start_tls(stream, endpoint.host, offer_http2=offer_http2)
                if stream.session.selected_alpn_protocol() == "h2":
                    from .http2 import Http2Connection  # HPACK's tables are slow to import.

                    connection_class = Http2Connection
            on_failure.pop_all()
        return connection_class(stream, key, address)

    def _connect_to_proxy(
        self, context: FetchContext, proxy: Endpoint, endpoint: Endpoint
    ) -> tuple[Stream, str]:
        stream: Stream
        with ExitStack() as on_failure:
            try:
                addresses = resolve_host(context, proxy.host)
                stream, address = _connect_to_any(context, proxy, addresses, acquire_slot=False)
                on_failure.callback(stream.close)
                if proxy.is_tls:
                    stream = self._proxy_tls.start_tls(stream, proxy.host, offer_http2=False)
                if endpoint.is_tls:
                    self._open_tunnel(stream, endpoint)
            except TimeoutError:
                raise
            except (OSError, EOFError, ProtocolError) as error:
                raise ProxyError from error
            on_failure.pop_all()
        return stream, address

    def _open_tunnel(self, stream: Stream, endpoint: Endpoint) -> None:
        host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        authority = f"{host}:{endpoint.port}"
        request = WireRequest("CONNECT", authority, authority, self.proxy_fields)
        response = Http1Connection(stream, None, "").send_request(request)
        if not 200 <= response.status < 300:
            raise ProxyError(f"CONNECT returned {response.status} {response.phrase[:100]}")


def resolve_host(context: FetchContext, host: str, timeout_fraction: float = 1.0) -> list[str]:
    if is_ip_address(host):
        return [host]
    lookup = context.resources.resolver.start_lookup(host)
    expires_at = time.monotonic() + context.deadline.remaining_seconds * timeout_fraction
    try:
        while not lookup.finished.is_set():
            remaining_seconds = expires_at - time.monotonic()
            if remaining_seconds <= 0:
                raise TimeoutError
            lookup.finished.wait(min(context.get_wait_seconds(), remaining_seconds))
    except TimeoutError:
        raise DnsError(f"could not look up {host}: no DNS response within the timeout") from None
    if not lookup.addresses:
        raise DnsError(f"could not look up {host}: {lookup.error}") from lookup.error
    return lookup.addresses


def admit_proxied_request(context: FetchContext, host: str) -> None:
    """The proxy resolves `host` itself, so the policy and slot use a local lookup if that works."""
    try:
        addresses = resolve_host(context, host, timeout_fraction=0.5)
    except DnsError as error:
        if is_caused_by_exhaustion(error):
            raise
        context.acquire_slot(host)
        return
    address = _list_allowed_addresses(context, host, addresses)[0]
    context.acquire_slot(address)
    context.address_policy.record_connection(address)


def _connect_directly(context: FetchContext, endpoint: Endpoint) -> tuple[Stream, str]:
    """Connects only to the addresses that were checked, which prevents DNS rebinding."""
    addresses = resolve_host(context, endpoint.host)
    allowed_addresses = _list_allowed_addresses(context, endpoint.host, addresses)
    stream, address = _connect_to_any(context, endpoint, allowed_addresses, acquire_slot=True)
    context.address_policy.record_connection(address)
    return stream, address


def _list_allowed_addresses(context: FetchContext, host: str, addresses: list[str]) -> list[str]:
    """The address for which the lease holds a slot comes first."""
    slot_address = context.slot and context.slot.address
    return sorted(
        context.address_policy.filter_addresses(host, addresses),
        key=lambda address: address != slot_address,
    )


def _connect_to_any(
    context: FetchContext, endpoint: Endpoint, addresses: list[str], *, acquire_slot: bool
) -> tuple[Stream, str]:
    """Each address gets an equal share of the time that is left."""
    errors = []
    for index, address in enumerate(addresses):
        if acquire_slot:
            context.acquire_slot(address)
        timeout = context.deadline.remaining_seconds / (len(addresses) - index)
        try:
            return TcpStream(address, endpoint.port, timeout), address
        except OSError as error:
            if is_caused_by_exhaustion(error):
                raise
            errors.append(error)
    if isinstance(errors[-1], TimeoutError):
        raise FetchError("timeout", f"no connection to {endpoint.host}:{endpoint.port}")
    raise errors[-1]


def _build_proxy_fields(proxy: str) -> Fields:
    parts = urlsplit(proxy)
    if not parts.username:
        return []
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return [("Proxy-Authorization", f"Basic {b64encode(login).decode()}")]
