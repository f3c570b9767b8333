"""Scores the HTML parser's main content on both splits of the corpus, beside trafilatura."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from crawlsight.common.settings.schema import CrawlerSettings
from crawlsight.common.system.memory import tune_for_throughput
from crawlsight.indexer.parsers.html import parse_html

from .extraction_corpus import CONTENT_TYPE, LabelledPage, load_pages, score_text

type Extractor = Callable[[LabelledPage], str]

_SETTINGS = CrawlerSettings()


class Measurement(NamedTuple):
    f1: float
    # The pages of whose expected tokens less than half were extracted.
    lossy_page_count: int
    cpu_ms_per_page: float


def extract_with_crawlsight(page: LabelledPage) -> str:
    """Also reads the links, the metadata and the boilerplate, as a crawl does."""
    return parse_html(page.html, CONTENT_TYPE, page.url, _SETTINGS).text


def extract_with_trafilatura(page: LabelledPage) -> str:
    # Imported here, because the tests use this module without the extra `bench`.
    import trafilatura

    return trafilatura.extract(page.html.decode(errors="replace"), url=page.url) or ""


def measure_extractor(extract: Extractor, pages: Sequence[LabelledPage]) -> Measurement:
    # Loads the extractor's modules, which is no part of the time for a page.
    for page in pages[:5]:
        extract(page)
    started_at = time.process_time()
    texts = [extract(page) for page in pages]
    cpu_seconds = time.process_time() - started_at
    scores = [score_text(text, page.main_content) for text, page in zip(texts, pages, strict=True)]
    return Measurement(
        f1=fmean(score.f1 for score in scores),
        lossy_page_count=sum(score.recall < 0.5 for score in scores),
        cpu_ms_per_page=1000 * cpu_seconds / len(pages),
    )


def main() -> None:
    tune_for_throughput()
    extractors = {"Crawlsight": extract_with_crawlsight, "trafilatura": extract_with_trafilatura}
    print("| Split | Pages | Extractor | F1 | Pages that lose over half | CPU ms a page |")
    print("|---|--:|---|--:|--:|--:|")
    splits = {"training": load_pages("training"), "held out": load_pages("held_out")}
    for split_name, pages in splits.items():
        for extractor_name, extract in extractors.items():
            f1, lossy_page_count, cpu_ms = measure_extractor(extract, pages)
            figures = f"{f1:.3f} | {lossy_page_count} | {cpu_ms:.1f}"
            print(f"| {split_name} | {len(pages)} | {extractor_name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
