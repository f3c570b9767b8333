"""Counters by which a copy derived from the store notices that either was restored from a backup.

The writer of a derived copy increments its counter in the store and in the copy as it works, so
the two agree only while both are from the same moment.
"""

from .interface import Store, Table


def load_checkpoint(store: Store, consumer_name: str) -> int:
    key = _format_key(consumer_name)
    return int(store.read_rows(Table.SINKS, [key]).get(key, "0"))


def save_checkpoint(store: Store, consumer_name: str, checkpoint: int) -> None:
    store.put_rows(Table.SINKS, {_format_key(consumer_name): str(checkpoint)})


def _format_key(consumer_name: str) -> str:
    return f"checkpoint {consumer_name}"
