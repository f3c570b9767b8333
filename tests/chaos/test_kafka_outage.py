"""With Kafka dead or frozen, services log it and stop within seconds, and no input is lost."""

import os
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.topics import Topic
from crawlsight.common.errors import UnavailableError
from crawlsight.common.settings.connections import KafkaSettings
from deploy.local.cluster import LocalCluster
from tests.chaos.experiment import format_cluster_config
from tests.support.cli import Cli, wait_until
from tests.support.prerequisites import require_programs
from tests.support.servers import find_free_ports

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(600)]
# About 10 s, plus a margin for a busy machine.
MAX_SECONDS = 15
SERVICES = ("frontier", "fetcher", "indexer", "reporter")


@pytest.fixture(scope="module")
def private_cluster(tmp_path_factory):
    """The shared servers must stay up for other tests."""
    require_programs("java", "mvn")
    ports = find_free_ports(4)
    cluster = LocalCluster(tmp_path_factory.mktemp("servers"), 1, ports[:2], ports[2:])
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.kill()


@pytest.fixture(params=["dead", "frozen"])
def outage(request, private_cluster):
    @contextmanager
    def inject_outage():
        kafka = private_cluster.nodes["kafka"]
        if request.param == "dead":
            kafka.kill()
        else:
            os.kill(kafka.get_running_pid(), signal.SIGSTOP)
        try:
            yield
        finally:
            # Killed even if frozen, or it would still process the requests in its socket buffers.
            kafka.kill()
            kafka.start()

    return inject_outage


def get_kafka_address(cluster):
    return f"127.0.0.1:{cluster.kafka_ports[0]}"


def test_every_blocking_bus_call_fails_and_the_input_is_redelivered(private_cluster, outage):
    name = f"bus_{uuid.uuid4().hex[:10]}"
    settings = KafkaSettings(bootstrap_servers=[get_kafka_address(private_cluster)], partitions=1)
    message = Message(Topic.URLS, 0, b"input")

    def poll_forever(bus, subscription):
        while True:
            subscription.poll_messages(0.2)

    blocking_calls = {
        "publish": lambda bus, subscription: bus.publish_messages(
            [Message(Topic.PAGES, 0, b"output")]
        ),
        "new_topic": lambda bus, subscription: bus.publish_messages(
            [Message(Topic.CHANGES, 0, b"output")]
        ),
        "commit": lambda bus, subscription: subscription.commit_offsets(),
        "lag": lambda bus, subscription: bus.get_consumer_lag([Topic.URLS], "lag"),
        "receive": poll_forever,
    }
    with closing(KafkaBus(name, settings, create=True)) as bus:
        bus.publish_messages([message])
    members = {}
    for group in blocking_calls:
        resources = ExitStack()
        bus = resources.enter_context(closing(KafkaBus(name, settings)))
        bus.publish_messages([Message(Topic.PAGES, 0, b"earlier output")])
        subscription = resources.enter_context(
            closing(bus.create_subscription([Topic.URLS], group))
        )
        assert wait_until(lambda subscription=subscription: subscription.poll_messages(0.2)) == [
            message
        ]
        members[group] = resources, bus, subscription

    def measure_failure_seconds(group):
        resources, bus, subscription = members[group]
        started_at = time.monotonic()
        with pytest.raises(UnavailableError, match="cannot be reached"), resources:
            blocking_calls[group](bus, subscription)
        return time.monotonic() - started_at

    with ThreadPoolExecutor(len(blocking_calls)) as executor, outage():
        durations = dict(
            zip(blocking_calls, executor.map(measure_failure_seconds, blocking_calls), strict=True)
        )
    print(durations)
    assert max(durations.values()) < MAX_SECONDS, durations
    with closing(KafkaBus(name, settings)) as bus:
        assert {
            bus.get_consumer_lag([Topic.URLS], group).message_count for group in blocking_calls
        } == {1}
        with closing(bus.create_subscription([Topic.URLS], "publish")) as subscription:
            assert wait_until(lambda: subscription.poll_messages(0.2)) == [message]


def test_services_log_the_outage_and_exit_on_sigterm(private_cluster, outage, tmp_path):
    cluster_toml = format_cluster_config(
        [get_kafka_address(private_cluster)],
        list(private_cluster.hosts),
        private_cluster.cassandra_ports[0],
    )
    with closing(
        Cli(tmp_path / "crawl", f'name = "t_{uuid.uuid4().hex[:10]}"', cluster_toml)
    ) as cli:
        cli.run_command("apply")
        logs, processes = {name: tmp_path / f"{name}.log" for name in SERVICES}, []
        for name, log in logs.items():
            with log.open("w") as file:
                processes.append(cli.start_command("run", name, stderr=file))

        def have_all_logged(text):
            return all(text in log.read_text() for log in logs.values())

        wait_until(lambda: have_all_logged('"ready"'))
        with outage():
            started_at = time.monotonic()
            wait_until(lambda: have_all_logged("cannot be reached"), MAX_SECONDS)
            print("logged", time.monotonic() - started_at)
            for process in processes:
                process.terminate()
            wait_until(
                lambda: all(process.poll() is not None for process in processes), MAX_SECONDS
            )
            print("ended", time.monotonic() - started_at)
        assert [process.returncode for process in processes] == [0] * len(processes)
