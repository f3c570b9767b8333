"""Crawls thousands of slow loopback hosts for a fixed time, compared with Scrapy. Linux only."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path

from deploy.local.cluster import LocalCluster

from .fleet import Fleet, start_temporary_cluster
from .timing import CRAWLSIGHT, describe_machine, parse_positive_int, time_command
from .wide_measurement import CrawlerSetup, Measurement, measure_crawl
from .wide_server import FAILURE_MODES, HostMix

ROWS = ("embedded", "healthy", "scale", "cluster")
# Scrapy's recommended queue for broad crawls, and its plain one. The faster one is the baseline.
_SCRAPY_QUEUES = ("DownloaderAwarePriorityQueue", "ScrapyPriorityQueue")
_TABLE_HEAD = """\
| Crawler | Hosts | Failing | Pages | First page, s | CPU ms per page | Peak MB | Max host load |
|---|--:|--:|--:|--:|--:|--:|--:|"""


@contextmanager
def set_up_embedded(start_urls: list[str], directory: Path) -> Iterator[list[str]]:
    (directory / "crawlsight.toml").write_text(f"start_urls = {json.dumps(start_urls)}\n")
    yield [*CRAWLSIGHT, "crawl"]


@contextmanager
def set_up_on_cluster(
    cluster: LocalCluster, start_urls: list[str], directory: Path
) -> Iterator[list[str]]:
    with closing(Fleet(cluster, directory, start_urls, with_defaults=True)):
        time_command([*CRAWLSIGHT, "apply"], directory)
        yield [*CRAWLSIGHT, "crawl"]


@contextmanager
def set_up_scrapy(queue: str, start_urls: list[str], directory: Path) -> Iterator[list[str]]:
    (directory / "urls.txt").write_text("\n".join(start_urls))
    yield [sys.executable, "-m", f"{__package__}.scrapy_wide_peer", "urls.txt", "out.jsonl", queue]


class WideBenchmark:
    """Each `compare_` method returns the workload and the result of one row of the summary."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._mix = self._create_mix(args.hosts)
        self._measure_embedded = cache(partial(self._measure_crawl, "Crawlsight", set_up_embedded))
        self._count_scrapy_pages = cache(self._run_scrapy)

    def _create_mix(self, host_count: int) -> HostMix:
        args = self._args
        failing_count = round(host_count * args.failing_share)
        return HostMix(host_count - failing_count, failing_count, args.failure, args.pages)

    def _measure_crawl(self, name: str, set_up_crawler: CrawlerSetup, mix: HostMix) -> Measurement:
        result = measure_crawl(set_up_crawler, mix, self._args.seconds)
        print(
            f"| {name} | {mix.healthy_count + mix.failing_count:,} | {mix.failing_count:,} "
            f"| {result.page_count:,} | {result.first_page_seconds:.1f} "
            f"| {result.cpu_milliseconds_per_page:.2f} | {result.peak_megabytes:,.0f} "
            f"| {result.max_requests_per_host} |",
            flush=True,
        )
        return result

    def _run_scrapy(self) -> int:
        return max(
            self._measure_crawl(
                f"Scrapy, {queue}", partial(set_up_scrapy, queue), self._mix
            ).page_count
            for queue in _SCRAPY_QUEUES
        )

    def _describe_against_scrapy(self, result: Measurement) -> str:
        first_page = f"first page after {result.first_page_seconds:.1f} s"
        if self._args.no_scrapy:
            return first_page
        ratio = result.page_count / self._count_scrapy_pages()
        return f"{first_page}; {ratio:.2f} times Scrapy's pages"

    def compare_embedded(self) -> tuple[str, str]:
        result = self._measure_embedded(self._mix)
        return f"{self._args.hosts:,} hosts, embedded", self._describe_against_scrapy(result)

    def compare_healthy(self) -> tuple[str, str]:
        with_failing = self._measure_embedded(self._mix)
        without_failing = self._measure_embedded(self._mix._replace(failing_count=0))
        change = with_failing.page_count / without_failing.page_count - 1
        return "With and without the failing hosts", f"they change the pages by {change:+.1%}"

    def compare_scale(self) -> tuple[str, str]:
        min_hosts, max_hosts = self._args.hosts // 4, self._args.hosts * 5 // 2
        small_crawl = self._measure_embedded(self._create_mix(min_hosts))
        large_crawl = self._measure_embedded(self._create_mix(max_hosts))
        ratio = large_crawl.cpu_milliseconds_per_page / small_crawl.cpu_milliseconds_per_page
        peak_gigabytes = max(small_crawl.peak_megabytes, large_crawl.peak_megabytes) / 1000
        result = f"{ratio:.2f} times the CPU time per page; {peak_gigabytes:.2f} GB"
        return f"{max_hosts:,} against {min_hosts:,} hosts", result

    def compare_cluster(self) -> tuple[str, str]:
        with (
            tempfile.TemporaryDirectory() as directory,
            start_temporary_cluster(Path(directory)) as cluster,
        ):
            set_up_crawler = partial(set_up_on_cluster, cluster)
            result = self._measure_crawl("Crawlsight, cluster", set_up_crawler, self._mix)
        workload = f"{self._args.hosts:,} hosts, on Kafka and Cassandra"
        return workload, self._describe_against_scrapy(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--seconds", type=parse_positive_int, default=60, help="time per crawl")
    parser.add_argument(
        "--hosts",
        type=parse_positive_int,
        default=2000,
        help="the row `scale` uses 1/4 and 5/2 of this",
    )
    parser.add_argument("--pages", type=parse_positive_int, default=1000, help="pages per host")
    parser.add_argument("--failing-share", type=float, default=0.05)
    parser.add_argument("--failure", choices=FAILURE_MODES, default="hang")
    parser.add_argument("--no-scrapy", action="store_true")
    args = parser.parse_args()
    print(f"{describe_machine()}; {args.seconds} s for each crawl\n\n{_TABLE_HEAD}", flush=True)
    benchmark = WideBenchmark(args)
    comparisons = {
        "embedded": benchmark.compare_embedded,
        "healthy": benchmark.compare_healthy,
        "scale": benchmark.compare_scale,
        "cluster": benchmark.compare_cluster,
    }
    summary = [comparisons[row]() for row in args.rows]
    print("\n| Workload | Result |\n|---|---|")
    for workload, result in summary:
        print(f"| {workload} | {result} |")


if __name__ == "__main__":
    main()
