"""Groups small writes into batches, since a request costs the driver and server more than a row.

All rows of a batch have the same replicas, so it adds no work for the coordinator node. A batch is
unlogged, and gives no atomicity.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cassandra.query import BatchStatement, BatchType

# Cassandra logs a warning for a batch of over 10 partitions, or of over 5 KiB with its overhead.
_MAX_BATCH_ROWS = 10
_MAX_BATCH_BYTES = 5000
_ROW_OVERHEAD_BYTES = 80

# A (query, values) pair, where the query may be prepared, or a (batch, None) pair.
Statement = tuple[Any, Sequence[Any] | None]


class RowWrite(NamedTuple):
    partition_key: str
    value_bytes: int
    prepared_query: Any
    values: Sequence[Any]


def batch_by_replicas(session: Any, writes: Iterable[RowWrite]) -> Iterator[Statement]:
    get_replicas = session.cluster.metadata.get_replicas
    # For each replica set, the incomplete batch and its size in bytes.
    open_batches: dict[frozenset[Any], tuple[list[RowWrite], int]] = {}
    for write in writes:
        routing_key = write.partition_key.encode()
        row_bytes = len(routing_key) + write.value_bytes + _ROW_OVERHEAD_BYTES
        if row_bytes > _MAX_BATCH_BYTES * 0.8:
            yield create_batch([write])
            continue
        replicas = frozenset(get_replicas(session.keyspace, routing_key))
        batch, batch_bytes = open_batches.get(replicas) or ([], 0)
        if len(batch) == _MAX_BATCH_ROWS or batch_bytes + row_bytes > _MAX_BATCH_BYTES:
            yield create_batch(batch)
            batch, batch_bytes = [], 0
        open_batches[replicas] = [*batch, write], batch_bytes + row_bytes
    for batch, _ in open_batches.values():
        yield create_batch(batch)


def create_batch(writes: list[RowWrite]) -> Statement:
    if len(writes) == 1:
        return writes[0].prepared_query, writes[0].values
    batch = BatchStatement(BatchType.UNLOGGED)
    for write in writes:
        batch.add(write.prepared_query, write.values)
    return batch, None
