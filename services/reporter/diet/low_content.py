"""Finds URL families with almost no distinct content: calendars, error pages and thin pages."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median

from ...common.policy.page_text import has_digit
from ..graph.crawl_graph import NO_NODE, NodeFlag
from .analysis_context import AnalysisContext, create_family_pattern, sample_evenly
from .calendar_text import (
    get_undated_fingerprint,
    get_undated_words,
    has_varying_dates,
    list_event_words,
)
from .page_comparison import MIN_REDUNDANT_SHARE
from .page_difference import ComparisonOptions, PagePair, list_unique_words
from .rule_candidates import (
    MIN_URL_COUNT,
    RuleCandidate,
    create_candidate,
    create_url_list_candidates,
    evaluate_candidate,
    finalize_candidate,
)
from .stored_text import StoredText
from .url_templates import UrlPattern, parse_parameters
from .word_order import find_moved_words

_MAX_FAMILIES = 200
_MIN_PAGE_COUNT = 8
_CALENDAR_SAMPLE_SIZE = 9
_MIN_THIN_FAMILY_SIZE, _THIN_SAMPLE_SIZE, _MIN_SUBSTANTIAL_WORDS = 200, 30, 20
_NOT_FOUND_PHRASE = re.compile(
    r"not found|no longer|no such|does ?n.?t exist|does not exist|(?:can|could) ?n.?t (?:be )?f"
    r"|could not|not available|unavailable|has been (?:removed|deleted)|nothing here|\b404\b"
)
_MAX_ERROR_PAGE_WORDS = 300
_SOFT_404_DESCRIPTION = "These are error pages that are served with 200."
_CALENDAR_DESCRIPTION = (
    "A calendar: its pages differ only in their dates. Later entries will be missed."
)


def _iter_families(context: AnalysisContext, min_pages: int) -> Iterator[tuple[str, list[int]]]:
    """Yields each family that has `min_pages` unclaimed pages with text, and those pages."""
    for family, nodes in islice(context.families.items(), _MAX_FAMILIES):
        pages = context.filter_with_text(context.filter_unclaimed(nodes))
        if len(pages) >= min_pages:
            yield family, pages


def _evaluate_keeping_one(
    context: AnalysisContext,
    candidate: RuleCandidate,
    retained_page: int,
    options: ComparisonOptions,
    pages: list[int],
) -> RuleCandidate | None:
    """Exempts `retained_page`, because the text that all `pages` share is content too."""
    # A later crawl may not reach a URL that has a random id.
    if "{id}" in candidate.template and len({context.depths[node] for node in pages}) > 1:
        candidate.unsafe_reason = "The ids in its URLs may change from one crawl to the next."
    candidate.exempt_urls = {retained_page: context.urls[retained_page]}
    return evaluate_candidate(
        context, candidate, lambda node: PagePair(node, retained_page), options
    )


def find_calendars(context: AnalysisContext) -> Iterator[RuleCandidate]:
    options = ComparisonOptions(list_event_words, allows_boilerplate=False)
    for family, pages in _iter_families(context, _MIN_PAGE_COUNT):
        if not has_digit(context.urls[pages[0]].split("/", 3)[-1]):
            continue
        texts = context.reader.read_texts(sample_evenly(pages, _CALENDAR_SAMPLE_SIZE))
        if not has_varying_dates(texts.values()):
            continue
        empty_page = _find_empty_calendar_page(context, pages, texts)
        if empty_page == NO_NODE:
            continue
        pattern = create_family_pattern(family)
        candidate = create_candidate(context, "calendar", family, _CALENDAR_DESCRIPTION, pattern)
        if _evaluate_keeping_one(context, candidate, empty_page, options, pages):
            yield candidate


def _find_empty_calendar_page(
    context: AnalysisContext, pages: list[int], sample: dict[int, StoredText]
) -> int:
    """Returns a page that, apart from dates, equals a third of `sample`, or else NO_NODE."""
    get_key: Callable[[StoredText], str]
    for get_key in (get_undated_words, get_undated_fingerprint):
        [(common_key, count)] = Counter(map(get_key, sample.values())).most_common(1)
        if common_key and count >= len(sample) / 3:
            preferred_pages = sorted(pages, key=context.get_precedence)[:_CALENDAR_SAMPLE_SIZE]
            texts = context.reader.read_texts(preferred_pages) | sample
            return next(node for node, text in texts.items() if get_key(text) == common_key)
    return NO_NODE


def _is_error_page(text: StoredText) -> bool:
    is_short = len(text.words) < _MAX_ERROR_PAGE_WORDS
    return is_short and _NOT_FOUND_PHRASE.search(" ".join(text.words)) is not None


def find_identical_pages(context: AnalysisContext) -> Iterator[RuleCandidate]:
    """Finds error pages that the indexer took for content, and pages that a family repeats."""
    for family, pages in _iter_families(context, _MIN_PAGE_COUNT):
        [(common_id, count)] = Counter(context.text_ids[node] for node in pages).most_common(1)
        duplicates = [node for node in pages if context.text_ids[node] == common_id]
        retained_page = min(duplicates, key=context.get_precedence)
        text = context.reader.read_texts([retained_page]).get(retained_page)
        if not text:
            continue
        is_error = _is_error_page(text)
        if is_error:
            kind, description = "soft_404", _SOFT_404_DESCRIPTION
            options = ComparisonOptions(allows_boilerplate=False)
        elif count >= MIN_REDUNDANT_SHARE * len(pages):
            kind, description = "identical", "All show the same page."
            options = ComparisonOptions(_list_all_differences)
        else:
            continue
        pattern = create_family_pattern(family)
        candidate = create_candidate(context, kind, family, description, pattern)
        if text.metadata.is_script_shell:
            candidate.unsafe_reason = (
                "They are empty without their script, which may fill each differently."
            )
        is_redundant = _evaluate_keeping_one(context, candidate, retained_page, options, pages)
        # A family that has distinct pages will get more of them, so it gets no pattern.
        if is_redundant and not candidate.comparison.distinct_pages:
            yield candidate
        elif is_error and count > MIN_URL_COUNT:
            pairs = [PagePair(node, retained_page) for node in duplicates if node != retained_page]
            yield from create_url_list_candidates(context, kind, description, pairs)


def _list_all_differences(pair: PagePair, page: StoredText, retained: StoredText) -> list[str]:
    """The brackets keep each word from being explained as boilerplate, volatile or a URL word."""
    words = [*(page.word_counts - retained.word_counts), *find_moved_words(page, retained)]
    return [f"[{word}] differs" for word in words]


def find_soft_404s(context: AnalysisContext) -> Iterator[RuleCandidate]:
    is_error = context.graph.get_mask(NodeFlag.SOFT_404)
    errors = [node for node in context.filter_unclaimed(context.nodes) if is_error[node]]
    for family, count in Counter(map(context.get_family, errors)).most_common(_MAX_FAMILIES):
        # A pattern that starts with {name} would exclude a whole host for some broken links.
        if count < MIN_URL_COUNT or family.split("/", 3)[-1].startswith("{name}"):
            continue
        pattern = create_family_pattern(family)
        candidate = create_candidate(context, "soft_404", family, _SOFT_404_DESCRIPTION, pattern)
        candidate.members = context.match_pattern(pattern)
        # A few broken links are no evidence about a majority of unfetched members.
        fetched = [node for node in candidate.members if not context.is_unfetched[node]]
        if count >= MIN_REDUNDANT_SHARE * len(candidate.members) and all(is_error[fetched]):
            candidate.comparison.identical_count = count
            yield finalize_candidate(context, candidate)
    pairs = [PagePair(node, NO_NODE) for node in context.filter_unclaimed(errors)]
    for candidate in create_url_list_candidates(context, "soft_404", _SOFT_404_DESCRIPTION, pairs):
        candidate.comparison.identical_count = len(candidate.members)
        yield candidate


def find_thin_directories(context: AnalysisContext) -> Iterator[RuleCandidate]:
    for family, pages in _iter_families(context, _THIN_SAMPLE_SIZE):
        nodes = context.families[family]
        if len(nodes) < _MIN_THIN_FAMILY_SIZE:
            return
        texts = list(context.reader.read_texts(sample_evenly(pages, _THIN_SAMPLE_SIZE)).values())
        if len(texts) < _THIN_SAMPLE_SIZE / 2:
            continue
        word_lists = [list_unique_words(text, texts[index - 1]) for index, text in enumerate(texts)]
        word_count = median(sum(not has_digit(word) for word in words) for words in word_lists)
        number_count = median(sum(map(has_digit, words)) for words in word_lists)
        if word_count >= max(_MIN_SUBSTANTIAL_WORDS, number_count):
            continue
        description = (
            "A typical page has little of its own "
            f"(words: {word_count:.0f}, figures: {number_count:.0f})."
        )
        pattern = _choose_thin_pattern(context, family, nodes)
        candidate = create_candidate(context, "thin_folder", family, description, pattern)
        candidate.members = context.match_pattern(pattern)
        candidate.comparison.read_count = len(texts)
        candidate.unsafe_reason = "Only a person can say whether they are worth having."
        yield candidate


def _choose_thin_pattern(context: AnalysisContext, family: str, nodes: list[int]) -> UrlPattern:
    """Prefers the directory's prefix, if that matches at most one URL besides `nodes`."""
    pattern = create_family_pattern(family)
    is_subdirectory = pattern.prefix.count("/") > 3 and not parse_parameters(context.urls[nodes[0]])
    directory_pattern = UrlPattern(pattern.prefix[: pattern.prefix.rfind("/") + 1])
    if is_subdirectory and len(context.match_pattern(directory_pattern)) <= len(nodes) + 1:
        return directory_pattern
    return pattern
