"""The connection to a cluster's store that a Client's threads share."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from crawlsight.api.shared_store import SharedStore
from crawlsight.common.errors import UnavailableError


class FakeDeployment:
    def __init__(self, *, is_cluster=True):
        self.connections = SimpleNamespace(is_cluster=is_cluster)
        self.stores = []
        self.is_down = False

    @contextmanager
    def open_backend(self):
        if self.is_down:
            raise UnavailableError("connection refused")
        store = SimpleNamespace(is_open=True)
        self.stores.append(store)
        try:
            yield SimpleNamespace(store=store)
        finally:
            store.is_open = False


def test_concurrent_threads_share_one_lazily_opened_connection():
    deployment = FakeDeployment()
    shared_store = SharedStore(deployment)
    assert deployment.stores == []
    barrier = threading.Barrier(8, timeout=30)

    def use_store(_):
        barrier.wait()
        with shared_store.borrow_store() as store:
            barrier.wait()
            return store.is_open

    with ThreadPoolExecutor(8) as executor:
        assert all(executor.map(use_store, range(16)))
    [store] = deployment.stores
    assert store.is_open
    shared_store.close()
    assert not store.is_open


def test_a_failed_connection_attempt_is_not_cached():
    deployment = FakeDeployment()
    shared_store = SharedStore(deployment)
    deployment.is_down = True
    with pytest.raises(UnavailableError), shared_store.borrow_store():
        pytest.fail("the block ran without a store")
    deployment.is_down = False
    with shared_store.borrow_store() as store:
        assert store.is_open


def test_an_outage_replaces_the_connection_and_the_last_borrower_closes_it():
    shared_store = SharedStore(FakeDeployment())
    with shared_store.borrow_store() as old_store:
        with pytest.raises(UnavailableError), shared_store.borrow_store():
            raise UnavailableError("timeout")
        with shared_store.borrow_store() as new_store:
            assert new_store is not old_store and old_store.is_open
    assert (old_store.is_open, new_store.is_open) == (False, True)


def test_another_error_keeps_the_connection():
    shared_store = SharedStore(FakeDeployment())
    with pytest.raises(KeyError), shared_store.borrow_store() as store:
        raise KeyError("url")
    assert store.is_open


def test_an_embedded_store_is_not_held_open():
    with SharedStore(FakeDeployment(is_cluster=False)).borrow_store() as store:
        assert store.is_open
    assert not store.is_open
