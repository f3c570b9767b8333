"""Validation of the connection settings, and their effect on topics and keyspaces."""

import uuid
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from crawlsight.common.backends.cassandra.store import CassandraStore
from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.errors import CrawlsightError
from crawlsight.config import loader
from tests.support.cli import wait_until

CLUSTER_TOML = '[cassandra]\ncontact_points = ["db"]\n[kafka]\nbootstrap_servers = ["broker"]\n'


def parse_connections(toml):
    return loader.parse_configuration(toml, Path("/etc/crawlsight")).connections


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        (CLUSTER_TOML + 'ca_file = "ca.pem"', "kafka.ca_file: it has no effect without tls = true"),
        (
            CLUSTER_TOML + 'tls = true\nkey_file = "k"',
            "kafka.key_file: it needs a certificate_file",
        ),
        (CLUSTER_TOML + 'username = "u"', "kafka.username: it goes with either"),
        (CLUSTER_TOML + 'password_env = "P"', "kafka.username: it goes with either"),
        (CLUSTER_TOML + 'username = "u"\npassword_env = "hunter2!"', "not its value"),
        (CLUSTER_TOML + 'password = "hunter2"', "did you mean password_env"),
        (CLUSTER_TOML + 'sasl_mechanism = "scram"', "kafka.sasl_mechanism: 'scram' is not one of"),
        (CLUSTER_TOML + "retention = 7", "kafka.retention: write a minute or more"),
        (CLUSTER_TOML.replace("broker", "broker:99999"), "kafka.bootstrap_servers"),
        ('[opensearch]\nurl = "https://u:hunter2@search"', "opensearch.url: leave the login out"),
        ('[opensearch]\nurl = "search:9200"', "opensearch.url: write it as"),
        ('[opensearch]\nurl = "http://search"\nca_file = "c"', "without an https:// url"),
        ('[opensearch]\nurl = "http://search"\nindex = "a,b*"', "opensearch.index"),
        ("[sinks.reporter]", "sinks.reporter: reporter is the name of a built-in service"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_repeated(toml, problem):
    with pytest.raises(ValueError, match=problem) as caught:
        parse_connections(toml)
    assert "hunter2" not in str(caught.value)


def test_paths_are_relative_to_the_configuration_and_the_index_defaults_to_its_name():
    opensearch_toml = '[opensearch]\nurl = "https://search/"\nca_file = "ca.pem"'
    connections = parse_connections(
        f'name = "Intranet"\n{CLUSTER_TOML}retention = "2d"\n{opensearch_toml}'
    )
    assert connections.kafka.retention == 2 * 86400
    assert (connections.opensearch.url, connections.opensearch.index) == (
        "https://search",
        "intranet",
    )
    assert connections.opensearch.ca_file == "/etc/crawlsight/ca.pem"


def test_retention_is_applied_to_new_and_existing_topics(cluster):
    name = f"kept_{uuid.uuid4().hex[:10]}"
    topics = [f"{name}.changes", f"{name}.pages"]

    def get_retention_hours():
        resources = [ConfigResource("topic", topic) for topic in topics]
        topic_configs = admin.describe_configs(resources)["topic"]
        assert all("max.message.bytes" in configs for configs in topic_configs.values())
        return [int(topic_configs[topic]["retention.ms"]["value"]) / 3_600_000 for topic in topics]

    with closing(KafkaAdminClient(bootstrap_servers=cluster.kafka_address)) as admin:
        KafkaBus(name, cluster.build_kafka_settings(), create=True).close()
        assert get_retention_hours() == [168, 6]
        # Without `create`, as in `run`, the topics are not altered.
        KafkaBus(name, cluster.build_kafka_settings(page_retention=3600.0)).close()
        new_settings = cluster.build_kafka_settings(retention=7200.0, page_retention=0.0)
        KafkaBus(name, new_settings, create=True).close()
        wait_until(lambda: get_retention_hours() == [2, 6], timeout=10)
    with pytest.raises(
        CrawlsightError, match="min_insync_replicas is 2, but the topics' replication"
    ):
        KafkaBus(name, cluster.build_kafka_settings(min_insync_replicas=2), create=True)


def test_more_replicas_than_nodes_are_rejected(cluster):
    with pytest.raises(CrawlsightError, match="replication_factor is 3, but the broker count is 1"):
        KafkaBus("too_many", cluster.build_kafka_settings(replication_factor=3), create=True)
    with pytest.raises(
        CrawlsightError, match="replication_factor is 3, but the node count of datacenter1"
    ):
        CassandraStore(
            "too_many", cluster.build_cassandra_settings(replication_factor=3), create=True
        )
