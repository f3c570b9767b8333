"""Runs one crawl's services as processes on a local cluster, and measures their CPU and disk."""

import json
import socket
import subprocess
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cassandra.cluster import Cluster
from kafka import KafkaAdminClient

from crawlsight.common.store.interface import Table
from deploy.local.cluster import LocalCluster

from .processes import get_cpu_seconds, sum_file_sizes
from .timing import CRAWLSIGHT, build_environment

HOST_LOAD = 4
PARTITION_COUNT = 12
_COMMAND_TIMEOUT_SECONDS = 120


class StorageUsage(NamedTuple):
    """Bytes on one replica."""

    cassandra: float
    reporter: float
    kafka_pages: float
    kafka_others: float


@contextmanager
def start_temporary_cluster(directory: Path) -> Iterator[LocalCluster]:
    """Starts one node of each server on free ports, and kills them on exit."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
        ports = [listener.getsockname()[1] for listener in listeners]
    cluster = LocalCluster(directory, 1, ports[:2], ports[2:])
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.kill()


class Fleet:
    """Uses a unique name for its topics and keyspace, so that it affects no other crawl."""

    def __init__(
        self,
        cluster: LocalCluster,
        directory: Path,
        start_urls: list[str],
        *,
        with_defaults: bool = False,
    ) -> None:
        self._cluster = cluster
        self._directory = directory
        self.name = f"bench_{uuid.uuid4().hex[:8]}"
        self.brokers = [f"{host}:{cluster.kafka_ports[0]}" for host in cluster.hosts]
        self._processes: dict[str, list[subprocess.Popen[bytes]]] = defaultdict(list)
        rules = "" if with_defaults else f'mode = "full"\nhost_load = {HOST_LOAD}\n'
        partitions = "" if with_defaults else f"partitions = {PARTITION_COUNT}\n"
        (directory / "crawlsight.toml").write_text(
            f'name = "{self.name}"\n{rules}'
            f"start_urls = {json.dumps(start_urls)}\n"
            f"[kafka]\nbootstrap_servers = {json.dumps(self.brokers)}\n{partitions}"
            f"[cassandra]\ncontact_points = {json.dumps(cluster.hosts)}\n"
            f"port = {cluster.cassandra_ports[0]}\n"
        )

    def run_command(self, name: str) -> Any:
        """Runs `crawlsight NAME --json`, and returns its decoded output."""
        output = subprocess.check_output(
            [*CRAWLSIGHT, name, "--json"],
            cwd=self._directory,
            env=build_environment(),
            timeout=_COMMAND_TIMEOUT_SECONDS,
        )
        return json.loads(output)

    def scale_service(self, service: str, replica_count: int, *options: str) -> None:
        processes = self._processes[service]
        command = [*CRAWLSIGHT, "run", service, *options]
        with self._get_log_file(service).open("ab") as log:
            while len(processes) < replica_count:
                processes.append(subprocess.Popen(command, cwd=self._directory, stderr=log))
        surplus_processes = processes[replica_count:]
        del processes[replica_count:]
        for process in surplus_processes:
            process.terminate()
        for process in surplus_processes:
            process.wait(_COMMAND_TIMEOUT_SECONDS)

    def check_services_running(self) -> None:
        """Exits with the service's log if one of its processes has exited."""
        for service, processes in self._processes.items():
            if any(process.poll() is not None for process in processes):
                sys.exit(f"A {service} process exited:\n{self._get_log_file(service).read_text()}")

    def get_cpu_seconds(self) -> dict[str, float]:
        """Returns the cumulative CPU time of each service's replicas and each server's nodes."""
        self.check_services_running()
        cpu_seconds: dict[str, float] = defaultdict(float)
        for service, processes in self._processes.items():
            cpu_seconds[service] = sum(get_cpu_seconds(process.pid) for process in processes)
        for node in self._cluster.nodes.values():
            pid = node.get_running_pid()
            if pid:
                cpu_seconds[node.server] += get_cpu_seconds(pid)
        return cpu_seconds

    def measure_storage(self) -> StorageUsage:
        """Sums Cassandra's keys and values, because its files lag behind its memtables."""
        key_columns = dict.fromkeys(Table, "key") | {"blobs": "name"}
        with self._create_cassandra_client() as cassandra:
            session = cassandra.connect(self.name)
            session.default_fetch_size = 500
            cassandra_bytes = sum(
                len(key) + len(value)
                for table, key_column in key_columns.items()
                for key, value in session.execute(f"SELECT {key_column}, value FROM {table}")
            )
        broker = next(node for node in self._cluster.nodes.values() if node.server == "kafka")
        all_topic_bytes = sum_file_sizes(broker.directory, f"data/{self.name}.*/*.log")
        page_topic_bytes = sum(
            sum_file_sizes(broker.directory, f"data/{self.name}.{topic}-*/*.log")
            for topic in ("fetches", "pages")
        )
        return StorageUsage(
            cassandra=cassandra_bytes,
            reporter=sum_file_sizes(self._directory, "crawlsight-data/**/*"),
            kafka_pages=page_topic_bytes,
            kafka_others=all_topic_bytes - page_topic_bytes,
        )

    def close(self) -> None:
        for processes in self._processes.values():
            for process in processes:
                process.kill()
                process.wait()
        with self._create_cassandra_client() as cassandra:
            cassandra.connect().execute(f"DROP KEYSPACE IF EXISTS {self.name}", timeout=60)
        with closing(KafkaAdminClient(bootstrap_servers=self.brokers)) as admin:
            topics = [topic for topic in admin.list_topics() if topic.startswith(self.name)]
            if topics:
                admin.delete_topics(topics)

    def _get_log_file(self, service: str) -> Path:
        return self._directory / f"{service}.log"

    def _create_cassandra_client(self) -> Any:
        return Cluster(self._cluster.hosts, self._cluster.cassandra_ports[0], protocol_version=4)
