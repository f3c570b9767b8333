"""Starts and stops Kafka and Cassandra, one node or three of each, as JVM processes on loopback."""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

if not __package__:  # Run as a script, with nothing installed.
    sys.path[0] = str(Path(__file__).resolve().parents[2])

from deploy.local.node import ClusterError, Node, start_nodes
from deploy.local.servers import Cassandra, Kafka, OpenSearch, SecuritySettings

_LAYOUT_FILE_NAME = "layout.json"


@dataclass(frozen=True)
class LocalCluster:
    """Node N listens on 127.0.0.N. Each pair of ports is (client port, peer port)."""

    directory: Path
    size: int = 1
    kafka_ports: Sequence[int] = (9092, 9093)
    cassandra_ports: Sequence[int] = (9042, 7000)
    security: SecuritySettings | None = None

    @classmethod
    def from_saved_layout(cls, directory: Path) -> LocalCluster:
        """Returns the cluster that was last started in `directory`, or the default one."""
        layout_file = directory / _LAYOUT_FILE_NAME
        if not layout_file.exists():
            return cls(directory)
        layout = json.loads(layout_file.read_text())
        security = layout.pop("security")
        return cls(directory, **layout, security=security and SecuritySettings(**security))

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(f"127.0.0.{number}" for number in range(1, self.size + 1))

    @property
    def nodes(self) -> dict[str, Node]:
        """Keyed by name: `cassandra` and `kafka`, or `cassandra1` to `kafka3`."""
        nodes: dict[str, Node] = {}
        for node_class, ports in (Cassandra, self.cassandra_ports), (Kafka, self.kafka_ports):
            client_port, peer_port = ports
            for number, host in enumerate(self.hosts, start=1):
                name = f"{node_class.server}{number if self.size > 1 else ''}"
                node_directory = self.directory.resolve() / name
                nodes[name] = node_class(
                    node_directory, host, client_port, peer_port, self.hosts, self.security
                )
        return nodes

    def start(self) -> None:
        """Starts the nodes that are not running, and returns when all are ready."""
        self._save_layout()
        nodes = self.nodes.values()
        # A keyspace's replication factor is the number of nodes that are up at its creation.
        cassandra_nodes = [node for node in nodes if isinstance(node, Cassandra)]
        start_nodes(nodes, is_joined=lambda: all(map(Cassandra.are_peers_up, cassandra_nodes)))

    def stop(self) -> None:
        # A broker's graceful shutdown needs the controllers, so all nodes stop concurrently.
        with ThreadPoolExecutor(len(self.nodes)) as executor:
            list(executor.map(Node.stop, self.nodes.values()))

    def kill(self) -> None:
        for node in self.nodes.values():
            node.kill()

    def _save_layout(self) -> None:
        previous_nodes = self.from_saved_layout(self.directory).nodes.values()
        running_nodes = [node for node in previous_nodes if node.get_running_pid()]
        if any(node != self.nodes.get(node.name) for node in running_nodes):
            raise ClusterError(f"another layout is running in {self.directory}: stop it first")
        self.directory.mkdir(parents=True, exist_ok=True)
        layout = asdict(self)
        del layout["directory"]
        layout_file = self.directory / _LAYOUT_FILE_NAME
        layout_file.touch(mode=0o600)
        layout_file.write_text(json.dumps(layout))


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop", "kill", "restart"])
    parser.add_argument("node", nargs="?", help="only this node, such as kafka2 or opensearch")
    parser.add_argument(
        "--folder",
        dest="directory",
        type=Path,
        default=Path(".cluster"),
        help="the directory for data and logs",
    )
    parser.add_argument("--nodes", type=int, choices=[1, 3], default=1, help="nodes per server")
    default_ports = {"kafka": (9092, 9093), "cassandra": (9042, 7000), "opensearch": (9200, 9300)}
    for server, ports in default_ports.items():
        parser.add_argument(
            f"--{server}-ports", default=ports, nargs=2, type=int, metavar=("CLIENT", "PEER")
        )
    return parser.parse_args()


def _run_action(args: argparse.Namespace) -> None:
    directory = args.directory.resolve()
    cluster = LocalCluster.from_saved_layout(directory)
    opensearch = OpenSearch(directory / "opensearch", "127.0.0.1", *args.opensearch_ports)
    if args.action == "start" and not args.node:
        cluster = LocalCluster(directory, args.nodes, args.kafka_ports, args.cassandra_ports)
    nodes = cluster.nodes | {opensearch.name: opensearch}
    if args.node and args.node not in nodes:
        raise ClusterError(f"there is no node {args.node}, only {', '.join(nodes)}")
    if args.action == "restart" and not args.node:
        raise ClusterError(f"name the node to restart: {', '.join(nodes)}")
    previously_running = [node for node in nodes.values() if node.get_running_pid()]
    target = nodes[args.node] if args.node else cluster
    getattr(target, args.action)()
    if args.action in ("stop", "kill") and not args.node:
        getattr(opensearch, args.action)()
    for node in nodes.values():
        if node.get_running_pid():
            print(f"{node.name} listens on {node.host}:{node.port}")
        elif node in previously_running:
            print(f"{node.name} stopped; its data stays in {node.directory}")


if __name__ == "__main__":
    try:
        _run_action(_parse_arguments())
    except ClusterError as error:
        sys.exit(f"cluster: {error}")
