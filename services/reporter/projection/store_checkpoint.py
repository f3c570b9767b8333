"""Binds the projection to one store, and to one point in that store's history."""

import os

from ...common.bus.interface import REPORTER_GROUP_PREFIX
from ...common.store.checkpoints import load_checkpoint, save_checkpoint
from ...common.store.interface import Store
from ...common.store.shared_rows import load_store_id
from .tables import ProjectionTables


def link_to_store(tables: ProjectionTables, store: Store) -> None:
    """Gives the empty `tables` a new replica id, for their consumer group and checkpoint."""
    replica_id = os.urandom(8).hex()
    tables.set_properties(store=load_store_id(store), replica=replica_id, checkpoint_range=(0, 0))


def get_consumer_group(tables: ProjectionTables) -> str:
    return f"{REPORTER_GROUP_PREFIX}{tables.get_property('replica', str)}"


def find_store_mismatch(tables: ProjectionTables, store: Store) -> str:
    """Returns why the reports do not describe `store`, or "". No other process may write them."""
    if tables.get_property("store", str) != load_store_id(store):
        return "they describe another store"
    # The values that the store's checkpoint may have.
    lowest, highest = tables.get_property("checkpoint_range", tuple[int, int]) or (0, 0)
    checkpoint = load_checkpoint(store, get_consumer_group(tables))
    if checkpoint < lowest:
        return "they are newer than the store"
    return "they are older than the store" if checkpoint > highest else ""


def advance_checkpoint(tables: ProjectionTables, store: Store) -> None:
    """Call it after receiving changes and before writing them, when there is no mismatch.

    A backup that has the new value then also has those changes. A crash at any point leaves the
    store's checkpoint within checkpoint_range.
    """
    group = get_consumer_group(tables)
    checkpoint = load_checkpoint(store, group) + 1
    tables.set_properties(synced=False, checkpoint_range=(checkpoint - 1, checkpoint))
    save_checkpoint(store, group, checkpoint)
    tables.set_properties(synced=False, checkpoint_range=(checkpoint, checkpoint))
