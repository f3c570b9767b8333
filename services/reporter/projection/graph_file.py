"""The link graph's results, in one file that is replaced atomically and read through mmap."""

import mmap
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...common.model.urls import hash_url

# The header has the node count, the count of crawled pages and the highest PageRank.
# Four columns follow, with 8 bytes for each node, sorted by URL hash: the hash, the PageRank, the
# count of crawled outlinks, and the end offset of the node's inlinks.
# The inlinks come last: for each node, the sorted row ids of the linking pages, 4 bytes each.
_HEADER_BYTES, _COLUMN_COUNT = 24, 4


def get_graph_path(directory: Path) -> Path:
    return directory / "graph"


class LinkGraphNode(NamedTuple):
    # 0 for a URL that is not crawled.
    pagerank: float
    crawled_outlink_count: int
    linking_row_ids: Sequence[int]


class LinkGraph:
    """It is empty before the first graph job, and lacks the URLs found since the last one."""

    def __init__(self, directory: Path) -> None:
        try:
            with get_graph_path(directory).open("rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except FileNotFoundError:
            data = memoryview(bytes(_HEADER_BYTES))
        node_count, self.crawled_count = data[:16].cast("Q")
        self.max_pagerank = data[16:_HEADER_BYTES].cast("d")[0]
        body, column_bytes = data[_HEADER_BYTES:], 8 * node_count
        hashes, pageranks, outlink_counts, inlink_ends = (
            body[index * column_bytes :][:column_bytes] for index in range(_COLUMN_COUNT)
        )
        self.hashes, self.pageranks = hashes.cast("Q"), pageranks.cast("d")
        self._outlink_counts, self._inlink_ends = outlink_counts.cast("Q"), inlink_ends.cast("Q")
        self._inlinks = body[_COLUMN_COUNT * column_bytes :].cast("I")

    def get_node(self, url: str) -> LinkGraphNode | None:
        url_hash = hash_url(url)
        index = bisect_left(self.hashes, url_hash)
        if index == len(self.hashes) or self.hashes[index] != url_hash:
            return None
        inlinks_start = self._inlink_ends[index - 1] if index else 0
        inlinks = self._inlinks[inlinks_start : self._inlink_ends[index]]
        return LinkGraphNode(self.pageranks[index], self._outlink_counts[index], inlinks)
