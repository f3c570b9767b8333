"""Fills a store with generated rows and blobs, through the release's structs and store."""

import pkgutil
from importlib import import_module
from unittest.mock import patch

from msgspec import inspect

import crawlsight
from crawlsight.common.backends.cassandra.blob_store import CHUNK_BYTES
from crawlsight.common.bus.codec import EVENT_TYPES, decode_event, encode_event
from crawlsight.common.model.document import Document
from crawlsight.common.model.feeds import FeedEntry, MetadataFields
from crawlsight.common.model.value import Value, encode_json
from crawlsight.common.store import serialization
from crawlsight.common.store.interface import Table
from tests.compatibility.stored_values import ROW_TYPES, expand_value, read_store

from .synthetic_values import find_struct_types, find_uncovered_fields, generate_values

BLOB_ENCODERS = [
    (Document, serialization.pack_document),
    (list[FeedEntry], serialization.pack_entries),
    (MetadataFields, serialization.pack_metadata),
]
STORED_TYPES = [
    *(row_type for row_types in ROW_TYPES.values() for row_type in row_types.values()),
    *(blob_type for blob_type, _ in BLOB_ENCODERS),
]


def write_synthetic_store(store):
    """Returns every stored value, read back by the release."""
    assert ROW_TYPES.keys() == set(Table), "ROW_TYPES must list every table"
    writes = {Table(table_name): generate_rows(table_name) for table_name in ROW_TYPES}
    store.save_step(0, store.claim_partition(0), 1, writes)
    store.put_blobs(generate_blobs())
    values = read_store(store)
    uncovered_fields = find_uncovered_fields(STORED_TYPES, values)
    assert not uncovered_fields, uncovered_fields
    return values


def generate_rows(table_name):
    return {
        f"{prefix}{index or ''}" if prefix else str(index): encode_json(value)
        for prefix, row_type in ROW_TYPES[table_name].items()
        for index, value in enumerate(generate_values(row_type))
    }


def generate_blobs():
    blobs = [
        encode_blob(value)
        for blob_type, encode_blob in BLOB_ENCODERS
        for value in generate_values(blob_type)
    ]
    # 251 is prime, so the chunks differ and their order matters.
    large_blob = bytes(range(251)) * (2 * CHUNK_BYTES // 251 + 1)
    blobs += [serialization.compress_blob(b"<p>A cached copy</p>"), b"", large_blob]
    return {
        f"{bucket}{serialization.compute_blob_key(blob)}": blob
        for blob in blobs
        for bucket in ("", "bucket/")
    }


def write_interrupted_steps(store):
    """Leaves a step in the journal of partitions 1 and 2, as if an owner crashed before the rows.

    Returns the `marks` rows that a replay adds. Partition 2 keeps its journal in a blob.
    """
    marks = {"inline journal": 1, "blob journal": 2}
    inline_limits = {1: CHUNK_BYTES, 2: 0}
    for key, partition in marks.items():
        epoch = store.claim_partition(partition)
        with (
            patch.object(store, "_apply_writes"),
            patch.object(store, "delete_partitions"),
            patch(f"{type(store).__module__}.CHUNK_BYTES", inline_limits[partition]),
        ):
            store.save_step(partition, epoch, 1, {Table.MARKS: {key: str(partition)}})
    return marks


def generate_events():
    """Returns, for each schema, encoded events and what the release decodes from them."""
    bodies = {
        name: [encode_event(event) for event in generate_values(event_type)]
        for name, event_type in EVENT_TYPES.items()
    }
    events = {
        name: [decode_event(body, (EVENT_TYPES[name],)) for body in bodies[name]] for name in bodies
    }
    uncovered_fields = find_uncovered_fields(EVENT_TYPES.values(), events)
    assert not uncovered_fields, uncovered_fields
    return {
        name: [
            {"body": body.hex(), "value": expand_value(event)}
            for body, event in zip(bodies[name], events[name], strict=True)
        ]
        for name in bodies
    }


def check_all_types_are_covered():
    """Every subclass of Value must be reachable from a row, a blob or an event."""
    for module in pkgutil.walk_packages(crawlsight.__path__, "crawlsight."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    root_types = [*STORED_TYPES, *EVENT_TYPES.values()]
    covered = set().union(*(find_struct_types(inspect.type_info(root)) for root in root_types))
    uncovered = {value_type.__name__ for value_type in set(Value.__subclasses__()) - covered}
    assert not uncovered, uncovered
