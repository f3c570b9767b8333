"""Builds the crawl graph from the projection's records and links."""

import sqlite3
import time
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.model import causes
from ...common.model.document_metadata import DocumentMetadata
from ...common.model.reasons import TRANSIENT_FAILURES
from ...common.model.record import UrlRecord, decode_record
from ...common.model.urls import get_site, hash_url
from ..projection.snapshot import ProjectionSnapshot
from ..projection.tables import ROOT_PARENT, compute_graph_version
from .crawl_graph import (
    NO_NODE,
    NODE_DTYPE,
    CrawlGraph,
    Mask,
    NodeFlag,
    Nodes,
    load_crawl_graph,
    save_crawl_graph,
)
from .hash_index import HashIndex

# A smaller graph is built on demand in under a second, so the graph job does not save it.
MIN_URLS_TO_SAVE = 50_000
_PAGES_PER_BATCH = 5000
_HASHED_FIELDS = ("url", "title_hash", "text_id", "duplicate_group", "referrer", "container")
_ROW_DTYPE = np.dtype(
    [(name, np.uint64) for name in _HASHED_FIELDS]
    + [(name, np.int32) for name in ("id", "depth", "size", "flags", "crawler")]
    + [("is_redirect", np.bool_), ("has_canonical", np.bool_)]
)
_FLAG_BY_SOURCE = {"archive": NodeFlag.ARCHIVE_MEMBER, "feed": NodeFlag.FROM_FEED}


def get_crawl_graph(snapshot: ProjectionSnapshot, *, allow_stale: bool = False) -> CrawlGraph:
    """With `allow_stale`, a running crawl gets the graph that the last graph job saved."""
    saved_graph = load_crawl_graph(snapshot.data_directory.reports_directory)
    with snapshot.tables.database.borrow_connection() as db:
        if saved_graph:
            is_current = saved_graph.version == compute_graph_version(db)
            if is_current or (allow_stale and snapshot.is_crawl_running):
                return saved_graph
        del saved_graph  # Frees its memory before the build.
        return build_crawl_graph(db)


def save_crawl_graph_if_large(db: sqlite3.Connection, directory: Path) -> None:
    [(url_count,)] = db.execute("SELECT total(urls) FROM folders WHERE parent = ?", [ROOT_PARENT])
    if url_count >= MIN_URLS_TO_SAVE:
        save_crawl_graph(build_crawl_graph(db), directory)


def build_crawl_graph(
    db: sqlite3.Connection, proxy_nodes: Mapping[str, int] | None = None
) -> CrawlGraph:
    """`db` must be in a transaction, so that records and links are consistent.

    `proxy_nodes` gives the target node of links to URLs that have no record yet.
    """
    urls: list[str] = []
    crawler_indexes = {"": 0}
    rows = np.fromiter(_read_rows(db, urls, crawler_indexes), _ROW_DTYPE)
    rows = rows[sorted(range(len(urls)), key=urls.__getitem__)]
    urls.sort()
    hash_index = HashIndex(rows["url"], proxy_nodes or {})
    nodes = np.zeros(len(urls), NODE_DTYPE)
    for name in ("title_hash", "depth", "size", "flags", "crawler"):
        nodes[name] = rows[name]
    for name in ("text_id", "duplicate_group"):
        nodes[name] = np.unique(rows[name], return_inverse=True)[1]
    nodes["referrer"] = hash_index.find_nodes(rows["referrer"])
    nodes["canonical"] = NO_NODE
    nodes["url_length"] = np.fromiter(map(len, urls), np.int32, len(urls))
    targets, edges = _load_links(db, rows, nodes, hash_index)
    version = compute_graph_version(db)
    return CrawlGraph(urls, list(crawler_indexes), nodes, targets, edges, version, time.time())


def _read_rows(
    db: sqlite3.Connection, urls: list[str], crawler_indexes: dict[str, int]
) -> Iterator[tuple[int, ...]]:
    """Yields a _ROW_DTYPE tuple for each record, and fills `urls` and `crawler_indexes`."""
    for row_id, record_json in db.execute("SELECT id, record FROM urls"):
        record = decode_record(record_json)
        url, metadata, outcome = record.url, record.metadata, record.outcome
        urls.append(url)
        yield (
            hash_url(url),
            hash_url(metadata.title) if metadata and metadata.title else 0,
            hash_url(metadata.fingerprint if metadata else url),
            hash_url(_get_duplicate_key(record)),
            hash_url(record.referrer),
            hash_url(record.container) if record.container and metadata else 0,
            row_id,
            record.depth,
            metadata.size if metadata else 0,
            _compute_flags(record, outcome.reason if outcome else None),
            crawler_indexes.setdefault(record.crawler, len(crawler_indexes)),
            bool(outcome and outcome.redirect_to and not record.exclusion),
            bool(metadata and metadata.canonical),
        )


def _get_duplicate_key(record: UrlRecord) -> str:
    """An indexed record without duplicate_group is one that may have no duplicates."""
    if not record.metadata or (record.indexed and not record.duplicate_group):
        return record.url
    return f"{get_site(record.url)} {record.metadata.fingerprint} {record.secured}"


