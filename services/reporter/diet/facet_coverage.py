"""Finds the words of a facet page that the retained pages of its listing do not have."""

from collections import defaultdict
from collections.abc import Iterable

from ...common.policy.page_text import has_digit
from ..graph.crawl_graph import NO_NODE, NodeFlag
from .analysis_context import AnalysisContext
from .page_difference import PagePair
from .stored_text import PhraseIndex, StoredText

MAX_COVERING_PAGES = 300
_MAX_LINKED_PER_PAGE, _MAX_LINKED_IN_TOTAL = 100, 3000
_COUNT_WORDS = """
    result results item items product products match matches found showing of page total
"""
_COUNT_KEYWORDS = frozenset(_COUNT_WORDS.split())
_NO_RESULTS_KEYWORDS = frozenset(["no", "nothing", "none", "sorry", "keine", "aucun"])
_MAX_NOTICE_WORDS = 10


class FacetCoverage:
    """Covers a page by the retained pages of its base URL, and with `follows_links` its targets."""

    def __init__(
        self,
        context: AnalysisContext,
        retained_nodes: set[int],
        dropped_nodes: set[int],
        option_words: set[str],
        *,
        follows_links: bool,
    ) -> None:
        self._context, self._dropped_nodes = context, dropped_nodes
        self._option_words, self._follows_links = option_words, follows_links
        self._retained_pages: dict[str, list[int]] = defaultdict(list)
        for node in sorted(context.filter_with_text(retained_nodes), key=context.get_precedence):
            self._retained_pages[context.get_base_url(node)].append(node)
        # To bound memory, only the phrases for the most recent base URL are kept.
        self._base_url = ""
        self._phrases = PhraseIndex()
        self._indexed_pages: set[int] = set()
        # Every page whose phrases were used, for any base URL.
        self.covering_pages: set[int] = set()

    def get_pair(self, node: int) -> PagePair:
        retained_pages = self._retained_pages.get(self._context.get_base_url(node))
        return PagePair(node, retained_pages[0] if retained_pages else NO_NODE)

    def list_additions(self, pair: PagePair, page: StoredText, retained: StoredText) -> list[str]:
        base_url = self._context.get_base_url(pair.page)
        if base_url != self._base_url:
            self._base_url, self._phrases, self._indexed_pages = base_url, PhraseIndex(), set()
            self._index_pages(self._retained_pages[base_url][:MAX_COVERING_PAGES])
        novel_words = self._list_novel_words(page, retained)
        may_add_pages = self._follows_links and len(self.covering_pages) < _MAX_LINKED_IN_TOTAL
        if may_add_pages and _filter_content_words(novel_words, page):
            self._index_pages(self._list_retained_targets(pair.page)[:_MAX_LINKED_PER_PAGE])
            novel_words = self._list_novel_words(page, retained)
        return [] if _is_no_results_notice(novel_words, page) else novel_words

    def _list_retained_targets(self, node: int) -> list[int]:
        graph = self._context.graph
        is_indexed = graph.get_mask(NodeFlag.INDEXED)
        targets = self._context.filter_unclaimed(graph.get_links(node).tolist())
        return [node for node in targets if is_indexed[node] and node not in self._dropped_nodes]

    def _index_pages(self, nodes: Iterable[int]) -> None:
        new_nodes = [node for node in nodes if node not in self._indexed_pages]
        for node, text in self._context.reader.read_texts(new_nodes).items():
            self._phrases.add_words(text.words)
            self._indexed_pages.add(node)
            self.covering_pages.add(node)

    def _list_novel_words(self, page: StoredText, retained: StoredText) -> list[str]:
        novel_indexes = dict.fromkeys(self._phrases.find_novel_indexes(page.words))
        novel_words = []
        for index in novel_indexes:
            word = page.words[index]
            if word in self._option_words or _is_result_count(page.words, index):
                continue
            # A word of the layout, such as "next", gets new neighbors when the entries move.
            is_isolated = index - 1 not in novel_indexes and index + 1 not in novel_indexes
            if not is_isolated or has_digit(word) or word not in retained.word_counts:
                novel_words.append(word)
        return novel_words


def _filter_content_words(words: list[str], page: StoredText) -> list[str]:
    return [word for word in words if not (page.is_url_word(word) or word in page.volatile_words)]


def _is_no_results_notice(novel_words: list[str], page: StoredText) -> bool:
    words = _filter_content_words(novel_words, page)
    is_short = len(words) <= _MAX_NOTICE_WORDS and not any(map(has_digit, words))
    return is_short and not _NO_RESULTS_KEYWORDS.isdisjoint(words)


def _is_result_count(words: list[str], index: int) -> bool:
    word = words[index]
    if word.startswith("(") or word in _COUNT_KEYWORDS:
        return True
    is_number = word.replace("-", "").replace(",", "").isdecimal()
    return is_number and not _COUNT_KEYWORDS.isdisjoint(words[max(index - 1, 0) : index + 3])
