"""Finds parts of a site that duplicate another part: mirrored hosts, directories and print views.

Pages that may be duplicates suggest a mapping between their URLs. A mapping that many pairs
suggest is then tested on every URL that it matches.
"""

import re
from collections.abc import Callable, Iterator
from statistics import fmean

from ...common.model.urls import (
    get_authority,
    get_directory_prefix,
    get_origin,
    get_request_target,
)
from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext, sample_evenly
from .mirror_mappings import UrlAffixes, UrlMapping, find_frequent_mappings
from .name_heuristics import has_mirror_keyword, has_print_keyword, is_edition
from .page_difference import (
    ComparisonOptions,
    PagePair,
    list_added_words,
    list_changed_words,
    list_unique_words,
)
from .rule_candidates import MIN_URL_COUNT, RuleCandidate, create_candidate, evaluate_candidate
from .url_templates import UrlPattern, create_template_pattern, get_common_prefix, strip_query

_DESCRIPTIONS = {
    "mirror_host": "This host mirrors {}.",
    "mirror_folder": "These URLs mirror {}.",
    "print_view": "These are print views, or other views, of {}.",
    "case_twin": "These URLs differ only in case from {}.",
    "session": "These URLs carry a session id, and repeat {}.",
}


def find_mirrors(context: AnalysisContext) -> Iterator[RuleCandidate]:
    for mapping in find_frequent_mappings(context):
        candidates = (
            _evaluate_mapping(context, mirror, original)
            for mirror, original in _list_directions(context, *mapping)
        )
        candidate = next(candidates, None)
        if not candidate or candidate.unsafe_reason or candidate.exempt_urls:
            # The other side may be the one that has no content of its own.
            reverse = next(candidates, None)
            if reverse and not reverse.unsafe_reason and not (candidate and reverse.exempt_urls):
                candidate = reverse
        if candidate:
            yield candidate


def _list_directions(
    context: AnalysisContext, left: UrlAffixes, right: UrlAffixes
) -> list[UrlMapping]:
    """Returns the possible (mirror, original) assignments, the more likely first."""
    if _score_as_original(context, left, right) < _score_as_original(context, right, left):
        mirror, original = left, right
    else:
        mirror, original = right, left
    directions = [(mirror, original)]
    is_print_view = has_print_keyword(_get_distinct_part(mirror, original))
    if mirror.suffix == original.suffix and not is_print_view:
        directions.append((original, mirror))
    return [direction for direction in directions if _is_valid_direction(*direction)]


def _is_valid_direction(mirror: UrlAffixes, original: UrlAffixes) -> bool:
    contains_original = (
        not mirror.template
        and original.prefix.startswith(mirror.prefix)
        and mirror.suffix == original.suffix
    )
    return "{id}" not in original.prefix and not contains_original


def _score_as_original(
    context: AnalysisContext, side: UrlAffixes, other: UrlAffixes
) -> tuple[bool, int, int, float, int]:
    """Prefers no mirror keyword, then an earlier start URL, then a short and shallow URL."""
    distinct_part = _get_distinct_part(side, other)
    has_no_keyword = not (has_print_keyword(distinct_part) or has_mirror_keyword(distinct_part))
    regex = re.compile(side.pattern.regex)
    start_indexes = [index for index, url in enumerate(context.start_urls) if regex.match(url)]
    first_start = min(start_indexes, default=2**31)
    nodes = context.graph.get_prefix_range(strip_query(side.pattern.prefix))
    depths = [context.depths[node] for node in sample_evenly(nodes, 100)] or [0]
    return has_no_keyword, -first_start, -len(side.suffix), -fmean(depths), -len(distinct_part)


def _get_distinct_part(side: UrlAffixes, other: UrlAffixes) -> str:
    """Returns the parts of the prefix and suffix that `other` lacks, separated by a space."""
    common_prefix = get_common_prefix([side.prefix, other.prefix])
    suffix = side.suffix if side.suffix != other.suffix else ""
    return f"{side.prefix.removeprefix(common_prefix)} {suffix}"


