"""Which certificates are trusted and presented, and the check of the server's name."""

import ssl
import threading
from ipaddress import ip_address
from typing import Any

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from ..errors import FetchError
from .resolver import is_ip_address
from .streams import Stream, TlsStream


class TlsClient:
    """Trusts the system's certificates, certifi's and those in `ca_file`."""

    def __init__(self, ca_file: str, identity: tuple[str, str] | None = None) -> None:
        self._ca_file, self._identity = ca_file, identity
        self._lock = threading.Lock()
        self._contexts: dict[tuple[bool, bool], ssl.SSLContext] = {}

    def start_tls(self, stream: Stream, host: str, *, offer_http2: bool) -> TlsStream:
        is_dns_name = not is_ip_address(host)
        # Loading the certificates takes tens of milliseconds, so a context is made only once.
        with self._lock:
            if (offer_http2, is_dns_name) not in self._contexts:
                self._contexts[offer_http2, is_dns_name] = self._create_context(
                    offer_http2, is_dns_name
                )
        tls_stream = TlsStream(stream, self._contexts[offer_http2, is_dns_name], host.rstrip("."))
        if not is_dns_name:
            _check_ip_address(tls_stream.session.getpeercert() or {}, host)
        return tls_stream

    def _create_context(self, offer_http2: bool, check_hostname: bool) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.check_hostname = check_hostname
        # Strict mode rejects a CA without keyUsage, which `openssl req -x509` makes by default.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(["h2", "http/1.1"] if offer_http2 else ["http/1.1"])
        try:
            context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
            if self._identity:
                # The empty password stops OpenSSL from prompting for an encrypted key's.
                context.load_cert_chain(self._identity[0], self._identity[1] or None, "")
        except OSError as error:
            names = ", ".join(filter(None, [self._ca_file, *(self._identity or ())]))
            raise FetchError("tls", f"the fetcher could not load {names}: {error}") from None
        return context


def _check_ip_address(certificate: dict[str, Any], host: str) -> None:
    """Without alternative names the common name counts, as in curl. OpenSSL's check omits it."""
    alternative_names = certificate.get("subjectAltName", ())
    names = [value.strip() for kind, value in alternative_names if kind == "IP Address"]
    if not alternative_names:
        attributes = [attribute for part in certificate.get("subject", ()) for attribute in part]
        names = [value for kind, value in attributes if kind == "commonName"][-1:]
    if ip_address(host) not in [ip_address(name) for name in names if is_ip_address(name)]:
        raise FetchError("tls", f"IP address mismatch, certificate is not valid for {host!r}.")
