"""TLS and logins against the real servers, and their error messages."""

import logging
import os
import threading
import uuid
from contextlib import closing

import msgspec
import pytest
import tomlkit
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from crawlsight.common.backends.cassandra.store import CassandraStore
from crawlsight.common.backends.kafka import client_factory
from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.topics import Topic
from crawlsight.common.errors import NotInitializedError, UnavailableError, UsageError
from crawlsight.common.settings.connections import AccessSettings
from crawlsight.common.system.server_access import create_tls_context
from tests.support.cli import Cli, wait_until
from tests.support.servers import PASSWORD, USERNAME, write_certificates
from tests.support.site import build_page
from tests.support.tcp_proxy import TcpProxy

NO_LOGIN = {"username": "", "password_file": ""}
WRONG_PASSWORD = "not-the-Password.1"


@pytest.fixture(scope="module")
def name(cluster):
    """Creates topics with this prefix, and a Kafka SCRAM user and a Cassandra role of this name."""
    name = f"access_{uuid.uuid4().hex[:10]}"
    with closing(KafkaAdminClient(bootstrap_servers=cluster.kafka_address)) as admin:
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion(name, mechanism, PASSWORD)
            assert admin.alter_user_scram_credentials([user]) == {name: None}
    with cluster.create_cassandra_client() as cassandra:
        role = f"CREATE ROLE {name} WITH LOGIN = true AND PASSWORD = %s"
        cassandra.connect().execute(role, [PASSWORD])
    KafkaBus(name, cluster.build_kafka_settings(), create=True).close()
    return name


def format_cluster_toml(kafka, cassandra):
    return tomlkit.dumps(msgspec.to_builtins({"kafka": kafka, "cassandra": cassandra}))


@pytest.mark.parametrize("login_method", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "certificate"])
def test_kafka_delivers_a_large_message_with_each_kind_of_login(
    cluster, name, login_method, caplog
):
    if login_method == "certificate":
        overrides = {"bootstrap_servers": [cluster.kafka_tls_address], **NO_LOGIN}
        settings = cluster.build_kafka_settings(
            **overrides, certificate_file=cluster.get_file_path("client.pem")
        )
    else:
        user = USERNAME if login_method == "PLAIN" else name
        settings = cluster.build_kafka_settings(sasl_mechanism=login_method, username=user)
    caplog.set_level(logging.DEBUG, "kafka.admin.client")
    with closing(KafkaBus(name, settings)) as bus:
        body = os.urandom(1_000_000)
        bus.publish_messages([Message(Topic.COMMANDS, 0, body)])
        assert list(bus.scan_messages(Topic.COMMANDS))[-1][1] == body
    assert "bootstrap_servers" in caplog.text and PASSWORD not in caplog.text


def test_kafka_connection_errors_name_their_cause(cluster, name, monkeypatch):
    monkeypatch.setenv("WRONG", WRONG_PASSWORD)
    wrong_login = {"password_env": "WRONG", "password_file": ""}
    hostname_address = cluster.kafka_sasl_address.replace("127.0.0.1", "localhost")
    initial_thread_count = threading.active_count()
    for overrides, expected_cause in [
        (wrong_login, f"refused the login of {USERNAME} by PLAIN"),
        (wrong_login | {"username": name, "sasl_mechanism": "SCRAM-SHA-512"}, "refused the login"),
        ({"ca_file": cluster.get_file_path("other-ca.pem")}, "certificate is not trusted"),
        ({"ca_file": ""}, "certificate is not trusted"),
        ({"bootstrap_servers": [hostname_address]}, "certificate is not valid for localhost"),
        ({"bootstrap_servers": [cluster.kafka_address]}, "probably plaintext"),
        (
            {"bootstrap_servers": [cluster.kafka_address], "tls": False},
            "accepts no login on that port",
        ),
        ({"sasl_mechanism": "OAUTHBEARER"}, "does not offer OAUTHBEARER: .*SCRAM-SHA-512"),
        ({"tls": False}, "the port uses TLS"),
        (
            {"bootstrap_servers": [cluster.kafka_tls_address], **NO_LOGIN},
            "require a certificate_file",
        ),
    ]:
        with pytest.raises(UnavailableError, match=expected_cause) as caught:
            KafkaBus(name, cluster.build_kafka_settings(**overrides))
        assert WRONG_PASSWORD not in str(caught.value)
    monkeypatch.setattr(client_factory, "_BOOTSTRAP_TIMEOUT_MS", 300)
    with pytest.raises(UnavailableError, match="may require a username and password"):
        KafkaBus(name, cluster.build_kafka_settings(**NO_LOGIN))
    # A service retries forever, so a failure must leak no thread.
    wait_until(lambda: threading.active_count() <= initial_thread_count, timeout=10)


