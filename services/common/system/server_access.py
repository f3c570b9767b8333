"""TLS contexts and passwords for Kafka, Cassandra and sinks, and connection diagnostics."""

import socket
import ssl
from collections.abc import Iterable
from contextlib import ExitStack

from ..errors import UsageError
from ..settings.connections import AccessSettings
from .secrets import MissingSecretError, read_secret

PROBE_TIMEOUT_SECONDS = 5.0
_TLS_ALERT_PREFIX = b"\x15\x03"
# OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
_NAME_MISMATCH_CODES = (62, 64)


def read_password(settings: AccessSettings, section_name: str) -> str:
    """Called for each new connection, so `password_file` can change while a service runs."""
    try:
        return read_secret(settings.password_env, settings.password_file)
    except MissingSecretError as error:
        raise UsageError(f"The password for [{section_name}] cannot be used: {error}") from None


def create_tls_context(settings: AccessSettings, section_name: str) -> ssl.SSLContext:
    """The context verifies certificate and host name. With a `ca_file`, it trusts no other CA."""

    def reject_passphrase() -> str:
        # Without this callback, OpenSSL would prompt on the terminal.
        raise UsageError(
            f"{section_name}.key_file: the key is encrypted; give one without a passphrase"
        )

    setting = f"{section_name}.ca_file {settings.ca_file}"
    expected_content = "a certificate"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
        if settings.certificate_file:
            setting = f"{section_name}.certificate_file {settings.certificate_file}"
            if settings.key_file:
                setting += f" with key_file {settings.key_file}"
            expected_content = "a certificate and its key"
            key_file = settings.key_file or None
            context.load_cert_chain(settings.certificate_file, key_file, reject_passphrase)
    except ssl.SSLError:
        raise UsageError(f"{setting} does not contain {expected_content} as PEM") from None
    except OSError as error:
        raise UsageError(f"{setting} cannot be read: {error.strerror}") from None
    return context


def diagnose_connection(
    addresses: Iterable[tuple[str, int]],
    probe_request: bytes,
    tls_context: ssl.SSLContext | None,
    server_name: str = "",
) -> str:
    """Returns why no address responds to `probe_request`, which needs no login, or "" if one does.

    The client libraries either discard these causes or report them in their own terms.
    """
    causes = []
    for host, port in addresses:
        cause = _probe_server(host, port, probe_request, tls_context, server_name or host)
        if not cause:
            return ""
        causes.append(cause)
    return "; ".join(dict.fromkeys(causes))


def _probe_server(
    host: str, port: int, request: bytes, tls_context: ssl.SSLContext | None, server_name: str
) -> str:
    with ExitStack() as stack:
        try:
            connection = socket.create_connection((host, port), PROBE_TIMEOUT_SECONDS)
            stack.enter_context(connection)
        except ConnectionRefusedError:
            return "the connection was refused, so the server is down or the address is wrong"
        except socket.gaierror, UnicodeError:
            return f"the name {host} does not resolve"
        except OSError as error:
            return f"no connection could be made ({error.strerror or error})"
        try:
            if tls_context:
                connection = tls_context.wrap_socket(connection, server_hostname=server_name)
                stack.enter_context(connection)
        except OSError as error:
            return _describe_handshake_error(error, server_name)
        try:
            connection.sendall(request)
            response = connection.recv(len(_TLS_ALERT_PREFIX))
        except TimeoutError:
            return f"it accepted the connection, but sent nothing in {PROBE_TIMEOUT_SECONDS:.0f} s"
        except OSError:
            response = b""
    if response and response != _TLS_ALERT_PREFIX:
        return ""
    if tls_context:
        # In TLS 1.3, the server verifies the client only after the client's handshake has ended.
        return (
            "it closed the connection after the TLS handshake, "
            "so it may require a certificate_file that it trusts"
        )
    if response:
        return "the port uses TLS, and these settings do not"
    return "it closed the connection without a response, so the port may require TLS"


def _describe_handshake_error(error: OSError, server_name: str) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _NAME_MISMATCH_CODES:
            return f"its certificate is not valid for {server_name}"
        return f"its certificate is not trusted ({error.verify_message}); check ca_file"
    reason = getattr(error, "reason", None) or ""
    if "ALERT" in reason:
        return f"it refused the TLS handshake ({reason}), so it may require a certificate_file"
    return "the TLS handshake got no TLS response, so the port is probably plaintext"
