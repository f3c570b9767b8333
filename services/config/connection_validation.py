"""Validates the settings for Kafka, Cassandra and OpenSearch, and normalizes them in place."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from ..common.settings.connections import (
    CassandraSettings,
    ConnectionSettings,
    KafkaSettings,
    OpenSearchSettings,
)
from .settings_validation import resolve_file_name

_RESERVED_SINK_NAMES = ("frontier", "fetcher", "indexer", "reporter", "opensearch")
_TLS_FILE_KEYS = ("ca_file", "certificate_file", "key_file")
_MIN_RETENTION_SECONDS = 60

_ServerSettings = KafkaSettings | CassandraSettings | OpenSearchSettings


def validate_connections(connections: ConnectionSettings, base_directory: Path) -> None:
    """Makes file names absolute, and opens none: they may exist only on other machines."""
    if not re.fullmatch(r"[A-Za-z0-9_]{1,48}", connections.name):
        raise ValueError(
            f"name: {connections.name[:100]!r} is not a keyspace name; "
            "use up to 48 letters, digits and underscores"
        )
    if (connections.kafka is None) != (connections.cassandra is None):
        raise ValueError("[kafka] and [cassandra] go together: give both, or neither")
    for sink_name in connections.sinks:
        if sink_name in _RESERVED_SINK_NAMES:
            raise ValueError(f"sinks.{sink_name}: {sink_name} is the name of a built-in service")
    for table_name in ("kafka", "cassandra", "opensearch"):
        server = getattr(connections, table_name)
        try:
            if isinstance(server, KafkaSettings):
                _validate_kafka(server)
            elif isinstance(server, OpenSearchSettings):
                _validate_opensearch(server, connections.name)
            if server:
                _validate_tls_and_login(server, base_directory)
        except ValueError as error:
            raise ValueError(f"{table_name}.{error}") from None


def _validate_tls_and_login(server: _ServerSettings, base_directory: Path) -> None:
    for key in (*_TLS_FILE_KEYS, "server_name"):
        if getattr(server, key, "") and not server.tls:
            is_opensearch = isinstance(server, OpenSearchSettings)
            requirement = "an https:// url" if is_opensearch else "tls = true"
            raise ValueError(f"{key}: it has no effect without {requirement}")
    if server.key_file and not server.certificate_file:
        raise ValueError("key_file: it needs a certificate_file")
    password_source_count = bool(server.password_env) + bool(server.password_file)
    if password_source_count != (1 if server.username else 0):
        raise ValueError("username: it goes with either password_env or password_file")
    # The message does not quote the value, which may be the password itself.
    if server.password_env and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", server.password_env):
        raise ValueError("password_env: write the name of an environment variable, not its value")
    for key in (*_TLS_FILE_KEYS, "password_file"):
        setattr(server, key, resolve_file_name(getattr(server, key), base_directory))


def _validate_kafka(kafka: KafkaSettings) -> None:
    for address in kafka.bootstrap_servers:
        if not re.fullmatch(r"(\[[^\]]+\]|[^:/,\s]+)(:\d{1,5})?", address):
            raise ValueError(f"bootstrap_servers: {address!r} is not like 'host:9092'")
    for key in ("retention", "page_retention"):
        if 0 < getattr(kafka, key) < _MIN_RETENTION_SECONDS:
            raise ValueError(f"{key}: write a minute or more, or 0 to leave it to the brokers")
    if not all(_has_host_and_port(f"//{address}") for address in kafka.bootstrap_servers):
        raise ValueError("bootstrap_servers: write each as 'host:9092'")


def _validate_opensearch(opensearch: OpenSearchSettings, deployment_name: str) -> None:
    url = opensearch.url = opensearch.url.strip().rstrip("/")
    if "@" in url:
        raise ValueError("url: leave the login out, and use username with password_env")
    if not (re.fullmatch(r"https?://[^\s?#]+", url) and _has_host_and_port(url)):
        raise ValueError("url: write it as https://host:9200")
    opensearch.index = opensearch.index or deployment_name.lower().lstrip("_")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,254}", opensearch.index):
        raise ValueError(
            f"index: {opensearch.index[:100]!r} is not an index name; use lowercase letters, "
            "digits, '-', '_' and '.', starting with a letter or digit"
        )


def _has_host_and_port(url: str) -> bool:
    """An omitted port is valid, since it has a default."""
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
