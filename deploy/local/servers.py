"""The configuration and command line of Kafka, Cassandra and OpenSearch."""

from dataclasses import dataclass

from .node import RESOURCE_DIRECTORY, Node, run_command

_KAFKA_CLUSTER_ID = "Y3Jhd2xzaWdodC1sb2NhbA"
_ANY_LATER_VERSION = 1000


@dataclass(frozen=True)
class SecuritySettings:
    """Adds TLS and authentication. Kafka keeps a plaintext port; Cassandra requires a login."""

    # The PEM certificate of the CA that signs client certificates.
    ca_file: str
    # The servers' PKCS #8 key and certificate chain, as PEM.
    server_file: str
    # For SASL PLAIN. SCRAM users and Cassandra roles are created through the running servers.
    username: str
    password: str
    # Kafka's listeners for SASL over TLS, and for TLS with a client certificate.
    sasl_port: int
    tls_port: int


@dataclass(frozen=True)
class ClusterNode(Node):
    """One of the nodes at `hosts`, which all use the same ports."""

    hosts: tuple[str, ...]
    security: SecuritySettings | None


class Kafka(ClusterNode):
    server = "kafka"
    ready_line = "Kafka Server started"
    java_versions = range(17, _ANY_LATER_VERSION)
    java_requirement = (
        "Java 17 or later: run 'apt-get install default-jre-headless' or 'brew install openjdk'"
    )

    def prepare_command(self) -> list[str]:
        voters = [
            f"{node_id}@{host}:{self.peer_port}" for node_id, host in enumerate(self.hosts, start=1)
        ]
        config_file = self.write_config(
            "server.properties",
            *(["secured.properties"] if self.security else []),
            node_id=self.hosts.index(self.host) + 1,
            voters=",".join(voters),
            replicas=len(self.hosts),
            majority=len(self.hosts) // 2 + 1,
            **(vars(self.security) if self.security else {}),
        )
        java = self.build_java_command()
        classpath = ["-cp", f"{self.download_jars()}/*"]
        if not (self.directory / "data" / "meta.properties").exists():
            storage_tool = [*java, "-XX:TieredStopAtLevel=1", *classpath, "kafka.tools.StorageTool"]
            run_command([*storage_tool, "format", "-t", _KAFKA_CLUSTER_ID, "-c", str(config_file)])
        max_heap = "-Xmx512m" if len(self.hosts) == 1 else "-Xmx320m"
        return [*java, max_heap, *classpath, "kafka.Kafka", str(config_file)]


class Cassandra(ClusterNode):
    server = "cassandra"
    ready_line = "Startup complete"
    # Cassandra 5.0 installs a security manager, which Java 18 and later reject.
    java_versions = range(17, 18)
    java_requirement = (
        "Java 17: run 'apt-get install openjdk-17-jre-headless' or 'brew install openjdk@17', "
        "or set JAVA_HOME_17 to its directory"
    )

    def prepare_command(self) -> list[str]:
        jar_directory = self.download_jars()
        config_file = self.write_config(
            "cassandra.yaml",
            *(["secured.yaml"] if self.security else []),
            seeds=",".join(f"{host}:{self.peer_port}" for host in self.hosts),
            **(vars(self.security) if self.security else {}),
        )
        return [
            *self.build_java_command(),
            "-Xmx3g" if len(self.hosts) == 1 else "-Xmx640m",
            f"@{RESOURCE_DIRECTORY / 'cassandra' / 'jvm.options'}",
            f"-javaagent:{next(jar_directory.glob('jamm-*.jar'))}",
            f"-Dcassandra.config={config_file.as_uri()}",
            f"-Dcassandra.storagedir={self.directory / 'data'}",
            f"-Dlogback.configurationFile={RESOURCE_DIRECTORY / 'cassandra' / 'logback.xml'}",
            *["-cp", f"{jar_directory}/*", "org.apache.cassandra.service.CassandraDaemon"],
        ]

    def is_ready(self, log: str) -> bool:
        # On its first start, Cassandra creates the superuser role in the background.
        is_first_start = not (self.directory / "previous.log").exists()
        if self.security and is_first_start and len(self.hosts) == 1:
            return "Created default superuser" in log and super().is_ready(log)
        return super().is_ready(log)

    def are_peers_up(self) -> bool:
        log = self.log_file.read_text(errors="replace")
        peer_hosts = [host for host in self.hosts if host != self.host]
        return all(f"/{host}:{self.peer_port} is now UP" in log for host in peer_hosts)


class OpenSearch(Node):
    server = "opensearch"
    ready_line = "OpenSearch started"
    java_versions = range(25, _ANY_LATER_VERSION)
    java_requirement = (
        "a JDK of version 25 or later: run 'apt-get install openjdk-25-jdk-headless' or "
        "'brew install openjdk'"
    )

    def prepare_command(self) -> list[str]:
        self.write_config("opensearch.yml")
        main_source = RESOURCE_DIRECTORY / "opensearch" / "LocalNode.java"
        return [
            *self.build_java_command(),
            *["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError"],
            "-Dorg.apache.logging.log4j.level=INFO",
            *["-cp", f"{self.download_jars()}/*", str(main_source)],
            str(self.directory),
        ]
