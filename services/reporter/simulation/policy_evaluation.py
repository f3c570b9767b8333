"""Evaluates a proposed policy on every known URL.

Running the admission checks on a million URLs is too slow, so a URL keeps its stored decision
unless the policy change can affect it.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ...common.policy.crawl_policy import CrawlPolicy
from ...common.policy.crawler_policy import CrawlerPolicy
from ...common.settings.schema import Settings
from ..graph.crawl_graph import NO_NODE, CrawlGraph, Mask, NodeFlag, Nodes, list_nodes
from .pattern_matching import match_patterns
from .url_decision import evaluate_url
from .url_rewrites import find_rewritten_nodes, has_same_scopes, select_proxy_node

NO_LIMIT = 2**30
NO_OWNER = -1
_MAX_SAMPLED_URLS = 20_000


@dataclass(frozen=True)
class PolicyEvaluation:
    policy: CrawlPolicy
    admitted: Mask
    no_index: Mask
    # The index of each URL's crawler in policy.crawlers, or NO_OWNER.
    owner: NDArray[np.int64]
    # The node to which a link to each node would be rewritten. None if no URL is rewritten.
    alias: Nodes | None = None
    # Maps each rewritten URL that was never fetched to the node that represents it.
    proxy_nodes: dict[str, int] = field(default_factory=dict)

    @property
    def max_depth(self) -> NDArray[np.int64]:
        limits = [crawler.settings.max_depth for crawler in self.policy.crawlers.values()]
        # NO_OWNER indexes the last item, which repeats the limit of the default crawler.
        limits.append(limits[0])
        limit_by_owner = np.array([NO_LIMIT if limit is None else limit for limit in limits])
        return np.asarray(limit_by_owner.clip(max=NO_LIMIT)[self.owner])

    @property
    def merged(self) -> Mask:
        """The nodes that would be rewritten to another node."""
        if self.alias is None:
            return np.zeros(len(self.admitted), np.bool_)
        return np.asarray(self.alias != np.arange(len(self.alias)))

    @property
    def rewritten(self) -> Mask:
        """The merged nodes and the proxy nodes."""
        rewritten = self.merged
        rewritten[list(self.proxy_nodes.values())] = True
        return rewritten

    def get_owned_mask(self, crawler_index: int) -> Mask:
        """The default crawler, at index 0, also gets the nodes that have no owner."""
        is_unowned = (self.owner == NO_OWNER) & (crawler_index == 0)
        return np.asarray((self.owner == crawler_index) | is_unowned)

    def find_node(self, graph: CrawlGraph, url: str) -> int:
        """`url` must already be rewritten by `policy`."""
        return self.proxy_nodes.get(url, graph.find_node(url))

    def exclude_nodes(self, rejected: Mask) -> Self:
        return replace(self, admitted=self.admitted & ~rejected)


def get_stored_evaluation(graph: CrawlGraph, policy: CrawlPolicy) -> PolicyEvaluation:
    """Returns the decisions in the records. Its masks belong to `graph`: do not modify them."""
    names = list(policy.crawlers)
    owners = np.array([names.index(name) if name in names else NO_OWNER for name in graph.crawlers])
    admitted, no_index = graph.get_mask(NodeFlag.ADMITTED), graph.get_mask(NodeFlag.NO_INDEX)
    return PolicyEvaluation(policy, admitted, no_index, owners[graph.get_column("crawler")])


def evaluate_policy(
    graph: CrawlGraph, old_policy: CrawlPolicy, new_policy: CrawlPolicy
) -> PolicyEvaluation:
    """`old_policy` must be the one that produced the decisions in `graph`."""
    stored = get_stored_evaluation(graph, old_policy)
    result = PolicyEvaluation(
        new_policy, stored.admitted.copy(), stored.no_index.copy(), stored.owner.copy()
    )
    needs_check = graph.create_mask()
    if not has_same_scopes(old_policy, new_policy):
        needs_check = _reassign_owners(graph, result, list(old_policy.crawlers))
    for crawler_index, (name, new_crawler) in enumerate(new_policy.crawlers.items()):
        owned = result.get_owned_mask(crawler_index) & ~needs_check
        old_crawler = old_policy.get_crawler(name)
        needs_check |= _apply_list_changes(graph, result, owned, old_crawler, new_crawler)
    for node in list_nodes(needs_check & ~graph.get_mask(NodeFlag.URL_TRAP)).tolist():
        _reevaluate_node(graph, result, node, graph.urls[node])
    result.admitted[graph.get_mask(NodeFlag.FROM_FEED)] = True
    result = _apply_rewrites(graph, old_policy, result)
    # An archive member is admitted only if its archive is.
    edges = graph.zero_depth_edges
    archives, members = edges[:, graph.get_mask(NodeFlag.ARCHIVE_MEMBER)[edges[1]]]
    result.admitted[members] &= result.admitted[archives]
    return result


def infer_applied_settings(graph: CrawlGraph, policy: CrawlPolicy) -> Settings:
    """Returns policy.settings without the values that the frontier has not yet applied.

    A value counts as unapplied if it would change the stored decision on a sampled URL.
    """
    settings, stored = policy.settings, get_stored_evaluation(graph, policy)
    is_unlinked = graph.get_mask(NodeFlag.FROM_FEED) | graph.get_mask(NodeFlag.ARCHIVE_MEMBER)
    admitted = list_nodes(stored.admitted & ~is_unlinked)
    sample = graph.create_mask(admitted[:: len(admitted) // _MAX_SAMPLED_URLS + 1])
    are_rewrites_applied = all(policy.rewrite_url(url) == url for url in graph.get_urls(sample))

    def select_applied_patterns(patterns: list[str], candidates: Mask) -> list[str]:
        exceptions = list(_get_exceptions(patterns))
        return [
            pattern
            for pattern in patterns
            if not match_patterns(graph, [pattern, *exceptions], candidates).any()
        ]

    crawlers = {}
    for name, crawler in settings.crawlers.items():
        owned = sample & (stored.owner == list(policy.crawlers).index(name))
        indexed = owned & graph.get_mask(NodeFlag.INDEXED)
        crawlers[name] = structs.replace(
            crawler,
            do_not_crawl=select_applied_patterns(crawler.do_not_crawl, owned),
            no_index=select_applied_patterns(crawler.no_index, indexed),
            strip_parameters=crawler.strip_parameters if are_rewrites_applied else [],
        )
    duplicate_hosts = settings.duplicate_hosts if are_rewrites_applied else {}
    return structs.replace(settings, crawlers=crawlers, duplicate_hosts=duplicate_hosts)


def _reassign_owners(graph: CrawlGraph, result: PolicyEvaluation, old_names: list[str]) -> Mask:
    """Updates result.owner, and returns the nodes in scope whose crawler has changed."""
    indexes = {crawler: index for index, crawler in enumerate(result.policy.crawlers.values())}
    names = list(result.policy.crawlers)
    # A removed crawler gets an index that equals no new owner.
    new_indexes = [names.index(name) if name in names else len(names) for name in old_names]
    old_owners = np.array([*new_indexes, NO_OWNER])[result.owner]
    new_owners = map(result.policy.find_owner, graph.urls)
    result.owner[:] = [indexes[crawler] if crawler else NO_OWNER for crawler in new_owners]
    has_new_owner: Mask = result.owner != old_owners
    is_sitemap = graph.get_mask(NodeFlag.DECLARED_SITEMAP)
    needs_scope = ~(is_sitemap | graph.get_mask(NodeFlag.ARCHIVE_MEMBER))
    is_out_of_scope = (result.owner == NO_OWNER) & needs_scope
    result.admitted[is_out_of_scope] = False
    return np.asarray(has_new_owner & ~is_out_of_scope)


def _apply_list_changes(
    graph: CrawlGraph,
    result: PolicyEvaluation,
    owned: Mask,
    old_crawler: CrawlerPolicy,
    new_crawler: CrawlerPolicy,
) -> Mask:
    """Applies one crawler's added patterns to `result`. Returns the nodes to check in full."""
    old, new = old_crawler.settings, new_crawler.settings
    if (old.download_anyway, old.max_url_length) != (new.download_anyway, new.max_url_length):
        return owned
    needs_check = graph.create_mask()
    if _is_relaxed(old.do_not_crawl, new.do_not_crawl):
        needs_check |= owned & ~result.admitted
    if _is_relaxed(old.no_index, new.no_index):
        needs_check |= owned & result.no_index
    added_do_not_crawl = _list_added_patterns(old.do_not_crawl, new.do_not_crawl)
    if added_do_not_crawl:
        result.admitted[match_patterns(graph, added_do_not_crawl, owned & result.admitted)] = False
    added_no_index = _list_added_patterns(old.no_index, new.no_index)
    if added_no_index:
        indexable = owned & graph.get_mask(NodeFlag.INDEXABLE)
        result.no_index[match_patterns(graph, added_no_index, indexable)] = True
    return needs_check


