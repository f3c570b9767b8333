"""Computes PageRank and inbound links from the stored outlinks, with all links in memory."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.model.reasons import REASONS
from ...common.model.urls import hash_url
from ...common.system.disk_errors import translate_disk_errors
from ...common.system.memory import release_freed_memory
from ..projection.graph_file import get_graph_path
from ..projection.tables import ProjectionTables
from .crawl_graph import Mask
from .crawl_graph_builder import save_crawl_graph_if_large
from .hash_index import HashIndex

DAMPING = 0.85
# The iteration stops when the ranks change by less than this in total.
_TOLERANCE = 1e-7
_PAGES_PER_BATCH = 5000
_LINKS_PER_CHUNK = 1_000_000

Indexes = NDArray[np.int64]


class Inlinks(NamedTuple):
    """The inbound links of all nodes, in node order. Those of node n end at `ends[n]`."""

    source_row_ids: NDArray[np.int32]
    is_followed: Mask
    ends: Indexes

    def iter_chunks(self) -> Iterator[tuple[Indexes, Indexes, slice]]:
        """Yields linked nodes, the offset of each one's links in the chunk, and the chunk.

        Working in chunks avoids temporary arrays of the size of the whole graph.
        """
        link_counts = np.diff(self.ends, prepend=0)
        linked_nodes = np.flatnonzero(link_counts)
        starts = (self.ends - link_counts)[linked_nodes]
        boundaries = np.flatnonzero(np.diff(starts // _LINKS_PER_CHUNK)) + 1
        chunks = zip(np.split(linked_nodes, boundaries), np.split(starts, boundaries), strict=True)
        for nodes, node_starts in chunks:
            if len(nodes):
                first_link = node_starts[0]
                yield nodes, node_starts - first_link, slice(first_link, self.ends[nodes[-1]])


def build_graph_files(directory: Path) -> None:
    """Opens its own connection, so that it can run concurrently with the reporter's steps."""
    with closing(ProjectionTables(directory)) as tables, tables.database.borrow_connection() as db:
        db.execute("BEGIN")
        release_freed_memory()
        save_crawl_graph_if_large(db, directory)
        release_freed_memory()
        hashes, row_ids, is_crawled = _load_nodes(db)
        inlinks = _load_inlinks(db, hashes, row_ids)
    outlink_counts, out_degrees = _count_outlinks(inlinks, row_ids, is_crawled)
    pageranks = _compute_pagerank(inlinks, row_ids, is_crawled, out_degrees)

    node_counts = np.array([len(hashes), is_crawled.sum()], np.uint64)
    header = node_counts, np.array([pageranks.max(initial=0.0)])
    columns = hashes, pageranks, outlink_counts, inlinks.ends, inlinks.source_row_ids
    temporary_path = get_graph_path(directory).with_suffix(".partial")
    with translate_disk_errors(temporary_path), temporary_path.open("wb") as file:
        # NumPy's `tofile` reports no error if the disk fills on the last bytes.
        for array in (*header, *columns):
            file.write(np.ascontiguousarray(array).data)
        file.flush()
        os.fsync(file)
        temporary_path.replace(get_graph_path(directory))


def _count_outlinks(
    inlinks: Inlinks, row_ids: Indexes, is_crawled: Mask
) -> tuple[Indexes, Indexes]:
    """Returns each node's count of links to crawled pages: all, and only the followed ones."""
    row_count = row_ids.max(initial=0) + 1
    link_counts = np.zeros(row_count, np.int64)
    followed_counts = np.zeros(row_count, np.int64)
    for nodes, offsets, chunk in inlinks.iter_chunks():
        sources = inlinks.source_row_ids[chunk]
        is_counted = np.repeat(is_crawled[nodes], np.diff(offsets, append=len(sources)))
        is_followed = is_counted & inlinks.is_followed[chunk]
        link_counts += np.bincount(sources[is_counted], minlength=row_count)
        followed_counts += np.bincount(sources[is_followed], minlength=row_count)
    return link_counts[row_ids], followed_counts[row_ids]


