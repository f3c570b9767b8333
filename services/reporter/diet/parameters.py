"""Finds parameters that do not change the content, such as session ids and print switches."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext
from .name_heuristics import is_content_selector, is_signature_name
from .page_comparison import compare_pages
from .page_difference import PagePair
from .parameter_usage import MAX_VALUES_PER_PAGE, ParameterUsage, collect_usages
from .rule_candidates import (
    MIN_URL_COUNT,
    RuleCandidate,
    create_candidate,
    evaluate_candidate,
    finalize_candidate,
)
from .url_templates import (
    UrlPattern,
    build_parameter_regex,
    create_template_pattern,
    create_url_list_pattern,
    format_query_template,
)

_MAX_TEMPLATES, _MAX_LISTED_BASE_URLS = 30, 100
# A parameter that would need more do_not_crawl rules than this gets one strip_parameters rule.
_MAX_EXCLUSION_RULES = 3
_DESCRIPTIONS = {
    "session": "'{}' holds a session id: its value does not change the page.",
    "print_view": "'{}' asks for a print view of a page that is crawled without it.",
    "facets": "'{}' only sorts or filters what the list shows anyway.",
    "parameter": "'{}' does not change the content.",
}


def find_session_parameters(context: AnalysisContext) -> Iterator[RuleCandidate]:
    """Must run first, because a session id on every link hides all other duplicates."""
    for name in collect_usages(context):
        # Collected again for each name, because stripping a parameter rewrites the URLs.
        usage = collect_usages(context, name).get(name)
        if not usage or not usage.is_random:
            continue
        candidate = _propose_strip_rule(context, usage)
        if candidate and not candidate.unsafe_reason:
            context.rewrite_urls(usage.proxy_nodes, usage.list_dropped_nodes())
            yield candidate


def find_redundant_parameters(context: AnalysisContext) -> Iterator[RuleCandidate]:
    for usage in collect_usages(context).values():
        if len(context.filter_unclaimed(usage.nodes)) < MIN_URL_COUNT:
            continue
        strip_rule = _propose_strip_rule(context, usage)
        exclusion_rules = list(_propose_exclusion_rules(context, usage))
        if not strip_rule or (strip_rule.unsafe_reason and exclusion_rules):
            yield from exclusion_rules
            continue
        stripped_count = len(context.filter_unclaimed(strip_rule.members))
        excluded_count = sum(
            len(rule.members) for rule in exclusion_rules if not rule.unsafe_reason
        )
        if len(exclusion_rules) > _MAX_EXCLUSION_RULES or excluded_count < stripped_count:
            strip_rule.alternatives = exclusion_rules
            yield strip_rule
            continue
        for rule in exclusion_rules:
            rule.alternatives = [strip_rule]
            yield rule


def _propose_strip_rule(context: AnalysisContext, usage: ParameterUsage) -> RuleCandidate | None:
    """strip_parameters applies to the whole crawler, so every usage must be shown redundant."""
    pairs, unpaired, uncompared = _pair_with_stripped_urls(context, usage)
    # Two URLs with the same value at different positions show nothing about other values.
    informative_count = sum(
        usage.values[pair.page] != usage.values.get(pair.retained_page) for pair in pairs
    )
    if informative_count < max(MIN_URL_COUNT, len(unpaired)):
        return None
    comparison = compare_pages(context, pairs, usage.comparison_options)
    if not comparison.is_mostly_redundant:
        return None
    templates = list(usage.nodes_by_template)
    candidate = RuleCandidate(
        kind=usage.kind,
        crawler=context.crawler,
        template=format_query_template(templates[0] if len(templates) == 1 else "*", [usage.name]),
        description=_DESCRIPTIONS[usage.kind].format(usage.name),
        members=usage.list_dropped_nodes(),
        comparison=comparison,
        setting="strip_parameters",
        value=usage.name,
    )
    candidate.set_retained_pages(pairs)
    if {pair.retained_page for pair in pairs} <= set(usage.proxy_nodes.values()):
        candidate.description += " No URL without it has been fetched."
        if is_signature_name(usage.name) or usage.may_select_content:
            candidate.unsafe_reason = "By its name, the site may need it."
    unsupported = _filter_unsupported(context, usage, pairs, uncompared)
    return finalize_candidate(context, candidate, unpaired + unsupported)


def _pair_with_stripped_urls(
    context: AnalysisContext, usage: ParameterUsage
) -> tuple[list[PagePair], list[int], list[int]]:
    """Returns the pairs, the pages whose stripped URL has no text, and the uncomparable nodes."""
    pairs, unpaired, uncompared = [], [], []
    for url, nodes in usage.nodes_by_stripped_url.items():
        retained = usage.proxy_nodes[url] if url in usage.proxy_nodes else context.find_node(url)
        pages = [node for node in context.filter_with_text(nodes) if node != retained]
        if context.has_text[retained]:
            pairs += [usage.create_pair(node, retained) for node in pages]
        else:
            unpaired += pages
        if not pages and context.may_have_text(retained):
            uncompared += [node for node in nodes if context.may_have_text(node)]
    return pairs, unpaired, uncompared


def _filter_unsupported(
    context: AnalysisContext, usage: ParameterUsage, pairs: list[PagePair], nodes: list[int]
) -> list[int]:
    """Returns the uncompared `nodes` to which the evidence from `pairs` does not extend."""
    values = usage.values
    compared_templates = {context.templates[pair.page] for pair in pairs}
    compared_lengths = {len(values[pair.page]) for pair in pairs}
    compared_values: dict[str, set[str]] = defaultdict(set)
    for pair in pairs:
        pair_values = (values[node] for node in pair[:2] if node in values)
        compared_values[context.templates[pair.page]].update(pair_values)

    def is_supported(node: int) -> bool:
        template = context.templates[node]
        if usage.is_random and len(values[node]) in compared_lengths:
            return True
        if usage.get_stripped_url(node) not in usage.proxy_nodes:
            return template in compared_templates
        # A page that is linked with only one value may require it. Several values rule that out.
        return len(compared_values[template]) > 1 and values[node] in compared_values[template]

    return [node for node in nodes if not is_supported(node)]


def _propose_exclusion_rules(
    context: AnalysisContext, usage: ParameterUsage
) -> Iterator[RuleCandidate]:
    """Yields a do_not_crawl rule for each redundant template, and one for remaining base URLs."""
    description = _DESCRIPTIONS[usage.kind].format(usage.name)
    query_regex = build_parameter_regex(usage.raw_names)

    def evaluate_rule(template: str, base_pattern: UrlPattern) -> RuleCandidate | None:
        label = format_query_template(template, [usage.name])
        pattern = base_pattern.append_regex(query_regex)
        rule = create_candidate(context, usage.kind, label, description, pattern)
        return evaluate_candidate(context, rule, usage.pair_with_original, usage.comparison_options)

    remaining_nodes: list[int] = []
    for index, (template, nodes) in enumerate(usage.nodes_by_template.items()):
        is_eligible = index < _MAX_TEMPLATES and len(nodes) >= MIN_URL_COUNT
        rule = evaluate_rule(template, create_template_pattern(template)) if is_eligible else None
        if rule:
            yield rule
        elif len(nodes) < 10 or "{name}" in template:
            remaining_nodes += context.filter_unclaimed(nodes)
    base_urls = _find_redundant_base_urls(context, usage, remaining_nodes)
    if 0 < len(base_urls) <= _MAX_LISTED_BASE_URLS:
        list_pattern = create_url_list_pattern(base_urls)
        rule = evaluate_rule(f"{list_pattern.prefix}*", list_pattern)
        if rule:
            yield rule


def _find_redundant_base_urls(
    context: AnalysisContext, usage: ParameterUsage, nodes: list[int]
) -> list[str]:
    """Returns the base URLs of `nodes` on which the parameter adds no content."""
    pairs = [
        pair
        for pair in map(usage.pair_with_original, context.filter_with_text(nodes))
        if pair.retained_page != NO_NODE and context.has_text[pair.retained_page]
    ]
    if len(pairs) < MIN_URL_COUNT or is_content_selector(usage.name):
        return []
    base_urls = {pair.page: context.get_base_url(pair.page) for pair in pairs}
    variant_counts = Counter(base_urls.values())
    # A base URL with very many values would dominate the sample.
    pairs = [pair for pair in pairs if variant_counts[base_urls[pair.page]] <= MAX_VALUES_PER_PAGE]
    distinct_pages = compare_pages(context, pairs, usage.comparison_options).distinct_pages
    distinct_base_urls = {base_urls[node] for node in distinct_pages}
    return sorted({base_urls[pair.page] for pair in pairs} - distinct_base_urls)
