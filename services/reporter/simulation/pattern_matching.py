"""Matches URL patterns against a crawl graph, testing each only on the range that it can match."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from ...common.model.urls import get_origin, normalize_escapes
from ...common.policy.pattern_syntax import PatternTimeoutError
from ...common.policy.patterns import PatternList
from ..graph.crawl_graph import CrawlGraph, Mask, Nodes, list_nodes

# The leading literal characters of a regexp, except one that a quantifier makes optional.
_LITERAL_PREFIX = re.compile(r"regexp:\^((?:(?:[\w/:%~=&,;@!-]|\\[.?])(?![?*{]))*)")
_ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_INLINE_FLAGS = re.compile(r"\(\?[^:!=]")
_HOST_AND_PATH = re.compile(r"(?:https?://)?[\w.-]+(?::\d+)?(/[\w/.~-]*)", re.ASCII)


def match_patterns(graph: CrawlGraph, patterns: list[str], candidates: Mask) -> Mask:
    """Returns the `candidates` that match. As in a crawl, a timeout counts as a match."""
    matched = graph.create_mask()
    for pattern in patterns:
        if not pattern or pattern.startswith(("-", "#")):
            continue
        pattern_list = PatternList([pattern])
        host_and_path = _HOST_AND_PATH.fullmatch(pattern)
        if host_and_path:
            path = host_and_path[1]
            for span in _find_host_ranges(graph, pattern_list, path, list_nodes(candidates)):
                matched[span.start : span.stop] |= candidates[span.start : span.stop]
        else:
            span = graph.get_prefix_range(_get_required_prefix(pattern))
            nodes = list_nodes((candidates & ~matched)[span.start : span.stop]) + span.start
            matched[nodes] = _test_urls(pattern_list.match_url, graph.get_urls(nodes))
    exceptions = [pattern for pattern in patterns if pattern.startswith("-")]
    if exceptions:
        match_exception = PatternList(exceptions).match_exception
        still_matches = _test_urls(lambda url: not match_exception(url), graph.get_urls(matched))
        matched[list_nodes(matched)] = still_matches
    return matched


def _find_host_ranges(
    graph: CrawlGraph, pattern_list: PatternList, path: str, nodes: Nodes
) -> Iterator[range]:
    """Tests each origin once, because a host and `path` match all of a range or none of it."""
    index = 0
    while index < len(nodes):
        origin = get_origin(graph.urls[nodes[index]])
        if not origin:
            index += 1
            continue
        if pattern_list.match_url(origin + path):
            yield graph.get_prefix_range(origin + path)
        origin_end = np.int32(graph.get_prefix_range(f"{origin}/").stop)
        index = max(int(nodes.searchsorted(origin_end)), index + 1)


def _get_required_prefix(pattern: str) -> str:
    """Returns a prefix of every URL that matches `pattern`, which may be empty."""
    if pattern.startswith("^"):
        return "" if "[" in pattern else normalize_escapes(pattern[1:].removesuffix("$"))
    literal_prefix = _LITERAL_PREFIX.match(pattern)
    if not literal_prefix or "\\\\" in pattern or _INLINE_FLAGS.search(pattern):
        return ""
    # A "|" outside every group allows other prefixes.
    top_level, group_count = _ESCAPE_OR_SET.sub("", pattern), 1
    while group_count:
        top_level, group_count = _INNERMOST_GROUP.subn("", top_level)
    return "" if "|" in top_level else literal_prefix[1].replace("\\", "")


def _test_urls(predicate: Callable[[str], object], urls: list[str]) -> list[bool]:
    results: list[bool] = []
    remaining_urls = iter(urls)
    while len(results) < len(urls):
        try:
            results.extend(map(bool, map(predicate, remaining_urls)))
        except PatternTimeoutError:
            results.append(True)
    return results
