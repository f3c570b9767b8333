"""Formats the timings of several crawlers on one site as rows of a Markdown table."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from .timing import Timing

TABLE_HEADER = (
    "| Site | Crawler | Runs | Pages | Same pages | Words written | Seconds | Pages per second "
    "| CPU ms per page | Times Scrapy's speed | Of Scrapy's CPU | Times Colly's speed |\n"
    "|---|---|--:|--:|---|--:|--:|--:|--:|--:|--:|--:|"
)

type TimingsByCrawler = Mapping[str, Sequence[Timing]]


def compute_page_rate(runs: Sequence[Timing]) -> float:
    return median(len(run.pages) / run.seconds for run in runs)


def _compute_cpu_ms_per_page(runs: Sequence[Timing]) -> float:
    return median(run.cpu_seconds / len(run.pages) for run in runs) * 1000


def _describe_page_difference(runs: Sequence[Timing], expected_pages: frozenset[str]) -> str:
    """Describes the run that differs most from `expected_pages`, or returns "yes" if none does."""
    pages = max((run.pages for run in runs), key=lambda pages: len(pages ^ expected_pages))
    differences = {"missing": expected_pages - pages, "extra": pages - expected_pages}
    descriptions = [
        f"{len(paths):,} {label} (`{min(paths)}`)" for label, paths in differences.items() if paths
    ]
    return ", ".join(descriptions) or "yes"


def format_rows(site_name: str, timings: TimingsByCrawler) -> Iterator[str]:
    """Reports medians. Each run's pages are compared with those of the first run in `timings`."""
    expected_pages = next(iter(timings.values()))[0].pages
    scrapy_runs = timings.get("Scrapy")
    colly_runs = timings.get("Colly")
    for crawler, runs in timings.items():
        seconds = [run.seconds for run in runs]
        seconds_range = f" ({min(seconds):.1f} to {max(seconds):.1f})" if len(runs) > 1 else ""
        page_rate = compute_page_rate(runs)
        cpu_ms = _compute_cpu_ms_per_page(runs)
        cells = [
            site_name,
            crawler,
            str(len(runs)),
            f"{min(len(run.pages) for run in runs):,}",
            _describe_page_difference(runs, expected_pages),
            f"{runs[0].word_count:,}" if runs[0].word_count else "",
            f"{median(seconds):.1f}{seconds_range}",
            f"{page_rate:,.0f}",
            f"{cpu_ms:.2f}",
            f"{page_rate / compute_page_rate(scrapy_runs):.2f}" if scrapy_runs else "",
            f"{cpu_ms / _compute_cpu_ms_per_page(scrapy_runs):.0%}" if scrapy_runs else "",
            f"{page_rate / compute_page_rate(colly_runs):.2f}" if colly_runs else "",
        ]
        yield f"| {' | '.join(cells)} |"