def _compute_pagerank(
    inlinks: Inlinks, row_ids: Indexes, is_crawled: Mask, out_degrees: Indexes
) -> NDArray[np.float64]:
    """Power iteration over the followed links between crawled pages. The result sums to 1."""
    node_count = len(is_crawled)
    ranks = uniform_ranks = is_crawled / max(int(is_crawled.sum()), 1)
    link_weights = np.divide(DAMPING, out_degrees, out=np.zeros(node_count), where=out_degrees > 0)
    contribution_by_row = np.zeros(row_ids.max(initial=0) + 1)
    chunks = list(inlinks.iter_chunks())
    while chunks:
        contribution_by_row[row_ids] = ranks * link_weights
        received = np.zeros(node_count)
        for nodes, offsets, chunk in chunks:
            contributions = contribution_by_row.take(inlinks.source_row_ids[chunk])
            contributions *= inlinks.is_followed[chunk]
            received[nodes] = np.add.reduceat(contributions, offsets)
        received *= is_crawled
        # The rank lost to damping and to dangling nodes is distributed uniformly.
        previous_ranks = ranks
        ranks = received + (1 - received.sum()) * uniform_ranks
        if np.abs(ranks - previous_ranks).sum() < _TOLERANCE:
            break
    return np.asarray(ranks, np.float64)


def _load_nodes(db: sqlite3.Connection) -> tuple[NDArray[np.uint64], Indexes, Mask]:
    """Returns every URL's hash, its row id and whether it is crawled, sorted by hash."""
    classes = db.execute("SELECT id, reason FROM classes")
    crawled_ids = {class_id for class_id, reason in classes if REASONS[reason].status == "crawled"}
    rows = db.execute("SELECT url, id, class FROM urls INDEXED BY urls_by_class")
    nodes = np.fromiter(
        ((hash_url(url), row_id, class_id in crawled_ids) for url, row_id, class_id in rows),
        [("hash", np.uint64), ("row_id", np.int64), ("is_crawled", np.bool_)],
    )
    order = np.argsort(nodes["hash"])
    return nodes["hash"][order], nodes["row_id"][order], nodes["is_crawled"][order]


def _load_inlinks(db: sqlite3.Connection, hashes: NDArray[np.uint64], row_ids: Indexes) -> Inlinks:
    """Returns the distinct links between known URLs, without self-links."""
    [(byte_count,)] = db.execute("SELECT total(length(followed) + length(unfollowed)) FROM links")
    links = np.empty(int(byte_count) // 8, np.int64)
    link_count = 0
    hash_index = HashIndex(hashes)
    cursor = db.execute("SELECT page, followed, unfollowed FROM links")
    while rows := cursor.fetchmany(_PAGES_PER_BATCH):
        encoded_links = _encode_links(rows, hash_index, row_ids)
        links[link_count : link_count + len(encoded_links)] = encoded_links
        link_count += len(encoded_links)
    del hash_index
    links[:link_count].sort()
    ends = np.searchsorted(links[:link_count], np.arange(1, len(hashes) + 1) << 33)
    source_row_ids, is_followed = np.empty(link_count, np.int32), np.empty(link_count, np.bool_)
    # Decode from the end, so that `links` shrinks while the two smaller arrays fill.
    for start in reversed(range(0, link_count, _LINKS_PER_CHUNK)):
        chunk = slice(start, min(start + _LINKS_PER_CHUNK, link_count))
        source_row_ids[chunk] = links[chunk] >> 1
        is_followed[chunk] = links[chunk] & 1 == 0
        links.resize(start, refcheck=False)
    return Inlinks(source_row_ids, is_followed, ends)


def _encode_links(
    rows: list[tuple[int, bytes, bytes]], hash_index: HashIndex, row_ids: Indexes
) -> Indexes:
    """Encodes each distinct link as `target_node << 33 | source_row_id << 1 | is_nofollow`."""
    blobs = [blob for row in rows for blob in row[1:]]
    source_bits = np.add.outer(np.array([row[0] for row in rows]) << 1, [0, 1]).ravel()
    source_bits = np.repeat(source_bits, [len(blob) // 8 for blob in blobs])
    targets = hash_index.find_nodes(np.frombuffer(b"".join(blobs), np.uint64)).astype(np.int64)
    is_valid = (targets >= 0) & (row_ids[targets] != source_bits >> 1)
    links = np.sort((targets << 33 | source_bits)[is_valid])
    # If a link is both followed and nofollow, the followed one sorts first and is kept.
    return np.asarray(links[np.diff(links >> 1, prepend=-1) != 0])
