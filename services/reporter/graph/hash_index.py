"""Looks up nodes by URL hash in bulk, several times as fast as a binary search."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...common.model.urls import hash_url
from .crawl_graph import NO_NODE, Nodes


class HashIndex:
    """Sorted hashes, bucketed by their high bits and searched by linear probing."""

    def __init__(self, hashes: NDArray[np.uint64], extra_nodes: Mapping[str, int] = {}) -> None:
        """`hashes[n]` is the URL hash of node n. `extra_nodes` maps further URLs to nodes."""
        nodes = np.append(np.arange(len(hashes)), np.fromiter(extra_nodes.values(), np.int64))
        hashes = np.append(hashes, np.fromiter(map(hash_url, extra_nodes), np.uint64))
        # The last entry is a sentinel that ends every probe.
        self._nodes = np.append(nodes[np.argsort(hashes)], NO_NODE).astype(np.int32)
        self._hashes = np.append(np.sort(hashes), np.uint64(2**64 - 1))
        bucket_bits = (4 * len(hashes) + 1).bit_length()
        self._shift = np.uint64(64 - bucket_bits)
        # An empty bucket starts where the next bucket does.
        buckets = (self._hashes >> self._shift).astype(np.int64)
        bucket_gaps = np.diff(buckets, prepend=-1)
        self._bucket_starts = np.repeat(np.arange(len(bucket_gaps), dtype=np.int32), bucket_gaps)

    def find_nodes(self, hashes: NDArray[np.uint64]) -> Nodes:
        """Returns NO_NODE for each hash that is not in the index."""
        positions = self._bucket_starts.take((hashes >> self._shift).view(np.int64))
        probed_hashes = self._hashes.take(positions)
        unresolved = np.flatnonzero(probed_hashes < hashes)
        while len(unresolved):
            positions[unresolved] += 1
            probed_hashes[unresolved] = self._hashes.take(positions[unresolved])
            unresolved = unresolved[probed_hashes[unresolved] < hashes[unresolved]]
        return np.where(probed_hashes == hashes, self._nodes.take(positions), np.int32(NO_NODE))
