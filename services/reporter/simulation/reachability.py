"""Simulates a new crawl over the crawl graph: which URLs it reaches, and which it indexes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.model.urls import canonicalize_url, get_origin, get_path
from ...common.policy.robots import RobotsTxt
from ..graph.crawl_graph import NO_NODE, CrawlGraph, Mask, NodeFlag, Nodes, list_nodes
from ..projection.snapshot import ProjectionSnapshot
from .policy_evaluation import NO_LIMIT, NO_OWNER, PolicyEvaluation

_UNREACHED = NO_LIMIT + 1
# Batching bounds memory, and lets a later batch skip the targets that an earlier one reached.
_PAGES_PER_BATCH = 20_000

Indexes = NDArray[np.int64]


class Reachability(NamedTuple):
    # 0 for every reached node if no crawler has a max_depth.
    depth: Nodes
    # The predecessor on the shortest path, or NO_NODE.
    parent: Nodes
    # The predecessor on the first path found. The shortest path may go through a sitemap that
    # was discovered only by way of this one.
    first_parent: Nodes

    @property
    def reached(self) -> Mask:
        return self.depth < _UNREACHED


class _Sitemap(NamedTuple):
    url: str
    # The /sitemap.xml probe that leads to `url` and must be admitted, or "" if robots.txt does.
    probe_url: str


class CrawlSimulator:
    def __init__(self, snapshot: ProjectionSnapshot, graph: CrawlGraph) -> None:
        self._graph = graph
        all_nodes = np.arange(len(graph) + 1, dtype=np.int32)
        self._edge_offsets = np.searchsorted(graph.zero_depth_edges[0], all_nodes)
        self._sitemaps: dict[str, list[_Sitemap]] = {}
        for origin, sitemap in _find_sitemaps(snapshot, graph):
            self._sitemaps.setdefault(origin, []).append(sitemap)
        self._host_ranges = {
            origin: graph.get_prefix_range(f"{origin}/") for origin in self._sitemaps
        }

    def compute_reachability(self, evaluation: PolicyEvaluation) -> Reachability:
        graph = self._graph
        search = _BreadthFirstSearch(graph, self._edge_offsets, evaluation)
        feed_seeds = graph.get_urls(graph.get_mask(NodeFlag.FEED_SEED))
        search.expand_roots(self._find_nodes(evaluation, evaluation.policy.seeds), NO_NODE)
        search.expand_roots(self._find_nodes(evaluation, feed_seeds), NO_NODE)
        search.result.depth[graph.get_mask(NodeFlag.FROM_FEED)] = 0
        unvisited_hosts = dict(self._host_ranges)
        while unvisited_hosts:
            # A host's sitemaps are discovered once it has a URL in the scope of some crawler.
            visited = search.result.reached & (evaluation.owner != NO_OWNER)
            entry_nodes = {
                origin: span.start + int(visited[span.start : span.stop].argmax())
                for origin, span in unvisited_hosts.items()
                if visited[span.start : span.stop].any()
            }
            if not entry_nodes:
                break
            roots, parents = [], []
            for origin, entry_node in entry_nodes.items():
                del unvisited_hosts[origin]
                sitemap_nodes = self._find_sitemap_nodes(evaluation, origin)
                roots += sitemap_nodes
                parents += [entry_node] * len(sitemap_nodes)
            search.expand_roots(roots, parents)
        return search.result

    def _find_sitemap_nodes(self, evaluation: PolicyEvaluation, origin: str) -> list[int]:
        check_admission = evaluation.policy.check_admission
        urls = [
            url
            for url, probe_url in self._sitemaps[origin]
            if not probe_url or not check_admission(probe_url, 0, ignore_scope=True)[1]
        ]
        return self._find_nodes(evaluation, urls)

    def _find_nodes(self, evaluation: PolicyEvaluation, urls: list[str]) -> list[int]:
        rewritten_urls = map(evaluation.policy.rewrite_url, urls)
        nodes = (evaluation.find_node(self._graph, url) for url in rewritten_urls)
        return [node for node in nodes if node != NO_NODE]


def _find_sitemaps(
    snapshot: ProjectionSnapshot, graph: CrawlGraph
) -> Iterator[tuple[str, _Sitemap]]:
    """Yields each sitemap with the origin whose first visit discovers it."""
    select = "SELECT host, text FROM robots WHERE text LIKE '%site%map%'"
    for origin, robots_text in snapshot.execute_query(select):
        for href in filter(None, RobotsTxt(robots_text, "").sitemaps):
            url = canonicalize_url(href, f"{origin}/robots.txt")
            if url:
                yield origin, _Sitemap(url, "")
    is_sitemap = graph.get_mask(NodeFlag.SITEMAP)
    for url in filter(_is_probe_url, graph.get_urls(is_sitemap)):
        yield get_origin(url), _Sitemap(url, url)
    probe_targets = graph.get_urls(graph.get_mask(NodeFlag.SITEMAP_PROBE_TARGET))
    for record in snapshot.tables.get_records(probe_targets):
        probe_url = record.referrer
        probe_node = graph.find_node(probe_url)
        is_sitemap_index = probe_node != NO_NODE and is_sitemap[probe_node]
        has_sitemap_name = "sitemap" in get_path(record.url).lower()
        if _is_probe_url(probe_url) and has_sitemap_name and not is_sitemap_index:
            yield get_origin(probe_url), _Sitemap(record.url, probe_url)


def _is_probe_url(url: str) -> bool:
    return url == f"{get_origin(url)}/sitemap.xml"


class _BreadthFirstSearch:
    """As in the frontier, a shorter path that is found later propagates to the successors."""

    def __init__(
        self, graph: CrawlGraph, edge_offsets: Indexes, evaluation: PolicyEvaluation
    ) -> None:
        self._graph, self._edge_offsets, self._alias = graph, edge_offsets, evaluation.alias
        max_depth = evaluation.max_depth
        self._depth_increment = int(max_depth.min(initial=NO_LIMIT) < NO_LIMIT)
        self._is_member = graph.get_mask(NodeFlag.ARCHIVE_MEMBER)
        # A path to a node counts only if its depth is below this bound. 0 marks a rejected node.
        self._depth_bounds = np.where(evaluation.admitted, max_depth + 1, 0).astype(np.int32)
        self._first_indexes = np.zeros(len(graph), np.int32)
        self.result = Reachability(
            *(np.full(len(graph), value, np.int32) for value in (_UNREACHED, NO_NODE, NO_NODE))
        )

    def expand_roots(self, roots: list[int], parents: list[int] | int) -> None:
        graph, depth = self._graph, 0
        nodes = np.array(roots, np.int32)
        improved = self._select_improved_indexes(nodes, depth)
        improved_parents = np.broadcast_to(parents, len(nodes))[improved]
        level = self._visit_nodes(nodes[improved], improved_parents, depth)
        while len(level):
            pages = self._follow_zero_depth_edges(level, depth)
            depth += self._depth_increment
            next_level = []
            for offset in range(0, len(pages), _PAGES_PER_BATCH):
                batch = pages[offset : offset + _PAGES_PER_BATCH]
                starts = graph.get_column("links_start")[batch]
                ends = graph.get_column("links_end")[batch]
                next_level.append(self._follow_edges(batch, starts, ends, graph.targets, depth))
            level = np.concatenate(next_level)

    def _follow_zero_depth_edges(self, level: Nodes, depth: int) -> Nodes:
        """Returns `level` and all nodes of the same depth whose links are to be followed."""
        edge_targets = self._graph.zero_depth_edges[1]
        pages = [level]
        while len(level) and len(edge_targets):
            starts, ends = self._edge_offsets[level], self._edge_offsets[level + 1]
            # The links of an archive member are extracted even if the member is rejected.
            targets = edge_targets[concatenate_ranges(starts, ends)]
            pages.append(targets[self._is_member[targets] & (self._depth_bounds[targets] == 0)])
            level = self._follow_edges(level, starts, ends, edge_targets, depth)
            pages.append(level)
        return np.concatenate(pages)

    def _follow_edges(
        self, pages: Nodes, starts: Indexes, ends: Indexes, edge_targets: Nodes, depth: int
    ) -> Nodes:
        targets = edge_targets.take(concatenate_ranges(starts, ends))
        if self._alias is not None:
            targets = self._alias.take(targets)
        improved = self._select_improved_indexes(targets, depth)
        sources = pages[np.searchsorted(np.cumsum(ends - starts), improved, side="right")]
        return self._visit_nodes(targets[improved], sources, depth)

    def _select_improved_indexes(self, targets: Nodes, depth: int) -> Indexes:
        """Returns the first index in `targets` of each node for which `depth` is the best yet."""
        indexes = np.flatnonzero(self._depth_bounds.take(targets) > depth)
        self._first_indexes[targets[indexes[::-1]]] = indexes[::-1]
        return np.asarray(indexes[self._first_indexes[targets[indexes]] == indexes])

    def _visit_nodes(self, nodes: Nodes, parents: Nodes, depth: int) -> Nodes:
        is_new = self.result.depth[nodes] == _UNREACHED
        self.result.first_parent[nodes[is_new]] = parents[is_new]
        self._depth_bounds[nodes] = depth or -1  # Not 0, which marks a rejected node.
        self.result.depth[nodes] = depth
        self.result.parent[nodes] = parents
        return nodes


def concatenate_ranges(starts: Indexes, ends: Indexes) -> Indexes:
    """Returns the concatenation of range(start, end) for each pair."""
    lengths = ends - starts
    shifts = np.repeat(ends - np.cumsum(lengths), lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


def select_indexed(graph: CrawlGraph, evaluation: PolicyEvaluation, fetched: Mask) -> Mask:
    """Returns the `fetched` pages that are indexed after deduplication and canonicalization."""
    is_eligible = graph.get_mask(NodeFlag.INDEXABLE) & ~evaluation.no_index & ~evaluation.merged
    pages = list_nodes(fetched & is_eligible)
    all_nodes = np.arange(len(graph))
    canonicals = graph.get_column("canonical")
    if evaluation.alias is not None:
        canonicals = np.where(canonicals == NO_NODE, NO_NODE, evaluation.alias[canonicals])
    has_canonical = (canonicals != NO_NODE) & (canonicals != all_nodes)
    url_lengths = graph.get_column("url_length").copy()
    url_lengths[list(evaluation.proxy_nodes.values())] = list(map(len, evaluation.proxy_nodes))
    # The lowest value in a duplicate group is its representative.
    precedence = has_canonical.astype(np.int64) << 62 | url_lengths << 40 | all_nodes

    page_precedence, page_canonicals = precedence[pages], canonicals[pages]
    groups = graph.get_column("duplicate_group")[pages]
    can_canonicalize = has_canonical[pages] & (precedence[page_canonicals] < page_precedence)
    can_canonicalize &= ~graph.get_mask(NodeFlag.SECURED)[page_canonicals]
    can_canonicalize &= ~graph.get_mask(NodeFlag.CANONICAL_MISMATCH)[pages]
    is_canonicalized = np.zeros(len(pages), np.bool_)
    # A page is canonicalized only to one that precedes it, so the loop converges.
    while True:
        group_minimums = np.full(len(graph), np.iinfo(np.int64).max)
        np.minimum.at(group_minimums, groups[~is_canonicalized], page_precedence[~is_canonicalized])
        indexed = graph.create_mask(pages[group_minimums[groups] == page_precedence])
        was_canonicalized = is_canonicalized
        is_canonicalized = can_canonicalize & indexed[page_canonicals]
        if np.array_equal(was_canonicalized, is_canonicalized):
            return indexed
