"""A lease that waited because of address_load is no sign of a lack of fetchers."""

import msgspec
import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.events import ResultBatch
from crawlsight.common.model.stage_latency import StageLatency, find_bottleneck, get_latency_key
from crawlsight.common.store.interface import Table
from tests.support.simulation import Simulation, create_star_site

ROOT = "http://a.test/"


@pytest.mark.parametrize(
    ("address_wait", "is_fetched", "expected_limit"),
    [(8.0, True, "host_load"), (8.0, False, "host_load"), (0.0, True, "fetchers")],
)
def test_the_wait_counts_as_politeness(tmp_path, address_wait, is_fetched, expected_limit):
    with Simulation(
        tmp_path, f'start_urls = ["{ROOT}"]', create_star_site(ROOT, 500)
    ) as simulation:
        simulation.complete_leases(*simulation.await_page_leases())
        leases = simulation.await_page_leases()
        window = simulation.frontier.processors[0].scheduler.window
        size_before = window.size
        simulation.now += 8
        for lease in leases:
            empty_event = ResultBatch(context=lease.context, is_last=True)
            event = simulation.create_results(lease) if is_fetched else empty_event
            event.address_wait = address_wait
            publish_events(simulation.backend.bus, [event])
        simulation.run_step()

        [row] = simulation.backend.store.read_rows(
            Table.PARTITION_CHECKPOINTS, [get_latency_key(0)]
        ).values()
        assert (
            find_bottleneck([msgspec.json.decode(row, type=StageLatency)], simulation.now)
            == expected_limit
        )
        assert (window.size < size_before) == (expected_limit == "fetchers")
