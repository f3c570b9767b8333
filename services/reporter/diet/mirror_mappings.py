"""Infers URL mappings, such as `/print/*` to `/*`, from pairs of pages that may be duplicates."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from os.path import commonprefix
from typing import NamedTuple

from ...common.model.urls import get_origin, get_request_target
from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext, group_by_key, sample_evenly
from .rule_candidates import MIN_URL_COUNT
from .url_templates import RANDOM_ID, UrlPattern, create_template_pattern, escape_regex

_MAX_PAIRS, _MAX_MAPPINGS, _MAX_GROUP_SIZE = 20_000, 150, 50
_URL_TOKEN = re.compile(r"[0-9A-Za-z%]+|.")


class UrlAffixes(NamedTuple):
    """One side of a mapping: the URLs with `prefix` and `suffix`. `prefix` may contain {id}."""

    prefix: str
    suffix: str = ""
    # Restricts the URLs where `suffix` alone would match too many.
    template: str = ""

    @property
    def label(self) -> str:
        if not self.template:
            return f"{self.prefix}*{self.suffix}"
        return self.template if self.template.endswith(self.suffix) else self.template + self.suffix

    @property
    def pattern(self) -> UrlPattern:
        suffix_regex = f".*{escape_regex(self.suffix)}$"
        if not self.template:
            pattern = create_template_pattern(self.prefix)
            return pattern.append_regex(suffix_regex) if self.suffix else pattern
        prefix, template_regex = create_template_pattern(self.template)
        if self.template.endswith(self.suffix):
            return UrlPattern(prefix, f"{template_regex}$")
        return UrlPattern(prefix, f"(?={suffix_regex}){template_regex}(?:\\?|$)")


UrlMapping = tuple[UrlAffixes, UrlAffixes]


def find_frequent_mappings(context: AnalysisContext) -> list[UrlMapping]:
    """Returns the mappings that at least MIN_URL_COUNT pairs suggest, the most frequent first."""
    counts: Counter[UrlMapping] = Counter()
    for first_node, second_node in set(_find_possible_duplicates(context)):
        mappings = _infer_mappings(context, first_node, second_node)
        counts.update((min(sides), max(sides)) for sides in mappings)
    return [sides for sides, count in counts.most_common(_MAX_MAPPINGS) if count >= MIN_URL_COUNT]


def _find_possible_duplicates(context: AnalysisContext) -> Iterator[tuple[int, int]]:
    """Pairs pages that share a text, a title or a file name, and each page with its referrer."""
    pages = context.filter_with_text(context.filter_unclaimed(context.nodes))
    text_keys = (context.text_ids[node] + 1 for node in pages)  # A key of 0 would be ignored.
    title_hashes = context.graph.get_column("title_hash")[pages].tolist()
    file_names = (context.urls[node].rstrip("/").rpartition("/")[2] for node in pages)
    for keys in (text_keys, title_hashes, file_names):
        yield from _pair_by_key(context, pages, keys)
    referrers = context.graph.get_column("referrer")
    for node in sample_evenly(pages, _MAX_PAIRS):
        referrer = int(referrers[node])
        if referrer != NO_NODE and context.is_own[referrer]:
            yield node, referrer


def _pair_by_key(
    context: AnalysisContext, pages: list[int], keys: Iterable[Hashable]
) -> list[tuple[int, int]]:
    """Pairs each page with the preferred page that has the same key."""
    pairs = []
    for group in sample_evenly(group_by_key(pages, keys), _MAX_PAIRS):
        preferred, *others = sorted(group[: 1 + _MAX_GROUP_SIZE], key=context.get_precedence)
        pairs += [(other, preferred) for other in others]
    return sample_evenly(pairs, _MAX_PAIRS)


def _infer_mappings(
    context: AnalysisContext, left_node: int, right_node: int
) -> Iterator[UrlMapping]:
    urls = context.urls[left_node], context.urls[right_node]
    has_same_base_url = context.get_base_url(left_node) == context.get_base_url(right_node)
    if has_same_base_url or not all(map(get_origin, urls)):
        return
    left, right = ([get_origin(url), *_URL_TOKEN.findall(get_request_target(url))] for url in urls)
    yield from _infer_prefix_mapping(left, right)
    # The first two tokens are the origin and the slash after it.
    shared_count = len(commonprefix([left, right]))
    if shared_count < 2:
        return
    if shared_count > 2:
        if not left[shared_count - 1][0].isalnum():
            shared_count -= 1  # A separator belongs to the suffix.
        root_url = get_origin(urls[0]) + "/"
        yield (
            UrlAffixes(root_url, "".join(left[shared_count:]), context.templates[left_node]),
            UrlAffixes(root_url, "".join(right[shared_count:]), context.templates[right_node]),
        )
    yield from _infer_circumfix_mapping(left, right, shared_count)


def _infer_prefix_mapping(left: list[str], right: list[str]) -> Iterator[UrlMapping]:
    """For token lists that have the same ending."""
    shared_count = len(commonprefix([left[::-1], right[::-1]]))
    if shared_count < 2:
        return
    if not left[-shared_count][0].isalnum():
        shared_count -= 1  # A separator belongs to the prefix.
    prefixes = ("".join(tokens[:-shared_count]) for tokens in (left, right))
    left_side, right_side = (
        UrlAffixes(get_origin(prefix) + RANDOM_ID.sub("{id}", get_request_target(prefix)))
        for prefix in prefixes
    )
    if left_side != right_side:
        yield left_side, right_side


def _infer_circumfix_mapping(left: list[str], right: list[str], start: int) -> Iterator[UrlMapping]:
    """For token lists that differ on both sides of a shared number or name after `start`."""
    shared = [token for token in left[start:] if token in right[start:] and token[0].isalnum()]
    if not shared:
        return
    key = max(shared, key=lambda token: (token.isdecimal(), len(token)))

    def split_at_key(tokens: list[str]) -> UrlAffixes:
        index = tokens.index(key, start)
        return UrlAffixes("".join(tokens[:index]), "".join(tokens[index + 1 :]))

    left_side, right_side = split_at_key(left), split_at_key(right)
    if left_side.prefix != right_side.prefix and left_side.suffix != right_side.suffix:
        yield left_side, right_side
