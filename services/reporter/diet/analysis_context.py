"""The input of the detectors: one crawler's URLs, their templates and, on demand, their text."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import batched

from cachetools import LRUCache

from ...common.model.urls import FILE_SCHEME
from ...common.store.interface import Store
from ..graph.crawl_graph import NO_NODE, NodeFlag, list_nodes
from ..simulation.forecast import Baseline
from .stored_text import StoredText, load_texts
from .url_templates import (
    UrlPattern,
    create_template_pattern,
    escape_regex,
    format_query_template,
    infer_templates,
    parse_parameters,
    strip_query,
)

MAX_TEXT_LENGTH = 500_000
# The pages to read for one finding, before and after the diet has used up _WORD_BUDGET.
SAMPLE_SIZE, REDUCED_SAMPLE_SIZE = 1000, 100
_WORD_BUDGET = 20_000_000
_MAX_CACHED_WORDS = 2_000_000
_TEXTS_PER_READ = 100


class TextReader:
    """Reads the text of stored pages through a cache."""

    def __init__(self, baseline: Baseline, store: Store) -> None:
        self._tables, self._graph, self._store = baseline.snapshot.tables, baseline.graph, store
        self._cache = LRUCache[int, StoredText | None](_MAX_CACHED_WORDS, _count_cached_words)
        self._loaded_word_count = 0

    @property
    def sample_size(self) -> int:
        return SAMPLE_SIZE if self._loaded_word_count < _WORD_BUDGET else REDUCED_SAMPLE_SIZE

    def read_texts(self, nodes: Iterable[int]) -> dict[int, StoredText]:
        """Omits the pages that are secured, missing or longer than MAX_TEXT_LENGTH."""
        texts = {node: self._cache.get(node) for node in nodes}
        uncached_nodes = [node for node in texts if node not in self._cache]
        for batch in batched(uncached_nodes, _TEXTS_PER_READ, strict=False):
            node_by_url = {self._graph.urls[node]: node for node in batch}
            records = self._tables.get_records(list(node_by_url))
            for text in load_texts(self._store, records, MAX_TEXT_LENGTH):
                texts[node_by_url[text.url]] = text
                self._loaded_word_count += len(text.words)
            self._cache.update((node, texts[node]) for node in batch)
        return {node: text for node, text in texts.items() if text}


def _count_cached_words(text: StoredText | None) -> int:
    # The cache raises ValueError for an item that exceeds its size.
    return min(1 + len(text.words), _MAX_CACHED_WORDS) if text else 1


class AnalysisContext:
    def __init__(self, baseline: Baseline, reader: TextReader, crawler_index: int) -> None:
        graph, evaluation = baseline.graph, baseline.evaluation
        crawler = list(evaluation.policy.crawlers.values())[crawler_index]
        self.graph, self.reader, self.crawler = graph, reader, crawler.name
        self.duplicate_hosts = evaluation.policy.settings.duplicate_hosts
        self.start_urls = list(evaluation.policy.start_urls)
        self.seed_nodes = {graph.find_node(url) for url in crawler.default_scope.seeds}

        unfetched = graph.get_mask(NodeFlag.UNFETCHED)
        needs_fetch = evaluation.admitted & (baseline.reachability.reached | ~unfetched)
        needs_fetch &= ~evaluation.merged
        # The web URLs that this crawler fetches, and all other URLs that are fetched.
        self.is_own = needs_fetch & evaluation.get_owned_mask(crawler_index)
        self.is_own &= ~graph.get_mask(NodeFlag.FROM_FEED)
        file_nodes = graph.get_prefix_range(FILE_SCHEME)
        self.is_own[file_nodes.start : file_nodes.stop] = False
        self.is_foreign = needs_fetch & ~self.is_own

        self.urls = graph.urls
        self._proxy_nodes: dict[str, int] = {}
        # Lists are faster than arrays here, because the detectors look up one node at a time.
        self.is_unfetched: list[bool] = unfetched.tolist()
        self.has_text: list[bool] = (graph.get_mask(NodeFlag.HAS_TEXT) & ~unfetched).tolist()
        self.text_ids: list[int] = graph.get_column("text_id").tolist()
        self.depths: list[int] = graph.get_column("depth").tolist()
        self._needs_fetch: list[bool] = needs_fetch.tolist()
        # The nodes that an earlier finding already drops.
        self.claimed_nodes: set[int] = set()
        if evaluation.proxy_nodes:
            self.rewrite_urls(evaluation.proxy_nodes, [])

    @cached_property
    def nodes(self) -> list[int]:
        return list(list_nodes(self.is_own).tolist())

    @cached_property
    def templates(self) -> dict[int, str]:
        base_urls = list(map(self.get_base_url, self.nodes))
        return dict(zip(self.nodes, infer_templates(base_urls), strict=True))

    @cached_property
    def families(self) -> dict[str, list[int]]:
        """The nodes by family, largest first. A family is a template with parameter names."""
        families: dict[str, list[int]] = defaultdict(list)
        for node in self.nodes:
            families[self.get_family(node)].append(node)
        return self.specialize_templates(families)

    def specialize_templates(self, groups: dict[str, list[int]]) -> dict[str, list[int]]:
        """Fills in each {name} that all URLs of a group share, and sorts by size, largest first."""
        specialized: dict[str, list[int]] = defaultdict(list)
        for family, nodes in groups.items():
            template, separator, query = family.partition("?")
            segments = template.split("/")
            for index, segment in enumerate(segments):
                if segment == "{name}":
                    names = (self.get_base_url(node).split("/")[index] for node in nodes)
                    first_name = next(names)
                    if all(name == first_name for name in names):
                        segments[index] = first_name
            specialized["/".join(segments) + separator + query] += nodes
        return dict(sorted(specialized.items(), key=lambda item: -len(item[1])))

    def get_base_url(self, node: int) -> str:
        return strip_query(self.urls[node])

    def get_family(self, node: int) -> str:
        url, template = self.urls[node], self.templates[node]
        if "?" not in url:
            return template
        return format_query_template(template, [name for name, _ in parse_parameters(url)])

    def rewrite_urls(self, proxy_nodes: dict[str, int], dropped_nodes: Sequence[int]) -> None:
        """Makes later detectors see the URLs as they will be after a parameter is stripped."""
        self.urls = list(self.urls)
        self._proxy_nodes |= proxy_nodes
        for url, node in proxy_nodes.items():
            self.urls[node] = url
        self.is_own[list(dropped_nodes)] = False
        for cached_name in ("nodes", "families"):
            vars(self).pop(cached_name, None)

    def find_node(self, url: str) -> int:
        """Returns NO_NODE also for a known URL that the crawl never fetches."""
        node = self._proxy_nodes.get(url, self.graph.find_node(url))
        return node if node != NO_NODE and self._needs_fetch[node] else NO_NODE

    def match_pattern(self, pattern: UrlPattern) -> list[int]:
        span = self.graph.get_prefix_range(strip_query(pattern.prefix))
        nodes = (list_nodes(self.is_own[span.start : span.stop]) + span.start).tolist()
        regex = re.compile(pattern.regex)
        return [node for node in nodes if regex.match(self.urls[node])]

    def filter_unclaimed(self, nodes: Iterable[int]) -> list[int]:
        return [node for node in nodes if node not in self.claimed_nodes]

    def filter_with_text(self, nodes: Iterable[int]) -> list[int]:
        return [node for node in nodes if self.has_text[node]]

    def may_have_text(self, node: int) -> bool:
        return self.has_text[node] or self.is_unfetched[node]

    def get_precedence(self, node: int) -> tuple[bool, int, int, int]:
        """Among pages with the same content, the one with the lowest value is retained."""
        return not self.has_text[node], self.depths[node], len(self.urls[node]), node


def create_family_pattern(family: str) -> UrlPattern:
    template, separator, query = family.partition("?")
    names = [pair.removesuffix("=*") for pair in query.split("&")] if separator else []
    query_regex = "&".join(f"{escape_regex(name)}=[^&]*" for name in names)
    return create_template_pattern(template).append_regex(
        f"{escape_regex(separator)}{query_regex}$"
    )


def sample_evenly[T](items: Sequence[T], count: int) -> list[T]:
    """Returns at most `count` evenly spaced items."""
    if len(items) <= count:
        return list(items)
    return [items[index * len(items) // count] for index in range(count)]


def group_by_key(nodes: Iterable[int], keys: Iterable[Hashable]) -> list[list[int]]:
    """Returns each group of two or more `nodes` that have the same non-empty key."""
    first_nodes: dict[Hashable, int] = {}
    later_nodes: dict[int, list[int]] = defaultdict(list)
    for node, key in zip(nodes, keys, strict=True):
        first_node = first_nodes.setdefault(key, node) if key else node
        if first_node != node:
            later_nodes[first_node].append(node)
    return [[first_node, *others] for first_node, others in later_nodes.items()]
