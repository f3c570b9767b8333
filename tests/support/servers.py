"""The real servers of one test session. The first process to need one starts it for all."""

import fcntl
import json
import random
import socket
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import trustme
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster
from cryptography.hazmat.primitives import serialization

from crawlsight.common.settings.connections import CassandraSettings, KafkaSettings
from deploy.local.cluster import LocalCluster
from deploy.local.servers import OpenSearch, SecuritySettings

USERNAME, PASSWORD = "crawler", "tide-Table.77"
# Cassandra's default role. Its password is the same string.
SUPERUSER = "cassandra"


@dataclass(frozen=True)
class ClusterServers:
    """Kafka has a plaintext port. Cassandra's port has optional TLS, and requires a login."""

    directory: Path
    kafka_address: str
    kafka_sasl_address: str
    kafka_tls_address: str
    cassandra_port: int

    @property
    def cassandra_login(self):
        """Keyword arguments for CassandraSettings."""
        return {"username": SUPERUSER, "password_file": self.get_file_path("superuser")}

    @property
    def connection_toml(self):
        return f"""
[kafka]
bootstrap_servers = ["{self.kafka_address}"]
partitions = 6
[cassandra]
contact_points = ["127.0.0.1"]
port = {self.cassandra_port}
username = "{SUPERUSER}"
password_file = "{self.get_file_path("superuser")}"
"""

    def get_file_path(self, name):
        return str(self.directory / name)

    def build_kafka_settings(self, **overrides):
        """Returns settings for SASL PLAIN over TLS."""
        login = {"username": USERNAME, "password_file": self.get_file_path("password")}
        tls = {"tls": True, "ca_file": self.get_file_path("ca.pem"), "sasl_mechanism": "PLAIN"}
        endpoint = {"bootstrap_servers": [self.kafka_sasl_address], "partitions": 1}
        return KafkaSettings(**endpoint | tls | login | overrides)

    def build_cassandra_settings(self, **overrides):
        """Returns settings for a login over TLS, with a client certificate."""
        files = {
            "ca_file": self.get_file_path("ca.pem"),
            "certificate_file": self.get_file_path("client.pem"),
        }
        endpoint = {"contact_points": ["127.0.0.1"], "port": self.cassandra_port, "tls": True}
        return CassandraSettings(**endpoint | files | self.cassandra_login | overrides)

    def create_cassandra_client(self):
        """Returns a driver client, for queries that bypass the store."""
        login = PlainTextAuthProvider(SUPERUSER, SUPERUSER)
        return Cluster(["127.0.0.1"], self.cassandra_port, protocol_version=4, auth_provider=login)


def start_shared_cluster(directory):
    with _lock_server(directory, "cluster", port_count=6) as ports:
        kafka_ports, cassandra_ports = ports[:2], ports[2:4]
        sasl_port, tls_port = ports[4:]
        if not (directory / "ca.pem").exists():
            write_certificates(directory)
            (directory / "superuser").write_text(SUPERUSER)
            (directory / "password").write_text(f"{PASSWORD}\n")
        files = str(directory / "ca.pem"), str(directory / "server.pem")
        security = SecuritySettings(*files, USERNAME, PASSWORD, sasl_port, tls_port)
        LocalCluster(directory, 1, kafka_ports, cassandra_ports, security).start()
    return ClusterServers(
        directory,
        kafka_address=f"127.0.0.1:{kafka_ports[0]}",
        kafka_sasl_address=f"127.0.0.1:{sasl_port}",
        kafka_tls_address=f"127.0.0.1:{tls_port}",
        cassandra_port=cassandra_ports[0],
    )


def start_shared_opensearch(directory):
    with _lock_server(directory, "opensearch", port_count=2) as ports:
        OpenSearch(directory / "opensearch", "127.0.0.1", *ports).start()
    return f"http://127.0.0.1:{ports[0]}"


def kill_servers(directory):
    """Uses SIGKILL: the data is discarded, and a graceful shutdown takes seconds."""
    LocalCluster.from_saved_layout(directory).kill()
    ports_file = directory / "opensearch.ports"
    if ports_file.exists():
        ports = json.loads(ports_file.read_text())
        OpenSearch(directory / "opensearch", "127.0.0.1", *ports).kill()


def write_certificates(directory):
    """Writes ca.pem, server.pem and client.pem that it signed, and an unrelated other-ca.pem."""
    ca = trustme.CA()
    for name, identities in (("server", ["127.0.0.1", "nodes.test"]), ("client", ["client.test"])):
        certificate = ca.issue_cert(*identities)
        # Java reads only PKCS #8 keys.
        key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        (directory / f"{name}.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    trustme.CA().cert_pem.write_to_path(directory / "other-ca.pem")
    ca.cert_pem.write_to_path(directory / "ca.pem")


@contextmanager
def _lock_server(directory, name, port_count):
    """Holds an inter-process lock, and yields the ports that its first holder chose."""
    with (directory / f"{name}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ports_file = directory / f"{name}.ports"
        if not ports_file.exists():
            ports_file.write_text(json.dumps(find_free_ports(port_count)))
        yield json.loads(ports_file.read_text())


def find_free_ports(count):
    """Avoids the ephemeral range, whose ports other tests could bind while a JVM starts."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)
