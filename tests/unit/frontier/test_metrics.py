"""The frontier's metrics and log events, on a simulated clock."""

import logging

import msgspec
import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.events import ResponseBatch
from crawlsight.common.model.stage_latency import StageLatency, find_bottleneck, get_latency_key
from crawlsight.common.store.interface import Table
from crawlsight.frontier.scheduler.demand import QueueAgeTracker
from tests.support.simulation import Simulation, create_star_site

ROOT = "http://a.test/"


@pytest.fixture
def start_simulation(tmp_path):
    """Starts a simulation, and steps it until leases are issued for the home pages' links."""
    simulations = []

    def create_simulation(settings="", roots=(ROOT,), page_count=500):
        web = {
            url: page for root in roots for url, page in create_star_site(root, page_count).items()
        }
        toml = f"start_urls = {list(roots)}\n{settings}"
        simulation = Simulation(tmp_path / str(len(simulations)), toml, web)
        simulations.append(simulation)
        simulation.active_leases = []
        for _ in range(50):
            for lease in simulation.run_step(0.2):
                is_page = lease.tasks[0].purpose == "page" and lease.tasks[0].url not in roots
                if is_page:
                    simulation.active_leases.append(lease)
                else:
                    simulation.complete_leases(lease)
            if simulation.active_leases:
                break
        return simulation

    yield create_simulation
    for simulation in simulations:
        simulation.close()


def count_allowed(simulation):
    return simulation.frontier.count_allowed_leases()


def get_bottleneck(simulation):
    [row] = simulation.backend.store.read_rows(
        Table.PARTITION_CHECKPOINTS, [get_latency_key(0)]
    ).values()
    latency = msgspec.json.decode(row, type=StageLatency | None)
    return find_bottleneck([latency] if latency else [], simulation.now)


@pytest.mark.parametrize(
    ("settings", "page_count", "expected_count"),
    [("host_load = 6", 500, 6), ("delay = 0.1", 500, 1), ("host_load = 6", 2, 2)],
)
def test_leases_allowed_depend_on_politeness_and_the_queue_size(
    start_simulation, settings, page_count, expected_count
):
    assert count_allowed(start_simulation(settings, page_count=page_count)) == expected_count


def test_leases_allowed_ignore_the_window_but_not_a_pause(start_simulation):
    roots = [f"http://{name}.test/" for name in "abc"]
    simulation = start_simulation("host_load = 100", roots, page_count=1000)
    assert len(simulation.active_leases) < count_allowed(simulation) == 300
    simulation.send_command("pause")
    simulation.run_step()
    assert count_allowed(simulation) == len(simulation.active_leases)
    simulation.complete_leases(*simulation.active_leases)
    simulation.run_step(1)
    assert count_allowed(simulation) == 0 and get_bottleneck(simulation) is None


def test_leases_allowed_stay_within_max_urls(start_simulation):
    simulation = start_simulation("host_load = 200\nmax_urls = 1301", page_count=4000)
    expected, issued_count = count_allowed(simulation), len(simulation.active_leases)
    # Each completed lease widens the window, until max_urls URLs have been leased.
    simulation.complete_leases(*simulation.active_leases)
    while leases := simulation.run_step():
        issued_count += len(leases)
        simulation.complete_leases(*leases)
    assert len(simulation.fetches) == 1301 and count_allowed(simulation) == 0
    assert (
        len(simulation.active_leases) < issued_count
        and len(simulation.active_leases) < expected < 200
    )


def test_queue_age_is_that_of_the_oldest_entry_that_is_due(start_simulation):
    simulation, age_tracker = start_simulation(), QueueAgeTracker()

    def measure_age():
        return simulation.frontier.measure_queue_age(age_tracker)

    assert measure_age() == 0
    simulation.run_step(7)
    assert measure_age() == pytest.approx(7)
    simulation.advance_time()
    assert measure_age() == 0


def test_without_completed_leases_the_consumer_lag_identifies_the_bottleneck(start_simulation):
    simulation = start_simulation()
    simulation.run_step(3)
    assert get_bottleneck(simulation) == "host_load"
    publish_events(simulation.backend.bus, simulation.active_leases)
    for _ in range(3):
        simulation.now += 1
        simulation.frontier.run_step()
    assert get_bottleneck(simulation) == "fetchers"
    publish_events(
        simulation.backend.bus,
        [ResponseBatch(context=simulation.active_leases[0].context, sent_at=simulation.now)],
    )
    for _ in range(3):
        simulation.run_step(1)
    assert get_bottleneck(simulation) == "indexers"
    simulation.now += 60
    assert get_bottleneck(simulation) == "store"


def test_a_host_delay_is_the_bottleneck_although_no_lease_is_active(tmp_path):
    with Simulation(
        tmp_path, f'start_urls = ["{ROOT}"]\ndelay = 20', create_star_site(ROOT, 5)
    ) as simulation:
        simulation.advance_time(90, tick=1)
        assert simulation.fetches and (count_allowed(simulation), get_bottleneck(simulation)) == (
            0,
            "host_load",
        )


def test_expired_leases_are_counted(start_simulation):
    simulation = start_simulation()
    simulation.run_step(60)
    assert (
        simulation.frontier.processors[0].tracker.outcome_counts["expired"]
        == len(simulation.active_leases)
        == 4
    )


def test_a_hold_is_logged_when_it_is_raised_and_when_it_ends(tmp_path, caplog):
    caplog.set_level(logging.INFO, "crawlsight")
    web = create_star_site(ROOT, 30)
    with Simulation(tmp_path, f'start_urls = ["{ROOT}"]', web) as simulation:
        simulation.advance_time()
        simulation.web = {ROOT: web[ROOT]}
        simulation.start_crawl()
        simulation.advance_time()
        simulation.send_command("confirm", hosts=[ROOT.rstrip("/")])
        simulation.advance_time()
    holds = [
        log_record for log_record in caplog.records if getattr(log_record, "event", "") == "hold"
    ]
    assert [log_record.state for log_record in holds][-2:] == ["raised", "ended"]
    assert holds[-2].levelname == "WARNING" and holds[-2].host == "http://a.test"
