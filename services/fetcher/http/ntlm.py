"""NTLM, which authenticates a connection with two further requests on it."""

import hashlib
import re
import struct
from base64 import b64decode, b64encode
from typing import Any, cast

import spnego
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from requests import PreparedRequest, Response
from requests.auth import AuthBase
from spnego.channel_bindings import GssChannelBindings
from spnego.exceptions import SpnegoError

from ...common.model.urls import get_hostname
from ..errors import FetchError
from ..transport.context import current_context
from .adapter import SiteResponse, forward_challenge_cookies

# For each status: the header with the challenge, and the header for the client's token.
_HEADER_NAMES = {
    401: ("WWW-Authenticate", "Authorization"),
    407: ("Proxy-Authenticate", "Proxy-Authorization"),
}


class NtlmAuth(AuthBase):
    def __init__(self, username: str, password: str) -> None:
        self._username, self._password = username, password

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        request.headers["Connection"] = "Keep-Alive"
        request.register_hook("response", self._handle_challenge)
        return request

    def _handle_challenge(self, response: Response, **_: Any) -> Response:
        if response.status_code not in _HEADER_NAMES:
            return response
        challenge_header, token_header = _HEADER_NAMES[response.status_code]
        offered_schemes = response.headers.get(challenge_header, "").lower()
        scheme = next(
            (name for name in ("NTLM", "Negotiate") if name.lower() in offered_schemes), None
        )
        if not scheme:
            return response
        client = spnego.client(
            self._username,
            self._password,
            hostname=get_hostname(response.url),
            service="http",
            channel_bindings=_build_channel_bindings(),
            protocol="ntlm",
            options=spnego.NegotiateOptions.use_ntlm,
        )
        response = _send_token(response, token_header, scheme, client.step())
        challenges = response.headers.get(challenge_header, "")
        match = re.search(rf"\b{scheme} ([\w+/=]+)", challenges, re.IGNORECASE)
        if not match:
            return response
        try:
            token = client.step(b64decode(match[1]))
        except SpnegoError, ValueError, struct.error:
            raise FetchError("auth_required", "the NTLM challenge is not valid") from None
        return _send_token(response, token_header, scheme, token)


def _send_token(challenge: Response, header: str, scheme: str, token: bytes | None) -> Response:
    cast(SiteResponse, challenge).discard_body()
    forward_challenge_cookies(challenge)
    request = challenge.request.copy()
    request.headers[header] = f"{scheme} {b64encode(token or b'').decode()}"
    return challenge.connection.send(request)


def _build_channel_bindings() -> GssChannelBindings | None:
    """tls-server-end-point of RFC 5929, which IIS requires under Extended Protection."""
    connection = current_context.get().connection
    certificate = connection.get_peer_certificate() if connection else None
    if not certificate:
        return None
    try:
        algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    except UnsupportedAlgorithm:
        return None
    if not algorithm or algorithm.name in ("md5", "sha1"):
        algorithm = hashes.SHA256()
    digest = hashlib.new(algorithm.name, certificate).digest()
    return GssChannelBindings(application_data=b"tls-server-end-point:" + digest)
