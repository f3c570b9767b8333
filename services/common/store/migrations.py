"""Migrates a store from an older format to the current one, on either back end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from ..errors import CrawlsightError
from .interface import UNPARTITIONED, Store, Table


@dataclass(frozen=True, kw_only=True)
class Migration:
    """The change from one format to the next. An interrupted one runs again from its start."""

    new_tables: Sequence[Table] = ()
    # Each maps a row's JSON to its new JSON, and must return an already migrated row unchanged.
    row_converters: Mapping[Table, Callable[[str], str]] = field(default_factory=dict)


# The first one converts format 1 to format 2. Append only: a released entry never changes.
MIGRATIONS: list[Migration] = []


def get_current_format() -> int:
    return len(MIGRATIONS) + 1


def needs_migration(store: Store, store_name: str) -> bool:
    """Raises CrawlsightError if a later release wrote the store, or began to migrate it."""
    stored_format = store.get_format()
    if abs(stored_format) > get_current_format():
        raise CrawlsightError(
            f"{store_name} is in format {abs(stored_format)}, and this Crawlsight reads formats "
            f"up to {get_current_format()}: upgrade it"
        )
    return stored_format != get_current_format()


def migrate_store(store: Store, partition_count: int, log_progress: Callable[[str], None]) -> None:
    """The stored format is -N while the migration to N is incomplete, so no release opens it."""
    stored_format = store.get_format()
    first_target = -stored_format if stored_format < 0 else stored_format + 1
    for target_format in range(first_target, get_current_format() + 1):
        log_progress(
            f"Migrating the store to format {target_format}. It is safe to interrupt this."
        )
        migration = MIGRATIONS[target_format - 2]
        store.set_format(-target_format)
        for table in migration.new_tables:
            store.create_table(table)
        for partition in range(partition_count):
            _convert_partition(store, partition, migration)
        for table, convert in migration.row_converters.items():
            for rows in store.scan_rows(table, UNPARTITIONED):
                store.put_rows(table, _convert_rows(rows, convert))
        store.set_format(target_format)


def _convert_partition(store: Store, partition: int, migration: Migration) -> None:
    """Writes as the partition's owner, so that later frontier steps outrank these writes.

    The claim also fences a frontier of the old release, and replays its last journal.
    """
    epoch = store.claim_partition(partition)
    steps = count(1)
    for table, convert in migration.row_converters.items():
        for rows in store.scan_rows(table, partition):
            store.save_step(partition, epoch, next(steps), {table: _convert_rows(rows, convert)})
    # An empty step replaces the journal, which may hold rows in the old format.
    store.save_step(partition, epoch, next(steps), {})


def _convert_rows(rows: Mapping[str, str], convert: Callable[[str], str]) -> dict[str, str]:
    """Returns only the rows that change."""
    converted_rows = {key: convert(row) for key, row in rows.items()}
    return {key: row for key, row in converted_rows.items() if row != rows[key]}