def _get_exceptions(patterns: list[str]) -> set[str]:
    return {pattern for pattern in patterns if pattern.startswith("-")}


def _is_relaxed(old_patterns: list[str], new_patterns: list[str]) -> bool:
    removed_patterns = set(old_patterns) - _get_exceptions(old_patterns) - set(new_patterns)
    added_exceptions = _get_exceptions(new_patterns) - set(old_patterns)
    return bool(removed_patterns or added_exceptions)


def _list_added_patterns(old_patterns: list[str], new_patterns: list[str]) -> list[str]:
    """Includes every exception. If an exception was removed, every pattern counts as added."""
    if _get_exceptions(old_patterns) - set(new_patterns):
        return new_patterns
    return [
        pattern
        for pattern in new_patterns
        if pattern not in old_patterns or pattern.startswith("-")
    ]


def _reevaluate_node(graph: CrawlGraph, result: PolicyEvaluation, node: int, url: str) -> None:
    is_sitemap = graph.get_mask(NodeFlag.DECLARED_SITEMAP).item(node)
    is_member = graph.get_mask(NodeFlag.ARCHIVE_MEMBER).item(node)
    decision = evaluate_url(result.policy, url, 0, is_sitemap=is_sitemap, is_member=is_member)
    result.admitted[node] = decision.is_admitted
    result.no_index[node] = decision.matches_no_index
    crawler = decision.crawler
    result.owner[node] = list(result.policy.crawlers).index(crawler) if crawler else NO_OWNER


