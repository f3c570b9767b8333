"""Compares whole crawls on Kafka and Cassandra, which share the cores, with Scrapy. Linux only."""

import argparse
import os
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from deploy.local.cluster import LocalCluster

from .comparison import TABLE_HEADER, format_rows
from .doc_sites import SITE_NAMES, DocSite, find_document_root, set_up_site
from .fleet import Fleet, start_temporary_cluster
from .peers import PEERS
from .timing import (
    CRAWLSIGHT,
    Timing,
    describe_machine,
    parse_positive_int,
    time_command,
    time_crawl,
)

# The local servers raise the JIT thresholds to start faster. These options restore the defaults,
# because the JVM reads _JAVA_OPTIONS after its command line.
_DEFAULT_JIT_OPTIONS = (
    "-XX:Tier4InvocationThreshold=5000 -XX:Tier4MinInvocationThreshold=600 "
    "-XX:Tier4CompileThreshold=15000 -XX:Tier4BackEdgeThreshold=40000"
)
_METHODOLOGY = """\
Each crawl is one `crawlsight crawl` with new topics and tables, and its CPU includes the servers'.
Its time excludes starting the servers, and the `apply` that creates the topics and tables.
The first crawl runs on cold JVMs, so its time includes their warm-up.
Scrapy runs after the servers have stopped.
"""


class ClusterCrawl(NamedTuple):
    timing: Timing
    apply_seconds: float
    # Keyed by "crawlsight" and by each server's name.
    cpu_seconds: dict[str, float]


def _measure_crawl(cluster: LocalCluster, site: DocSite) -> ClusterCrawl:
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Fleet(cluster, Path(directory), [site.url], with_defaults=True)) as fleet,
    ):
        apply_timing = time_command([*CRAWLSIGHT, "apply"], Path(directory))
        initial_cpu_seconds = fleet.get_cpu_seconds()
        timing = time_crawl([*CRAWLSIGHT, "crawl"], site, Path(directory))
        cpu_seconds = {"crawlsight": timing.cpu_seconds}
        for server, seconds in fleet.get_cpu_seconds().items():
            cpu_seconds[server] = seconds - initial_cpu_seconds[server]
    return ClusterCrawl(timing, apply_timing.seconds, cpu_seconds)


def _print_crawl_details(crawls: list[ClusterCrawl]) -> None:
    cpu_headers = [f"CPU ms per page: {name}" for name in crawls[0].cpu_seconds]
    headers = ["Crawl", "`apply` seconds", "`crawl` seconds", *cpu_headers]
    print(f"\n| {' | '.join(headers)} |\n|{'--:|' * len(headers)}")
    for number, (timing, apply_seconds, cpu_seconds) in enumerate(crawls, start=1):
        page_count = len(timing.pages)
        cpu_cells = [f"{seconds / page_count * 1000:.2f}" for seconds in cpu_seconds.values()]
        cells = [str(number), f"{apply_seconds:.1f}", f"{timing.seconds:.1f}", *cpu_cells]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", choices=SITE_NAMES, default="openjdk")
    parser.add_argument(
        "--rounds", type=parse_positive_int, default=3, help="warm crawls, and Scrapy crawls"
    )
    args = parser.parse_args()
    print(f"{describe_machine()}\n\n{_METHODOLOGY}", flush=True)
    os.environ["_JAVA_OPTIONS"] = _DEFAULT_JIT_OPTIONS
    timings: dict[str, list[Timing]] = defaultdict(list)
    with set_up_site(find_document_root(args.site)) as (site, work_directory):
        with start_temporary_cluster(work_directory / "cluster") as cluster:
            crawls = [_measure_crawl(cluster, site) for _ in range(1 + args.rounds)]
        for index, crawl in enumerate(crawls):
            total_timing = crawl.timing._replace(cpu_seconds=sum(crawl.cpu_seconds.values()))
            timings[f"Crawlsight, {'warmed' if index else 'first'}"].append(total_timing)
        # Not interleaved: the servers' background compaction and compilation would slow Scrapy.
        for _ in range(args.rounds):
            timings["Scrapy"].append(PEERS["scrapy"].measure_crawl(site, work_directory))
    print(TABLE_HEADER, *format_rows(args.site, timings), sep="\n")
    _print_crawl_details(crawls)


if __name__ == "__main__":
    main()
