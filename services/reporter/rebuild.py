"""Replaces the reporter's files with ones that are built from the store."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec import json

from ..common.bus.interface import Bus
from ..common.bus.routing import EventConsumer
from ..common.bus.topics import Topic
from ..common.model.feeds import Acl, Datasource
from ..common.model.host import Host
from ..common.runtime.backend import Backend
from ..common.runtime.service_loop import IDLE_SECONDS
from ..common.store.interface import Store, Table
from ..common.store.shared_rows import list_past_runs, load_crawl_state
from ..common.system.disk_errors import translate_disk_errors
from .crawl_state_writer import CrawlStateWriter
from .projection.feed_writer import write_acls, write_datasources
from .projection.host_writer import write_hosts, write_runs
from .projection.integrity import find_fault, mark_built
from .projection.store_checkpoint import (
    advance_checkpoint,
    find_store_mismatch,
    get_consumer_group,
    link_to_store,
)
from .projection.tables import ProjectionTables
from .projector import Projector
from .purge_progress import load_purge_progress

log = logging.getLogger(__name__)


def open_or_reset_tables(directory: Path, backend: Backend) -> ProjectionTables:
    """If the projection in `directory` is unusable, empties it and returns empty tables."""
    fault = find_fault(directory) or _find_backend_mismatch(directory, backend)
    if not fault:
        return ProjectionTables(directory)
    if directory.exists():
        log.warning("The reports are being rebuilt from the store, because %s", fault)
    with translate_disk_errors(directory):
        _delete_directory(directory)
        directory.mkdir(mode=0o700)
    tables = ProjectionTables(directory)
    tables.create_schema()
    link_to_store(tables, backend.store)
    return tables


def _find_backend_mismatch(directory: Path, backend: Backend) -> str:
    with closing(ProjectionTables(directory)) as tables:
        store_mismatch = find_store_mismatch(tables, backend.store)
        if store_mismatch:
            return store_mismatch
        has_gap = backend.bus.has_missed_messages(Topic.CHANGES, get_consumer_group(tables))
    return "changes have expired from the bus unread" if has_gap else ""


def _delete_directory(directory: Path) -> None:
    """Renames it first, because a reader that opens the tables creates files in it."""
    discarded_directory = directory.with_suffix(".discarded")
    shutil.rmtree(discarded_directory, ignore_errors=True)
    if directory.exists():
        shutil.rmtree(directory.rename(discarded_directory))


def rebuild_projection(
    backend: Backend,
    consumer: EventConsumer,
    tables: ProjectionTables,
    projector: Projector,
    state_writer: CrawlStateWriter,
) -> None:
    """Fills the empty `tables` from the store, and marks them as built."""
    bus, store = backend
    projector.content.commit_empty_index()
    _skip_published_changes(bus, consumer)
    # The state is read first, so that the records are at least as new as it is.
    crawl_state = load_crawl_state(store)
    # New files contain nothing from the purges that the store has finished.
    tables.set_properties(purge_progress=load_purge_progress(store))
    _copy_auxiliary_tables(tables, store)
    url_count, has_attempts = 0, False
    for page in store.scan_rows(Table.URLS):
        records = projector.write_encoded_records(list(page.values()))
        has_attempts = has_attempts or any(record.attempts for record in records)
        projector.content.commit_if_due()
        url_count += len(page)
        tables.set_properties(synced=False, rebuilt_url_count=url_count)
    state_writer.write_state(crawl_state)
    if has_attempts:
        projector.flush_derived_files()
    advance_checkpoint(tables, store)
    mark_built(tables, tables.directory)


def _skip_published_changes(bus: Bus, consumer: EventConsumer) -> None:
    """Call it before reading the store, which already reflects those changes.

    If the store was restored from a backup, they would have higher versions than its records.
    """
    initial_lag = bus.get_consumer_lag(consumer.topics, consumer.group)
    while not bus.get_consumer_lag(consumer.topics, consumer.group).has_caught_up_with(initial_lag):
        consumer.subscription.poll_messages(IDLE_SECONDS)
        consumer.subscription.commit_offsets()


def _copy_auxiliary_tables(tables: ProjectionTables, store: Store) -> None:
    write_runs(tables, list_past_runs(store))
    for datasources in _scan_table(store, Table.DATASOURCES, Datasource):
        write_datasources(tables, datasources)
    for acls in _scan_table(store, Table.ACLS, Acl):
        write_acls(tables, acls)
    for hosts in _scan_table(store, Table.HOSTS, Host):
        write_hosts(tables, store, [host.to_status(version=0) for host in hosts])


def _scan_table[T](store: Store, table: Table, row_type: type[T]) -> Iterator[list[T]]:
    for page in store.scan_rows(table):
        yield [json.decode(row, type=row_type) for row in page.values()]
