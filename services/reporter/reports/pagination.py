"""Keyset pagination: a cursor encodes the sort key of a page's last row."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from ...common.errors import UsageError

DEFAULT_PAGE_SIZE = 100

SortKey = tuple[Any, ...]
# A list report yields these in key order, starting after the key in its cursor.
type KeyedRows[RowT] = Iterator[tuple[SortKey, RowT]]


class Page[RowT](Struct):
    rows: list[RowT]
    # The parameter `after` for the next page, or None on the last page.
    next: str | None
    # The number of URLs that pass the filters, for a report that counts them.
    total: int | UnsetType = UNSET


def build_page[RowT](keyed_rows: KeyedRows[RowT], size: int = DEFAULT_PAGE_SIZE) -> Page[RowT]:
    entries = list(islice(keyed_rows, size + 1))
    rows = [row for _, row in entries[:size]]
    if len(entries) <= size:
        return Page(rows, None)
    last_key, _ = entries[size - 1]
    return Page(rows, base64.urlsafe_b64encode(json.dumps(last_key).encode()).decode())


def decode_cursor(cursor: str, *key_types: type) -> SortKey | None:
    """Returns None for an empty cursor. key_types has the type of each part of the key."""
    if not cursor:
        return None
    with suppress(ValueError, TypeError, RecursionError):
        key = tuple(json.loads(base64.urlsafe_b64decode(cursor)))
        # SQLite accepts neither a lone surrogate nor an integer of over 64 bits.
        json.dumps(key, ensure_ascii=False).encode()
        is_in_range = all(abs(part) < 2**63 for part in key if isinstance(part, int))
        typed_parts = zip(key, key_types, strict=True)
        if is_in_range and all(isinstance(part, key_type) for part, key_type in typed_parts):
            return key
    raise UsageError(f"after = {cursor[:100]!r} is not a cursor of this list")


def paginate_by_offset[RowT](rows: Iterable[RowT], cursor: str) -> KeyedRows[RowT]:
    """For a list that has no sort key. The key of a row is its position, from 1."""
    (offset,) = decode_cursor(cursor, int) or (0,)
    return (((position,), row) for position, row in enumerate(rows, 1) if position > offset)
