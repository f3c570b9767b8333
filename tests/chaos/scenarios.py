"""The scenarios of `make chaos`. Each receives an experiment, and its cluster or disk."""

import math
from collections.abc import Callable
from typing import NamedTuple

from tests.chaos import disk_faults, fault_injection
from tests.chaos.experiment import SERVICE_NAMES
from tests.chaos.fault_injection import shuffle_items


class Scenario(NamedTuple):
    # Of Kafka, and of Cassandra. 0 selects the embedded back end on a small disk.
    node_count: int
    run_scenario: Callable


def _run_without_faults(experiment, _cluster):
    experiment.exactly_once_until, experiment.web.is_slow = math.inf, False
    experiment.start_crawl()


def _run_with_kills(experiment, _cluster):
    experiment.start_crawl("frontier", "fetcher", "indexer")
    for service_name in shuffle_items(experiment, SERVICE_NAMES):
        fault_injection.kill_services(experiment, service_name)
    fault_injection.kill_services(experiment, *SERVICE_NAMES)


def _run_with_scaling(experiment, _cluster):
    experiment.exactly_once_until = math.inf
    experiment.start_crawl()
    for change_replicas in (fault_injection.add_replicas, fault_injection.stop_oldest_replicas):
        for service_name in shuffle_items(experiment, SERVICE_NAMES):
            change_replicas(experiment, service_name)


def _create_freeze_scenario(service_name):
    def run_scenario(experiment, _cluster):
        experiment.start_crawl()
        fault_injection.freeze_service(experiment, service_name)

    return run_scenario


def _run_with_garbage(experiment, _cluster):
    experiment.exactly_once_until = math.inf
    experiment.start_crawl()
    fault_injection.inject_garbage(experiment)


def _create_restart_scenario(server):
    def run_scenario(experiment, cluster):
        experiment.start_crawl()
        for stop_method in shuffle_items(experiment, ["stop", "kill"]):
            fault_injection.restart_node(experiment, cluster.nodes[server], stop_method)

    return run_scenario


def _run_with_servers_down(experiment, cluster):
    experiment.start_crawl()
    fault_injection.start_services_before_servers(experiment, cluster)


def _run_with_node_losses(experiment, cluster):
    experiment.start_crawl()
    for server in shuffle_items(experiment, ["kafka", "cassandra"]):
        fault_injection.kill_node(
            experiment, cluster.nodes[f"{server}{experiment.random.randint(1, 3)}"]
        )
    fault_injection.kill_services(experiment, "frontier")


SCENARIOS = {
    "calm": Scenario(1, _run_without_faults),
    "kill": Scenario(1, _run_with_kills),
    "scale": Scenario(1, _run_with_scaling),
    "freeze-frontier": Scenario(1, _create_freeze_scenario("frontier")),
    "freeze-fetcher": Scenario(1, _create_freeze_scenario("fetcher")),
    "garbage": Scenario(1, _run_with_garbage),
    "restart-kafka": Scenario(1, _create_restart_scenario("kafka")),
    "restart-cassandra": Scenario(1, _create_restart_scenario("cassandra")),
    "servers-down": Scenario(1, _run_with_servers_down),
    "three-nodes": Scenario(3, _run_with_node_losses),
    "full-disk-crawl": Scenario(0, disk_faults.fill_disk_during_crawl),
    "full-disk-serve": Scenario(0, disk_faults.fill_disk_during_serve),
}
