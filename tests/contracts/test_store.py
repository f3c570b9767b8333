"""One contract for both stores."""

import itertools
import os
import random
import time
import uuid
from base64 import b64encode
from contextlib import closing, suppress

import pytest

from crawlsight.common.backends.cassandra import store as cassandra_store
from crawlsight.common.backends.cassandra.blob_store import (
    CHUNK_BYTES,
    MAX_SCAN_PAGE_BYTES,
    CassandraBlobStore,
)
from crawlsight.common.backends.cassandra.store import CassandraStore
from crawlsight.common.backends.cassandra.write_batches import batch_by_replicas
from crawlsight.common.backends.sqlite.store import SCHEMA, SqliteStore
from crawlsight.common.errors import FencedError, UnavailableError
from crawlsight.common.store.interface import Table
from crawlsight.common.system.database import Database

URLS = Table.URLS
_partitions = itertools.count()


@pytest.fixture(scope="module", params=["sqlite", "cassandra"])
def store(request, tmp_path_factory):
    if request.param == "cassandra":
        # Over TLS, where large values take another path through the driver. Crawl tests use no TLS.
        settings = request.getfixturevalue("cluster").build_cassandra_settings()
        store = CassandraStore(f"Store_{uuid.uuid4().hex[:10]}", settings, create=True)
    else:
        database = Database(tmp_path_factory.mktemp("store") / "store.db")
        database.create_schema(SCHEMA, 1)
        store = SqliteStore(database)
    with closing(store):
        yield store


@pytest.fixture
def partition():
    return next(_partitions)


def scan_url_rows(store, partition):
    return {key: value for page in store.scan_rows(URLS, partition) for key, value in page.items()}


def test_rows_are_written_replaced_and_deleted(store, partition):
    epoch = store.claim_partition(partition)
    store.save_step(
        partition, epoch, 1, {URLS: {"a": "1", "b": "é'; --"}, Table.HOSTS: {"a": "host"}}
    )
    store.save_step(partition, epoch, 2, {URLS: {"a": None, "c": "3"}})
    store.save_step(partition, epoch, 3, {URLS: {"c": "4"}})
    assert store.read_rows(URLS, ["a", "b", "c", "d"]) == {"b": "é'; --", "c": "4"}
    assert store.read_rows(Table.HOSTS, ["a"]) == {"a": "host"}
    assert store.read_rows(URLS, []) == {}


def test_an_unpartitioned_row_can_be_replaced(store):
    store.put_rows(Table.RANKS, {"a": "1", "b": "2"})
    store.put_rows(Table.RANKS, {"a": "3"})
    assert store.read_rows(Table.RANKS, ["a", "b"]) == {"a": "3", "b": "2"}


def test_a_blob_that_was_put_again_survives_an_older_deletion(store):
    store.put_blobs({"old": b"1" * 600_000, "renewed": b"2", "unlisted": b"3"})
    put_before = time.time()
    store.put_blobs({"renewed": b"2"})
    store.delete_blobs(["old", "renewed"], put_before)
    keys = {"old", "renewed", "unlisted"}
    assert store.get_blobs(list(keys)).keys() == {"renewed", "unlisted"}
    assert keys & {key for page in store.scan_blobs() for key in page} == {"renewed", "unlisted"}


@pytest.mark.parametrize("seed", range(3))
def test_blobs_in_buckets_are_put_and_deleted_individually(store, seed):
    rng = random.Random(seed)
    buckets = [f"{seed}{bucket}" for bucket in ("a/", "ab/", "b/", "a")]
    keys = [f"{bucket}{name}" for bucket in buckets for name in ("", "x", "y", "x-preview")]
    values = {key: rng.randbytes(rng.choice([0, 10, 6000, 600_000])) for key in keys}
    expected_blobs = {}
    for _ in range(6):
        new_blobs = {key: values[key] for key in rng.sample(keys, 6)}
        store.put_blobs(new_blobs)
        deleted_keys = rng.sample(keys, rng.choice([3, 14]))
        store.delete_blobs(deleted_keys, time.time())
        expected_blobs = {
            key: value
            for key, value in (expected_blobs | new_blobs).items()
            if key not in deleted_keys
        }
        assert store.get_blobs(keys) == expected_blobs
        requested_keys = rng.sample(keys, 4)
        assert store.get_blobs(requested_keys) == {
            key: expected_blobs[key] for key in requested_keys if key in expected_blobs
        }
        assert {key for page in store.scan_blobs() for key in page} & set(
            keys
        ) == expected_blobs.keys()


def test_a_scan_has_every_row_of_its_partition_once(store, partition):
    other_partition = next(_partitions)
    rows = {f"scan{n}": str(n) for n in range(2500)}
    store.save_step(partition, store.claim_partition(partition), 1, {URLS: rows})
    store.save_step(
        other_partition, store.claim_partition(other_partition), 1, {URLS: {"elsewhere": "x"}}
    )
    assert sum(map(len, store.scan_rows(URLS, partition))) == len(rows)
    assert scan_url_rows(store, partition) == store.read_rows(URLS, list(rows)) == rows
    assert scan_url_rows(store, None).keys() >= {"elsewhere", *rows}


def test_a_former_owner_writes_nothing(store, partition):
    old_epoch = store.claim_partition(partition)
    store.save_step(partition, old_epoch, 99, {URLS: {"fenced": "old"}})
    new_epoch = store.claim_partition(partition)
    store.save_step(partition, new_epoch, 1, {URLS: {"fenced": "new"}})
    with pytest.raises(FencedError):
        store.save_step(partition, old_epoch, 100, {URLS: {"fenced": "stale", "stray": "stale"}})
    assert new_epoch > old_epoch
    assert scan_url_rows(store, partition) == {"fenced": "new"}


