"""Politeness and the expiry of lost leases, on a simulated clock."""

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.errors import FencedError
from crawlsight.common.model.attempt import Attempt
from tests.support.simulation import Simulation

ROOT = "http://h/"
WEB = {ROOT: ("front", [f"{ROOT}{index}" for index in range(100)] + ["http://other/"], "")}
CONFIG = f'start_urls = ["{ROOT}"]\n'


def complete_front_page(simulation):
    simulation.complete_leases(*simulation.await_page_leases())
    return simulation.await_page_leases()


def test_a_new_owner_waits_for_inherited_leases_to_expire(tmp_path):
    with Simulation(tmp_path, CONFIG + "host_load = 2", WEB) as simulation:
        # The second slot is free once the sitemap probe has returned.
        lost_leases = complete_front_page(simulation) + simulation.await_page_leases()
        simulation.restart_frontier()
        assert len(lost_leases) == 2 and simulation.run_step(44) == []
        assert len(simulation.run_step(2)) == 2
        assert all(
            simulation.records[task.url].pending for lease in lost_leases for task in lease.tasks
        )


def test_a_late_result_counts_but_never_overwrites_a_newer_one(tmp_path):
    with Simulation(tmp_path, CONFIG, {ROOT: ("old", [], "")}) as simulation:
        [first_lease] = simulation.await_page_leases()
        late_event = simulation.create_results(first_lease)
        simulation.web = {ROOT: ("new", [], "")}
        simulation.complete_leases(*simulation.run_step(60))
        simulation.run_step()
        simulation.create_results = lambda lease: late_event
        simulation.complete_leases(first_lease)
        simulation.run_step()
        record = simulation.records[ROOT]
        assert (record.metadata.fingerprint, len(record.attempts)) == ("new", 1)


def test_the_delay_counts_from_the_result(tmp_path):
    with Simulation(tmp_path, CONFIG + "delay = 1", WEB) as simulation:
        [lease] = complete_front_page(simulation)
        assert simulation.run_step(5) == []
        simulation.complete_leases(lease)
        assert simulation.run_step() == simulation.run_step(0.99) == []
        assert len(simulation.run_step(0.02)) == 1


def test_crawlers_that_share_a_host_share_its_load(tmp_path):
    toml = f"""{CONFIG}follow = ["^{ROOT}$", "h/1"]
    [crawlers.gentle]\nfollow = ["h/"]\nhost_load = 1"""
    with Simulation(tmp_path, toml, WEB) as simulation:
        assert len(complete_front_page(simulation)) == 1


def test_robots_txt_is_read_again_after_a_day(tmp_path):
    with Simulation(tmp_path, CONFIG, WEB) as simulation:
        simulation.complete_leases(*complete_front_page(simulation))
        [lease] = simulation.run_step(86_400)
        assert lease.tasks[0].purpose == "robots"


@pytest.mark.parametrize("network", ["public", "private"])
def test_the_start_hosts_network_decides_what_the_crawl_may_reach(tmp_path, network):
    with Simulation(tmp_path, CONFIG + 'follow = ["/"]', WEB) as simulation:
        simulation.network = network
        [first_lease] = simulation.await_first_leases()
        simulation.complete_leases(first_lease)
        simulation.complete_leases(*simulation.await_page_leases())
        later_leases = simulation.run_step(0.1)
        assert first_lease.allowed_addresses == "first"
        assert {(lease.context.host, lease.allowed_addresses) for lease in later_leases} == {
            ("http://h", network),
            ("http://other", network),
        }


def test_a_run_is_not_complete_while_a_lease_is_active(tmp_path):
    with Simulation(tmp_path, CONFIG, {}) as simulation:
        leases = simulation.await_page_leases()
        for _ in range(10):
            simulation.run_step(1)
        assert simulation.current_run.state == "running"
        simulation.complete_leases(*leases)
        for _ in range(4):
            simulation.run_step(1)
        assert simulation.current_run.state == "complete"


def test_a_frozen_frontier_that_resumes_changes_nothing(tmp_path):
    with Simulation(tmp_path, CONFIG, WEB) as simulation:
        leases = simulation.await_page_leases()
        frozen = simulation.frontier
        simulation.restart_frontier()
        simulation.run_step()
        simulation.complete_leases(*leases)
        with pytest.raises(FencedError):
            frozen.run_step()
        assert list(simulation.records) == [ROOT]


def test_a_retry_that_is_pending_during_a_second_lease_is_not_lost(tmp_path):
    with Simulation(tmp_path, CONFIG, {ROOT: ("front", [], "")}) as simulation:
        [expired_lease] = simulation.await_page_leases()
        [second_lease] = simulation.run_step(60)
        late_event = simulation.create_results(expired_lease)
        late_event.results[0].metadata, late_event.results[0].attempt.reason = None, "timeout"
        publish_events(simulation.backend.bus, [late_event])
        assert simulation.run_step() == simulation.run_step(2) == []
        simulation.complete_leases(second_lease)
        simulation.complete_leases(*simulation.await_page_leases())
        simulation.run_step()
        assert simulation.records[ROOT].reason == "indexed"


def test_a_start_url_without_a_scheme_is_tried_as_https_when_http_is_refused(tmp_path):
    web = {
        "https://h.test/": ("front", ["https://h.test/a"], ""),
        "https://h.test/a": ("a", [], ""),
    }
    with Simulation(tmp_path, 'start_urls = ["h.test"]', web) as simulation:
        for _ in range(60):
            for lease in simulation.run_step(0.5):
                event = simulation.create_results(lease)
                if lease.context.host == "http://h.test":
                    event.results[0].attempt = Attempt(at=simulation.now, reason="connection")
                publish_events(simulation.backend.bus, [event])
        assert [url for url, record in simulation.records.items() if record.indexed] == list(web)
        assert simulation.current_run.state == "complete"
