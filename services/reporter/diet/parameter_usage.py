"""Collects the URLs and values of each query or path parameter, and classifies the parameter."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from urllib.parse import unquote, unquote_plus

from ..graph.crawl_graph import NO_NODE
from ..simulation.url_rewrites import select_proxy_node
from .analysis_context import AnalysisContext
from .name_heuristics import (
    has_print_keyword,
    has_sort_keyword,
    is_content_selector,
    is_edition,
    is_random,
)
from .page_difference import ComparisonOptions, PagePair, list_changed_words
from .rule_candidates import MIN_URL_COUNT

# A parameter with more values than this on one base URL identifies content.
MAX_VALUES_PER_PAGE = 20
_MAX_PARAMETERS = 50
_QUERY_PARAMETER = re.compile(r"[?&]([^=&]+)=?([^&]*)")
_PATH_PARAMETER = re.compile(r";([^=;/]+)=([^;/]*)")


def collect_usages(context: AnalysisContext, only_name: str = "") -> dict[str, ParameterUsage]:
    """Returns the most frequent parameters by their decoded, lower-case names."""
    values: dict[str, dict[int, str]] = defaultdict(dict)
    raw_names: dict[str, set[str]] = defaultdict(set)
    for node in context.nodes:
        url = context.urls[node]
        if "?" not in url and ";" not in url:
            continue
        base_url, separator, query = url.partition("?")
        parameters = _QUERY_PARAMETER.findall(separator + query) + _PATH_PARAMETER.findall(base_url)
        for raw_name, value in parameters:
            name = unquote(raw_name).lower()
            if only_name in ("", name):
                values[name][node] = value
                raw_names[name].add(raw_name)
    frequent_names = sorted(values, key=lambda name: -len(values[name]))[:_MAX_PARAMETERS]
    return {
        name: ParameterUsage(context, name, sorted(raw_names[name]), values[name])
        for name in frequent_names
        if len(values[name]) >= MIN_URL_COUNT and name == name.strip() and name.isprintable()
    }


class ParameterUsage:
    """All occurrences of one parameter in one crawler's URLs."""

    def __init__(
        self, context: AnalysisContext, name: str, raw_names: list[str], values: dict[int, str]
    ) -> None:
        """`raw_names` has `name` as the URLs write it. `values` maps each node to its value."""
        self._context, self.name, self.raw_names, self.values = context, name, raw_names, values
        self.nodes = list(values)
        distinct_values = set(values.values())
        self.is_random = sum(map(is_random, distinct_values)) > 0.8 * len(distinct_values)
        self.may_select_content = is_content_selector(name) or any(map(is_edition, distinct_values))
        self.kind = self._infer_kind(distinct_values)

    def _infer_kind(self, distinct_values: set[str]) -> str:
        if self.is_random:
            return "session"
        only_value = min(distinct_values) if len(distinct_values) == 1 else ""
        if has_print_keyword(f"{self.name} {only_value}"):
            return "print_view"
        url_count = len(self.nodes)
        base_url_count = len(set(map(self._context.get_base_url, self.nodes)))
        is_combined = sum("&" in self._context.urls[node] for node in self.nodes) > url_count / 2
        is_on_listing = is_combined and url_count > MAX_VALUES_PER_PAGE * base_url_count / 2
        return "facets" if is_on_listing or has_sort_keyword(self.name) else "parameter"

    @cached_property
    def nodes_by_template(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = defaultdict(list)
        for node in self.nodes:
            groups[self._context.templates[node]].append(node)
        return self._context.specialize_templates(groups)

    @cached_property
    def nodes_by_stripped_url(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = defaultdict(list)
        for node in self.nodes:
            groups[self.get_stripped_url(node)].append(node)
        return groups

    def get_stripped_url(self, node: int) -> str:
        base_url, _, query = self._context.urls[node].partition("?")
        if ";" in base_url:
            base_url = _PATH_PARAMETER.sub(
                lambda match: "" if match[1] in self.raw_names else match[0], base_url
            )
        pairs = [pair for pair in query.split("&") if pair.partition("=")[0] not in self.raw_names]
        query = "&".join(pairs)
        return f"{base_url}?{query}" if query else base_url

    @cached_property
    def proxy_nodes(self) -> dict[str, int]:
        """Maps each stripped URL that was never fetched to the page that it is assumed to serve."""
        proxy_nodes = {}
        for url, nodes in self.nodes_by_stripped_url.items():
            stripped_node = self._context.find_node(url)
            if stripped_node == NO_NODE or self._context.is_unfetched[stripped_node]:
                proxy_nodes[url] = select_proxy_node(self._context.graph, nodes)
        return proxy_nodes

    def list_dropped_nodes(self) -> list[int]:
        """Returns the nodes that stripping the parameter removes: all but the proxy nodes."""
        retained_nodes = set(self.proxy_nodes.values())
        return [node for node in self.nodes if node not in retained_nodes]

    def create_pair(self, node: int, retained_page: int) -> PagePair:
        return PagePair(node, retained_page, unquote_plus(self.values[node]))

    def pair_with_original(self, node: int) -> PagePair:
        """The original is the same URL without this parameter, or else without any query."""
        if node not in self.values:
            return PagePair(node, NO_NODE)
        stripped_url = self.get_stripped_url(node)
        original = self._context.find_node(stripped_url)
        if original == NO_NODE:
            original = self._context.find_node(stripped_url.partition("?")[0])
        return self.create_pair(node, original)

    @cached_property
    def comparison_options(self) -> ComparisonOptions:
        if self.may_select_content:
            return ComparisonOptions(
                list_changed_words, is_variant_content=lambda _: True, allows_boilerplate=False
            )
        base_urls = {node: self._context.get_base_url(node) for node in self.nodes}
        occurrences = {(base_urls[node], value) for node, value in self.values.items()}
        value_counts = Counter(base_url for base_url, _ in occurrences)
        page_counts = Counter(value for _, value in occurrences)

        def is_variant_content(pair: PagePair) -> bool:
            if self.is_random:
                return len(value_counts) < MIN_URL_COUNT
            value, value_count = self.values[pair.page], value_counts[base_urls[pair.page]]
            # A value that occurs on several different pages does not select their content.
            page_count = max(page_counts[value], len(value_counts))
            is_widespread = page_count >= max(MIN_URL_COUNT, min(value_count, 10))
            return not is_widespread and (value.isdecimal() or value_count > MAX_VALUES_PER_PAGE)

        return ComparisonOptions(
            is_variant_content=is_variant_content,
            allows_reordering=self.kind == "facets",
            allows_substitution=self.kind in ("facets", "print_view"),
        )
