"""Finds the known URLs that a change of strip_parameters or duplicate_hosts would rewrite."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ...common.model.urls import WEB_SCHEMES
from ...common.policy.crawl_policy import CrawlPolicy
from ..graph.crawl_graph import CrawlGraph, NodeFlag, list_nodes


def has_same_scopes(old_policy: CrawlPolicy, new_policy: CrawlPolicy) -> bool:
    """Whether every URL belongs to the same crawler under both policies."""
    old_scopes, new_scopes = (
        [(name, crawler.settings.follow, crawler.scope) for name, crawler in crawlers.items()]
        for crawlers in (old_policy.crawlers, new_policy.crawlers)
    )
    return old_scopes == new_scopes


def find_rewritten_nodes(
    graph: CrawlGraph, old_policy: CrawlPolicy, new_policy: CrawlPolicy, owners: NDArray[np.int64]
) -> dict[str, list[int]]:
    """Maps each new URL to the nodes that `new_policy` rewrites to it.

    `owners` has the index of each node's crawler in `new_policy`, or a negative number.
    """
    nodes_by_new_url: dict[str, list[int]] = defaultdict(list)
    nodes = _list_affected_nodes(graph, old_policy, new_policy)
    # Finding the owner is half the cost of rewrite_url, so call the owner's stripper directly.
    strippers = [crawler.parameter_stripper for crawler in new_policy.crawlers.values()]
    has_host_aliases = bool(new_policy.settings.duplicate_hosts)
    for node, owner in zip(nodes, owners[nodes].tolist(), strict=True):
        old_url = graph.urls[node]
        if owner >= 0 and not has_host_aliases and "/." not in old_url:
            new_url = strippers[owner].strip_parameters(old_url)
        else:
            new_url = new_policy.rewrite_url(old_url)
        if new_url != old_url:
            nodes_by_new_url[new_url].append(node)
    return nodes_by_new_url


def select_proxy_node(graph: CrawlGraph, nodes: list[int]) -> int:
    """Prefers a fetched node, then one with text, then the shortest URL."""
    unfetched, has_text = graph.get_mask(NodeFlag.UNFETCHED), graph.get_mask(NodeFlag.HAS_TEXT)

    def get_sort_key(node: int) -> tuple[bool, bool, int, int]:
        return unfetched.item(node), not has_text.item(node), len(graph.urls[node]), node

    return min(nodes, key=get_sort_key)


def _list_affected_nodes(
    graph: CrawlGraph, old_policy: CrawlPolicy, new_policy: CrawlPolicy
) -> list[int]:
    """Returns a superset of the nodes that are rewritten, by cheap tests."""
    nodes: set[int] = set()
    duplicate_hosts = new_policy.settings.duplicate_hosts
    if old_policy.settings.duplicate_hosts != duplicate_hosts:
        for alias in (alias for aliases in duplicate_hosts.values() for alias in aliases):
            nodes.update(*(graph.get_prefix_range(f"{scheme}{alias}/") for scheme in WEB_SCHEMES))
    has_same_owners = has_same_scopes(old_policy, new_policy)
    added_parameters = {
        parameter.strip().lower()
        for name, crawler in new_policy.crawlers.items()
        for parameter in crawler.settings.strip_parameters
        if not has_same_owners
        or parameter not in old_policy.get_crawler(name).settings.strip_parameters
    }
    for parameter in added_parameters:
        # Any other character may be percent-encoded in the URL, so a substring test would miss it.
        is_literal = parameter.isascii() and parameter.replace("_", "").isalnum()
        substring = parameter if is_literal else ""
        nodes.update(
            node
            for node, url in enumerate(graph.urls)
            if ("?" in url or ";" in url) and substring in url.lower()
        )
    is_unlinked = graph.get_mask(NodeFlag.ARCHIVE_MEMBER) | graph.get_mask(NodeFlag.FROM_FEED)
    return sorted(nodes.difference(list_nodes(is_unlinked).tolist()))