def test_cassandra_connection_errors_name_their_cause(cluster, name, monkeypatch):
    monkeypatch.setenv("WRONG", WRONG_PASSWORD)
    for overrides, expected_cause in [
        ({"username": name, "password_env": "WRONG"}, f"login of {name}: check the username"),
        (NO_LOGIN, "requires a login"),
        ({"ca_file": cluster.get_file_path("other-ca.pem")}, "certificate is not trusted"),
        ({"server_name": "other.test"}, "certificate is not valid for other.test"),
        ({"certificate_file": ""}, "require a certificate_file"),
        ({"port": int(cluster.kafka_address.rpartition(":")[2])}, "probably plaintext"),
    ]:
        with pytest.raises(UnavailableError, match=expected_cause) as caught:
            CassandraStore("absent", cluster.build_cassandra_settings(**overrides))
        assert WRONG_PASSWORD not in str(caught.value)
    with pytest.raises(NotInitializedError):
        CassandraStore("absent", cluster.build_cassandra_settings(server_name="nodes.test"))


def test_an_unusable_tls_file_is_named(tmp_path):
    write_certificates(tmp_path)
    client, ca, encrypted_key = (
        str(tmp_path / f"{stem}.pem") for stem in ("client", "ca", "locked")
    )
    key = serialization.load_pem_private_key((tmp_path / "client.pem").read_bytes(), None)
    (tmp_path / "locked.pem").write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(b"phrase"),
        )
    )
    for settings, expected_problem in [
        (AccessSettings(ca_file=str(tmp_path / "absent")), "kafka.ca_file .*absent cannot be read"),
        (AccessSettings(ca_file=encrypted_key), "does not contain a certificate as PEM"),
        (AccessSettings(certificate_file=ca), "does not contain a certificate and its key"),
        (AccessSettings(certificate_file=client, key_file=encrypted_key), "the key is encrypted"),
    ]:
        with pytest.raises(UsageError, match=expected_problem):
            create_tls_context(settings, "kafka")


def test_a_service_waits_for_its_servers_and_a_crawl_never_stores_or_prints_the_password(
    cluster, name, serve_site, tmp_path
):
    login = {"username": name, "password_env": "CLUSTER_PASSWORD", "password_file": ""}
    kafka = cluster.build_kafka_settings(**login, sasl_mechanism="SCRAM-SHA-512")
    cassandra, crawl_name = cluster.build_cassandra_settings(**login), f"{name}_crawl"
    with (
        closing(
            Cli(
                tmp_path / "direct", f'name = "{crawl_name}"', format_cluster_toml(kafka, cassandra)
            )
        ) as cli,
        closing(Cli(tmp_path / "proxied", f'name = "{crawl_name}"')) as proxied_cli,
        closing(TcpProxy(int(cluster.kafka_sasl_address.rpartition(":")[2]))) as kafka_proxy,
        closing(TcpProxy(cluster.cassandra_port)) as cassandra_proxy,
    ):
        assert "CLUSTER_PASSWORD is not set" in cli.run_command("apply", expected_status=2).stderr
        cli.env["CLUSTER_PASSWORD"] = proxied_cli.env["CLUSTER_PASSWORD"] = PASSWORD
        site = serve_site({"/a": build_page("lighthouse")}).add_home_page()
        crawl_result = cli.run_command("crawl", site / "")
        assert cli.search_urls("lighthouse", site) == ["/a"]

        kafka.bootstrap_servers, cassandra.port = (
            [f"127.0.0.1:{kafka_proxy.port}"],
            cassandra_proxy.port,
        )
        proxied_cli.write_config(format_cluster_toml(kafka, cassandra))
        fetcher, log = proxied_cli.start_command("run", "fetcher"), []
        for server, proxy in (("Kafka", kafka_proxy), ("Cassandra", cassandra_proxy)):
            line = next(line for line in fetcher.stderr if server in line)
            log.append(line)
            assert f"{proxy.port} cannot be reached: the connection was refused" in line
            proxy.start_listening()
        assert any("Ready" in line for line in fetcher.stderr)
        fetcher.terminate()
        assert fetcher.wait(30) == 0

    outputs = [crawl_result.stdout, crawl_result.stderr, *log]
    with cluster.create_cassandra_client() as driver:
        session = driver.connect(crawl_name)
        list_tables = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s"
        for (table,) in list(session.execute(list_tables, [crawl_name])):
            outputs += map(repr, session.execute(f"SELECT * FROM {table}"))
    files = [
        *cli.working_directory.rglob("*"),
        *cluster.directory.glob(f"kafka/data/{crawl_name}.*/*.log"),
    ]
    all_bytes = b"".join(
        [*map(str.encode, outputs), *(file.read_bytes() for file in files if file.is_file())]
    )
    assert (site / "a").encode() in all_bytes and PASSWORD.encode() not in all_bytes
