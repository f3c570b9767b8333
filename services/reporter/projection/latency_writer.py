"""Copies the frontiers' stage latency measurements from the store to the projection."""

import math
import time

import msgspec

from ...common.bus.topics import Topic
from ...common.model.stage_latency import StageLatency, get_latency_key
from ...common.runtime.backend import Backend
from ...common.store.interface import Table
from .tables import ProjectionTables

LATENCY_PROPERTY = "waits"
_COPY_INTERVAL_SECONDS = 1.0

_decode_latency = msgspec.json.Decoder(StageLatency | None).decode


class LatencyWriter:
    def __init__(self, tables: ProjectionTables, backend: Backend) -> None:
        self._tables, self._store = tables, backend.store
        partition_count = backend.bus.get_partition_count(Topic.RESULTS)
        self._keys = list(map(get_latency_key, range(partition_count)))
        self._copied_at = -math.inf
        self._latencies: list[StageLatency] | None = None

    def copy_if_due(self) -> None:
        now = time.monotonic()
        if now < self._copied_at + _COPY_INTERVAL_SECONDS:
            return
        self._copied_at = now
        rows = self._store.read_rows(Table.PARTITION_CHECKPOINTS, self._keys)
        latencies = [latency for latency in map(_decode_latency, rows.values()) if latency]
        if latencies != self._latencies:
            self._latencies = latencies
            # Not synced, because the value is replaced within seconds.
            self._tables.set_properties(synced=False, **{LATENCY_PROPERTY: latencies})
