"""Every known URL with its attributes and links, as arrays on which a crawl can be simulated.

A node is a URL's index in the sorted list of all URLs, so a URL prefix is a range of nodes.
"""

import os
from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...common.model.urls import PREFIX_END

Mask = NDArray[np.bool_]
Nodes = NDArray[np.int32]

NO_NODE = -1
_FILE_FORMAT = 3


class NodeFlag(IntEnum):
    # No rule other than max_depth rejects the URL, and it is not part of a URL trap.
    ADMITTED = 1
    # Excluded as part of a URL trap or by sampling. No rule change is assumed to undo that.
    URL_TRAP = 2
    # No document is stored, although a fetch might return one.
    UNFETCHED = 4
    # The document itself has no reason to be left out of the index.
    INDEXABLE = 8
    # The URL matches a no_index pattern.
    NO_INDEX = 16
    INDEXED = 32
    SECURED = 64
    SOFT_404 = 128
    # The document has text of its own, whether or not it is indexed.
    HAS_TEXT = 256
    # Declared as a sitemap, so it does not have to be in scope.
    DECLARED_SITEMAP = 512
    # Parsed as a sitemap.
    SITEMAP = 1024
    # The redirect target of a probe for /sitemap.xml.
    SITEMAP_PROBE_TARGET = 2048
    ARCHIVE_MEMBER = 4096
    # The content came from a feed, so the URL needs no inbound link.
    FROM_FEED = 8192
    # A feed submitted the URL for crawling, which makes it a seed.
    FEED_SEED = 16384
    # UNFETCHED only because every attempt has failed.
    FAILED = 32768
    # The target of its rel=canonical has different content.
    CANONICAL_MISMATCH = 65536


NODE_DTYPE = np.dtype(
    [
        # The node's followed links are targets[links_start:links_end].
        ("links_start", np.int64),
        ("links_end", np.int64),
        # 0 if there is no title.
        ("title_hash", np.uint64),
        # Pages with the same text share text_id, and duplicates share duplicate_group.
        ("text_id", np.int32),
        ("duplicate_group", np.int32),
        ("canonical", np.int32),
        ("referrer", np.int32),
        ("depth", np.int32),
        ("size", np.int32),
        ("url_length", np.int32),
        ("flags", np.uint32),
        ("crawler", np.int16),
    ]
)


@dataclass(eq=False)
class CrawlGraph:
    urls: list[str]
    # The "crawler" column indexes this list. Its first name is "", which means no crawler.
    crawlers: list[str]
    nodes: NDArray[np.void]
    targets: Nodes
    # A sorted row of sources and a row of targets: redirects, the entries of a sitemap index,
    # and archive members.
    zero_depth_edges: Nodes
    # The result of compute_graph_version when the graph was built.
    version: str
    built_at: float

    def __post_init__(self) -> None:
        self._columns: dict[str, NDArray[np.int64]] = {}
        self._masks: dict[NodeFlag, Mask] = {}

    def __len__(self) -> int:
        return len(self.urls)

    def get_column(self, name: str) -> NDArray[np.int64]:
        if name not in self._columns:
            self._columns[name] = self.nodes[name].astype(np.int64)
        return self._columns[name]

    def get_mask(self, flag: NodeFlag) -> Mask:
        """The result is cached, so callers must not modify it."""
        if flag not in self._masks:
            self._masks[flag] = self.get_column("flags") & flag.value != 0
        return self._masks[flag]

    def create_mask(self, nodes: Nodes | list[int] | None = None) -> Mask:
        """Returns a new mask in which only `nodes` are set."""
        mask = np.zeros(len(self), np.bool_)
        if nodes is not None:
            mask[nodes] = True
        return mask

    @property
    def never_attempted(self) -> Mask:
        return self.get_mask(NodeFlag.UNFETCHED) & ~self.get_mask(NodeFlag.FAILED)

    def find_node(self, url: str) -> int:
        index = bisect_left(self.urls, url)
        return index if index < len(self.urls) and self.urls[index] == url else NO_NODE

    def get_prefix_range(self, prefix: str) -> range:
        return range(bisect_left(self.urls, prefix), bisect_left(self.urls, prefix + PREFIX_END))

    def get_urls(self, nodes: Nodes | Mask) -> list[str]:
        indexes = np.flatnonzero(nodes) if nodes.dtype == np.bool_ else nodes
        return list(map(self.urls.__getitem__, indexes.tolist()))

    def get_links(self, node: int) -> Nodes:
        start, end = self.get_column("links_start")[node], self.get_column("links_end")[node]
        return self.targets[start:end]


def list_nodes(mask: Mask) -> Nodes:
    return np.flatnonzero(mask).astype(np.int32)


def _get_file_path(directory: Path) -> Path:
    return directory / f"map-{_FILE_FORMAT}"


def save_crawl_graph(graph: CrawlGraph, directory: Path) -> None:
    temporary_path = _get_file_path(directory).with_suffix(".partial")
    with temporary_path.open("wb") as file:
        # With a real file object, NumPy reports no error if the disk fills on the last bytes.
        writer = SimpleNamespace(write=file.write)
        for strings in (graph.urls, graph.crawlers, [graph.version, repr(graph.built_at)]):
            np.save(writer, np.frombuffer("\0".join(strings).encode(), np.uint8))
        for array in (graph.nodes, graph.targets, graph.zero_depth_edges):
            np.save(writer, array)
        file.flush()
        os.fsync(file)
    temporary_path.replace(_get_file_path(directory))


def load_crawl_graph(directory: Path) -> CrawlGraph | None:
    try:
        file = _get_file_path(directory).open("rb")
    except FileNotFoundError:
        return None
    with file:
        urls = _read_strings(file)
        crawlers = _read_strings(file)
        version, built_at = _read_strings(file)
        nodes, targets, zero_depth_edges = (np.load(file) for _ in range(3))
    return CrawlGraph(urls, crawlers, nodes, targets, zero_depth_edges, version, float(built_at))


def _read_strings(file: BinaryIO) -> list[str]:
    return str(np.load(file), "utf-8").split("\0")
