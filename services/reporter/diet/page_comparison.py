"""Decides whether pages have content that the pages retained for them do not have.

No similarity threshold is sufficient, because one sentence in a large template makes a page
distinct. Every added word must be explained: it repeats the page's URL or title, or it is volatile
(such as a timestamp), or it is boilerplate that the same variant adds to many different pages.
A word that replaces, reorders or negates others is never boilerplate.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched, chain, islice, zip_longest

import numpy as np

from ..graph.crawl_graph import NodeFlag
from .analysis_context import AnalysisContext, sample_evenly
from .page_difference import (
    ComparisonOptions,
    PageDifference,
    PagePair,
    compute_difference,
    list_added_words,
    list_unique_words,
)
from .stored_text import StoredText

# A finding needs this share of its pages to add no content.
MIN_REDUNDANT_SHARE = 0.6
_FIRST_SCREENING_SIZE, _SECOND_SCREENING_SIZE = 5, 24
_PAIRS_PER_BATCH = 50
# More added words than this are content, however many pages have them. The second limit applies
# if the variants belong to fewer than _MIN_PAGE_COUNT different pages.
_MAX_BOILERPLATE_WORDS, _MAX_BOILERPLATE_WORDS_FOR_FEW_PAGES = 30, 8
_MAX_VOLATILE_RUNS = 4
_MIN_PAGE_COUNT, _SUFFICIENT_PAGE_COUNT = 3, 5
# Boilerplate and volatile labels occur on at least this share of the pages.
_MIN_COMMON_SHARE = 0.8


@dataclass
class ComparisonResult:
    identical_count: int = 0
    # Pages with a different fingerprint: those in the sample, and those outside it.
    read_count: int = 0
    unread_count: int = 0
    # Maps each page that adds content to some of its added words, or to "" if it is unreadable.
    distinct_pages: dict[int, str] = field(default_factory=dict)
    boilerplate_words: Counter[str] = field(default_factory=Counter)
    has_volatile_words: bool = False

    @property
    def compared_count(self) -> int:
        return self.identical_count + self.read_count

    @property
    def is_mostly_redundant(self) -> bool:
        # Extrapolates from the pages that were read to those that were not.
        differing_count = self.read_count + self.unread_count
        distinct_estimate = len(self.distinct_pages) * differing_count / max(self.read_count, 1)
        page_count = self.compared_count + self.unread_count
        return distinct_estimate <= (1 - MIN_REDUNDANT_SHARE) * page_count


def compare_pages(
    context: AnalysisContext, pairs: Sequence[PagePair], options: ComparisonOptions
) -> ComparisonResult:
    """Counts pairs with equal fingerprints as identical, and reads a sample of the others."""
    secured = context.graph.get_mask(NodeFlag.SECURED)
    differing_pairs = [
        pair
        for pair in pairs
        if context.text_ids[pair.page] != context.text_ids[pair.retained_page]
        or secured[pair.retained_page] > secured[pair.page]
    ]
    differing_count = len(differing_pairs)
    variant_counts = Counter(pair.variant for pair in differing_pairs)

    def compare_sample(sample: Sequence[PagePair], *, is_coarse: bool = False) -> ComparisonResult:
        unread_count = differing_count - len(sample)
        result = ComparisonResult(len(pairs) - differing_count, len(sample), unread_count)
        _classify_pages(context, sample, len(variant_counts), options, result, is_coarse)
        return result

    def is_refuted(result: ComparisonResult) -> bool:
        return len(result.distinct_pages) == result.read_count and not result.is_mostly_redundant

    # Most candidates are wrong, and a small sample is enough to show that.
    if differing_count > _FIRST_SCREENING_SIZE:
        sample = sample_evenly(differing_pairs, _FIRST_SCREENING_SIZE)
        result = compare_sample(sample, is_coarse=True)
        if is_refuted(result):
            return result
    if differing_count > 4 * _SECOND_SCREENING_SIZE:
        by_frequency = sorted(
            differing_pairs, key=lambda pair: (-variant_counts[pair.variant], pair.variant)
        )
        result = compare_sample(by_frequency[:_SECOND_SCREENING_SIZE])
        if is_refuted(result):
            return result
    return compare_sample(_select_sample(context, differing_pairs))


def _select_sample(context: AnalysisContext, pairs: list[PagePair]) -> list[PagePair]:
    """Half is stratified by template and variant. The rest has the rarest size differences."""
    sample_size = context.reader.sample_size
    if len(pairs) <= sample_size:
        return pairs
    strata: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        strata[context.templates[pair.page], pair.variant[:2]].append(index)
    stratum_samples = (sample_evenly(stratum, sample_size // 2) for stratum in strata.values())
    round_robin = chain.from_iterable(zip_longest(*stratum_samples))
    stratified = (index for index in round_robin if index is not None)
    selected = dict.fromkeys(islice(stratified, sample_size // 2))

    sizes = context.graph.get_column("size")
    deltas = sizes[[pair.page for pair in pairs]] - sizes[[pair.retained_page for pair in pairs]]
    _, delta_ids, delta_counts = np.unique(deltas, return_inverse=True, return_counts=True)
    by_rarity = np.lexsort((-abs(deltas - np.median(deltas)), delta_counts[delta_ids])).tolist()
    outliers = (index for index in by_rarity if index not in selected)
    selected |= dict.fromkeys(islice(outliers, sample_size - len(selected)))
    return [pairs[index] for index in selected]


@dataclass
class _SampleDifferences:
    differences: list[PageDifference] = field(default_factory=list)
    unreadable_pages: list[int] = field(default_factory=list)
    # Pages that lack the content of their retained page, so their additions are no boilerplate.
    unrelated_pages: set[int] = field(default_factory=set)
    # The number of pages that have volatile words with each label.
    label_counts: Counter[str] = field(default_factory=Counter)


def _compute_differences(
    context: AnalysisContext, pairs: Sequence[PagePair], options: ComparisonOptions
) -> _SampleDifferences:
    sample = _SampleDifferences()
    for batch in batched(pairs, _PAIRS_PER_BATCH, strict=False):
        texts = context.reader.read_texts(node for pair in batch for node in pair[:2])
        retained_texts = {
            context.text_ids[node]: texts[node] for _, node, _ in batch if node in texts
        }
        for pair in batch:
            page, retained = texts.get(pair.page), texts.get(pair.retained_page)
            if not page or not retained:
                sample.unreadable_pages.append(pair.page)
                continue
            sample.differences.append(compute_difference(pair, page, retained, options))
            sample.label_counts.update({label for label, _ in page.volatile_words.values()})
            retained_id = context.text_ids[pair.retained_page]
            other = next((text for key, text in retained_texts.items() if key != retained_id), None)
            checks_content = options.list_additions is list_added_words
            if other and checks_content and not _has_same_subject(page, retained, other):
                sample.unrelated_pages.add(pair.page)
    return sample


def _classify_pages(
    context: AnalysisContext,
    pairs: Sequence[PagePair],
    variant_count: int,
    options: ComparisonOptions,
    result: ComparisonResult,
    is_coarse: bool,
) -> None:
    """Fills in `result`. With `is_coarse`, only a large difference makes a page distinct."""
    sample = _compute_differences(context, pairs, options)
    result.distinct_pages |= dict.fromkeys(sample.unreadable_pages, "")
    boilerplate = {}
    if options.allows_boilerplate:
        boilerplate = _find_boilerplate(context, sample.differences, variant_count)
    min_label_count = _MIN_COMMON_SHARE * len(sample.differences)
    for pair, words, volatile_runs, volatile_words in sample.differences:
        allowed_words, max_word_count = boilerplate.get(pair.variant, (set(), 0))
        if pair.page in sample.unrelated_pages:
            allowed_words = set()
        explained_words = [word for word in words if word in allowed_words]
        exceeds_limit = len(explained_words) > max_word_count
        content_words = [word for word in words if word not in allowed_words or exceeds_limit]
        # A timestamp is on nearly every page. On only a few pages, the same words are content.
        is_common = all(sample.label_counts[label] >= min_label_count for label, _ in volatile_runs)
        if not is_common or len(volatile_runs) > _MAX_VOLATILE_RUNS:
            content_words += volatile_words
        is_distinct = len(words) > _MAX_BOILERPLATE_WORDS if is_coarse else bool(content_words)
        if is_distinct:
            result.distinct_pages[pair.page] = " ".join(content_words[:12])[:200]
        else:
            unsigned_words = (word.lstrip("-") for word in explained_words)
            result.boilerplate_words.update(dict.fromkeys(unsigned_words, 1))
            result.has_volatile_words |= bool(volatile_runs)


def _find_boilerplate(
    context: AnalysisContext, differences: list[PageDifference], variant_count: int
) -> dict[str, tuple[set[str], int]]:
    """Maps each variant to the words that it adds to any page, and to their limit per page."""
    by_variant: dict[str, list[PageDifference]] = defaultdict(list)
    for difference in differences:
        by_variant[difference.pair.variant].append(difference)

    def count_retained_texts(group: list[PageDifference]) -> int:
        return len({context.text_ids[difference.pair.retained_page] for difference in group})

    has_many_pages = count_retained_texts(differences) >= _MIN_PAGE_COUNT
    max_words = _MAX_BOILERPLATE_WORDS if has_many_pages else _MAX_BOILERPLATE_WORDS_FOR_FEW_PAGES
    shared_words = set()
    if has_many_pages or len(by_variant) >= _MIN_PAGE_COUNT:
        shared_words = _find_common_words(differences, _MIN_COMMON_SHARE)
    # A breadcrumb parameter has few values, each on many pages. An id has many, each on few.
    required_page_count = max(_MIN_PAGE_COUNT, min(variant_count, _SUFFICIENT_PAGE_COUNT))
    boilerplate = {}
    for variant, group in by_variant.items():
        has_enough_pages = count_retained_texts(group) >= required_page_count
        own_words = _find_common_words(group, MIN_REDUNDANT_SHARE) if has_enough_pages else set()
        boilerplate[variant] = shared_words | own_words, max_words
    return boilerplate


def _find_common_words(differences: list[PageDifference], min_share: float) -> set[str]:
    page_counts = Counter(
        word for difference in differences for word in set(difference.words) if word[0] != "["
    )
    min_count = max(min_share * len(differences), _MIN_PAGE_COUNT)
    return {word for word, count in page_counts.items() if count >= min_count}


def _has_same_subject(page: StoredText, retained: StoredText, other: StoredText) -> bool:
    """Whether `page` has at least half of the words that distinguish `retained` from `other`."""
    unique_words = Counter(list_unique_words(retained, other))
    return (unique_words & page.word_counts).total() >= unique_words.total() / 2
