"""Opens the bus and the store. No service knows which back end is in use."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import NamedTuple

from ..backends.sqlite import bus as embedded_bus
from ..backends.sqlite import store as embedded_store
from ..backends.sqlite.bus import SqliteBus, StaticAssignment, WakeupPipes
from ..bus.interface import Bus
from ..bus.topics import Topic
from ..errors import NotInitializedError, UnavailableError, UsageError
from ..settings.connections import CassandraSettings, ConnectionSettings, KafkaSettings
from ..store.interface import Store
from ..store.migrations import get_current_format, migrate_store, needs_migration
from ..system.data_directory import DataDirectory
from ..system.database import Database


class Backend(NamedTuple):
    bus: Bus
    store: Store


@dataclass(frozen=True)
class Deployment:
    """Everything that a process needs to open its back end."""

    data_directory: DataDirectory
    connections: ConnectionSettings
    assignment: StaticAssignment = field(default_factory=StaticAssignment)
    wakeup_pipes: WakeupPipes = field(default_factory=dict)

    @contextmanager
    def open_backend(self, *, create: bool = False) -> Iterator[Backend]:
        """Clients do not survive a fork, so each process opens its own.

        An embedded store in an older format is migrated. A cluster's needs `migrate_cluster`.
        """
        with self._open_clients(create) as backend:
            is_outdated = needs_migration(backend.store, self._store_name)
            if is_outdated and self.connections.is_cluster:
                raise UnavailableError(
                    f"{self._store_name} is in an older format: stop the services of the older "
                    "release, and run `crawlsight apply` to migrate it"
                )
            if is_outdated:
                self._migrate_embedded_store(backend)
            yield backend

    def migrate_cluster(self) -> None:
        """Migrates a cluster's store to the current format. Creates nothing."""
        if self.connections.is_cluster:
            with suppress(NotInitializedError), self._open_clients(create=False) as backend:
                if needs_migration(backend.store, self._store_name):
                    _run_migrations(backend)

    def _migrate_embedded_store(self, backend: Backend) -> None:
        """Concurrent commands wait for the first one, and a running crawl causes an error."""
        with (self.data_directory.path / "migration.lock").open("ab") as migration_lock:
            fcntl.flock(migration_lock, fcntl.LOCK_EX)
            if needs_migration(backend.store, self._store_name):
                with self.data_directory.hold_lock():
                    _run_migrations(backend)

    @property
    def _store_name(self) -> str:
        if self.connections.is_cluster:
            return f"The keyspace {self.connections.name}"
        return str(self.data_directory.path)

    def _open_clients(self, create: bool) -> AbstractContextManager[Backend]:
        connections = self.connections
        if connections.kafka and connections.cassandra:
            return _open_cluster(connections.name, connections.kafka, connections.cassandra, create)
        return self._open_embedded(create)

    @contextmanager
    def _open_embedded(self, create: bool) -> Iterator[Backend]:
        crawl_file = self.data_directory.crawl_file
        missing_message = f"There is no crawl in {self.data_directory.path} yet"
        if create:
            self.data_directory.create_crawl_file()
        elif not crawl_file.exists():
            raise NotInitializedError(missing_message)
        with closing(Database(crawl_file)) as database:
            if create:
                schema = embedded_bus.SCHEMA + embedded_store.SCHEMA
                database.create_schema(schema, get_current_format())
            if not database.format_version:
                raise NotInitializedError(missing_message)
            bus = SqliteBus(database, self.assignment, self.wakeup_pipes)
            yield Backend(bus, embedded_store.SqliteStore(database))


@contextmanager
def _open_cluster(
    name: str, kafka: KafkaSettings, cassandra: CassandraSettings, create: bool
) -> Iterator[Backend]:
    if not find_spec("cassandra"):
        raise UsageError(
            "[cassandra] needs cassandra-driver, which has no build for Python 3.15 or "
            "later: install Crawlsight with Python 3.14"
        )
    # The two drivers take longer to import than a small site takes to crawl.
    from ..backends.cassandra.store import CassandraStore
    from ..backends.kafka.bus import KafkaBus

    with (
        closing(KafkaBus(name, kafka, create=create)) as bus,
        closing(CassandraStore(name, cassandra, create=create)) as store,
    ):
        yield Backend(bus, store)


def _run_migrations(backend: Backend) -> None:
    import logging  # Slow to import for the commands that only read reports.

    partition_count = backend.bus.get_partition_count(Topic.RESULTS)
    migrate_store(backend.store, partition_count, logging.getLogger(__name__).warning)
