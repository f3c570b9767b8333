"""Crawls a generated site at several sizes, and compares throughput and memory. Linux only."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .command_speed import print_command_latencies
from .generated_site import GeneratedSite, serve_generated_site
from .processes import MemoryUsage, get_memory_usage, sum_file_sizes
from .timing import (
    CRAWLSIGHT,
    build_environment,
    describe_machine,
    get_children_cpu_seconds,
    parse_positive_int,
)

_SAMPLE_INTERVAL_SECONDS = 0.5
_PROGRESS_INTERVAL_SECONDS = 60
_TABLE_HEADER = (
    "| Pages | Fetched | Indexed | Seconds | Seconds after the last fetch | Pages per second "
    "| Of the first rate | CPU ms per page | Server's CPU ms per page | Peak MB (PSS) "
    "| Without mapped files | MB on disk |\n|" + "--:|" * 12
)


class CrawlMeasurement(NamedTuple):
    page_count: int
    fetched_count: int
    indexed_count: int
    seconds: float
    seconds_after_last_fetch: float
    cpu_seconds: float
    # Includes the memory sampling, which runs in the server's process.
    server_cpu_seconds: float
    peak_memory: MemoryUsage
    disk_bytes: int

    @property
    def page_rate(self) -> float:
        return self.fetched_count / self.seconds

    def format_row(self, baseline: CrawlMeasurement) -> str:
        cells = [
            f"{self.page_count:,}",
            f"{self.fetched_count:,}",
            f"{self.indexed_count:,}",
            f"{self.seconds:.1f}",
            f"{self.seconds_after_last_fetch:.0f}",
            f"{self.page_rate:,.0f}",
            f"{self.page_rate / baseline.page_rate:.0%}",
            f"{self.cpu_seconds / self.fetched_count * 1000:.2f}",
            f"{self.server_cpu_seconds / self.fetched_count * 1000:.2f}",
            f"{self.peak_memory.total / 1e6:,.0f}",
            f"{self.peak_memory.anonymous / 1e6:,.0f}",
            f"{self.disk_bytes / 1e6:,.0f}",
        ]
        return f"| {' | '.join(cells)} |"


def _monitor_crawl(
    crawl: subprocess.Popen[bytes], site: GeneratedSite, timeout: int
) -> tuple[MemoryUsage, float]:
    """Samples until `crawl` exits. Returns its peak memory, and about when it last fetched."""
    peak_memory = MemoryUsage()
    previous_count = 0
    started_at = last_fetch_at = last_progress_at = time.perf_counter()
    while crawl.returncode is None:
        memory = get_memory_usage(crawl.pid)
        now = time.perf_counter()
        peak_memory = MemoryUsage(*map(max, peak_memory, memory, strict=True))
        fetched_count = site.served_page_count
        if fetched_count != previous_count:
            previous_count, last_fetch_at = fetched_count, now
        if now > last_progress_at + _PROGRESS_INTERVAL_SECONDS:
            last_progress_at = now
            progress = f"{fetched_count:,} pages, {memory.total / 1e6:,.0f} MB"
            print(f"{now - started_at:.0f} s: {progress}", file=sys.stderr)
        if now > started_at + timeout:
            sys.exit(f"The crawl exceeded --time-limit {timeout} after {fetched_count:,} pages.")
        with suppress(subprocess.TimeoutExpired):
            crawl.wait(_SAMPLE_INTERVAL_SECONDS)
    return peak_memory, last_fetch_at


def measure_crawl(
    site: GeneratedSite, page_count: int, directory: Path, timeout: int
) -> CrawlMeasurement:
    command = [*CRAWLSIGHT, "crawl", "--json", site.url]
    summary_file = directory / "summary.json"
    log_file = directory / "errors.log"
    initial_cpu_seconds = get_children_cpu_seconds()
    initial_server_cpu_seconds = time.process_time()
    started_at = time.perf_counter()
    with (
        summary_file.open("wb") as stdout,
        log_file.open("wb") as stderr,
        subprocess.Popen(
            command, cwd=directory, env=build_environment(), stdout=stdout, stderr=stderr
        ) as crawl,
    ):
        try:
            peak_memory, last_fetch_at = _monitor_crawl(crawl, site, timeout)
        finally:
            crawl.kill()
    ended_at = time.perf_counter()
    if crawl.returncode:
        log_tail = log_file.read_text()[-2000:]
        sys.exit(f"The crawl exited with status {crawl.returncode}:\n{log_tail}")
    return CrawlMeasurement(
        page_count=page_count,
        fetched_count=site.served_page_count,
        indexed_count=json.loads(summary_file.read_text())["indexed"],
        seconds=ended_at - started_at,
        seconds_after_last_fetch=ended_at - last_fetch_at,
        cpu_seconds=get_children_cpu_seconds() - initial_cpu_seconds,
        server_cpu_seconds=time.process_time() - initial_server_cpu_seconds,
        peak_memory=peak_memory,
        disk_bytes=sum_file_sizes(directory, "crawlsight-data/**/*"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", nargs="+", type=parse_positive_int, default=[100_000, 1_000_000])
    parser.add_argument(
        "--time-limit", type=parse_positive_int, default=7200, metavar="SECONDS", help="per crawl"
    )
    parser.add_argument(
        "--scratch", type=Path, metavar="DIRECTORY", help="where to store the crawl data"
    )
    args = parser.parse_args()
    print(describe_machine(), flush=True)
    results = []
    for page_count in args.pages:
        with (
            tempfile.TemporaryDirectory(dir=args.scratch) as directory,
            serve_generated_site(page_count) as site,
        ):
            results.append(measure_crawl(site, page_count, Path(directory), args.time_limit))
            # Printed after each crawl, so that the failure of a larger one loses no result.
            rows = [result.format_row(baseline=results[0]) for result in results]
            print("", _TABLE_HEADER, *rows, "", sep="\n")
            print_command_latencies(Path(directory), site.url, site.common_word, rounds=5)
    if any(result.indexed_count != result.page_count for result in results):
        sys.exit("Not every page was indexed, so the rates are invalid.")


if __name__ == "__main__":
    main()