def _compute_flags(record: UrlRecord, outcome_reason: str | None) -> int:
    """`outcome_reason` is None if the URL was never attempted."""
    flags: int = _FLAG_BY_SOURCE.get(record.source, 0)
    exclusion = record.exclusion.reason if record.exclusion else ""
    if exclusion in ("", "nofollow", "too_deep"):
        flags |= NodeFlag.ADMITTED
    elif exclusion == "infinite_space" or (exclusion == "file_type" and record.source == "web"):
        flags |= NodeFlag.URL_TRAP
    if record.has_canonical_mismatch:
        flags |= NodeFlag.CANONICAL_MISMATCH
    if record.is_listed_by_feed:
        flags |= NodeFlag.FEED_SEED
    if record.secured:
        flags |= NodeFlag.SECURED
    if record.is_sitemap:
        flags |= NodeFlag.DECLARED_SITEMAP
        if not record.depth and record.referrer.endswith("/sitemap.xml"):
            flags |= NodeFlag.SITEMAP_PROBE_TARGET
    if not record.metadata:
        if outcome_reason in TRANSIENT_FAILURES:
            return flags | NodeFlag.UNFETCHED | NodeFlag.FAILED
        return flags | NodeFlag.UNFETCHED if outcome_reason is None else flags
    if exclusion:
        # The projection does not keep the links of an excluded page.
        flags |= NodeFlag.UNFETCHED
    return flags | _compute_document_flags(record, record.metadata)


def _compute_document_flags(record: UrlRecord, metadata: DocumentMetadata) -> int:
    if metadata.noindex_reason == "noindex":
        return NodeFlag.HAS_TEXT
    if metadata.noindex_reason == "soft_404":
        return NodeFlag.SOFT_404
    if metadata.noindex_reason:
        return NodeFlag.SITEMAP if metadata.noindex_cause == causes.SITEMAP else 0
    flags = NodeFlag.INDEXABLE | NodeFlag.HAS_TEXT
    if record.indexed:
        flags |= NodeFlag.INDEXED
    is_index_candidate = record.indexed or record.duplicate_group or record.is_canonicalized
    if record.reason == "noindex" or not (record.exclusion or is_index_candidate):
        flags |= NodeFlag.NO_INDEX
    return flags


def _load_links(
    db: sqlite3.Connection, rows: NDArray[np.void], nodes: NDArray[np.void], hash_index: HashIndex
) -> tuple[Nodes, Nodes]:
    """Fills in the link range and canonical of `nodes`. Returns targets and zero_depth_edges.

    A link to an unknown URL becomes a self-link.
    """
    node_by_row_id = np.zeros(rows["id"].max(initial=0) + 1, np.int32)
    node_by_row_id[rows["id"]] = np.arange(len(rows))
    containers = hash_index.find_nodes(rows["container"])
    members = np.flatnonzero(containers != NO_NODE)
    edge_batches = [np.stack([containers[members], members])]
    targets = array("i")
    has_links_row = np.zeros(len(rows), np.bool_)
    cursor = db.execute("SELECT page, followed, listed FROM links")
    while batch := cursor.fetchmany(_PAGES_PER_BATCH):
        pages = node_by_row_id[[row_id for row_id, _, _ in batch]]
        has_links_row[pages] = True
        followed_counts = np.array([len(followed) // 8 for _, followed, _ in batch])
        listed_counts = np.array([len(listed) // 8 for _, _, listed in batch])
        link_counts = followed_counts + listed_counts
        packed_hashes = b"".join([blob for row in batch for blob in row[1:] if blob])
        linked = hash_index.find_nodes(np.frombuffer(packed_hashes, np.uint64))
        linked = np.where(linked == NO_NODE, np.repeat(pages, link_counts), linked)
        ends = np.cumsum(link_counts)
        nodes["links_end"][pages] = len(targets) + ends
        nodes["links_start"][pages] = len(targets) + ends - link_counts
        targets.frombytes(linked.tobytes())

        # A redirect is the last followed link, and a canonical is a page's only listed link.
        listed_starts = ends - listed_counts
        is_redirect = rows["is_redirect"][pages] & (followed_counts > 0)
        edge_batches.append(np.stack([pages[is_redirect], linked[listed_starts[is_redirect] - 1]]))
        has_canonical = rows["has_canonical"][pages] & (listed_counts > 0)
        nodes["canonical"][pages[has_canonical]] = linked[listed_starts[has_canonical]]
        for index in np.flatnonzero(_has_flag(nodes, pages, NodeFlag.SITEMAP)):
            entries = linked[listed_starts[index] : ends[index]]
            if _has_flag(nodes, entries, NodeFlag.DECLARED_SITEMAP).all():
                edge_batches.append(np.stack([np.full(len(entries), pages[index]), entries]))
    # Links are written shortly after their page's record, so some may still be missing.
    lacks_links = ~has_links_row & (rows["flags"] & NodeFlag.HAS_TEXT != 0)
    nodes["flags"][lacks_links] |= NodeFlag.UNFETCHED.value
    edges = np.concatenate(edge_batches, axis=1).astype(np.int32)
    return np.frombuffer(targets, np.int32), edges[:, np.argsort(edges[0], kind="stable")]


def _has_flag(nodes: NDArray[np.void], indexes: Nodes, flag: NodeFlag) -> Mask:
    return np.asarray(nodes["flags"][indexes] & flag.value != 0)
