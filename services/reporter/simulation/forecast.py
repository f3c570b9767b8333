"""Compares a simulated crawl under the current rules with one under proposed rules."""

from functools import cached_property

import numpy as np

from ...common.policy.crawl_policy import CrawlPolicy
from ...common.settings.schema import Rules, Settings
from ..graph.crawl_graph import NO_NODE, CrawlGraph, Mask, NodeFlag, Nodes, list_nodes
from ..graph.crawl_graph_builder import build_crawl_graph
from ..projection.snapshot import ProjectionSnapshot
from .policy_evaluation import (
    PolicyEvaluation,
    evaluate_policy,
    get_stored_evaluation,
    infer_applied_settings,
)
from .reachability import CrawlSimulator, Reachability, select_indexed


def _create_policy(snapshot: ProjectionSnapshot, settings: Settings) -> CrawlPolicy:
    current = snapshot.rules
    rules = Rules(version=current.version, settings=settings, added_urls=current.added_urls)
    return CrawlPolicy(rules, snapshot.crawl_state.seed_redirects)


class Baseline:
    """The crawl under the current rules, including those that its records do not reflect yet."""

    def __init__(self, snapshot: ProjectionSnapshot, graph: CrawlGraph) -> None:
        self.snapshot, self.graph = snapshot, graph
        self.evaluation = get_stored_evaluation(graph, snapshot.policy)
        self.indexed = graph.get_mask(NodeFlag.INDEXED)
        applied_settings = infer_applied_settings(graph, snapshot.policy)
        self._applied_policy = _create_policy(snapshot, applied_settings)
        if self._applied_policy.settings != snapshot.rules.settings:
            self.evaluation = self.evaluate_settings(snapshot.rules.settings)
            self.indexed = select_indexed(graph, self.evaluation, self.evaluation.admitted)
        if self.evaluation.proxy_nodes:
            # The stored links already point to the rewritten URLs, which have no records yet.
            with snapshot.tables.database.borrow_connection() as db:
                rebuilt_graph = build_crawl_graph(db, self.evaluation.proxy_nodes)
            if rebuilt_graph.urls == graph.urls:
                self.graph = rebuilt_graph
        self._simulator = CrawlSimulator(snapshot, self.graph)
        self.reachability = self._simulator.compute_reachability(self.evaluation)

    @property
    def stranded(self) -> Mask:
        return self.indexed & self.graph.get_mask(NodeFlag.INDEXED) & ~self.reachability.reached

    def evaluate_settings(self, settings: Settings) -> PolicyEvaluation:
        new_policy = _create_policy(self.snapshot, settings)
        return evaluate_policy(self.graph, self._applied_policy, new_policy)

    def simulate_crawl(self, evaluation: PolicyEvaluation) -> Forecast:
        if evaluation is self.evaluation:
            return Forecast(self, self.reachability, evaluation)
        return Forecast(self, self._simulator.compute_reachability(evaluation), evaluation)


class Forecast:
    def __init__(
        self, baseline: Baseline, after: Reachability, evaluation: PolicyEvaluation
    ) -> None:
        self._baseline, self.graph, self.evaluation = baseline, baseline.graph, evaluation
        self.before, self.after = baseline.reachability, after

    @cached_property
    def rejected(self) -> Mask:
        """The URLs that the rules reject directly, regardless of their inbound links."""
        exceeds_max_depth = self.graph.get_column("depth") > self.evaluation.max_depth
        too_deep = exceeds_max_depth & ~self.after.reached
        return np.asarray(~self.evaluation.admitted | too_deep | self.evaluation.merged)

    @cached_property
    def removed(self) -> Mask:
        """The pages that leave the index as soon as the rules are applied."""
        rewritten = self.evaluation.rewritten & ~self._baseline.evaluation.rewritten
        return self._baseline.indexed & (self.rejected | self.evaluation.no_index | rewritten)

    @cached_property
    def indexed(self) -> Mask:
        """The index after a new crawl."""
        return select_indexed(self.graph, self.evaluation, self.after.reached)

    @cached_property
    def indexed_immediately(self) -> Mask:
        """The index just after the rules are applied, which still has unreachable pages."""
        return select_indexed(self.graph, self.evaluation, ~self.rejected)

    @cached_property
    def disconnected(self) -> Mask:
        """The URLs that become unreachable without being rejected."""
        return self.before.reached & ~self.after.reached & ~self.rejected

    @cached_property
    def orphaned(self) -> Mask:
        if not self.disconnected.any():
            return self.disconnected
        still_indexed = self._baseline.indexed & ~self.removed
        return self.disconnected & (still_indexed | self.indexed_immediately)

    @cached_property
    def orphaned_unfetched(self) -> Mask:
        return self.disconnected & self.graph.get_mask(NodeFlag.UNFETCHED)

    def expand_to_duplicates(self, pages: Mask) -> Mask:
        """Returns every page that has the same text as one of `pages`."""
        text_ids = self.graph.get_column("text_id")
        is_selected_text = self.graph.create_mask()
        is_selected_text[text_ids[pages]] = True
        return is_selected_text[text_ids]

    def find_bridges(self, orphans: Mask) -> Nodes:
        """Returns rejected URLs that, if all were fetched, would make `orphans` reachable."""
        is_unaffected = self.after.reached & (self.after.depth <= self.before.depth)
        is_on_path = self.graph.create_mask()
        level = list_nodes(orphans)
        while len(level):
            is_on_path[level] = True
            parents = np.concatenate([self.before.parent[level], self.before.first_parent[level]])
            parents = np.unique(parents[parents != NO_NODE])
            level = parents[~is_on_path[parents] & ~is_unaffected[parents]]
        return list_nodes(is_on_path & self.rejected)
