"""The URLs with the highest PageRank, which the reporter stores for the frontier's full crawls."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from ..model.value import encode_json
from .interface import Store, Table

_ROW_COUNT = 20
_HASHES_PER_ROW = 10_000
MAX_RANKED_URLS = _ROW_COUNT * _HASHES_PER_ROW


def save_rank_order(store: Store, url_hashes: Sequence[int]) -> None:
    """`url_hashes` is in descending order of PageRank."""
    rows = {}
    for row_index in range(_ROW_COUNT):
        start = row_index * _HASHES_PER_ROW
        rows[str(row_index)] = encode_json(url_hashes[start : start + _HASHES_PER_ROW])
    store.put_rows(Table.RANKS, rows)


@lru_cache(maxsize=2)
def load_rank_positions(store: Store, generation: int) -> dict[int, int]:
    """Maps each URL's hash to its zero-based position. `generation` is only a cache key."""
    rows = store.read_rows(Table.RANKS, [str(row_index) for row_index in range(_ROW_COUNT)])
    url_hashes: list[int] = []
    for key in sorted(rows, key=int):
        url_hashes += msgspec.json.decode(rows[key])
    return {url_hash: position for position, url_hash in enumerate(url_hashes)}
