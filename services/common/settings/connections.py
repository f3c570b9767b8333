"""The settings for connections to servers. They are never written to an event or the store."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from .schema import Seconds, SettingsSection

# 0 means three replicas, or the node count if that is lower.
ReplicaCount = Annotated[int, Meta(ge=0, le=9)]

_SECONDS_PER_HOUR = 3600.0


class AccessSettings(SettingsSection, kw_only=True):
    """TLS files and credentials. It holds a password's location, never the password."""

    ca_file: str = ""
    certificate_file: str = ""
    key_file: str = ""
    username: str = ""
    password_env: str = ""
    password_file: str = ""


class KafkaSettings(AccessSettings, kw_only=True):
    bootstrap_servers: Annotated[list[str], Meta(min_length=1)]
    tls: bool = False
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    partitions: Annotated[int, Meta(ge=1, le=1024)] = 12
    replication_factor: ReplicaCount = 0
    # 0 means a majority for a new topic, and no change to an existing one.
    min_insync_replicas: ReplicaCount = 0
    # 0 leaves the topics' retention unset, or unchanged.
    retention: Seconds = 7 * 24 * _SECONDS_PER_HOUR
    page_retention: Seconds = 6 * _SECONDS_PER_HOUR


class CassandraSettings(AccessSettings, kw_only=True):
    contact_points: Annotated[list[str], Meta(min_length=1)]
    port: Annotated[int, Meta(ge=1, le=65535)] = 9042
    tls: bool = False
    # Nodes are discovered by IP address, so without this each certificate must contain one.
    server_name: str = ""
    datacenter: str = ""
    replication_factor: ReplicaCount = 0


class OpenSearchSettings(AccessSettings, kw_only=True):
    url: str
    # If empty, the configuration's name.
    index: str = ""
    include_secured: bool = False
    bulk_size: Annotated[int, Meta(ge=1000, le=10**8, title="size")] = 5_000_000
    max_text_length: Annotated[int, Meta(ge=1, le=10**8)] = 1_000_000

    @property
    def tls(self) -> bool:
        return self.url.startswith("https://")


class ConnectionSettings(SettingsSection, kw_only=True):
    name: str = "crawlsight"
    kafka: KafkaSettings | None = None
    cassandra: CassandraSettings | None = None
    opensearch: OpenSearchSettings | None = None
    # The [sinks.NAME] table of each other sink, which that sink validates.
    sinks: dict[str, dict[str, Any]] = {}

    @property
    def sink_tables(self) -> dict[str, object]:
        """The settings of each enabled sink, by the sink's name."""
        opensearch_table = {"opensearch": self.opensearch} if self.opensearch else {}
        return {**self.sinks, **opensearch_table}

    @property
    def is_cluster(self) -> bool:
        return self.kafka is not None
