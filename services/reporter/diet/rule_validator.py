"""Validates rule candidates in combination, by simulating a new crawl under all of them."""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from ...common.settings.additions import SettingAddition, apply_additions
from ..graph.crawl_graph import Mask
from ..simulation.forecast import Baseline, Forecast
from .analysis_context import AnalysisContext
from .rule_candidates import MAX_EXEMPT_URLS, MIN_URL_COUNT, RuleCandidate

# In later iterations no rule is repaired, and all that contribute to a loss are marked unsafe.
_MAX_REPAIR_ITERATIONS = 6
# Each unsafe finding may cost one simulation of the whole crawl.
MAX_UNSAFE_FINDINGS = 20


class RuleValidator:
    def __init__(self, baseline: Baseline, contexts: dict[str, AnalysisContext]) -> None:
        self._baseline, self._contexts, self._graph = baseline, contexts, baseline.graph
        # Text that a new crawl would lose under the current rules is not charged to a candidate.
        unchanged = self._simulate_rules([])
        currently_indexed = unchanged.expand_to_duplicates(baseline.indexed)
        self._required_pages = currently_indexed & _find_covered_pages(unchanged)

    def validate_candidates(self, candidates: Sequence[RuleCandidate]) -> list[RuleCandidate]:
        """Returns the largest first. Those without an unsafe_reason are safe in combination."""
        candidates = _sort_by_size(candidates)
        iteration = 0
        while True:
            safe = _filter_safe_candidates(candidates)
            forecast = self._simulate_rules(safe)
            may_repair = iteration < _MAX_REPAIR_ITERATIONS
            iteration += 1
            orphans = forecast.orphaned | forecast.orphaned_unfetched
            if orphans.any():
                candidates = self._repair_bridges(candidates, forecast, orphans, may_repair)
            else:
                lost = self._find_lost_pages(safe, forecast)
                if not lost.any():
                    break
                responsible = _find_responsible_candidates(safe, lost)
                for candidate in responsible[-1:] if may_repair else responsible:
                    candidate.unsafe_reason = "The pages that it repeats would not be in the index."
            if not safe:
                break
        unsafe = _select_reported_unsafe(candidates)
        for candidate in unsafe:
            candidate.orphaned_count = self._count_orphans(candidate, forecast)
        return _sort_by_size(_filter_safe_candidates(candidates) + unsafe)

    def _simulate_rules(self, candidates: Sequence[RuleCandidate]) -> Forecast:
        baseline = self._baseline
        if not candidates:
            return baseline.simulate_crawl(baseline.evaluation)
        additions = [
            SettingAddition(candidate.crawler, candidate.setting, candidate.rule_value)
            for candidate in candidates
        ]
        settings = apply_additions(baseline.snapshot.rules.settings, additions)
        return baseline.simulate_crawl(baseline.evaluate_settings(settings))

    def _repair_bridges(
        self, candidates: list[RuleCandidate], forecast: Forecast, orphans: Mask, may_repair: bool
    ) -> list[RuleCandidate]:
        """Narrows, replaces or marks as unsafe each rule that drops a bridge to `orphans`."""
        is_bridge = self._graph.create_mask(forecast.find_bridges(orphans))
        for candidate in _find_responsible_candidates(
            _filter_safe_candidates(candidates), is_bridge
        ):
            if candidate not in candidates:
                continue  # It was replaced together with an earlier candidate.
            # Stripping the parameter keeps an original reachable if only its variants link to it.
            needs_strip = orphans[list(candidate.retained_pages.values())].any()
            if candidate.alternatives and may_repair and (needs_strip or not candidate.pattern):
                alternatives = candidate.alternatives
                candidates = [other for other in candidates if other.alternatives != alternatives]
                candidates += alternatives
                for alternative in alternatives:
                    alternative.alternatives = []
                continue
            bridges = [node for node in candidate.members if is_bridge[node]]
            if may_repair and _can_exempt_bridges(candidate, len(bridges)):
                narrowed = copy(candidate)
                narrowed.exempt_nodes(self._contexts[candidate.crawler], bridges)
                narrowed.bridge_count += len(bridges)
                narrowed.alternatives = []
                # A rule without exemptions is still reported, to warn a user who would write it.
                if candidate.exempt_urls:
                    candidates = [other for other in candidates if other is not candidate]
                candidates = [*candidates, narrowed]
            candidate.bridge_count = candidate.bridge_count or len(bridges)
            candidate.unsafe_reason = "It would cut off pages that nothing else leads to."
        return _sort_by_size(candidates)

    def _find_lost_pages(self, safe: Sequence[RuleCandidate], forecast: Forecast) -> Mask:
        """Returns the pages from which no chain of retained pages leads to an indexed one."""
        pairs = [pair for candidate in safe for pair in candidate.retained_pages.items()]
        pages, retained_pages = np.array(pairs, np.int64).reshape(-1, 2).T
        covered = _find_covered_pages(forecast)
        while True:
            extended = covered.copy()
            extended[pages[covered[retained_pages]]] = True
            for candidate in safe:
                if candidate.covering_pages and covered[candidate.covering_pages].all():
                    extended[candidate.members] = True
            extended = forecast.expand_to_duplicates(extended)
            if np.array_equal(covered, extended):
                return self._required_pages & ~covered
            covered = extended

    def _count_orphans(self, candidate: RuleCandidate, safe_forecast: Forecast) -> int:
        """Counts the pages that `candidate` would orphan if it were added to the safe rules."""
        if not candidate.pattern:
            return int(self._simulate_rules([candidate]).orphaned.sum())
        rejected, after = self._graph.create_mask(candidate.members), safe_forecast.after
        remaining = after.reached & ~rejected
        parents = np.concatenate([after.parent[remaining], after.first_parent[remaining]])
        if not rejected[parents[parents >= 0]].any():
            return 0
        evaluation = safe_forecast.evaluation.exclude_nodes(rejected)
        return int(self._baseline.simulate_crawl(evaluation).orphaned.sum())