def _apply_rewrites(
    graph: CrawlGraph, old_policy: CrawlPolicy, result: PolicyEvaluation
) -> PolicyEvaluation:
    """A rewritten URL that was never fetched is assumed to serve what one of its sources did."""
    nodes_by_new_url = find_rewritten_nodes(graph, old_policy, result.policy, result.owner)
    if not nodes_by_new_url:
        return result
    alias = np.arange(len(graph), dtype=np.int32)
    proxy_nodes = {}
    unfetched, has_text = graph.get_mask(NodeFlag.UNFETCHED), graph.get_mask(NodeFlag.HAS_TEXT)
    for url, nodes in nodes_by_new_url.items():
        target = graph.find_node(url)
        # A source that redirects to `url` gives no information on what `url` serves.
        is_informative = (
            has_text[node] or not (unfetched[node] or target in graph.get_links(node))
            for node in nodes
        )
        if target == NO_NODE or (unfetched[target] and any(is_informative)):
            proxy = select_proxy_node(graph, nodes)
            _reevaluate_node(graph, result, proxy, url)
            if target != NO_NODE:
                nodes.append(target)
            target = proxy_nodes[url] = proxy
        for node in nodes:
            alias[node] = target
    return replace(result, alias=alias, proxy_nodes=proxy_nodes)
