"""The `diet` report: runs the detectors on each crawler's URLs, and describes their findings."""

from ...common.store.interface import Store
from ..graph.crawl_graph_builder import get_crawl_graph
from ..projection.snapshot import ProjectionSnapshot
from ..simulation.forecast import Baseline
from ..simulation.results import AlternativeRule
from . import facets, low_content, mirrors, parameters, url_variants
from .analysis_context import AnalysisContext, TextReader, sample_evenly
from .page_comparison import ComparisonResult
from .results import Finding
from .rule_candidates import RuleCandidate
from .rule_validator import RuleValidator

# A URL belongs to the first detector that claims it, so the more specific detectors come first.
_DETECTORS = (
    parameters.find_session_parameters,
    low_content.find_calendars,
    parameters.find_redundant_parameters,
    facets.find_facets,
    mirrors.find_mirrors,
    url_variants.find_reordered_parameters,
    url_variants.find_case_variants,
    low_content.find_identical_pages,
    low_content.find_soft_404s,
    low_content.find_thin_directories,
)
_MAX_SAMPLE_URLS, _MAX_QUOTED_WORDS = 5, 8


def list_findings(snapshot: ProjectionSnapshot, store: Store) -> list[Finding]:
    """The findings with the most URLs come first. The safe ones are safe in combination."""
    baseline = Baseline(snapshot, get_crawl_graph(snapshot))
    reader = TextReader(baseline, store)
    contexts: dict[str, AnalysisContext] = {}
    candidates: list[RuleCandidate] = []
    # Host aliases are shared, so each crawler sees those proposed for the earlier ones.
    duplicate_hosts = snapshot.rules.settings.duplicate_hosts
    for crawler_index, crawler in enumerate(snapshot.policy.crawlers):
        context = contexts[crawler] = AnalysisContext(baseline, reader, crawler_index)
        context.duplicate_hosts = duplicate_hosts
        for find_candidates in _DETECTORS:
            for candidate in find_candidates(context):
                if candidate.members:
                    candidates.append(candidate)
                if not candidate.unsafe_reason:
                    context.claimed_nodes.update(candidate.members)
        duplicate_hosts = context.duplicate_hosts
    validated = RuleValidator(baseline, contexts).validate_candidates(candidates)
    return [_create_finding(contexts[candidate.crawler], candidate) for candidate in validated]


def _create_finding(context: AnalysisContext, candidate: RuleCandidate) -> Finding:
    urls, members, retained = context.graph.urls, candidate.members, candidate.retained_pages
    unfetched_count = int(context.graph.never_attempted[members].sum())
    fetched_members = [node for node in members if not context.is_unfetched[node]]
    sample = sample_evenly(fetched_members or members, _MAX_SAMPLE_URLS)
    rule_value, alternative = candidate.rule_value, None
    if candidate.pattern and candidate.orphaned_count:
        assert isinstance(rule_value, str)
        alternative = AlternativeRule(setting="no_index", values=[rule_value])
    return Finding(
        kind=candidate.kind,
        template=candidate.template,
        crawler=candidate.crawler,
        setting=candidate.setting,
        value=rule_value,
        urls=len(members),
        unfetched=unfetched_count,
        compared=candidate.comparison.compared_count,
        orphaned=candidate.orphaned_count,
        safe=not candidate.unsafe_reason,
        evidence=_describe_evidence(candidate, unfetched_count),
        sample=[urls[node] for node in sample],
        originals={urls[node]: urls[retained[node]] for node in sample if node in retained},
        spared=sorted(candidate.exempt_urls.values()),
        alternative=alternative,
    )


def _describe_evidence(candidate: RuleCandidate, unfetched_count: int) -> str:
    comparison, sentences = candidate.comparison, [candidate.description]
    fetched_count = comparison.compared_count + comparison.unread_count
    coverage = f"all {fetched_count:,}"
    if comparison.unread_count:
        coverage = f"{comparison.compared_count:,} of {fetched_count:,}"
    if candidate.kind == "thin_folder":
        sentences.append(f"That is from a sample of {comparison.read_count}.")
    elif candidate.retained_pages or candidate.covering_pages:
        sentences.append(f"Compared {coverage} fetched pages: {_describe_outcomes(comparison)}.")
    else:
        sentences.append(f"That holds for {coverage} that were fetched.")
    if unfetched_count:
        sentences.append(f"Not fetched yet: {unfetched_count:,}.")
    if candidate.exempt_urls:
        sentence = f"The rule spares {len(candidate.exempt_urls):,}"
        if candidate.bridge_count and not candidate.unsafe_reason:
            sentence += f", {candidate.bridge_count:,} of them as the only way to other pages"
        sentences.append(f"{sentence}.")
    return " ".join([*sentences, candidate.unsafe_reason]).strip()


def _describe_outcomes(comparison: ComparisonResult) -> str:
    additions = ["a timestamp or counter"] if comparison.has_volatile_words else []
    common_words = comparison.boilerplate_words.most_common(_MAX_QUOTED_WORDS)
    additions += [repr(word) for word, _ in common_words]
    redundant_outcome = f"add nothing but {', '.join(additions)}" if additions else "add nothing"
    distinct_count = len(comparison.distinct_pages)
    page_counts = {
        "are identical to a page that stays": comparison.identical_count,
        redundant_outcome: comparison.read_count - distinct_count,
        "differ": distinct_count,
    }
    return "; ".join(f"{count:,} {outcome}" for outcome, count in page_counts.items() if count)
