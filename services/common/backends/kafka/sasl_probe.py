"""Performs a SASL login without kafka-python, to find out why a broker rejects it.

A broker closes the connection right after its error response, and kafka-python discards data that
arrives with a close. Its clients then retry the login, and finally report only a timeout.
"""

import socket
import ssl
import struct
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from io import BufferedRWPair, BytesIO
from typing import Any

from kafka.errors import IllegalSaslStateError, UnsupportedSaslMechanismError
from kafka.net.sasl import get_sasl_mechanism

from ...system.server_access import PROBE_TIMEOUT_SECONDS

# The (API key, API version) of each request.
_SASL_HANDSHAKE = (17, 1)
_SASL_AUTHENTICATE = (36, 0)
_INT16 = ">h"
_INT32 = ">i"


def encode_request(api: tuple[int, int], body: bytes = b"") -> bytes:
    """Returns a length-prefixed request, with correlation id 0 and a null client id."""
    request = struct.pack(">hhih", *api, 0, -1) + body
    return _add_length_prefix(request, _INT32)


def diagnose_sasl_login(
    addresses: Iterable[tuple[str, int]],
    tls_context: ssl.SSLContext | None,
    client_options: Mapping[str, Any],
) -> str:
    """Returns why the first responding broker rejects the login, or "" if it does not."""
    for host, port in addresses:
        with suppress(OSError, struct.error), ExitStack() as stack:
            connection = socket.create_connection((host, port), PROBE_TIMEOUT_SECONDS)
            stack.enter_context(connection)
            if tls_context:
                connection = tls_context.wrap_socket(connection, server_hostname=host)
                stack.enter_context(connection)
            stream = stack.enter_context(connection.makefile("rwb"))
            return _attempt_login(stream, client_options)
    return ""


def _attempt_login(stream: BufferedRWPair, client_options: Mapping[str, Any]) -> str:
    mechanism_name = client_options["sasl_mechanism"]
    username = client_options["sasl_plain_username"]
    handshake = _add_length_prefix(mechanism_name.encode(), _INT16)
    error_code, response = _send_request(stream, _SASL_HANDSHAKE, handshake)
    if error_code == IllegalSaslStateError.errno:
        return "accepts no login on that port: remove username, or use its SASL port"
    if error_code == UnsupportedSaslMechanismError.errno:
        mechanism_count = _read_integer(response, _INT32)
        offered = ", ".join(_read_bytes(response, _INT16).decode() for _ in range(mechanism_count))
        return f"does not offer {mechanism_name}: set sasl_mechanism to one of {offered}"
    mechanism = get_sasl_mechanism(mechanism_name)(**client_options)
    while not error_code and not mechanism.is_done():
        token = _add_length_prefix(mechanism.auth_bytes(), _INT32)
        error_code, response = _send_request(stream, _SASL_AUTHENTICATE, token)
        if not error_code:
            _read_bytes(response, _INT16)  # Skips the error_message field.
            try:
                mechanism.receive(_read_bytes(response, _INT32))
            except ValueError:
                return f"did not prove that it knows the password of {username}"
    if error_code:
        problem = f"refused the login of {username} by {mechanism_name}"
        return f"{problem}: check the username and password"
    return ""


def _send_request(stream: BufferedRWPair, api: tuple[int, int], body: bytes) -> tuple[int, BytesIO]:
    """Returns the error code, and the rest of the response."""
    stream.write(encode_request(api, body))
    stream.flush()
    response = BytesIO(_read_bytes(stream, _INT32))
    _read_integer(response, _INT32)  # Skips the correlation id.
    return _read_integer(response, _INT16), response


def _add_length_prefix(data: bytes, length_format: str) -> bytes:
    return struct.pack(length_format, len(data)) + data


def _read_integer(source: BufferedRWPair | BytesIO, struct_format: str) -> int:
    [value] = struct.unpack(struct_format, source.read(struct.calcsize(struct_format)))
    return int(value)


def _read_bytes(source: BufferedRWPair | BytesIO, length_format: str) -> bytes:
    length = _read_integer(source, length_format)
    # A length of -1 encodes null.
    return source.read(max(length, 0))