@pytest.mark.parametrize("size", [1, 600_000])
def test_the_next_owner_sees_all_of_an_interrupted_step_or_none(
    store, partition, monkeypatch, size
):
    """The larger step is over Cassandra's 16 MiB for one write, even compressed."""
    rows = {f"atomic{size} {n}": b64encode(os.urandom(size)).decode() for n in range(30)}
    epoch = store.claim_partition(partition)
    with monkeypatch.context() as patch, suppress(UnavailableError):
        if isinstance(store, CassandraStore):
            # Only the first batch of rows reaches the server.
            def write_first_batch(session, writes):
                store._executor.execute_statements([next(batch_by_replicas(session, writes))])
                raise UnavailableError("interrupted")

            patch.setattr(cassandra_store, "batch_by_replicas", write_first_batch)
            store.save_step(partition, epoch, 1, {URLS: rows})
        else:
            store.save_step(partition, epoch, 1, {URLS: rows, "no_such_table": {"a": "1"}})
    store.claim_partition(partition)
    assert scan_url_rows(store, partition) == (rows if isinstance(store, CassandraStore) else {})


def test_only_the_first_insert_is_applied(store):
    assert store.insert_row(Table.RULES, "1", "first")
    assert not store.insert_row(Table.RULES, "1", "second")
    assert store.read_rows(Table.RULES, ["1"]) == {"1": "first"}


def test_blobs_of_any_size_are_read_back_unchanged(store):
    blobs = {f"blob{size}": os.urandom(size) for size in (0, 1, 512 * 1024, 20_000_001)}
    store.put_blobs(blobs)
    store.put_blobs({"blob1": blobs["blob1"]})
    assert store.get_blobs([*blobs, "absent"]) == blobs


def test_a_blob_scan_is_complete_and_its_cassandra_pages_are_bounded_in_bytes(store):
    keys = {f"paged{n}" for n in range(300)}
    store.put_blobs(dict.fromkeys(keys, b"1"))
    pages = list(store.scan_blobs())
    if isinstance(store, CassandraStore):
        assert max(map(len, pages)) * CHUNK_BYTES <= MAX_SCAN_PAGE_BYTES
    assert keys <= {key for page in pages for key in page}


def create_large_value():
    """Over Cassandra's 16 MiB for one write, even compressed."""
    return b64encode(os.urandom(17_000_000)).decode()


def list_overflow_blobs(store):
    if not isinstance(store, CassandraStore):
        return set()
    keys = {key for page in CassandraBlobStore.scan_blobs(store) for key in page}
    return {key for key in keys if key.startswith("row ledgers ")}


def test_a_step_may_write_a_row_of_any_size(store, partition):
    epoch, table = store.claim_partition(partition), Table.PARTITION_CHECKPOINTS
    large_value = create_large_value()
    values = [large_value, "é" * 3_000_000, "small", large_value, None]
    for step, value in enumerate(values, start=1):
        store.save_step(partition, epoch, step, {table: {"large": value, "neighbor": "1"}})
        expected_rows = {"neighbor": "1"} | ({"large": value} if value else {})
        is_read_equal = store.read_rows(table, ["large", "neighbor"]) == expected_rows
        is_scan_equal = list(store.scan_rows(table, partition)) == [expected_rows]
        assert is_read_equal and is_scan_equal
        assert len(list_overflow_blobs(store)) <= (len(value or "") > 100)
        assert not any(key.startswith("row ") for page in store.scan_blobs() for key in page)


def test_an_unpartitioned_row_may_have_any_size(store):
    first_value, second_value = create_large_value(), "2" * 5_000_000
    assert store.insert_row(Table.RULES, "large", first_value)
    assert not store.insert_row(Table.RULES, "large", second_value)
    is_first_kept = store.read_rows(Table.RULES, ["large"]) == {"large": first_value}
    store.put_rows(Table.RULES, {"large": second_value})
    is_replaced = store.read_rows(Table.RULES, ["large"]) == {"large": second_value}
    assert is_first_kept and is_replaced


def test_a_large_row_that_is_replaced_during_a_read_is_read_again(store, partition, monkeypatch):
    epoch, old_value, new_value = store.claim_partition(partition), "1" * 5_000_000, "2" * 5_000_000
    store.save_step(partition, epoch, 1, {URLS: {"replaced": old_value}})

    def replace_row_first(keys):
        monkeypatch.undo()
        store.save_step(partition, epoch, 2, {URLS: {"replaced": new_value}})
        return store.get_blobs(keys)

    monkeypatch.setattr(store, "get_blobs", replace_row_first)
    value = store.read_rows(URLS, ["replaced"])["replaced"]
    is_expected = value == (new_value if isinstance(store, CassandraStore) else old_value)
    assert is_expected


def test_writes_under_a_clock_that_was_ahead_do_not_outrank_later_ones(store, monkeypatch):
    """It leaves a future timestamp in the keyspace, so it must be the last test of this module."""
    store.put_blobs({"returns": b"1"})
    future_time = time.time() + 7200
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: future_time)
        store.put_rows(Table.SINKS, {"progress": "1"})
        store.delete_blobs(["returns"], future_time)
    store.put_rows(Table.SINKS, {"progress": "2"})
    store.put_blobs({"returns": b"1"})
    assert store.read_rows(Table.SINKS, ["progress"]) == {"progress": "2"}
    assert store.get_blobs(["returns"]) == {"returns": b"1"}
