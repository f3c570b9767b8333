"""The limits on a fetcher's requests in flight, open files and idle connections."""

import resource
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from crawlsight.fetcher.transport.file_limit import compute_capacity
from crawlsight.fetcher.transport.pool import ConnectionPool
from tests.support.fetching import start_fetcher
from tests.support.prerequisites import require_prerequisite


def test_two_thousand_requests_are_in_flight_at_once(tmp_path):
    require_prerequisite(
        resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 8192, "a limit of 8,192 open files"
    )
    with ExitStack() as stack:
        harness = stack.enter_context(start_fetcher(tmp_path, "timeout = 200\naddress_load = 2000"))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=2048))

        def respond_after_all_requests():
            peers = [stack.enter_context(listener.accept()[0]) for _ in range(2000)]
            for peer in peers:
                peer.recv(4096)
            for peer in peers:
                peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

        threading.Thread(target=respond_after_all_requests, daemon=True).start()
        harness.issue_leases([f"http://127.0.0.1:{listener.getsockname()[1]}/"] * 2000)
        harness.run_until(lambda: len(harness.response_batches) == 2000)
        assert harness.count_reasons() == {"": 2000}


@given(st.integers(1, 4096), st.integers(16, 100_000))
def test_sockets_stay_within_the_limit_on_open_files(threads, file_limit):
    capacity = compute_capacity(threads, file_limit)
    assert min(capacity) >= 1 and sum(capacity) <= file_limit - 8
    assert capacity.lease_count == threads or file_limit < 2 * threads + 256


def test_idle_connections_are_bounded_in_total_and_per_address():
    class StubConnection(SimpleNamespace):
        __hash__, __eq__ = object.__hash__, object.__eq__

        def close(self):
            closed_keys.append(self.key)

    pool, closed_keys = ConnectionPool(max_size=200), []
    for key in range(130):
        pool.put_connection(StubConnection(key=key, address="shared"))
    assert closed_keys == [0, 1]
    for key in range(130, 205):
        pool.put_connection(StubConnection(key=key, address=key))
    assert closed_keys == [0, 1, 2, 3, 4]
    assert pool.take_connection(5).key == 5 and pool.take_connection(5) is None
    pool.close_idle_connections(min_idle_seconds=0)
    assert len(closed_keys) == 204
