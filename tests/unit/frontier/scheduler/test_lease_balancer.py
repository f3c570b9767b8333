"""How many leases are issued, and to which fetchers, on a simulated clock."""

import random
from collections import Counter

import pytest

from crawlsight.common.backends.sqlite.bus import StaticAssignment
from crawlsight.common.bus.routing import publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.frontier.scheduler.lease_balancer import LeaseBalancer
from tests.support.simulation import Simulation

ROOT = "http://h/"
WEB = {ROOT: ("front", [f"{ROOT}{number}" for number in range(4000)], "")}


def issue_partitioned_leases(simulation):
    simulation.frontier.run_step()
    return simulation.lease_consumer.poll_events(0)


def count_urls(leases):
    return sum(len(lease.tasks) for lease in leases)


def test_a_partition_gets_leases_as_fast_as_it_returns_them(tmp_path):
    with Simulation(tmp_path, f'start_urls = ["{ROOT}"]\nhost_load = 48', WEB) as simulation:
        simulation.complete_leases(*simulation.await_page_leases())
        first = issue_partitioned_leases(simulation)
        counts = Counter(partition for partition, _ in first)
        assert len(counts) == simulation.backend.bus.get_partition_count(Topic.FETCHES)
        assert set(counts.values()) == {48 // len(counts)}
        simulation.restart_frontier()
        simulation.complete_leases(*(lease for partition, lease in first if partition == 1))
        partitions = [partition for partition, _ in issue_partitioned_leases(simulation)]
        assert partitions == [1] * counts[1]


@pytest.mark.parametrize(("download_ms", "grows"), [(0, False), (6000, True)])
def test_fewer_leases_are_issued_when_they_wait_but_not_when_the_host_is_slow(
    tmp_path, download_ms, grows
):
    with Simulation(tmp_path, f'start_urls = ["{ROOT}"]\nhost_load = 256', WEB) as simulation:
        simulation.complete_leases(*simulation.await_page_leases())
        first = simulation.run_step()
        events = [simulation.create_results(lease) for lease in first]
        for event in events:
            event.results[0].attempt.download_ms = download_ms
        publish_events(simulation.backend.bus, events)
        assert len(first) < 256
        second = simulation.run_step(6)
        if grows:
            # One step receives 200 leases at most.
            assert len(second + simulation.run_step()) == 256
        else:
            # The last lease may end beyond the window.
            assert 0 <= count_urls(second) - count_urls(first) / 2 <= len(second[0].tasks)


@pytest.mark.parametrize(("partitions", "workers"), [(12, 2), (12, 4), (24, 2), (24, 8)])
@pytest.mark.parametrize("first", [0, 5])
def test_each_worker_keeps_its_share_whichever_leases_return(partitions, workers, first):
    worker_by_partition = {
        partition: number
        for number in range(workers)
        for partition in StaticAssignment(number, workers).select_partitions(partitions)
    }
    balancer, lease_ids, last_id, generator = (
        LeaseBalancer(partitions, first, []),
        [],
        0,
        random.Random(1),
    )
    for _ in range(50):
        while len(lease_ids) < 2 * workers:
            lease_ids.append(balancer.allocate_lease_id(last_id))
            assert lease_ids[-1] > last_id
            last_id = lease_ids[-1]
        assert Counter(
            worker_by_partition[number % partitions] for number in lease_ids
        ) == dict.fromkeys(range(workers), 2)
        balancer.release_lease_id(lease_ids.pop(generator.randrange(len(lease_ids))))
