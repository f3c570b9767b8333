"""Finds URLs of the same page that differ only in parameter order or in letter case."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from ...common.model.urls import get_directory_prefix
from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext, group_by_key
from .page_difference import ComparisonOptions, PagePair
from .rule_candidates import (
    RuleCandidate,
    create_candidate,
    create_url_list_candidates,
    evaluate_candidate,
)
from .url_templates import (
    UrlPattern,
    build_alternation,
    create_template_pattern,
    escape_regex,
    format_query_template,
    get_common_prefix,
    parse_parameters,
)

_MAX_TEMPLATES = 30
# Up to this many case variants are listed individually, so the rule cannot match a future page.
_MAX_LISTED_CASE_VARIANTS = 200
_ORDER_DESCRIPTION = "These URLs are other URLs with their parameters in another order."
_CASE_DESCRIPTION = "These URLs differ from others only in upper and lower case."

# Each inner list has the URL variants of one page, with the preferred one first.
_Groups = list[list[int]]


def _group_variants(context: AnalysisContext, normalize_url: Callable[[str], str]) -> _Groups:
    nodes = context.filter_unclaimed(context.nodes)
    groups = group_by_key(nodes, (normalize_url(context.urls[node]) for node in nodes))
    return [sorted(group, key=context.get_precedence) for group in groups]


def _create_group_candidates(
    context: AnalysisContext, kind: str, description: str, groups: _Groups
) -> Iterator[RuleCandidate]:
    pairs = [
        PagePair(node, preferred)
        for preferred, *others in groups
        for node in context.filter_with_text(others)
    ]
    return create_url_list_candidates(context, kind, description, pairs)


def _sort_parameters(url: str) -> str:
    """Returns "" if `url` has fewer than two parameters."""
    base_url, _, query = url.partition("?")
    return f"{base_url}?{'&'.join(sorted(query.split('&')))}" if "&" in query else ""


def find_reordered_parameters(context: AnalysisContext) -> Iterator[RuleCandidate]:
    by_template: dict[str, _Groups] = defaultdict(list)
    for group in _group_variants(context, _sort_parameters):
        by_template[context.templates[group[0]]].append(group)
    largest_first = sorted(by_template.items(), key=lambda item: -len(item[1]))
    for template, groups in largest_first[:_MAX_TEMPLATES]:
        candidate = _propose_order_rule(context, template, groups)
        if candidate and not candidate.unsafe_reason:
            yield candidate
        else:
            yield from _create_group_candidates(
                context, "parameter_order", _ORDER_DESCRIPTION, groups
            )


def _propose_order_rule(
    context: AnalysisContext, template: str, groups: _Groups
) -> RuleCandidate | None:
    """Keeps the most common parameter order, and matches every query that violates it."""

    def list_names(node: int) -> tuple[str, ...]:
        return tuple(name for name, _ in parse_parameters(context.urls[node]))

    # The order of each preferred URL counts twice.
    preferred_nodes = [group[0] for group in groups]
    order_counts = Counter(
        list_names(node) for nodes in (preferred_nodes, *groups) for node in nodes
    )
    orders = sorted(order_counts, key=lambda order: (-len(set(order)), -order_counts[order]))
    names = list(dict.fromkeys(name for order in orders for name in order))
    if len(names) < 2:
        return None
    inversions = "|".join(
        f"{escape_regex(names[index])}=.*&{build_alternation(names[:index])}="
        for index in range(1, len(names))
    )
    pattern = create_template_pattern(template).append_regex(rf"\?(?:.*&)?(?:{inversions})")
    positions = {name: index for index, name in enumerate(names)}

    def is_in_order(node: int) -> bool:
        node_positions = [positions.get(name, 0) for name in list_names(node)]
        return all(first <= second for first, second in pairwise(node_positions))

    retained_pages = {
        node: next(filter(is_in_order, group), NO_NODE) for group in groups for node in group
    }

    def get_pair(node: int) -> PagePair:
        return PagePair(node, retained_pages.get(node, NO_NODE))

    label = format_query_template(template, names)
    candidate = create_candidate(context, "parameter_order", label, _ORDER_DESCRIPTION, pattern)
    return evaluate_candidate(context, candidate, get_pair, ComparisonOptions())


def find_case_variants(context: AnalysisContext) -> Iterator[RuleCandidate]:
    by_top_directory: dict[str, _Groups] = defaultdict(list)
    for group in _group_variants(context, str.lower):
        directory = get_directory_prefix(context.urls[group[0]]).lower()
        by_top_directory["/".join(directory.split("/")[:4])].append(group)
    remaining_groups: _Groups = []
    for groups in by_top_directory.values():
        variant_count = sum(len(group) - 1 for group in groups)
        needs_pattern = variant_count > _MAX_LISTED_CASE_VARIANTS
        candidate = _propose_upper_case_rule(context, groups) if needs_pattern else None
        if candidate and not candidate.unsafe_reason:
            yield candidate
        else:
            remaining_groups += groups
    yield from _create_group_candidates(context, "case_twin", _CASE_DESCRIPTION, remaining_groups)


def _propose_upper_case_rule(context: AnalysisContext, groups: _Groups) -> RuleCandidate | None:
    prefix = get_common_prefix([context.urls[node] for group in groups for node in group])
    # An upper-case letter in the path, other than in a percent-escape.
    pattern = UrlPattern(prefix, "(?:[^%?A-Z]|%..)*[A-Z]")

    def pair_with_lower_case(node: int) -> PagePair:
        path, separator, query = context.urls[node].removeprefix(prefix).partition("?")
        return PagePair(node, context.find_node(prefix + path.lower() + separator + query))

    candidate = create_candidate(context, "case_twin", f"{prefix}*", _CASE_DESCRIPTION, pattern)
    return evaluate_candidate(context, candidate, pair_with_lower_case, ComparisonOptions())