def _sort_by_size(candidates: Iterable[RuleCandidate]) -> list[RuleCandidate]:
    return sorted(candidates, key=lambda candidate: -len(candidate.members))


def _filter_safe_candidates(candidates: Iterable[RuleCandidate]) -> list[RuleCandidate]:
    return [candidate for candidate in candidates if not candidate.unsafe_reason]


def _find_responsible_candidates(safe: list[RuleCandidate], nodes: Mask) -> list[RuleCandidate]:
    """Returns the candidates that drop any of `nodes`, or else the smallest candidate."""
    return [candidate for candidate in safe if nodes[candidate.members].any()] or safe[-1:]


def _find_covered_pages(forecast: Forecast) -> Mask:
    """Returns the pages whose text remains indexed. Already stranded pages count as indexed."""
    stranded = forecast.indexed_immediately & ~forecast.before.reached
    return forecast.expand_to_duplicates(forecast.indexed | stranded)


def _can_exempt_bridges(candidate: RuleCandidate, bridge_count: int) -> bool:
    is_within_limit = len(candidate.exempt_urls) + bridge_count <= MAX_EXEMPT_URLS
    drops_enough = len(candidate.members) - bridge_count >= max(MIN_URL_COUNT, bridge_count)
    return bool(candidate.pattern and bridge_count and is_within_limit and drops_enough)


def _select_reported_unsafe(candidates: Sequence[RuleCandidate]) -> list[RuleCandidate]:
    """Omits an unsafe candidate without bridges if other findings have most of its members."""
    reported_nodes = {
        node for candidate in _filter_safe_candidates(candidates) for node in candidate.members
    }
    selected: list[RuleCandidate] = []
    for candidate in candidates:
        if not candidate.unsafe_reason or len(selected) >= MAX_UNSAFE_FINDINGS:
            continue
        unreported_count = len(set(candidate.members) - reported_nodes)
        if unreported_count >= len(candidate.members) / 2 or candidate.bridge_count:
            selected.append(candidate)
            reported_nodes.update(candidate.members)
    return selected
