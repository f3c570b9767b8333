"""Creates kafka-python's clients, with TLS and SASL, and translates their errors."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

from kafka import KafkaAdminClient
from kafka.errors import (
    AuthorizationError,
    BrokerResponseError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
)
from kafka.net.compat import KafkaNetClient

from ...errors import UnavailableError
from ...settings.connections import KafkaSettings
from ...system.server_access import create_tls_context, diagnose_connection, read_password
from .outage_detector import OutageDetector
from .sasl_probe import diagnose_sasl_login, encode_request

_BOOTSTRAP_TIMEOUT_MS = 10_000
# ApiVersions, version 0.
_PROBE_REQUEST = encode_request((18, 0))

# kafka-python logs each attempt, some with tracebacks. A lasting failure raises an exception.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


class KafkaClientFactory:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._description = f"Kafka at {', '.join(settings.bootstrap_servers)}"
        self._tls_context = create_tls_context(settings, "kafka") if settings.tls else None
        servers = [urlsplit(f"//{server}") for server in settings.bootstrap_servers]
        self._bootstrap_addresses = [(url.hostname or "", url.port or 9092) for url in servers]
        self._broker_addresses = self._bootstrap_addresses
        self.outage_detector = OutageDetector(lambda: self._probe_brokers(self._broker_addresses))
        transport = "SSL" if settings.tls else "PLAINTEXT"
        self._options: dict[str, Any] = {
            "bootstrap_servers": settings.bootstrap_servers,
            "bootstrap_timeout_ms": _BOOTSTRAP_TIMEOUT_MS,
            "security_protocol": f"SASL_{transport}" if settings.username else transport,
            "ssl_context": self._tls_context,
            # The default of 30 s would keep a service idle long after a broker has recovered.
            "reconnect_backoff_max_ms": 2000,
        }
        if settings.username:
            self._options |= {
                "sasl_mechanism": settings.sasl_mechanism,
                "sasl_plain_username": settings.username,
                "sasl_plain_password": read_password(settings, "kafka"),
            }

    def add_brokers(self, addresses: Iterable[tuple[str, int]]) -> None:
        """A connected client works without the bootstrap servers, so probe every broker."""
        self._broker_addresses = list(dict.fromkeys([*self._broker_addresses, *addresses]))

    def _probe_brokers(self, addresses: list[tuple[str, int]]) -> str:
        """Returns an error message, or "" if any broker responds.

        The probes run concurrently, because each can take seconds to time out.
        """
        executor = ThreadPoolExecutor(len(addresses))
        probes = [
            executor.submit(diagnose_connection, [address], _PROBE_REQUEST, self._tls_context)
            for address in addresses
        ]
        executor.shutdown(wait=False)
        if not all(probe.result() for probe in as_completed(probes)):
            return ""
        causes = dict.fromkeys(probe.result() for probe in probes)
        return f"{self._description} cannot be reached: {'; '.join(causes)}"

    def create_admin_client(self) -> Any:
        """This client is created first, so its errors diagnose the connection settings."""
        addresses = self._bootstrap_addresses
        connection_error = self._probe_brokers(addresses)
        if connection_error:
            raise UnavailableError(connection_error)
        if self._settings.username:
            login_error = diagnose_sasl_login(addresses, self._tls_context, self._options)
            if login_error:
                raise UnavailableError(f"{self._description} {login_error}")
        try:
            return self.create_client(KafkaAdminClient)
        except UnavailableError as error:
            if self._settings.username or not isinstance(error.__cause__, KafkaTimeoutError):
                raise
            raise UnavailableError(
                f"{self._description} responds, but did not accept the client: "
                "it may require a username and password"
            ) from error

    def create_client(self, client_class: Any, **options: Any) -> Any:
        # A constructor that fails leaks its thread and sockets, and a service retries forever.
        with self.translate_errors(), ExitStack() as failure_cleanup:

            def create_network_client(**configs: Any) -> Any:
                network_client = KafkaNetClient(**configs)
                failure_cleanup.callback(network_client.close)
                return network_client

            client = client_class(**self._options, **options, kafka_client=create_network_client)
            failure_cleanup.pop_all()
        return client

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raises UnavailableError in place of any KafkaError."""
        try:
            yield
        except AuthorizationError as error:
            problem = f"denied a required permission ({type(error).__name__})"
            raise UnavailableError(f"{self._description} {problem}") from error
        except KafkaConnectionError as error:
            raise UnavailableError(f"{self._description} cannot be reached: {error}") from error
        except KafkaError as error:
            has_response = isinstance(error, BrokerResponseError)
            problem = "refused a request" if has_response else "did not respond"
            cause = str(error).removesuffix(": None")
            raise UnavailableError(f"{self._description} {problem}: {cause}") from error
