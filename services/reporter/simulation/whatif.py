"""The `whatif` report: the effect that a rule change would have on the index."""

import numpy as np
from msgspec.structs import asdict, replace

from ...common.errors import UsageError
from ...common.policy.pattern_validation import compile_user_patterns
from ...common.settings.schema import Settings
from ..graph.crawl_graph import list_nodes
from ..graph.crawl_graph_builder import get_crawl_graph
from ..projection.snapshot import ProjectionSnapshot
from ..reports.definition import Report
from ..reports.url_rows import format_rfc3339
from .forecast import Baseline, Forecast
from .pattern_matching import match_patterns
from .reachability import concatenate_ranges
from .results import AlternativeRule, BridgePage, WhatIfParameters, WhatIfResult

_MAX_LISTED_URLS = 100
_PAGES_PER_BATCH = 20_000


def get_whatif_report(
    snapshot: ProjectionSnapshot, parameters: WhatIfParameters
) -> WhatIfResult | None:
    """Returns None without any value, for which the console shows only its form."""
    if parameters == WhatIfParameters():
        return None
    snapshot.require_pattern_access()
    return simulate_added_rules(snapshot, parameters)


def simulate_added_rules(
    snapshot: ProjectionSnapshot, parameters: WhatIfParameters
) -> WhatIfResult:
    """Simulates the current settings with the values of `parameters` added to every crawler."""
    added_values = _parse_added_values(parameters)
    settings = snapshot.rules.settings
    crawlers = {}
    for name, crawler in settings.crawlers.items():
        lists = {key: getattr(crawler, key) + values for key, values in added_values.items()}
        crawlers[name] = replace(crawler, **lists)
    return simulate_settings(snapshot, replace(settings, crawlers=crawlers))


def _parse_added_values(parameters: WhatIfParameters) -> dict[str, list[str]]:
    """Returns the non-empty lines by setting. Raises UsageError for an invalid one."""
    added_values = {
        setting: [line.strip() for item in items for line in item.splitlines() if line.strip()]
        for setting, items in asdict(parameters).items()
    }
    if not any(added_values.values()):
        raise UsageError("Give a rule to try: do_not_crawl, no_index or strip_parameters")
    for setting in ("do_not_crawl", "no_index"):
        try:
            compile_user_patterns(added_values[setting])
        except ValueError as error:
            raise UsageError(f"{setting}: {error}") from None
    for name in added_values["strip_parameters"]:
        if not set(name).isdisjoint("=&?"):
            raise UsageError(
                f"strip_parameters: expected a parameter name, such as 'sort', but got {name!r}"
            )
    return added_values


def simulate_settings(snapshot: ProjectionSnapshot, settings: Settings) -> WhatIfResult:
    """Simulates `settings` in place of the current settings."""
    baseline = Baseline(snapshot, get_crawl_graph(snapshot, allow_stale=True))
    graph = baseline.graph
    forecast = baseline.simulate_crawl(baseline.evaluate_settings(settings))
    reached_before, reached_after = forecast.before.reached, forecast.after.reached
    promoted = forecast.indexed & ~baseline.indexed & reached_before
    lost = baseline.indexed & reached_before & ~forecast.expand_to_duplicates(forecast.indexed)
    bridges = _rank_bridges(forecast)
    return WhatIfResult(
        removed=int(forecast.removed.sum()),
        removed_urls=graph.get_urls(list_nodes(forecast.removed)[:_MAX_LISTED_URLS]),
        orphaned=int(forecast.orphaned.sum()),
        orphaned_urls=graph.get_urls(forecast.orphaned),
        orphaned_unfetched=int((forecast.orphaned_unfetched & graph.never_attempted).sum()),
        bridges=len(bridges),
        bridge_pages=[
            BridgePage(url=graph.urls[node], orphans=orphan_count)
            for node, orphan_count in bridges[:_MAX_LISTED_URLS]
        ],
        alternative=_suggest_alternative(baseline, forecast, [node for node, _ in bridges]),
        promoted=int(promoted.sum()),
        lost=int(lost.sum()),
        added=int((reached_after & ~reached_before).sum()),
        fetches_before=int(reached_before.sum()),
        fetches_after=int(reached_after.sum()),
        unfetched=int((reached_after & graph.never_attempted).sum()),
        as_of=format_rfc3339(graph.built_at),
    )


def _rank_bridges(forecast: Forecast) -> list[tuple[int, int]]:
    """Returns each bridge node with its count of links to orphans, highest count first."""
    graph, orphaned = forecast.graph, forecast.orphaned
    if not orphaned.any():
        return []
    link_counts = np.zeros(len(graph), np.int64)
    rejected = list_nodes(forecast.rejected & forecast.before.reached)
    for offset in range(0, len(rejected), _PAGES_PER_BATCH):
        pages = rejected[offset : offset + _PAGES_PER_BATCH]
        starts, ends = graph.get_column("links_start")[pages], graph.get_column("links_end")[pages]
        targets = graph.targets.take(concatenate_ranges(starts, ends))
        orphan_links = np.flatnonzero(orphaned.take(targets))
        sources = pages[np.searchsorted(np.cumsum(ends - starts), orphan_links, side="right")]
        link_counts += np.bincount(sources, minlength=len(graph))
    is_bridge = link_counts > 0
    is_bridge[forecast.find_bridges(orphaned)] = True
    bridges = list_nodes(is_bridge)
    bridges = bridges[np.argsort(-link_counts[bridges], kind="stable")]
    return list(zip(bridges.tolist(), link_counts[bridges].tolist(), strict=True))


def _suggest_alternative(
    baseline: Baseline, forecast: Forecast, bridges: list[int]
) -> AlternativeRule | None:
    """Suggests moving the added do_not_crawl patterns that match a bridge to no_index."""
    added_patterns = dict.fromkeys(
        pattern
        for name, crawler in forecast.evaluation.policy.crawlers.items()
        for pattern in crawler.settings.do_not_crawl
        if pattern not in baseline.evaluation.policy.get_crawler(name).settings.do_not_crawl
    )
    graph = forecast.graph
    is_bridge = graph.create_mask(bridges)
    patterns = [
        pattern for pattern in added_patterns if match_patterns(graph, [pattern], is_bridge).any()
    ]
    return AlternativeRule(setting="no_index", values=patterns) if patterns else None


WHAT_IF = Report(
    description="show what a rule would remove and cut off; changes nothing",
    parameter_type=WhatIfParameters,
    row_type=WhatIfResult,
    function=get_whatif_report,
    template="whatif.html",
)
