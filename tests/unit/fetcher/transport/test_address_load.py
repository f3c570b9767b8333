"""`address_load`: the limit on requests in flight to one IP address."""

import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.fetcher.transport import context
from crawlsight.fetcher.transport.address_limiter import AddressLimiter
from tests.support.fetching import start_fetcher
from tests.support.site import MockResponse, build_redirect


def list_urls(site, names, path=""):
    return [(site / path).replace("127.0.0.1", f"{name}.test") for name in names]


@pytest.fixture
def release_event():
    event = threading.Event()
    yield event
    event.set()


def test_the_first_requests_of_many_names_share_the_limit(tmp_path, serve_site, stub_dns):
    site = serve_site(fallback=MockResponse("ok", delay=0.2))
    # The last leases wait for a slot longer than the timeout, which must exclude that wait.
    with start_fetcher(tmp_path, "address_load = 3\ntimeout = 2") as harness:
        harness.issue_leases(list_urls(site, range(36), "robots.txt"), purpose="robots")
        harness.run_until(lambda: len(harness.response_batches) == 36)
    assert harness.count_reasons() == {"": 36} and site.max_concurrent_requests == 3
    assert max(event.address_wait for event in harness.response_batches) > 1


def test_redirects_to_one_address_share_its_limit(tmp_path, serve_site):
    target = serve_site(fallback=MockResponse("ok", delay=0.1))
    sites = [
        serve_site(fallback=build_redirect(target / ""), address=f"127.0.0.{n}")
        for n in range(2, 10)
    ]
    with start_fetcher(tmp_path, "address_load = 2") as harness:
        harness.issue_leases([site / "robots.txt" for site in sites], purpose="robots")
        harness.run_until(lambda: len(harness.response_batches) == 8)
    assert harness.count_reasons() == {"": 8} and target.max_concurrent_requests <= 2
    assert [len(site.request_log) for site in sites] == [1] * 8


def test_a_larger_host_load_is_not_overridden(tmp_path, serve_site):
    barrier = threading.Barrier(10, timeout=60)
    site = serve_site(fallback=lambda request: f"arrival {barrier.wait()}")
    with start_fetcher(tmp_path, "address_load = 3") as harness:
        harness.issue_leases([site / ""] * 10)
        harness.run_until(lambda: len(harness.response_batches) == 10)
    assert harness.count_reasons() == {"": 10}


def test_a_waiting_lease_holds_no_thread_and_misses_no_deadline(
    tmp_path, serve_site, stub_dns, release_event, monkeypatch
):
    monkeypatch.setattr(context, "SLOW_SECONDS", 1000.0)
    site = serve_site(fallback=lambda request: release_event.wait() and "ok")
    other = serve_site({"/": "ok"}, address="127.0.0.2")
    with start_fetcher(tmp_path, "address_load = 1\ntimeout = 200", threads=2) as harness:
        harness.issue_leases(list_urls(site, ["first"]))
        harness.run_until(lambda: site.request_log)
        harness.issue_leases(list_urls(site, range(20)), lease_seconds=5)
        harness.issue_leases([other / ""])
        harness.run_until(lambda: len(harness.response_batches) == 21)
        release_event.set()
    assert harness.count_reasons() == {"": 1} and len(site.request_log) == 1
    assert not any(event.missed_deadline for event in harness.response_batches)
    assert sum(event.address_wait > 0 for event in harness.response_batches) == 20


def test_hanging_names_do_not_starve_the_others(tmp_path, serve_site, stub_dns, release_event):
    site = serve_site({"/hang": lambda request: release_event.wait() and "ok", "/": "ok"})
    with start_fetcher(tmp_path, "address_load = 4\ntimeout = 200") as harness:
        harness.issue_leases(list_urls(site, range(4), "hang"))
        harness.run_until(lambda: len(site.request_log) == 4)
        harness.issue_leases(list_urls(site, range(10, 30)))
        harness.run_until(lambda: harness.count_reasons()[""] == 20)
        release_event.set()
    # The requests that gave up their slots have no outcome.
    assert harness.count_reasons() == {"": 20}


def test_slow_hosts_get_half_of_the_slots_until_they_recover():
    limiter = AddressLimiter()
    slots = [limiter.request_slot("address", host, 4) for host in "abcd"]
    assert all(map(limiter.report_slow_request, slots))
    waiting_slot = limiter.request_slot("address", "healthy", 4)
    assert list(map(limiter.report_slow_request, slots)) == [True, True, False, False]
    limiter.release_slot(slots[2])
    limiter.release_slot(slots[3])
    assert waiting_slot.granted.done()
    assert not limiter.request_slot("address", "c", 4).granted.done()
    limiter.report_fast_request("d")
    assert limiter.request_slot("address", "d", 4).granted.done()


def test_a_fetch_in_progress_precedes_waiting_fetches():
    limiter = AddressLimiter()
    active_slot, waiting_slot = (limiter.request_slot("address", host, 1) for host in "ab")
    urgent_slot = limiter.request_slot("address", "c", 1, is_urgent=True)
    limiter.release_slot(active_slot)
    assert urgent_slot.granted.done() and not waiting_slot.granted.done()


@given(st.lists(st.tuples(st.sampled_from(["request", "release", "slow"]), st.integers(0, 9))))
def test_the_limit_is_never_exceeded_and_every_slot_is_granted(operations):
    limiter, slots, peak_host_load = AddressLimiter(), [], 0
    for operation, number in operations:
        if operation == "request":
            slots.append(limiter.request_slot("address", f"host{number}", 3))
        active_slots = [slot for slot in slots if slot.granted.done()]
        peak_host_load = max([peak_host_load, *Counter(slot.host for slot in slots).values()])
        assert len(active_slots) <= max(3, peak_host_load)
        if operation == "release" and slots:
            limiter.release_slot(slots.pop(number % len(slots)))
        elif operation == "slow" and active_slots:
            limiter.report_slow_request(active_slots[number % len(active_slots)])
    while slots:
        [slot, *_] = [slot for slot in slots if slot.granted.done()]
        slots.remove(slot)
        limiter.release_slot(slot)
