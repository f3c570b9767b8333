"""Finds sort and filter pages, which only rearrange entries that other pages show."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import unquote_plus

from ...common.policy.page_text import split_parts
from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext, sample_evenly
from .facet_coverage import MAX_COVERING_PAGES, FacetCoverage
from .name_heuristics import is_content_selector, is_edition
from .page_comparison import compare_pages
from .page_difference import ComparisonOptions
from .rule_candidates import MIN_URL_COUNT, RuleCandidate, create_candidate, finalize_candidate
from .url_templates import (
    UrlPattern,
    build_alternation,
    build_parameter_regex,
    create_template_pattern,
    create_url_list_pattern,
    format_query_template,
    parse_parameters,
    strip_query,
)

_MAX_TEMPLATES, _MAX_PARAMETERS = 30, 16
# A parameter with more values than this is a means of navigation and not only a filter.
_MAX_FILTER_VALUES = 30
_MAX_OPTION_LABELS = 100


def find_facets(context: AnalysisContext) -> Iterator[RuleCandidate]:
    urls = (context.urls[node] for node in context.nodes)
    variant_counts = Counter(strip_query(url) for url in urls if "?" in url)
    listings: dict[str, list[int]] = defaultdict(list)
    for node in context.filter_unclaimed(context.nodes):
        base_url = context.get_base_url(node)
        if variant_counts[base_url]:
            # Base URLs that differ in a {name} segment are different applications.
            template = context.templates[node]
            listings[base_url if "{name}" in template else template].append(node)
    largest_first = sorted(listings.items(), key=lambda item: -len(item[1]))
    for template, nodes in largest_first[:_MAX_TEMPLATES]:
        if len(nodes) > MIN_URL_COUNT:
            yield from _Listing(context, template, nodes).find_candidates()


class _Listing:
    """The pages of one template, with and without queries."""

    def __init__(self, context: AnalysisContext, template: str, nodes: list[int]) -> None:
        self._context, self._template = context, template
        if "{" in template:
            self._base_pattern = create_template_pattern(template)
        else:
            self._base_pattern = create_url_list_pattern([template])
        self._names_by_node: dict[int, set[str]] = {}
        self._values_by_name: dict[str, set[str]] = defaultdict(set)
        for node in nodes:
            parameters = parse_parameters(context.urls[node])
            self._names_by_node[node] = {name for name, _ in parameters}
            for name, value in parameters:
                self._values_by_name[name].add(value)

    def find_candidates(self) -> Iterator[RuleCandidate]:
        """Yields a rule for the redundant filters, and one for combinations of the other facets."""
        if len(self._values_by_name) > _MAX_PARAMETERS:
            return
        facets = {name for name in self._values_by_name if not self._selects_content(name)}
        dropped_names = self._find_redundant_filters(facets)
        if dropped_names:
            names = sorted(dropped_names)
            quoted = _quote_names(names)
            summary = f"{quoted}: the pages only sort or filter what the list shows anyway."
            pattern = self._base_pattern.append_regex(build_parameter_regex(names))
            candidate = self._evaluate_rule(names, summary, pattern, set(), follows_links=False)
            if candidate:
                yield candidate
            if not candidate or candidate.unsafe_reason:
                dropped_names = set()
        names = sorted(facets - dropped_names)
        if names:
            summary = f"Combinations of {_quote_names(names)} only list what other pages show."
            any_name = build_alternation(names)
            pattern = self._base_pattern.append_regex(rf"\?(?:.*&)?{any_name}=.*&{any_name}=")
            dropped = self._find_nodes_with_any(dropped_names)
            candidate = self._evaluate_rule(names, summary, pattern, dropped, follows_links=True)
            if candidate:
                yield candidate

    def _find_redundant_filters(self, facets: set[str]) -> set[str]:
        filters = {name for name in facets if self._is_filter(name, facets)}
        # A filter whose pages add content is kept, and its pages then cover those of the others.
        while needed := [name for name in sorted(filters) if not self._is_covered(name, filters)]:
            filters.remove(max(needed, key=lambda name: len(self._values_by_name[name])))
        return filters

    def _find_nodes_with_any(self, names: set[str]) -> set[int]:
        return {node for node, node_names in self._names_by_node.items() if node_names & names}

    def _list_nodes_with(self, name: str) -> list[int]:
        return [node for node, node_names in self._names_by_node.items() if name in node_names]

    def _selects_content(self, name: str) -> bool:
        """Whether the parameter selects an item, an edition or a page of the listing."""
        context, values = self._context, self._values_by_name[name]
        if is_content_selector(name) or all(map(is_edition, values)):
            return True
        if not all(value.isdecimal() for value in values):
            return False
        # Filters together show the entries of the unfiltered page, and pagination does not.
        pages = context.filter_with_text(
            node for node, node_names in self._names_by_node.items() if node_names == {name}
        )
        base_node = context.find_node(context.get_base_url(pages[0])) if pages else NO_NODE
        if base_node == NO_NODE:
            return False
        base_url, base_entries = context.get_base_url(base_node), self._get_entries(base_node)
        variants = (node for node in pages if context.get_base_url(node) == base_url)
        entry_sets = [found for found in map(self._get_entries, variants) if found != base_entries]
        if not entry_sets:
            return False
        unrepeated_count = len(base_entries.difference(*entry_sets))
        return unrepeated_count > len(base_entries.intersection(*entry_sets)) / 10

    def _is_filter(self, name: str, facets: set[str]) -> bool:
        """A filter is combined with other `facets`, or changes the entries of the listing."""
        if len(self._values_by_name[name]) > _MAX_FILTER_VALUES:
            return False
        context, nodes = self._context, self._list_nodes_with(name)
        if any(len(self._names_by_node[node] & facets) > 1 for node in nodes):
            return True
        base_url = context.get_base_url(nodes[0])
        variants = [node for node in nodes if context.get_base_url(node) == base_url]
        pages = context.filter_with_text(variants[:MAX_COVERING_PAGES])
        return len(set(map(self._get_entries, pages))) > 1

    def _get_entries(self, node: int) -> frozenset[int]:
        """Returns the link targets of `node`, other than the variants of its own base URL."""
        context, base_url = self._context, self._context.get_base_url(node)
        targets = context.graph.get_links(node).tolist()
        return frozenset(target for target in targets if context.get_base_url(target) != base_url)

    def _is_covered(self, name: str, dropped_names: set[str]) -> bool:
        """Tests the pages that have `name` and the fewest other `dropped_names`."""
        pages = self._context.filter_with_text(self._list_nodes_with(name))
        name_counts = {node: len(self._names_by_node[node] & dropped_names) for node in pages}
        min_count = min(name_counts.values(), default=0)
        simplest_pages = [node for node in pages if name_counts[node] == min_count]
        dropped_nodes = self._find_nodes_with_any(dropped_names)
        coverage = self._create_coverage(dropped_nodes, follows_links=False)
        pairs = list(map(coverage.get_pair, sample_evenly(simplest_pages, 2 * _MAX_FILTER_VALUES)))
        if not pairs or any(pair.retained_page == NO_NODE for pair in pairs):
            return False
        options = ComparisonOptions(coverage.list_additions)
        return not compare_pages(self._context, pairs, options).distinct_pages

    def _evaluate_rule(
        self,
        names: list[str],
        description: str,
        pattern: UrlPattern,
        already_dropped: set[int],
        *,
        follows_links: bool,
    ) -> RuleCandidate | None:
        context, label = self._context, format_query_template(self._template, names)
        candidate = create_candidate(context, "facets", label, description, pattern)
        candidate.members = context.match_pattern(pattern)
        dropped_nodes = already_dropped | set(candidate.members)
        coverage = self._create_coverage(dropped_nodes, follows_links=follows_links)
        all_pairs = [
            coverage.get_pair(node)
            for node in context.filter_with_text(candidate.members)
            if node in self._names_by_node and node not in already_dropped
        ]
        unpaired = [pair.page for pair in all_pairs if pair.retained_page == NO_NODE]
        pairs = [pair for pair in all_pairs if pair.retained_page != NO_NODE]
        if len(pairs) < MIN_URL_COUNT:
            return None
        options = ComparisonOptions(coverage.list_additions)
        candidate.comparison = compare_pages(context, pairs, options)
        candidate.covering_pages = sorted(coverage.covering_pages)
        if not candidate.comparison.is_mostly_redundant:
            return None
        return finalize_candidate(context, candidate, unpaired)

    def _create_coverage(self, dropped_nodes: set[int], *, follows_links: bool) -> FacetCoverage:
        # A page may display any option of a facet, whichever one its URL selects.
        option_words = {
            word
            for name, values in self._values_by_name.items()
            if len(values) <= _MAX_OPTION_LABELS
            for label in (name, *values)
            for word in split_parts(unquote_plus(label))
            if not word.isdecimal()
        }
        retained_nodes = self._names_by_node.keys() - dropped_nodes
        return FacetCoverage(
            self._context, retained_nodes, dropped_nodes, option_words, follows_links=follows_links
        )


def _quote_names(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
