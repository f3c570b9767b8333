"""The URLs that a sink's destination rejected, which are retried without waiting for a change."""

from collections.abc import Set

import msgspec

from ..common.model.value import encode_json
from ..common.store.interface import Store, Table

# A list of this length may be truncated, so a full backfill replaces the retry.
MAX_REJECTED_URLS = 10_000


def load_rejected_urls(store: Store, group: str) -> set[str]:
    key = _format_key(group)
    row = store.read_rows(Table.SINKS, [key]).get(key, "[]")
    return msgspec.json.decode(row, type=set[str])


def update_rejected_urls(store: Store, group: str, *, added: Set[str], removed: Set[str]) -> None:
    if added or removed:
        urls = (load_rejected_urls(store, group) - removed) | added
        row = encode_json(sorted(urls)[:MAX_REJECTED_URLS])
        store.put_rows(Table.SINKS, {_format_key(group): row})


def is_truncated(urls: Set[str]) -> bool:
    return len(urls) >= MAX_REJECTED_URLS


def _format_key(group: str) -> str:
    return f"rejected by {group}"
