"""Samples the latest pages under a prefix, to determine whether they still add content."""

from collections.abc import Iterable, Sequence

from ...common.model.reasons import REASONS
from ...common.model.record import UrlRecord
from ...common.model.urls import PREFIX_END
from ...common.policy.page_text import DATE_WORDS
from ...common.store.interface import Store
from ..projection.tables import ProjectionTables
from ..reports.runaway import build_url_range_query
from .stored_text import PhraseIndex, StoredText, load_texts
from .url_templates import RANDOM_ID, strip_query

_MAX_TEXT_LENGTH = 100_000
_MAX_SIBLINGS_PER_BASE_URL, _MAX_SIBLINGS = 40, 120
_REDUNDANT_REASONS = ("duplicate", "canonical", "soft_404")
PAGE_REASONS = ["indexed", "noindex", *_REDUNDANT_REASONS]
FETCHED_REASONS = [name for name, info in REASONS.items() if info.status in ("crawled", "error")]


def list_latest_records(
    tables: ProjectionTables, prefix: str, reasons: Sequence[str], count: int
) -> list[UrlRecord]:
    """Orders by discovery, which in a breadth-first crawl is also the order of fetching."""
    return _select_records(tables, prefix, reasons, f"ORDER BY id DESC LIMIT {count}")


def _select_records(
    tables: ProjectionTables, prefix: str, reasons: Sequence[str], sql_suffix: str
) -> list[UrlRecord]:
    select = f"{build_url_range_query(reasons)} {sql_suffix}"
    with tables.database.borrow_connection() as db:
        rows = db.execute(select, [prefix, prefix + PREFIX_END]).fetchall()
    return tables.get_records([url for (url,) in rows])


def find_redundant_pages(
    tables: ProjectionTables, store: Store, pages: list[UrlRecord], min_count: float
) -> list[UrlRecord]:
    """Returns the `pages` that repeat each other or their siblings, apart from dates and ids.

    Returns [] as soon as `min_count` cannot be reached, which is early on a site without a trap.
    """
    redundant_pages = [page for page in pages if page.reason in _REDUNDANT_REASONS]
    other_pages = {page.url: page for page in pages if page.reason not in _REDUNDANT_REASONS}
    siblings = [page for page in _list_siblings(tables, other_pages) if page.url not in other_pages]
    texts = list(load_texts(store, other_pages.values(), _MAX_TEXT_LENGTH))
    sibling_texts = list(load_texts(store, siblings, _MAX_TEXT_LENGTH))
    attainable_count = len(redundant_pages) + len(texts)
    # Each half is compared with the other half and the siblings, so no page matches itself.
    for half, other_half in (texts[::2], texts[1::2]), (texts[1::2], texts[::2]):
        phrases = PhraseIndex()
        for text in sibling_texts + other_half:
            phrases.add_words(text.words)
        for text in half:
            if not _has_novel_words(text, phrases):
                redundant_pages.append(other_pages[text.url])
                continue
            attainable_count -= 1
            if attainable_count < min_count:
                return []
    return redundant_pages if len(redundant_pages) >= min_count else []


def _list_siblings(tables: ProjectionTables, urls: Iterable[str]) -> list[UrlRecord]:
    """Returns some records that have the same base URL as one of the `urls` with a query."""
    base_urls = dict.fromkeys(strip_query(url) for url in urls if "?" in url)
    limit = min(_MAX_SIBLINGS_PER_BASE_URL, _MAX_SIBLINGS // max(len(base_urls), 1))
    siblings = []
    for base_url in base_urls:
        siblings += tables.get_records([base_url])
        siblings += _select_records(tables, f"{base_url}?", PAGE_REASONS, f"LIMIT {limit}")
    return siblings


def _has_novel_words(text: StoredText, phrases: PhraseIndex) -> bool:
    novel_words = (text.words[index] for index in phrases.find_novel_indexes(text.words))
    return any(
        word[0].isalpha()
        and not (word in DATE_WORDS or text.is_url_word(word) or RANDOM_ID.fullmatch(word))
        and word not in text.volatile_words
        for word in novel_words
    )
