"""Retry-After is obeyed for as long as it says, and a foreground crawl waits five minutes."""

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.events import Inspection
from crawlsight.common.store.interface import Table
from tests.support.simulation import DAY, HOUR, Simulation, create_star_site

BUSY, OTHER = "http://busy/", "http://other/"
TOML = f'start_urls = ["{BUSY}", "{OTHER}"]\n'
REFUSED_PATHS = ["robots.txt", "", "1", "sitemap.xml", "crawlsight-probe"]


class RefusingSimulation(Simulation):
    """BUSY responds to `refusal_count` requests for `refused_path` with 429 and `retry_after`."""

    def __init__(self, directory, refused_path, retry_after, *, refusal_count=1, **options):
        super().__init__(
            directory, TOML, create_star_site(BUSY, 30) | create_star_site(OTHER, 30), **options
        )
        self._refused_url, self._retry_after = BUSY + refused_path, retry_after
        self._refusal_count = refusal_count
        self.refusal_times, self.busy_lease_times = [], []

    def create_results(self, lease):
        event = super().create_results(lease)
        self.busy_lease_times += [self.now] * (f"{lease.context.host}/" == BUSY)
        for result in event.results:
            is_refused = self._refused_url in (result.url, result.url.rpartition("-")[0])
            if is_refused and len(self.refusal_times) < self._refusal_count:
                result.attempt = Attempt(at=self.now, reason="http_error", http_status=429)
                result.metadata, result.retry_after = None, self._retry_after
                event.outlinks = [
                    outlinks for outlinks in event.outlinks if outlinks.page_url != result.url
                ]
                self.refusal_times.append(self.now)
        return event

    def assert_retry_after_was_obeyed(self):
        assert self.refusal_times
        for refused_at in self.refusal_times:
            retry_at = refused_at + self._retry_after
            assert not [at for at in self.busy_lease_times if refused_at < at < retry_at]


@pytest.mark.parametrize("path", REFUSED_PATHS)
def test_a_foreground_crawl_waits_five_minutes(tmp_path, path):
    with RefusingSimulation(tmp_path, path, 300) as simulation:
        simulation.advance_time(HOUR, tick=10)
        simulation.assert_retry_after_was_obeyed()
        assert [run.state for run in simulation.run_history] == ["complete"]
        assert len(simulation.indexed_urls) == 62


@pytest.mark.parametrize("path", REFUSED_PATHS)
@pytest.mark.parametrize("retry_after", [301, DAY])
def test_a_foreground_crawl_ends_before_a_longer_wait(tmp_path, path, retry_after):
    with RefusingSimulation(tmp_path, path, retry_after) as simulation:
        simulation.advance_time(10, tick=1)
        assert (simulation.current_run.state, simulation.current_run.stopped_by) == (
            "stopped",
            "retry_after",
        )
        assert simulation.indexed_urls >= set(create_star_site(OTHER, 30))
        simulation.now += retry_after
        simulation.restart_frontier()
        simulation.start_crawl()
        simulation.advance_time()
        simulation.assert_retry_after_was_obeyed()
        assert simulation.current_run.state == "complete" and len(simulation.indexed_urls) == 62


@pytest.mark.parametrize("path", ["robots.txt", "1"])
def test_later_crawls_obey_the_rest_of_the_wait(tmp_path, path):
    with RefusingSimulation(tmp_path, path, HOUR) as simulation:
        simulation.advance_time(10, tick=1)
        for kind in ("", "full"):
            simulation.restart_frontier()
            simulation.send_command(
                "crawl", kind=kind, options=simulation.current_run.options, owns_all_fetchers=True
            )
            simulation.advance_time(10, tick=1)
            assert simulation.current_run.stopped_by == "retry_after"
        simulation.now += HOUR - 200
        simulation.restart_frontier()
        simulation.start_crawl()
        simulation.advance_time(300, tick=10)
        simulation.assert_retry_after_was_obeyed()
        assert simulation.current_run.state == "complete" and len(simulation.indexed_urls) == 62


@pytest.mark.parametrize("path", REFUSED_PATHS)
def test_a_server_waits_a_day(tmp_path, path):
    with RefusingSimulation(tmp_path, path, DAY, is_serving=True) as simulation:
        simulation.advance_time(HOUR / 2)
        simulation.restart_frontier()
        simulation.advance_time(DAY - HOUR / 4, tick=HOUR)
        simulation.assert_retry_after_was_obeyed()
        assert simulation.run_history == [] and len(simulation.indexed_urls) == 62


def test_the_last_refusal_of_robots_txt_is_obeyed_too(tmp_path):
    with RefusingSimulation(tmp_path, "robots.txt", 200, refusal_count=6) as simulation:
        while len(simulation.refusal_times) < 6:
            simulation.advance_time(10, tick=1)
        simulation.advance_time(10, tick=1)
        assert simulation.records[BUSY].reason == "robots_unreachable"
        simulation.start_crawl()
        simulation.advance_time(300, tick=10)
        simulation.assert_retry_after_was_obeyed()
        assert len(simulation.indexed_urls) == 62


def test_a_refusal_counts_although_its_lease_ended_with_the_process(tmp_path):
    with RefusingSimulation(tmp_path, "robots.txt", HOUR) as simulation:
        leases = simulation.await_first_leases()
        simulation.complete_leases(*leases)
        simulation.now += 1
        simulation.restart_frontier()
        simulation.send_command(
            "crawl", options=simulation.current_run.options, owns_all_fetchers=True
        )
        simulation.advance_time(10, tick=1)
        simulation.assert_retry_after_was_obeyed()
        assert simulation.current_run.stopped_by == "retry_after"


def test_a_manual_recrawl_ends_the_wait_and_a_live_check_does_not(tmp_path):
    with RefusingSimulation(tmp_path, "1", DAY) as simulation:
        simulation.advance_time(10, tick=1)
        publish_events(simulation.backend.bus, [Inspection(url=BUSY, refreshes_robots=True)])
        assert simulation.run_step() == []
        assert "Retry-After" in simulation.backend.store.read_rows(Table.INSPECTIONS, [BUSY])[BUSY]
        simulation.request_recrawl(f"{BUSY}1")
        assert f"{BUSY}1" in simulation.advance_time(2, tick=1)