def _evaluate_mapping(
    context: AnalysisContext, mirror: UrlAffixes, original: UrlAffixes
) -> RuleCandidate | None:
    get_pair = _create_pair_function(context, mirror, original)
    matches = context.match_pattern(mirror.pattern)
    sample = sample_evenly(context.filter_with_text(context.filter_unclaimed(matches)), 20)
    sample_originals = (get_pair(node).retained_page for node in sample)
    originals = context.filter_unclaimed(node for node in sample_originals if node != NO_NODE)
    if len(originals) < max(MIN_URL_COUNT, len(sample) / 2):
        return None
    kind, pattern = _infer_kind(mirror, original), mirror.pattern
    if not pattern.suffix_regex and not pattern.prefix.endswith("/"):
        common_prefix = get_common_prefix([context.urls[node] for node in matches])
        pattern = UrlPattern(max(pattern.prefix, get_directory_prefix(common_prefix), key=len))
    description = _DESCRIPTIONS[kind].format(original.label)
    candidate = create_candidate(context, kind, mirror.label, description, pattern)
    is_named_print = has_print_keyword(_get_distinct_part(mirror, original))
    options = ComparisonOptions(
        list_added_words if kind == "print_view" else list_changed_words,
        allows_boilerplate=is_named_print or _have_unique_content(context, originals),
        allows_substitution=is_named_print,
    )
    if not evaluate_candidate(context, candidate, get_pair, options):
        return None
    has_differences = candidate.comparison.read_count > 0
    if kind != "case_twin" and has_differences and not options.allows_boilerplate:
        return None
    if (has_differences or candidate.exempt_urls) and _may_be_edition(kind, mirror, original):
        candidate.unsafe_reason = (
            "It may be another version or language, and not every page is identical."
        )
    if candidate.unsafe_reason:
        candidate.clear_exemptions()
    elif kind == "mirror_host" and candidate.exempt_urls.keys() <= context.seed_nodes:
        _convert_to_host_alias(context, candidate, mirror.prefix, original.prefix)
    return candidate


def _create_pair_function(
    context: AnalysisContext, mirror: UrlAffixes, original: UrlAffixes
) -> Callable[[int], PagePair]:
    prefix_regex = re.compile(create_template_pattern(mirror.prefix).regex)

    def get_pair(node: int) -> PagePair:
        url = context.urls[node]
        match = prefix_regex.match(url)
        infix = url[match.end() :].removesuffix(mirror.suffix) if match else ""
        original_node = context.find_node(original.prefix + infix + original.suffix)
        return PagePair(node, NO_NODE if original_node == node else original_node)

    return get_pair


def _infer_kind(mirror: UrlAffixes, original: UrlAffixes) -> str:
    if "{id}" in mirror.prefix:
        return "session"
    if mirror.label.lower() == original.label.lower():
        return "case_twin"
    # An alternative view extends each page's URL, whereas a mirror has a separate root.
    is_named_print = has_print_keyword(_get_distinct_part(mirror, original))
    is_view = mirror.suffix != original.suffix or is_named_print
    if is_view and get_origin(mirror.prefix) == get_origin(original.prefix):
        return "print_view"
    are_roots = get_request_target(mirror.prefix) == get_request_target(original.prefix) == "/"
    return "mirror_host" if are_roots and not mirror.template else "mirror_folder"


def _may_be_edition(kind: str, mirror: UrlAffixes, original: UrlAffixes) -> bool:
    mirror_part = _get_distinct_part(mirror, original)
    segments = re.split(r"[/ ]", f"{mirror_part} {_get_distinct_part(original, mirror)}")
    if any(is_edition(segment) or segment.isdecimal() for segment in segments):
        return True
    return kind == "mirror_host" and is_edition(mirror_part.partition(".")[0])


def _have_unique_content(context: AnalysisContext, pages: list[int]) -> bool:
    """Without unique content, "Product 5" would count as a duplicate of "Article 5"."""
    texts = list(context.reader.read_texts(sample_evenly(pages, 5)).values())
    unique_count = sum(
        bool(list_unique_words(text, texts[index - 1])) for index, text in enumerate(texts)
    )
    return unique_count > len(texts) / 2


def _convert_to_host_alias(
    context: AnalysisContext, candidate: RuleCandidate, mirror_url: str, main_url: str
) -> None:
    """Uses duplicate_hosts if possible, so that links to the mirror count for the main host."""
    alias, host = get_authority(mirror_url), get_authority(main_url)
    duplicate_hosts = context.duplicate_hosts
    has_same_scheme = mirror_url.partition(":")[0] == main_url.partition(":")[0]
    span = context.graph.get_prefix_range(mirror_url)
    has_foreign_urls = context.is_foreign[span.start : span.stop].any()
    is_host_an_alias = any(host in aliases for aliases in duplicate_hosts.values())
    if not has_same_scheme or has_foreign_urls or alias in duplicate_hosts or is_host_an_alias:
        return
    candidate.clear_exemptions()
    candidate.pattern, candidate.setting, candidate.value = None, "duplicate_hosts", {host: [alias]}
    context.duplicate_hosts = duplicate_hosts | {host: [*duplicate_hosts.get(host, []), alias]}
