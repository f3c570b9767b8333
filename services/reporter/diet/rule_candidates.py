"""A proposed rule with its evidence. RuleValidator makes the final decision on its safety."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, islice

from ...common.settings.additions import RuleValue
from ..graph.crawl_graph import NO_NODE
from .analysis_context import AnalysisContext
from .page_comparison import ComparisonResult, compare_pages
from .page_difference import ComparisonOptions, PagePair
from .url_templates import UrlPattern, create_url_list_pattern

MIN_URL_COUNT = 3
MAX_EXEMPT_URLS = 100
# A rule may cover unfetched URLs only if this many pages were compared.
_MIN_COMPARED_TO_GENERALIZE = 10
# A rule that needs exemptions has known false positives, so it may cover few unfetched URLs.
_MAX_UNFETCHED_SHARE_WITH_EXEMPTIONS = 0.05
_MAX_URLS_PER_LIST, _MAX_URL_LISTS = 200, 10


@dataclass(eq=False)
class RuleCandidate:
    kind: str
    crawler: str
    template: str
    # The first sentence of the finding's evidence.
    description: str
    # The nodes that the rule drops.
    members: list[int]
    comparison: ComparisonResult
    # A do_not_crawl rule has a pattern. A rule for any other setting has a value.
    pattern: UrlPattern | None = None
    setting: str = "do_not_crawl"
    value: RuleValue = ""
    # Either maps each member to a page with the same content, or lists pages that together have
    # the content of all members.
    retained_pages: dict[int, int] = field(default_factory=dict)
    covering_pages: list[int] = field(default_factory=list)
    # The nodes that are excluded from the pattern, with their URLs.
    exempt_urls: dict[int, str] = field(default_factory=dict)
    bridge_count: int = 0
    # Empty as long as the rule may be safe.
    unsafe_reason: str = ""
    orphaned_count: int = 0
    # The candidates to try instead if this one would orphan pages.
    alternatives: list[RuleCandidate] = field(default_factory=list)

    @property
    def rule_value(self) -> RuleValue:
        if not self.pattern:
            return self.value
        return self.pattern.exclude_urls(list(self.exempt_urls.values())).rule_value

    def exempt_nodes(self, context: AnalysisContext, nodes: Sequence[int]) -> None:
        # Neither collection is modified in place, because a shallow copy may share it.
        self.exempt_urls = self.exempt_urls | {node: context.urls[node] for node in nodes}
        self.members = [node for node in self.members if node not in self.exempt_urls]

    def clear_exemptions(self) -> None:
        self.members = sorted([*self.members, *self.exempt_urls])
        self.exempt_urls = {}

    def set_retained_pages(self, pairs: Sequence[PagePair]) -> None:
        self.retained_pages = {pair.page: pair.retained_page for pair in pairs}


def create_candidate(
    context: AnalysisContext, kind: str, template: str, description: str, pattern: UrlPattern
) -> RuleCandidate:
    comparison = ComparisonResult()
    return RuleCandidate(kind, context.crawler, template, description, [], comparison, pattern)


def evaluate_candidate(
    context: AnalysisContext,
    candidate: RuleCandidate,
    get_pair: Callable[[int], PagePair],
    options: ComparisonOptions,
) -> RuleCandidate | None:
    """Fills in the members and comparison of `candidate`. None if they are not redundant."""
    assert candidate.pattern
    pattern = candidate.pattern.exclude_urls(list(candidate.exempt_urls.values()))
    candidate.members = context.match_pattern(pattern)
    pairs, unpaired = _pair_members(context, candidate.members, get_pair)
    if len(pairs) < max(MIN_URL_COUNT, len(context.filter_with_text(unpaired))):
        return None
    candidate.comparison = compare_pages(context, pairs, options)
    candidate.set_retained_pages(pairs)
    if not candidate.comparison.is_mostly_redundant:
        return None
    return finalize_candidate(context, candidate, unpaired)


def _pair_members(
    context: AnalysisContext, members: Sequence[int], get_pair: Callable[[int], PagePair]
) -> tuple[list[PagePair], list[int]]:
    """Returns the pairs to compare, and the members that may be the only copy of their content."""
    pairs, unpaired = [], []
    for node in filter(context.may_have_text, context.filter_unclaimed(members)):
        pair = get_pair(node)
        if pair.retained_page == NO_NODE:
            unpaired.append(node)
        elif context.has_text[node] and context.has_text[pair.retained_page]:
            pairs.append(pair)
        elif context.has_text[node] or not context.may_have_text(pair.retained_page):
            unpaired.append(node)
    return pairs, unpaired


def finalize_candidate(
    context: AnalysisContext, candidate: RuleCandidate, unpaired: Sequence[int] = ()
) -> RuleCandidate:
    """Exempts the pages that must be kept if that is reliable, and otherwise sets unsafe_reason."""
    comparison = candidate.comparison
    unfetched_count = sum(context.is_unfetched[node] for node in candidate.members)
    max_unfetched_count = _MAX_UNFETCHED_SHARE_WITH_EXEMPTIONS * comparison.compared_count
    is_fully_checked = not comparison.unread_count and unfetched_count <= max_unfetched_count
    required_pages = [*comparison.distinct_pages, *unpaired]
    can_exempt = candidate.pattern and is_fully_checked and len(required_pages) <= MAX_EXEMPT_URLS
    if candidate.unsafe_reason:
        return candidate
    if required_pages and not can_exempt:
        candidate.unsafe_reason = _describe_loss(context, comparison, unpaired)
    elif unfetched_count and comparison.compared_count < _MIN_COMPARED_TO_GENERALIZE:
        candidate.unsafe_reason = "Too few of its URLs are fetched to judge the rest by."
    elif candidate.pattern:
        seeds = [node for node in candidate.members if node in context.seed_nodes]
        candidate.exempt_nodes(context, required_pages + seeds)
    return candidate


def _describe_loss(
    context: AnalysisContext, comparison: ComparisonResult, unpaired: Sequence[int]
) -> str:
    if not comparison.distinct_pages:
        example_url = context.urls[unpaired[0]]
        return f"No original is known for {len(unpaired):,} of them, such as {example_url}."
    # The first readable page, if there is one.
    node, added_words = max(comparison.distinct_pages.items(), key=lambda item: bool(item[1]))
    url, count = context.urls[node], len(comparison.distinct_pages)
    if not added_words:
        return f"{url} differs, and is secured or too long to compare."
    return f"Of those read, {count:,} may say something new: {url} adds '{added_words}'."


def create_url_list_candidates(
    context: AnalysisContext, kind: str, description: str, pairs: list[PagePair]
) -> Iterator[RuleCandidate]:
    """Yields rules that list each URL, for pages that no pattern separates from distinct ones."""
    for batch in islice(batched(sorted(pairs), _MAX_URLS_PER_LIST, strict=False), _MAX_URL_LISTS):
        comparable_pairs = [pair for pair in batch if pair.retained_page != NO_NODE]
        comparison = compare_pages(context, comparable_pairs, ComparisonOptions())
        required_pages = {*comparison.distinct_pages, *context.seed_nodes}
        members = [pair.page for pair in batch if pair.page not in required_pages]
        if len(members) < MIN_URL_COUNT or comparison.unread_count:
            continue
        comparison.read_count -= len(comparison.distinct_pages)
        comparison.distinct_pages = {}
        urls = [context.urls[node] for node in members]
        pattern = create_url_list_pattern(urls).append_regex("$")
        candidate = create_candidate(context, kind, f"{pattern.prefix}*", description, pattern)
        candidate.members, candidate.comparison = members, comparison
        candidate.set_retained_pages(comparable_pairs)
        yield candidate
