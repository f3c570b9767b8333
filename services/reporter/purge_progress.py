"""The progress of purges, as revisions of the crawl state."""

import msgspec

from ..common.model.value import Value, encode_json
from ..common.store.interface import Store, Table

# The key of the row in the store, and of the property in each reporter's tables.
PURGE_PROGRESS_KEY = "purge_progress"


class PurgeProgress(Value, kw_only=True):
    # The last purge whose blobs and search entries are deleted.
    deleted: int = 0
    # The last purge that the sink has applied, and that has left no bytes in the data directory.
    erased: int = 0


def load_purge_progress(store: Store) -> PurgeProgress:
    """Returns the progress that any reporter saved last."""
    rows = store.read_rows(Table.SINKS, [PURGE_PROGRESS_KEY])
    return msgspec.json.decode(rows.get(PURGE_PROGRESS_KEY, "{}"), type=PurgeProgress)


def save_purge_progress(store: Store, progress: PurgeProgress) -> None:
    store.put_rows(Table.SINKS, {PURGE_PROGRESS_KEY: encode_json(progress)})
