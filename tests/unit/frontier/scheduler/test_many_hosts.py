"""Hundreds of hosts on a simulated clock, with fetchers and an indexer of limited capacity."""

import heapq
import json
import random
from collections import Counter
from itertools import count

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.events import FetchResult, Outlinks, ResultBatch
from crawlsight.frontier.scheduler import lease_window
from crawlsight.frontier.scheduler.host_heap import HostHeap
from crawlsight.frontier.scheduler.lease_scheduler import LeaseScheduler
from tests.support.simulation import Simulation

STEP_SECONDS = 0.25
TIMEOUT_SECONDS = 30.0
PAGES_PER_HOST = 24


@pytest.fixture(autouse=True)
def small_initial_window(monkeypatch):
    """So that a few hundred hosts exceed it."""
    monkeypatch.setattr(lease_window, "_INITIAL_TOTAL_SIZE", 32)


class TimedSimulation(Simulation):
    """Each host has a kind, which decides how its requests end. The indexer is a FIFO queue."""

    def __init__(self, directory, host_kinds, pages_per_second):
        self.kinds = {f"http://h{index}": kind for index, kind in enumerate(host_kinds)}
        start_urls = [f"{origin}/" for origin in self.kinds]
        super().__init__(directory, f"start_urls = {json.dumps(start_urls)}", {})
        self.started_at, self.pages_per_second = self.now, pages_per_second
        # Seconds from the start, for each page of a healthy host.
        self.page_times, self.queue_seconds = [], []
        self.max_leases_per_host = 0
        self._lease_counts, self._sequence = Counter(), count()
        self._fetching, self._indexing, self._indexer_free_at = [], [], 0.0

    def simulate_seconds(self, seconds):
        for _ in range(round(seconds / STEP_SECONDS)):
            for lease in self.run_step(STEP_SECONDS):
                self._start_lease(lease)
            while self._fetching and self._fetching[0][0] <= self.now:
                fetched_at, _, event = heapq.heappop(self._fetching)
                self._lease_counts[event.context.host] -= 1
                started_at = max(self._indexer_free_at, fetched_at)
                self._indexer_free_at = started_at + len(event.outlinks) / self.pages_per_second
                self.queue_seconds.append(started_at - fetched_at)
                self._indexing.append((self._indexer_free_at, event))
            publish_events(
                self.backend.bus, [event for at, event in self._indexing if at <= self.now]
            )
            self._indexing = [(at, event) for at, event in self._indexing if at > self.now]

    def _start_lease(self, lease):
        host = lease.context.host
        self._lease_counts[host] += 1
        self.max_leases_per_host = max(self.max_leases_per_host, self._lease_counts[host])
        event, elapsed = ResultBatch(context=lease.context, is_last=True), 0.0
        for task in lease.tasks:
            attempt = self._fetch_task(self.kinds[host], task, self.now + elapsed, event)
            elapsed += attempt.download_ms / 1000
            if attempt.is_outage or elapsed > 1.5:
                break
        heapq.heappush(self._fetching, (self.now + elapsed, next(self._sequence), event))

    def _fetch_task(self, kind, task, requested_at, event):
        attempt = Attempt(at=requested_at, download_ms=12_000 if kind == "slow" else 500)
        result = FetchResult(url=task.url, purpose=task.purpose, attempt=attempt)
        event.results.append(result)
        is_inner_page = task.purpose == "page" and task.depth > 0
        if kind == "hangs" or (kind == "hangs on pages" and is_inner_page):
            attempt.reason, attempt.download_ms = "timeout", round(TIMEOUT_SECONDS * 1000)
        elif kind == "refuses":
            attempt.reason, attempt.download_ms = "connection", 0
        elif task.purpose != "page":
            attempt.reason, attempt.http_status = "not_found", 404
        else:
            result.metadata = DocumentMetadata(document_key=task.url, fingerprint=task.url)
            urls = [] if task.depth else [f"{task.url}{index}" for index in range(PAGES_PER_HOST)]
            event.outlinks.append(Outlinks(page_url=task.url, urls=urls))
            self.page_times += [requested_at - self.started_at] * (kind == "healthy")
        return attempt


@pytest.mark.parametrize("kind", ["hangs", "hangs on pages", "refuses", "slow"])
@pytest.mark.parametrize("is_shuffled", [False, True], ids=["bad hosts first", "shuffled"])
def test_bad_hosts_cost_only_their_own_slots(tmp_path, kind, is_shuffled):
    host_kinds = [kind] * 60 + ["healthy"] * 80
    if is_shuffled:
        random.Random(1).shuffle(host_kinds)
    with TimedSimulation(tmp_path, host_kinds, pages_per_second=100) as simulation:
        # The indexer alone needs 20 s for the healthy hosts, and less than TIMEOUT_SECONDS passes.
        simulation.simulate_seconds(28)
        assert len(simulation.page_times) == 80 * (PAGES_PER_HOST + 1)
        assert simulation.page_times[0] < 4
        assert simulation.max_leases_per_host <= 4


def test_a_slow_indexer_is_kept_busy_with_a_short_queue(tmp_path):
    with TimedSimulation(tmp_path, ["healthy"] * 200, pages_per_second=50) as simulation:
        simulation.simulate_seconds(20)
        simulation.queue_seconds.clear()
        simulation.simulate_seconds(40)
        assert len(simulation.page_times) > 50 * 55
        assert 1 < min(simulation.queue_seconds) <= max(simulation.queue_seconds) < 5
        assert set(range(20, 60)) <= set(map(int, simulation.page_times))


def test_a_step_serves_no_more_hosts_than_the_window_admits(tmp_path, monkeypatch):
    served_hosts, serve_host = [], LeaseScheduler._serve_host

    def record_and_serve(scheduler, host, quota):
        served_hosts.append(host.origin)
        return serve_host(scheduler, host, quota)

    with TimedSimulation(tmp_path, ["healthy"] * 1500, pages_per_second=10) as simulation:
        simulation.simulate_seconds(15)
        monkeypatch.setattr(LeaseScheduler, "_serve_host", record_and_serve)
        simulation.simulate_seconds(10)
        assert 0 < len(served_hosts) < 500


def test_hosts_that_wait_for_their_address_back_off_and_shrink_no_window(tmp_path):
    with TimedSimulation(tmp_path, ["healthy"] * 8, pages_per_second=10) as simulation:
        leases = simulation.await_first_leases()
        events = [
            ResultBatch(context=lease.context, is_last=True, address_wait=8.0) for lease in leases
        ]
        publish_events(simulation.backend.bus, events)
        assert simulation.run_step(8) == simulation.run_step(7.9) == []
        assert simulation.frontier.processors[0].scheduler.window.size >= 32
        assert len(simulation.run_step(0.2)) == 8


@pytest.mark.parametrize("seed", range(5))
def test_host_heap_agrees_with_a_sorted_model(seed):
    generator, heap, model = random.Random(seed), HostHeap(), {}
    for sequence in range(3000):
        origin, key = str(generator.randrange(20)), generator.randrange(9) - sequence // 10
        if model and generator.random() < 0.05:
            expected_origin = min(model, key=model.get)
            assert heap.get_first_key() == model.pop(expected_origin)[0]
            assert heap.pop_host() == expected_origin
        else:
            heap.push_host(origin, key)
            model[origin] = min(model.get(origin, (key, sequence)), (key, sequence))
        assert set(heap) == set(model)
