"""Creates cassandra-driver's session, with TLS and a login, and translates its errors."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cassandra import (
    AuthenticationFailed,
    ConsistencyLevel,
    DriverException,
    RequestExecutionException,
    Unauthorized,
    UnresolvableContactPoints,
)
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import (
    DCAwareRoundRobinPolicy,
    ExponentialReconnectionPolicy,
    TokenAwarePolicy,
)
from cassandra.protocol import ErrorMessage
from cassandra.query import tuple_factory

from ...errors import UnavailableError
from ...settings.connections import CassandraSettings
from ...store.interface import PAGE_ROWS
from ...system.server_access import create_tls_context, diagnose_connection, read_password

REQUEST_TIMEOUT_SECONDS = 30
# OPTIONS, in version 4 of the protocol.
_PROBE_REQUEST = b"\x04\x00\x00\x00\x05\x00\x00\x00\x00"
_DRIVER_ERRORS = (
    NoHostAvailable,
    DriverException,
    RequestExecutionException,
    ConnectionException,
    ErrorMessage,
)

# The driver logs each attempt, some with tracebacks. A lasting failure raises an exception.
logging.getLogger("cassandra").setLevel(logging.CRITICAL)


def create_session(settings: CassandraSettings) -> Any:
    """To close the returned session, shut down its `cluster`."""
    tls_context = create_tls_context(settings, "cassandra") if settings.tls else None
    unreachable = f"{_describe_cluster(settings)} cannot be reached"
    with translate_errors(settings), ExitStack() as failure_cleanup:
        try:
            cluster = _create_cluster(settings, tls_context)
            failure_cleanup.callback(cluster.shutdown)
            session = cluster.connect()
        except UnresolvableContactPoints:
            raise UnavailableError(f"{unreachable}: the name does not resolve") from None
        except NoHostAvailable as error:
            if _describe_access_error(settings, error):
                raise
            # Probes by IP address, because the driver verifies a certificate against that.
            addresses = [(node.address, node.port) for node in cluster.endpoints_resolved]
            cause = diagnose_connection(
                addresses, _PROBE_REQUEST, tls_context, settings.server_name
            )
            if cause:
                raise UnavailableError(f"{unreachable}: {cause}") from error
            raise
        failure_cleanup.pop_all()
    session.default_fetch_size = PAGE_ROWS
    return session


def _create_cluster(settings: CassandraSettings, tls_context: ssl.SSLContext | None) -> Any:
    auth_provider = None
    if settings.username:
        password = read_password(settings, "cassandra")
        auth_provider = PlainTextAuthProvider(settings.username, password)
    profile = ExecutionProfile(
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(settings.datacenter)),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        serial_consistency_level=ConsistencyLevel.LOCAL_SERIAL,
        request_timeout=REQUEST_TIMEOUT_SECONDS,
        row_factory=tuple_factory,
    )
    return Cluster(
        settings.contact_points,
        settings.port,
        protocol_version=4,
        auth_provider=auth_provider,
        ssl_context=tls_context,
        ssl_options={"server_hostname": settings.server_name} if settings.server_name else None,
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        # The default policy waits up to ten minutes between attempts, and has an attempt limit.
        reconnection_policy=ExponentialReconnectionPolicy(1, 10, max_attempts=None),
        schema_metadata_enabled=False,
    )


@contextmanager
def translate_errors(settings: CassandraSettings) -> Iterator[None]:
    """Raises UnavailableError in place of the driver's exceptions."""
    try:
        yield
    except _DRIVER_ERRORS as error:
        problem = _describe_access_error(settings, error) or f"did not respond: {error}"
        raise UnavailableError(f"{_describe_cluster(settings)} {problem}") from error


def _describe_cluster(settings: CassandraSettings) -> str:
    return f"Cassandra at {', '.join(settings.contact_points)} port {settings.port}"


def _describe_access_error(settings: CassandraSettings, error: Exception) -> str:
    """Returns "" unless `error` is an authentication or authorization failure."""
    if isinstance(error, Unauthorized):
        return f"denied a required permission: {error}"
    causes = error.errors.values() if isinstance(error, NoHostAvailable) else [error]
    login_errors = [str(cause) for cause in causes if isinstance(cause, AuthenticationFailed)]
    if not login_errors:
        return ""
    if not settings.username:
        return "requires a login: set username, and password_env or password_file"
    # A node that cannot read its roles also refuses the login, with a different server message.
    has_wrong_credentials = "incorrect" in login_errors[0]
    detail = "check the username and password" if has_wrong_credentials else login_errors[0]
    return f"refused the login of {settings.username}: {detail}"
